"""Seeded, vectorized test problems."""

from mixdice.problems.combinatorial import *  # noqa: F403
from mixdice.problems.engineering import *  # noqa: F403
from mixdice.problems.files import *  # noqa: F403
from mixdice.problems.mixed import *  # noqa: F403
from mixdice.problems.multiobjective import *  # noqa: F403
from mixdice.problems.problem import Problem as Problem
