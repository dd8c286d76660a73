"""Compare methods on problems: equal budgets, paired instances, tests and plots."""

from mixdice.comparison.comparison import Comparison
from mixdice.comparison.planning import compare
from mixdice.comparison.record import Run
from mixdice.comparison.suites import from_coco, from_ioh

__all__ = ["Comparison", "Run", "compare", "from_coco", "from_ioh"]
