"""Finding points that obey `require`, and points that nobody has seen yet."""

from collections.abc import Container, Iterator
from itertools import islice

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.space import features
from mixdice.space.labels import Labelled
from mixdice.space.layout import Layout
from mixdice.space.repair import mend, repair
from mixdice.space.space import Space
from mixdice.space.subspace import AnySpace

MAX_ENUMERATED = 2_000_000
_MOST_COUNTED = 200_000
_CHUNK = 20_000
_MOST_NEW_LABELS = 10
_TRIES_A_GAP = 10


def find_allowed(space: AnySpace) -> Array:
    """One point that obeys the requirements."""
    layout, rng = space.layout, np.random.default_rng(0)
    for count in (16, max(16, 500_000 // len(layout))):
        # Narrow regions tend to lie in a corner, so the points lean towards the two ends.
        unit = rng.random((count, len(layout))) ** (50 ** rng.random((count, 1)))
        points = layout.from_unit(np.where(rng.random((count, 1)) < 0.5, unit, 1 - unit))
        violation = space.rule_violation(layout.with_random_blocks(points, rng))
        if violation.min() > 0:
            closest = np.argsort(violation)[:4]
            points, violation = mend(space, points[closest], violation[closest], rng)
        if violation.min() == 0:
            return points[violation.argmin()]
    if layout.combinations <= _MOST_COUNTED:
        for points in _allowed_points(space):
            for point in points:
                return point
    rules = ", ".join(repr(getattr(rule, "__name__", rule)) for rule in space.require)
    raise InputError(
        f"No point was found that obeys every requirement ({rules}). They may be impossible "
        "within the bounds. A narrow one is easier to meet as an expression than as a callable."
    )


def capacity(space: Space) -> float:
    """How many distinct points are allowed; an upper bound where counting would be slow."""
    combinations = space.layout.combinations
    if not (space.require or space.conditions.names) or combinations > _MOST_COUNTED:
        return combinations
    return len({key for points in _allowed_points(space) for key in space.keys(points)})


def unseen(
    space: Space, seen: Container[bytes], count: int, anchor: Array, rng: np.random.Generator
) -> Array:
    """Up to `count` allowed points whose keys are not in `seen`; none if the space is used up."""
    found: dict[bytes, Array] = {}

    def keep(points: Array) -> None:
        found.update((key, x) for key, x in zip(space.keys(points), points) if key not in seen)

    enumerable = space.layout.combinations <= MAX_ENUMERATED
    for tries in (2, 16) if enumerable else (2, 16, 256, 4096):
        points = space.layout.sample(max(tries, 2 * count), rng)
        keep(repair(space, points, anchor, rng) if space.require else points)
        if len(found) >= count:
            break
    if enumerable and len(found) < count:
        for points in _allowed_points(space):
            keep(points)
    return rng.permutation(np.reshape(list(found.values()), (-1, len(space.layout))))[:count]


def far_from(
    space: AnySpace, known: Array, count: int, anchor: Array, rng: np.random.Generator
) -> Array:
    """Allowed points that fill the largest gaps among the known ones."""
    points = space.layout.sample(_TRIES_A_GAP * count, rng)
    points = np.vstack([known, repair(space, points, anchor, rng) if space.require else points])
    spread = features.farthest_first(features.coordinates(space, points), len(known))
    return points[[at for at, _ in islice(spread, count)]]


def with_new_labels(
    old: Space, new: Space, point: Array, anchor: Array, rng: np.random.Generator
) -> Array:
    """Copies of a point, each with one label that the old space lacked."""
    changes = [
        (new.columns[name].start, level)
        for name, variable in new.variables.items()
        if isinstance(variable, Labelled) and isinstance(was := old.variables.get(name), Labelled)
        for level, label in enumerate(variable.labels)
        if was.find(label) < 0
    ][:_MOST_NEW_LABELS]
    points = np.tile(point, (len(changes), 1))
    for copy, (column, level) in zip(points, changes):
        copy[column] = level
    return repair(new, points, anchor, rng)


def every_point(layout: Layout) -> Iterator[Array]:
    """All points of a finite layout, a chunk at a time."""
    strides = np.cumprod([1, *layout.levels[:-1]])
    for start in range(0, int(layout.combinations), _CHUNK):
        numbers = np.arange(start, min(start + _CHUNK, int(layout.combinations)))
        yield (numbers[:, None] // strides % layout.levels).astype(float)


def _allowed_points(space: AnySpace) -> Iterator[Array]:
    return (points[space.rule_violation(points) == 0] for points in every_point(space.layout))
