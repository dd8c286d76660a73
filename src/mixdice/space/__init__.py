"""Variables, conditions and known constraints; points as rows of one array."""

from mixdice.space.labels import Binary, Categorical, Ordinal
from mixdice.space.layout import Layout
from mixdice.space.numeric import Integer, Real
from mixdice.space.space import Params, Space
from mixdice.space.variables import Variable

__all__ = [
    "Binary",
    "Categorical",
    "Integer",
    "Layout",
    "Ordinal",
    "Params",
    "Real",
    "Space",
    "Variable",
]
