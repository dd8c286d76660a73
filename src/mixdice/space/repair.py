"""Moving points that break `require` to nearby ones that obey it."""

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space import neighbourhood
from mixdice.space.layout import Layout
from mixdice.space.subspace import AnySpace

_TRIES = 24
_VALUES_AT_ONCE = 20_000
_NEWTON_STEPS = 12
_MOST_PROJECTED = 300  # reals; a gradient costs an evaluation of the rules for each


def repair(space: AnySpace, points: Array, anchor: Array, rng: np.random.Generator) -> Array:
    """The points, all obeying. `anchor` obeys too: it guides where the violation does not."""
    violation = space.rule_violation(points)
    broken = np.flatnonzero(violation)
    points = points.copy()
    size = max(1, _VALUES_AT_ONCE // len(space.layout))
    for rows in (broken[start : start + size] for start in range(0, len(broken), size)):
        mended, left = mend(space, points[rows], violation[rows], rng, anchor)
        points[rows] = np.where(left[:, None] > 0, anchor, mended)
    return points


def mend(
    space: AnySpace,
    points: Array,
    violation: Array,
    rng: np.random.Generator,
    anchor: Array | None = None,
) -> tuple[Array, Array]:
    """The points after an attempt at repair, and the violation that is left."""
    points, violation = _project(space, points, violation)
    if violation.any():
        # Without an anchor there is nothing to fall back on, so it tries for longer.
        rounds = (40 + min(len(space.layout), 1000)) * (4 if anchor is None else 1)
        points, violation = _descend(space, points, violation, rng, rounds, anchor)
    return _project(space, points, violation) if violation.any() else (points, violation)


def _project(space: AnySpace, points: Array, violation: Array) -> tuple[Array, Array]:
    """Newton's method on the reals. Being smooth, it lets a search converge on the boundary."""
    columns = space.reals_in_expressions
    points, violation = points.copy(), violation.copy()
    if not 0 < len(columns) <= _MOST_PROJECTED:
        return points, violation
    part, count = space.layout.select(columns), len(columns)
    rows, probe = np.flatnonzero(violation), np.full((len(points), 1), 1e-7)
    for _ in range(_NEWTON_STEPS):
        if not len(rows):
            break
        unit = part.to_unit(points[rows][:, columns])
        offsets = np.where(unit < 0.5, probe[rows], -probe[rows])
        probes = np.repeat(points[rows], count, axis=0)
        moved = part.from_unit(unit + offsets).ravel()
        probes[np.arange(len(probes)), np.tile(columns, len(rows))] = moved
        slopes = (space.rule_violation(probes).reshape(-1, count) - violation[rows, None]) / offsets
        slopes[((unit < 1e-15) & (slopes > 0)) | ((unit > 1 - 1e-15) & (slopes < 0))] = 0
        squares = np.maximum((slopes**2).sum(axis=1, keepdims=True), 1e-200)
        steps = slopes / squares * violation[rows, None] * (1 + 1e-6)
        trial = points[rows]
        trial[:, columns] = np.where(steps != 0, part.from_unit(unit - steps), trial[:, columns])
        left = space.rule_violation(trial)
        better = left < violation[rows]
        # The next probes must not reach across the boundary, where the slope turns.
        length = abs(steps).max(axis=1) * np.minimum(left, violation[rows]) / violation[rows]
        probe[rows, 0] = np.clip(length / 10, 1e-15, 1e-7)
        points[rows[better]], violation[rows[better]] = trial[better], left[better]
        rows = rows[better & (left > 0)]
    return points, violation


def _descend(
    space: AnySpace,
    origins: Array,
    violation: Array,
    rng: np.random.Generator,
    rounds: int,
    anchor: Array | None = None,
) -> tuple[Array, Array]:
    """Local search on the violation. Among equals it takes the point nearest its origin."""
    layout = space.layout
    points, violation = origins.copy(), violation.copy()
    homes, stuck = layout.to_unit(origins), np.zeros(len(points))
    for _ in range(rounds):
        if not len(rows := np.flatnonzero(violation)):
            break
        candidates = _nudge(layout, np.repeat(points[rows], _TRIES, axis=0), rng)
        if anchor is not None and stuck[rows].max() > 1:
            pull = np.repeat((stuck[rows] - 1) / 12, _TRIES) * rng.random(len(candidates))
            candidates = _pull(layout, candidates, anchor, pull.clip(0, 1)[:, None], rng)
        scores = space.rule_violation(candidates).reshape(-1, _TRIES)
        candidates = candidates.reshape(len(rows), _TRIES, -1)
        moves = abs(layout.to_unit(candidates) - homes[rows, None])
        distance = np.where(layout.nominal, moves > 0, moves).sum(axis=2)
        chosen = np.arange(len(rows)), np.lexsort((distance, scores))[:, 0]
        stuck[rows] += scores[chosen] >= violation[rows]
        better = scores[chosen] <= violation[rows]
        points[rows[better]] = candidates[chosen][better]
        violation[rows[better]] = scores[chosen][better]
    return points, violation


def _nudge(layout: Layout, points: Array, rng: np.random.Generator) -> Array:
    """Changes 1 to 8 columns of each point, by steps of all sizes."""
    rows = np.repeat(np.arange(len(points)), np.resize([1, 2, 1, 2, 1, 2, 4, 8], len(points)))
    columns = rng.integers(len(layout), size=len(rows))
    steps = rng.choice([-1.0, 1.0], len(rows)) * 1e-4 ** rng.random(len(rows))
    return neighbourhood.change(layout, points, (rows, columns), rng, steps=steps)


def _pull(
    layout: Layout, points: Array, anchor: Array, share: Array, rng: np.random.Generator
) -> Array:
    between = points + share * (anchor - points)
    between = np.where(layout.real, np.clip(between, layout.lower, layout.upper), np.rint(between))
    copied = neighbourhood.cross(layout, points, anchor, share, rng)
    return np.where(layout.nominal | (rng.random(share.shape) < 0.5), copied, between)
