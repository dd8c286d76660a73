"""The runs of one problem on one scale, where lower is better."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.comparison.record import Run

# In the evaluations needed, a run that never gets there counts as this many budgets.
NEVER = 4
_REFERENCE = 1.1


class Curve(NamedTuple):
    at: Array
    losses: Array

    @property
    def final(self) -> float:
        return self.losses[-1] if len(self.losses) else np.inf

    def after(self, evaluations: Array) -> Array:
        """The best loss after so many evaluations; inf before the first feasible result."""
        return np.append(np.inf, self.losses)[np.searchsorted(self.at, evaluations, "right")]

    def reaches(self, target: float) -> float:
        """The evaluations needed, or inf."""
        # Equal regrets on two instances differ by the rounding of their optima.
        good = self.losses <= target + 1e-10 * abs(target)
        return self.at[good.argmax()] if good.any() else np.inf


class Scores:
    """`measure` is "regret" if the optimum is known, "hypervolume" for fronts, else "value"."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, self.budget = runs, runs[0].budget
        if len(runs[0].directions) > 1:
            self.measure, self.sign = "hypervolume", -1.0
            curves = [_hypervolume(run, runs) for run in runs]
        elif all(run.optimum is not None for run in runs):
            self.measure, self.sign = "regret", 1.0
            curves = list(map(_regret, runs))
        else:
            self.measure, self.sign = "value", runs[0].signs[0]
            curves = [Curve(np.array(run.at), self.sign * np.array(run.values)) for run in runs]
        self.curves: dict[str, dict[int, Curve]] = {}
        for run, curve in zip(runs, curves):
            self.curves.setdefault(run.method, {})[run.seed] = curve

    def shared_seeds(self, methods: Iterable[str]) -> list[int]:
        return sorted(set.intersection(*(set(self.curves[method]) for method in methods)))

    def finals(self, method: str, seeds: Iterable[int] | None = None) -> Array:
        curves = self.curves[method]
        return np.array([curves[seed].final for seed in (curves if seeds is None else seeds)])

    def levelled(self, method: str, seeds: Iterable[int]) -> list[Curve]:
        """Curves that one target suits. Instances with unknown optima go by the best found."""
        curves = [self.curves[method][seed] for seed in seeds]
        if self.measure != "value" or self.runs[0].instance is None:
            return curves
        bests = [min(x[seed].final for x in self.curves.values() if seed in x) for seed in seeds]
        return [Curve(curve.at, curve.losses - best) for curve, best in zip(curves, bests)]

    def effort(self, curves: Sequence[Curve], target: float) -> float:
        """The median evaluations needed to reach a loss."""
        return float(np.median([min(x.reaches(target), NEVER * self.budget) for x in curves]))


def median_final(curves: Sequence[Curve]) -> float:
    """Of an even number of runs, the worse of the middle two, which most runs do reach."""
    return sorted(curve.final for curve in curves)[len(curves) // 2]


def _regret(run: Run) -> Curve:
    regrets = run.signs[0] * (np.array(run.values) - run.optimum)
    if run.tolerance is not None:
        regrets = np.maximum(regrets, run.tolerance)
    return Curve(np.array(run.at), regrets)


def _hypervolume(run: Run, runs: Sequence[Run]) -> Curve:
    """With each objective scaled to the range of the best front that all runs give together."""
    import moocore

    volume = 0.0
    if run.front:
        pooled = np.vstack([x.front for x in runs if x.front and x.instance == run.instance])
        best = moocore.filter_dominated(pooled * run.signs)
        span = np.ptp(best, axis=0)
        scaled = (run.front * run.signs - best.min(axis=0)) / np.where(span, span, 1)
        volume = moocore.hypervolume(scaled, ref=np.full(len(span), _REFERENCE))
    return Curve(np.array([run.evaluations]), np.array([-volume]))
