"""Variables, conditions and known constraints; points as rows of one array."""

from mixdice.space.layout import Layout
from mixdice.space.space import Params, Space
from mixdice.space.variables import Binary, Categorical, Integer, Ordinal, Real, Variable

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
