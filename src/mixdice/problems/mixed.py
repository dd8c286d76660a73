"""Five classic functions over reals, ordinals and nominals (Cauwet, Le Riche and Roustant 2019).

An ordinal restricts a real to evenly spaced levels, and a nominal shuffles them. The seed moves
the optimum, whose value is exactly 0, and deals the function's coordinates out to the variables.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from mixdice._util.arguments import positive_number, whole_number
from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.problems.problem import Problem
from mixdice.space import Categorical, Ordinal, Real, Space, Variable

BOUND = 5.0


@dataclass(frozen=True, eq=False)
class MixedBox:
    """A box around 0 as a space with the arrays `real`, `ordinal` and `nominal`."""

    space: Space
    grid: Array  # the coordinate of each level
    shuffles: Array  # for each nominal, the coordinate of each label
    centre: Array  # a random point of the space, as coordinates

    @classmethod
    def draw(
        cls, dr: int, do: int, dn: int, levels: int, rng: np.random.Generator, bound: float = BOUND
    ) -> "MixedBox":
        dr, do, dn = (
            whole_number(*pair, least=0) for pair in zip(("dr", "do", "dn"), (dr, do, dn))
        )
        levels = whole_number("levels", levels, least=2)
        bound = positive_number("bound", bound)
        if not dr + do + dn:
            raise InputError("One of dr, do and dn must be above 0.")
        variables: dict[str, Variable] = {
            "real": Real(-bound, bound, size=dr),
            "ordinal": Ordinal(range(levels), size=do),
            "nominal": Categorical(range(levels), size=dn),
        }
        space = Space({name: variable for name, variable in variables.items() if variable.size})
        grid = bound * ((2 * np.arange(levels) + 1) / levels - 1)
        shuffles = rng.permuted(np.tile(grid, (dn, 1)), axis=1)
        centre = np.concatenate([0.8 * rng.uniform(-bound, bound, dr), rng.choice(grid, do + dn)])
        return cls(space, grid, shuffles, centre)

    def coordinates(self, params: Mapping[str, Array]) -> Array:
        parts = [params["real"]] if "real" in params else []
        if "ordinal" in params:
            parts.append(self.grid[params["ordinal"]])
        if "nominal" in params:
            parts.append(self.shuffles[np.arange(len(self.shuffles)), params["nominal"]])
        return np.concatenate(parts, axis=1)


@dataclass(frozen=True)
class MixedFunction:
    """Makes a problem from a classic function, over reals, ordinals and nominals.

    An ordinal restricts a real to evenly spaced levels, and a nominal shuffles them. The space has
    the arrays `real`, `ordinal` and `nominal`, and the minimum is exactly 0.

    Args:
        dr: The number of reals.
        do: The number of ordinals.
        dn: The number of nominals (categories).
        levels: The number of levels of each ordinal and nominal.
        seed: Moves the optimum and shuffles the labels.
        bound: The reals lie between `-bound` and `bound`.

    Example:
        >>> import mixdice as md
        >>> problem = md.problems.sphere(dr=4, dn=2, seed=1)
        >>> list(problem.space.variables), problem.optimum
        (['real', 'nominal'], 0.0)
    """

    name: str
    formula: Callable[[Array], Array] = field(repr=False)

    def __call__(
        self,
        dr: int,
        do: int = 0,
        dn: int = 0,
        levels: int = 3,
        seed: int = 0,
        bound: float = BOUND,
    ) -> Problem:
        """`dr` reals within ±`bound`, and `do` ordinals and `dn` nominals of `levels` levels."""
        rng = np.random.default_rng(seed)
        box = MixedBox.draw(dr, do, dn, levels, rng, bound)
        dealt = rng.permutation(len(box.centre))

        def function(params: Mapping[str, Array]) -> Array:
            return self.formula((box.coordinates(params) - box.centre)[:, dealt])

        return Problem(f"{self.name}({dr}, {do}, {dn})", box.space, function, optimum=0.0)


def _sphere(z: Array) -> Array:
    return (z * z).sum(axis=1)


def _ellipsoid(z: Array) -> Array:
    n = z.shape[1]
    return (z * z) @ 1e6 ** (np.arange(n) / max(n - 1, 1))


def _ripples(z: Array) -> Array:
    """1 - cos 2πz, without its cancellation near 0."""
    return 2 * np.sin(np.pi * z) ** 2


def _ackley(z: Array) -> Array:
    funnel = np.expm1(-0.2 * np.sqrt((z * z).mean(axis=1)))
    return -20 * funnel - np.e * np.expm1(-_ripples(z).mean(axis=1))


def _griewank(z: Array) -> Array:
    z = z * (600 / BOUND)  # its usual range
    waves = np.cos(z / np.sqrt(np.arange(1, z.shape[1] + 1)))
    return (z * z).sum(axis=1) / 4000 + (1 - waves.prod(axis=1))


def _rastrigin(z: Array) -> Array:
    return (z * z + 10 * _ripples(z)).sum(axis=1)


sphere = MixedFunction("sphere", _sphere)
ackley = MixedFunction("ackley", _ackley)
ellipsoid = MixedFunction("ellipsoid", _ellipsoid)
griewank = MixedFunction("griewank", _griewank)
rastrigin = MixedFunction("rastrigin", _rastrigin)

TALK_FUNCTIONS = {
    family.name: family for family in (sphere, ackley, ellipsoid, griewank, rastrigin)
}
