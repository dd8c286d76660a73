"""Finding points that obey `require`, and points that nobody has seen yet."""

from collections.abc import Container, Iterator

import numpy as np

from mixdice.errors import InputError
from mixdice.models.arrays import Array
from mixdice.space.layout import Layout
from mixdice.space.space import Space
from mixdice.space.variables import Labelled

MAX_ENUMERATED = 2_000_000
_CHUNK = 20_000
_MOST_NEW_LABELS = 10


def find_allowed(space: Space) -> Array:
    """One point that obeys the requirements."""
    layout, rng = space.layout, np.random.default_rng(0)
    for count in (16, max(16, 500_000 // len(layout))):
        points = layout.sample(count, rng)
        shortfall = space.shortfall(points)
        if shortfall.min() > 0:
            closest = points[np.argsort(shortfall)[:4]]
            points, shortfall = _descend(space, closest, rng, rounds=_rounds(layout) * 4)
        if shortfall.min() == 0:
            return points[shortfall.argmin()]
    if layout.combinations <= MAX_ENUMERATED / 10:
        for points in every_point(layout):
            for point in points[space.shortfall(points) == 0]:
                return point
    rules = ", ".join(repr(getattr(rule, "__name__", rule)) for rule in space.require)
    raise InputError(
        f"No point was found that obeys every requirement ({rules}). They may be impossible "
        "within the bounds; an equality between reals needs a step, or one variable fewer."
    )


def repair(space: Space, points: Array, anchor: Array, rng: np.random.Generator) -> Array:
    """Moves each point that breaks a requirement to a nearby one that does not.

    `anchor` obeys them: it gives a direction where the shortfall gives none.
    """
    broken = np.flatnonzero(space.shortfall(points))
    if not len(broken):
        return points
    points = points.copy()
    mended, shortfall = _descend(space, points[broken], rng, _rounds(space.layout), anchor)
    points[broken] = np.where(shortfall[:, None] > 0, anchor, mended)
    return points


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
        for points in every_point(space.layout):
            keep(points[space.shortfall(points) == 0])
    return rng.permutation(np.reshape(list(found.values()), (-1, len(space.layout))))[:count]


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


def _rounds(layout: Layout) -> int:
    return 40 + min(len(layout), 1000)


def _descend(
    space: Space, origins: Array, rng: np.random.Generator, rounds: int, anchor: Array | None = None
) -> tuple[Array, Array]:
    """Local search on the shortfall. Among equals it takes the point nearest its origin."""
    layout, tries = space.layout, 16
    points, shortfall = origins.copy(), space.shortfall(origins)
    stuck = np.zeros(len(points), dtype=int)
    for _ in range(rounds):
        if not len(rows := np.flatnonzero(shortfall)):
            break
        candidates = _nudge(layout, np.repeat(points[rows], tries, axis=0), rng)
        if anchor is not None:
            pull = np.repeat(np.maximum(stuck[rows] - 1, 0) / 12, tries) * rng.random(
                len(candidates)
            )
            candidates = _pull(layout, candidates, anchor, np.minimum(pull, 1)[:, None], rng)
        scores = space.shortfall(candidates).reshape(-1, tries)
        candidates = candidates.reshape(len(rows), tries, -1)
        moves = abs(layout.to_unit(candidates) - layout.to_unit(origins[rows])[:, None])
        distance = np.where(layout.nominal, moves > 0, moves).sum(axis=2)
        chosen = np.arange(len(rows)), np.lexsort((distance, scores))[:, 0]
        stuck[rows] += scores[chosen] >= shortfall[rows]
        better = scores[chosen] <= shortfall[rows]
        points[rows[better]] = candidates[chosen][better]
        shortfall[rows[better]] = scores[chosen][better]
    return points, shortfall


def _nudge(layout: Layout, points: Array, rng: np.random.Generator) -> Array:
    """Changes one column of every point and a second of every other, by steps of all sizes."""
    for rows in (np.arange(len(points)), np.arange(0, len(points), 2)):
        columns = rng.integers(len(layout), size=len(rows))
        part, old = layout.select(columns), points[rows, columns]
        sign = rng.choice([-1.0, 1.0], len(rows))
        new = part.from_unit(part.to_unit(old) + sign * 1e-4 ** rng.random(len(rows)))
        new = np.where(part.discrete & (new == old), np.clip(old + sign, 0, part.upper), new)
        other = (old + rng.integers(1, np.maximum(part.levels, 2))) % np.maximum(part.levels, 1)
        points[rows, columns] = np.where(part.nominal, other, new)
    return points


def _pull(
    layout: Layout, points: Array, anchor: Array, share: Array, rng: np.random.Generator
) -> Array:
    between = points + share * (anchor - points)
    between = np.where(layout.real, np.clip(between, layout.lower, layout.upper), np.rint(between))
    copied = np.where(rng.random(points.shape) < share, anchor, points)
    return np.where(layout.nominal | (rng.random(share.shape) < 0.5), copied, between)
