"""What the trials say about each variable and each pair, whatever method chose them."""

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mixdice.blas import OneThread
from mixdice.errors import InputError, nearest
from mixdice.history import COMPLETE
from mixdice.models.arrays import Array
from mixdice.report import anova
from mixdice.report.outliers import fences
from mixdice.result import Result
from mixdice.space import Layout

_LEAST_TRIALS = 10
_LEAST_EXPLAINED = 0.3
_MOST_TRIALS, _MOST_VALUES = 3000, 10_000_000
_GRID = 128
_FOLDS, _ENOUGH_HELD_OUT = 5, 200

_cache: WeakKeyDictionary[Result, dict[str, "Influence"]] = WeakKeyDictionary()


class Curve(NamedTuple):
    """An output against one column, averaged over all the others."""

    points: Array
    values: Array
    trials: Array  # each trial's value with the other columns' effects taken out


@dataclass(frozen=True, eq=False)
class Influence:
    """Shares of an output's variance over the whole space, by column. Empty if there is `doubt`."""

    output: str
    rows: Array  # the trials that it rests on
    doubt: str | None = None
    explained: float = 0.0  # R² on trials that the model was not fitted to
    alone: dict[int, float] = field(default_factory=dict)
    pairs: dict[tuple[int, ...], float] = field(default_factory=dict)
    curves: dict[int, Curve] = field(default_factory=dict)

    @property
    def total(self) -> dict[int, float]:
        """Each column's share alone and in pairs, the largest first."""
        total = dict(self.alone)
        for columns, share in self.pairs.items():
            for column in columns:
                total[column] += share
        return dict(sorted(total.items(), key=lambda item: -item[1]))


def influence(result: Result, output: str | None = None) -> Influence:
    """For an objective or a constrained output; by default, the first objective."""
    names = result.history.goals.names
    output = names[0] if output is None else output
    if output not in names:
        raise InputError(f"{output!r} is no objective or constraint. {nearest(output, names)}")
    known = _cache.setdefault(result, {})
    if output not in known:
        with OneThread():
            known[output] = _analyse(result, output)
    return known[output]


def _analyse(result: Result, output: str) -> Influence:
    history = result.history
    measured = history.measured[:, history.goals.names.index(output)]
    rows = result.rows[(history.status[result.rows] == COMPLETE) & history.usable[result.rows]]
    rows = rows[np.isfinite(measured[rows])]
    if len(rows) < _LEAST_TRIALS:
        needed = f"this needs {_LEAST_TRIALS} trials with a result, and there are {len(rows)}"
        return Influence(output, rows, f"Too little data: {needed}.")
    rows = _spread_out(result, rows)
    low, high = fences(measured[rows], 1000)
    rows = rows[(measured[rows] >= low) & (measured[rows] <= high)]
    values = np.clip(measured[rows], *fences(measured[rows], 5))
    if not np.ptp(values):
        return Influence(output, rows, "The trials all gave the same value.")
    # Two steps, because the square of a large value overflows.
    centre, span = np.median(values), np.ptp(values)
    scale = span * np.std((values - centre) / span)
    values = (values - centre) / scale
    grids, bases, levels = _tabulate(result, rows)
    if not any(len(basis.prior) for basis in bases):
        return Influence(output, rows, "The trials all have the same settings.")
    explained = _explained(bases, levels, values)
    if explained < _LEAST_EXPLAINED:
        doubt = (
            f"Too little data, or too rough a function: a model of {len(rows):,} trials predicts "
            f"{max(explained, 0):.0%} of the variation in trials that it has not seen."
        )
        return Influence(output, rows, doubt, explained)
    effects = anova.fit(bases, levels, values)
    residuals = values - effects.predict(levels)
    curves = {}
    for column, grid in enumerate(grids):
        table = effects.tables.get((column,), np.zeros(len(grid) + 1))
        curve = centre + scale * (effects.mean + table)
        curves[column] = Curve(grid, curve[:-1], curve[levels[:, column]] + scale * residuals)
    shares = _shares(result, bases, effects, explained)
    alone = {column: shares.get((column,), 0.0) for column in curves}
    faint = min(0.01, 0.1 / len(grids))
    pairs = {key: share for key, share in shares.items() if len(key) == 2 and share >= faint}
    return Influence(output, rows, None, explained, alone, pairs, curves)


