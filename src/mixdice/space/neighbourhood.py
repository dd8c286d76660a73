"""Moves from a point to its neighbours, for every method.

A method chooses which entries change and how far; what a change means for each kind of variable is
known only here.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.space.layout import Layout

# A step law: from levels, their counts and whether they are nominal, to other levels.
Law = Callable[[Array, Array, Array, Generator], Array]


def any_level(old: Array, levels: Array, nominal: Array, rng: Generator) -> Array:
    return _shifted(old, levels, rng.random(len(old)))


def next_level(old: Array, levels: Array, nominal: Array, rng: Generator) -> Array:
    """The next or the previous level, on a circle."""
    return (old + np.copysign(1.0, rng.random(len(old)) - 0.5)) % levels


def near_level(old: Array, levels: Array, nominal: Array, rng: Generator) -> Array:
    """Any other level of a nominal. An ordered one steps: mostly by 1, but at every scale."""
    size, side = rng.random((2, len(old)))
    step, top = np.floor(levels ** (size * size)), levels - 1
    stepped = np.where((old != top) & ((side >= 0.5) | (old == 0)), old + step, old - step)
    return np.where(nominal, _shifted(old, levels, size), np.minimum(np.maximum(stepped, 0), top))


def change(
    layout: Layout,
    points: Array,
    at: tuple[Array, ...],
    rng: Generator,
    law: Law | None = None,
    steps: Array | None = None,
) -> Array:
    """Changes the entries `at` (rows, columns) of the points in place, and returns them.

    Reals move by `steps` in the unit cube, one for each entry. So do ordered levels, by at least
    one where there is room, unless they have a `law`. A block makes one of its own moves for
    each entry in it.
    """
    if layout.blocks:
        within = np.isin(layout.owners[at[1]], list(layout.blocks))
        for row, column in zip(at[0][within], at[1][within]):
            _move_block(layout, points[row], column, rng)
        at, steps = (at[0][~within], at[1][~within]), None if steps is None else steps[~within]
    old, nominal = points[at], layout.nominal[at[1]]
    new = (law or any_level)(old, np.maximum(layout.levels[at[1]], 1), nominal, rng)
    if steps is not None:
        part = layout.select(at[1])
        stepped = part.from_unit(part.to_unit(old) + steps)
        # A level at an end of its range may stay, as a real does: optima often lie there.
        beside = np.minimum(np.maximum(old + np.sign(steps), 0), part.upper)
        stepped = np.where(part.discrete & (stepped == old), beside, stepped)
        new = np.where(part.discrete if law else nominal, new, stepped)
    points[at] = new
    return points


def scattered(
    count: int, layout: Layout, changes: Array | float, rng: Generator
) -> tuple[Array, ...]:
    """Entries of so many points: about `changes` in each, and at least one."""
    chosen = rng.random((count, len(layout))) < changes / len(layout)
    idle = np.flatnonzero(~chosen.any(axis=1))
    chosen[idle, rng.integers(len(layout), size=len(idle))] = True
    return chosen.nonzero()


def around(layout: Layout, leaders: Array, count: int, rng: Generator) -> Array:
    """Copies of the leaders, mostly of the first, with few or many entries changed at any scale."""
    points = leaders[favourites(len(leaders), count, rng)]
    chosen = rng.random(points.shape) < rng.random((count, 1)) ** 3 * min(1, 20 / len(layout))
    chosen[np.arange(count), rng.integers(len(layout), size=count)] = True
    at, scales = chosen.nonzero(), _scales(count, rng)
    return change(layout, points, at, rng, steps=scales[at[0]] * rng.standard_normal(len(at[0])))


def single_changes(layout: Layout, point: Array, most: int, rng: Generator) -> Array:
    """Copies of a point with one entry changed: each other label, and some steps of a number."""
    counts = count_moves(layout, 4).astype(int)
    columns = np.repeat(np.arange(len(layout)), counts)
    shifts = 1 + np.arange(len(columns)) - (counts.cumsum() - counts)[columns]
    kept = rng.permutation(len(columns))[:most]
    points, columns = np.tile(point, (len(kept), 1)), columns[kept]
    is_label = layout.nominal[columns] & ~np.isin(layout.owners[columns], list(layout.blocks))
    labels = columns[is_label]
    points[is_label, labels] = (point[labels] + shifts[kept][is_label]) % layout.levels[labels]
    at = np.flatnonzero(~is_label), columns[~is_label]
    return change(
        layout, points, at, rng, steps=_scales(len(at[0]), rng) * rng.standard_normal(len(at[0]))
    )


def _scales(count: int, rng: Generator) -> Array:
    return 0.5 * 0.02 ** rng.random(count)


def favourites(size: int, count: int, rng: Generator) -> Array:
    """Indices below `size`, mostly low: a few well spread parents advance faster than many."""
    return (size * rng.random(count) ** 2).astype(np.intp)


def in_turn(layout: Layout, point: Array, column: int, lap: int, rng: Generator) -> bool:
    """Changes one level of a point in place, and returns whether no other changed with it.

    Each lap takes the next of the other levels. Among many ordered ones it takes a step that is
    uniform on a log scale.
    """
    if layout.blocks and layout.owners[column] in layout.blocks:
        _move_block(layout, point, column, rng)
        return False
    level, levels = point.item(column), layout.levels.item(column)
    if levels <= 4 or layout.nominal[column]:
        point[column] = (level + 1 + lap % max(levels - 1, 1)) % levels
        return True
    upwards = level == 0 or (level < levels - 1 and rng.random() < 0.5)
    room = levels - 1 - level if upwards else level
    step = min(int((room + 1) ** rng.random()), room)
    point[column] = level + step if upwards else level - step
    return True


def cross(layout: Layout, points: Array, mates: Array, shares: Array, rng: Generator) -> Array:
    """Each variable comes from the mate with its row's share as the chance."""
    return np.where(rng.random(points.shape)[:, layout.owners] < shares, mates, points)


def count_moves(layout: Layout, ordered: Array | float) -> Array:
    """For each column, how many moves are worth a try, if an ordered one has so many."""
    return np.where(layout.nominal, layout.levels - 1, ordered)


def _shifted(old: Array, levels: Array, draws: Array) -> Array:
    return (old + 1 + np.floor(draws * (levels - 1))) % levels


def _move_block(layout: Layout, point: Array, column: int, rng: Generator) -> None:
    first = int(layout.owners[column])
    codes = point[first : first + layout.blocks[first].width]
    codes[:] = layout.blocks[first].move(codes.copy(), column - first, rng)
