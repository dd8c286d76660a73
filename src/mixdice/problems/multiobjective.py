"""Mixed problems with several objectives, named f1, f2 and so on, all minimized.

The sizes are those of `mixdice.problems.mixed`, and the seed moves the optima and shuffles labels.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from mixdice._util.arguments import check_choice, positive_number, whole_number
from mixdice._util.arrays import Array
from mixdice.problems.mixed import BOUND, MixedBox
from mixdice.problems.problem import Problem


def zdt(number: int, dr: int, do: int = 0, dn: int = 0, levels: int = 5, seed: int = 0) -> Problem:
    """Makes one of ZDT 1 to 4 (Zitzler, Deb and Thiele 2000), with two objectives to minimize.

    The first real is the position along the front, and the rest set the distance from it.

    Args:
        number: 1 has a convex front, 2 a concave one and 3 a broken one; 4 is multimodal.
        dr: The number of reals.
        do: The number of ordinals.
        dn: The number of nominals (categories).
        levels: The number of levels of each ordinal and nominal.
        seed: Moves the optimum and shuffles the labels.
    """
    check_choice("number", number, (1, 2, 3, 4))

    def formula(position: Array, offsets: Array) -> list[Array]:
        f1 = position[:, 0]
        if number == 4:
            g = 1 + (offsets**2 + 20 * np.sin(2 * np.pi * offsets) ** 2).sum(axis=1)
        else:
            g = 1 + 9 * np.abs(offsets).sum(axis=1) / (2 * BOUND * max(offsets.shape[1], 1))
        h = 1 - (f1 / g) ** (2 if number == 2 else 0.5)
        return [f1, g * h - (number == 3) * f1 * np.sin(10 * np.pi * f1)]

    return _positioned(f"zdt{number}", formula, 2, dr, do, dn, levels, seed)


def dtlz2(
    objectives: int, dr: int, do: int = 0, dn: int = 0, levels: int = 5, seed: int = 0
) -> Problem:
    """Makes DTLZ2 (Deb, Thiele, Laumanns and Zitzler 2002), whose front lies on the unit sphere.

    Args:
        objectives: The number of objectives to minimize, at most `dr + 1`.
        dr: The number of reals.
        do: The number of ordinals.
        dn: The number of nominals (categories).
        levels: The number of levels of each ordinal and nominal.
        seed: Moves the optimum and shuffles the labels.
    """
    objectives = whole_number("objectives", objectives, least=2)

    def formula(position: Array, offsets: Array) -> list[Array]:
        radius, values = 1 + ((offsets / (2 * BOUND)) ** 2).sum(axis=1), []
        for angle in np.pi / 2 * position.T:
            values.append(radius * np.sin(angle))
            radius = radius * np.cos(angle)
        return [radius, *reversed(values)]

    return _positioned(f"dtlz2x{objectives}", formula, objectives, dr, do, dn, levels, seed)


def bowls(
    objectives: int,
    dr: int,
    do: int = 0,
    dn: int = 0,
    levels: int = 5,
    seed: int = 0,
    condition: float = 1.0,
) -> Problem:
    """Makes rotated ellipsoids, each with its own centre, so that every variable trades off.

    Args:
        objectives: The number of ellipsoids, each an objective to minimize.
        dr: The number of reals.
        do: The number of ordinals.
        dn: The number of nominals (categories).
        levels: The number of levels of each ordinal and nominal.
        seed: Moves the optimum and shuffles the labels.
        condition: The ratio of an ellipsoid's largest curvature to its smallest.
    """
    objectives = whole_number("objectives", objectives, least=2)
    rng = np.random.default_rng(seed)
    box = MixedBox.draw(dr, do, dn, levels, rng)
    n = len(box.centre)
    centres = 0.8 * rng.uniform(-BOUND, BOUND, (objectives, 1, n))
    lengths = np.geomspace(1, positive_number("condition", condition) ** 0.5, n)
    axes = np.linalg.qr(rng.normal(size=(objectives, n, n)))[0] * lengths

    def values(params: Mapping[str, Array]) -> Array:
        return (((box.coordinates(params) - centres) @ axes) ** 2).sum(axis=2)

    name = f"bowls{objectives}-cond{condition:g}({dr}, {do}, {dn})"
    return _problem(name, box, objectives, values)


def _positioned(
    name: str,
    formula: Callable[[Array, Array], list[Array]],
    objectives: int,
    dr: int,
    do: int,
    dn: int,
    levels: int,
    seed: int,
) -> Problem:
    split = objectives - 1
    whole_number("dr", dr, least=split)
    box = MixedBox.draw(dr, do, dn, levels, np.random.default_rng(seed))

    def values(params: Mapping[str, Array]) -> list[Array]:
        x = box.coordinates(params)
        return formula((x[:, :split] + BOUND) / (2 * BOUND), (x - box.centre)[:, split:])

    return _problem(f"{name}({dr}, {do}, {dn})", box, objectives, values)


def _problem(
    name: str, box: MixedBox, count: int, values: Callable[[Mapping[str, Array]], Iterable[Array]]
) -> Problem:
    objectives = {f"f{number + 1}": "min" for number in range(count)}
    return Problem(name, box.space, lambda p: dict(zip(objectives, values(p))), objectives)