def _spread_out(result: Result, rows: Array) -> Array:
    """Trials far from each other, so that the crowd around an optimum counts as a few."""
    layout = result.space.layout
    most = min(_MOST_TRIALS, _MOST_VALUES // len(layout))
    if len(rows) > most:
        # A search explores early, and again whenever it restarts.
        early = np.geomspace(1, len(rows), most).astype(int) - 1
        early = np.unique(early)[: 2 * most // 3]
        rest = np.setdiff1d(np.arange(len(rows)), early)
        evenly = rest[np.linspace(0, len(rest) - 1, most - len(early)).astype(int)]
        rows = rows[np.union1d(early, evenly)]
    points = result.history.points[rows].astype(float)
    units = np.where(result.space.conditions.mask(points), layout.to_unit(points) - 0.5, 0)
    units = units.astype(np.float32)
    norms = (units**2).sum(axis=1)
    distances = norms[:, None] + norms - 2 * units @ units.T
    # About half the distance between neighbours among as many uniform points, squared.
    near = len(layout) / 60 * len(rows) ** (-2 / len(layout))
    least = max(50, 5 * np.where(layout.nominal, layout.levels - 1, 2).sum())
    gaps, kept = np.full(len(rows), np.inf), np.zeros(len(rows), dtype=bool)
    for count in range(len(rows)):
        farthest = gaps.argmax()
        if count >= least and gaps[farthest] < near and not result.noisy:
            break
        kept[farthest] = True
        gaps = np.minimum(gaps, distances[farthest])
        gaps[farthest] = -np.inf
    return rows[kept]


def _tabulate(result: Result, rows: Array) -> tuple[list[Array], list[anova.Basis], Array]:
    """For each column a grid of points and its basis; and the trials' levels on those grids."""
    layout, points = result.space.layout, result.history.points[rows].astype(float)
    active = result.space.conditions.mask(points)
    degree = int(np.clip(600 // len(layout), 2, 8))
    grids, bases, levels = [], [], np.full(points.shape, -1)
    for column, (seen, on) in enumerate(zip(points.T, active.T)):
        if layout.nominal[column] or not on.any() or not np.ptp(seen[on]):
            grid, counts = np.unique(seen[on], return_counts=True)
            basis = anova.Basis.indicators(counts)
        else:
            grid, basis = _ordered(layout.select(np.array([column])), seen[on], degree)
        levels[on, column] = np.searchsorted(grid[:-1] / 2 + grid[1:] / 2, seen[on])
        grids.append(grid)
        bases.append(basis)
    return grids, bases, levels


def _ordered(column: Layout, seen: Array, degree: int) -> tuple[Array, anova.Basis]:
    """A grid over the range that the trials cover: a polynomial says nothing beyond it."""
    half = column.discrete / 2
    low, high = column.to_unit(np.array([seen.min() - half, seen.max() + half]))[:, 0]
    places = (np.arange(_GRID) + 0.5) / _GRID
    cells = column.from_unit((low + (high - low) * places)[:, None])[:, 0]
    grid, level, counts = np.unique(cells, return_inverse=True, return_counts=True)
    degree = min(degree, len(np.unique(seen)) - 1)
    return grid, anova.Basis.polynomials(
        np.bincount(level, places) / counts, counts / _GRID, degree
    )


def _explained(bases: list[anova.Basis], levels: Array, values: Array) -> float:
    """Cross-validated R², over as many folds as it takes to judge."""
    folds = np.random.default_rng(0).permutation(len(values)) % _FOLDS
    errors: list[float] = []
    for fold in range(_FOLDS):
        held = folds == fold
        effects = anova.fit(bases, levels[~held], values[~held])
        errors += (values[held] - effects.predict(levels[held])).tolist()
        if len(errors) >= _ENOUGH_HELD_OUT:
            break
    return float(1 - np.mean(np.square(errors)) / values.var())


def _shares(
    result: Result, bases: list[anova.Basis], effects: anova.Effects, explained: float
) -> dict[tuple[int, ...], float]:
    """Each effect's variance over the space, scaled so that they add up to `explained`."""
    space = result.space
    samples = 2000 if space.conditions.names else 1
    active = space.conditions.mask(space.layout.sample(samples, np.random.default_rng(0)))
    variances = {}
    for columns, table in effects.tables.items():
        squares = table**2
        for column in columns:
            squares = bases[column].mass @ squares[:-1]
        variances[columns] = float(squares * active[:, columns].all(axis=1).mean())
    total = sum(variances.values()) or 1.0
    return {columns: explained * variance / total for columns, variance in variances.items()}
