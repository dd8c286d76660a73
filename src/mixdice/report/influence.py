"""What the trials say about each variable and each pair, whatever method chose them."""

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mixdice._util.arrays import Array
from mixdice._util.blas import OneThread
from mixdice.errors import InputError, nearest
from mixdice.models.regression import anova
from mixdice.models.regression.transforms import capped, ordinary
from mixdice.report.design import Design, spread_out, tabulate
from mixdice.space import Space
from mixdice.study.result import Result
from mixdice.trials.goals import LARGEST
from mixdice.trials.history import COMPLETE

_LEAST_TRIALS = 10
_PENALTY_JUMP = 1e4
_FOLDS, _ENOUGH_HELD_OUT = 5, 200

_cache: WeakKeyDictionary[Result, dict[str, "Influence"]] = WeakKeyDictionary()


class EffectCurve(NamedTuple):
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
    curves: dict[int, EffectCurve] = field(default_factory=dict)

    @property
    def rough(self) -> bool:
        """Whether the shares may be far off."""
        return self.explained < 0.95 or len(self.rows) < max(100, 10 * len(self.alone))

    @property
    def total(self) -> dict[int, float]:
        """Each column's share alone and in pairs, the largest first."""
        total = dict(self.alone)
        for columns, share in self.pairs.items():
            for column in columns:
                total[column] += share
        return dict(sorted(total.items(), key=lambda item: -item[1]))


class _Check(NamedTuple):
    values: Array  # less `centre`, over `scale`
    centre: float
    scale: float
    explained: float
    pairs: set[tuple[int, ...]]  # those found in every fold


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
    rows = spread_out(result, rows)
    rows = rows[ordinary(measured[rows], _PENALTY_JUMP)]
    values = np.clip(measured[rows], -LARGEST, LARGEST)
    if not np.ptp(values):
        return Influence(output, rows, "The trials all gave the same value.")
    design = tabulate(result.space, history.points[rows].astype(float))
    if not any(len(basis.prior) for basis in design.bases):
        return Influence(output, rows, "The trials all have the same settings.")
    check = _cross_validate(design, values)
    # A few wild values can hide all the rest; in a converged search they are the best evidence.
    if check.explained < 0.7 and (capped(values) != values).any():
        check = max(check, _cross_validate(design, capped(values)), key=lambda x: x.explained)
    # Among few trials, a good score can be luck.
    if check.explained < min(0.9, 3.5 / np.sqrt(len(rows))):
        doubt = (
            f"Too little data, or too rough a function: a model of {len(rows):,} trials predicts "
            f"{max(check.explained, 0):.0%} of the variation in trials that it has not seen."
        )
        return Influence(output, rows, doubt, check.explained)
    effects = anova.fit(design.bases, design.levels, check.values)
    shares = _shares(result.space, design, effects, check.explained)
    alone = {column: shares.get((column,), 0.0) for column in range(len(design.grids))}
    faint = min(0.01, 0.1 / len(alone))
    pairs = {key: x for key, x in shares.items() if key in check.pairs and x >= faint}
    curves = _curves(design, effects, check)
    return Influence(output, rows, None, check.explained, alone, pairs, curves)


def _cross_validate(design: Design, values: Array) -> _Check:
    """Over as many folds as it takes to judge."""
    # In two steps, because the square of a large value overflows.
    centre, span = np.median(values), np.ptp(values)
    scale = span * np.std((values - centre) / span)
    values = (values - centre) / scale
    folds = np.random.default_rng(0).permutation(len(values)) % _FOLDS
    errors: list[float] = []
    pairs: list[set[tuple[int, ...]]] = []
    for fold in range(_FOLDS):
        held = folds == fold
        effects = anova.fit(design.bases, design.levels[~held], values[~held])
        errors += (values[held] - effects.predict(design.levels[held])).tolist()
        pairs.append({columns for columns in effects.tables if len(columns) == 2})
        if len(errors) >= _ENOUGH_HELD_OUT:
            break
    explained = float(1 - np.mean(np.square(errors)))
    return _Check(values, centre, scale, explained, set.intersection(*pairs))


def _curves(design: Design, effects: anova.Effects, check: _Check) -> dict[int, EffectCurve]:
    residuals = check.scale * (check.values - effects.predict(design.levels))
    curves = {}
    for column, (grid, levels) in enumerate(zip(design.grids, design.levels.T)):
        effect = effects.tables.get((column,), np.zeros(len(grid) + 1))
        curve = check.centre + check.scale * (effects.mean + effect)
        tried = slice(levels[levels >= 0].min(initial=len(grid)), levels.max() + 1)
        curves[column] = EffectCurve(grid[tried], curve[tried], curve[levels] + residuals)
    return curves


def _shares(
    space: Space, design: Design, effects: anova.Effects, explained: float
) -> dict[tuple[int, ...], float]:
    """Each effect's variance over the space, scaled so that they add up to `explained`."""
    samples = 2000 if space.conditions.names else 1
    active = space.conditions.mask(space.layout.sample(samples, np.random.default_rng(0)))
    variances = {}
    for columns, effect in effects.tables.items():
        squares = effect**2
        for column in columns:
            squares = design.bases[column].mass @ squares[:-1]
        variances[columns] = float(squares * active[:, columns].all(axis=1).mean())
    total = sum(variances.values()) or 1.0
    return {columns: explained * variance / total for columns, variance in variances.items()}
