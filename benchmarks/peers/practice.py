"""The specialists that a user would otherwise pick, as `compare` runs them.

Each works in the unit cube, starts near the centre as `auto` does, and restarts from random points
until the budget ends. A repeated point is answered from memory, and costs nothing.
"""

import warnings
from functools import partial

import numpy as np
from scipy import optimize

from benchmarks.peers.bayes import run_optuna
from benchmarks.suites.practice import SLACK

_FAILED = 1e30
_MOST_REPEATS = 20_000  # in a row, after which a small space counts as used up


class _UsedUp(Exception):
    pass


class Cube:
    """The problem as functions of a point of the unit cube."""

    def __init__(self, objective, problem, seed):
        self.objective, self.problem, self.layout = objective, problem, problem.space.layout
        self.rng, self.memory, self.repeats = np.random.default_rng(seed), {}, 0
        self.sign = 1 if problem.objectives["value"] == "min" else -1
        bounds = np.array([*(problem.constraints or {}).values()], dtype=float).reshape(-1, 2)
        self.is_window, self.upper = ~np.isnan(bounds[:, 0]), bounds[:, 1]
        self.best, self.best_score = None, (np.inf, np.inf)

    def outputs(self, unit):
        """The value to minimize, then the bounded outputs."""
        point = self.layout.from_unit(np.nan_to_num(unit, nan=0.5))
        self.repeats += 1
        if (key := point.tobytes()) not in self.memory:
            found = self.objective(self.problem.space.decode_arrays(point[None]))
            row = np.hstack([*found.values()] if self.problem.constraints else found) * 1.0
            row[0] *= self.sign
            self.memory[key] = np.nan_to_num(row, nan=_FAILED, posinf=_FAILED, neginf=_FAILED)
            self.repeats = 0
            if self.score(unit) < self.best_score:
                self.best, self.best_score = np.array(unit), self.score(unit)
        if self.repeats > _MOST_REPEATS:
            raise _UsedUp
        return self.memory[key]

    def margins(self, unit):
        bounded = self.outputs(unit)[1:]
        return np.where(self.is_window, abs(bounded), bounded) - self.upper

    def score(self, unit):
        return np.maximum(self.margins(unit), 0).sum(), self.outputs(unit)[0]

    def starts(self):
        yield self.rng.uniform(0.45, 0.55, len(self.layout))
        while True:
            yield self.rng.random(len(self.layout))


def _peer(search):
    def run(objective, problem, budget, seed):
        with warnings.catch_warnings(action="ignore"):
            try:
                search(Cube(objective, problem, seed))
            except _UsedUp:
                return

    return run


def _descend(cube, start, free, method, **options):
    """One run of scipy's `minimize` over some columns, with the outputs scaled by their slopes."""

    def outputs(x):
        unit = start.copy()
        unit[free] = x
        return cube.outputs(unit) + np.append(0, SLACK * ~cube.is_window)  # aims at the true limit

    first, units = start[free], np.ones(len(cube.outputs(start)))
    if method == "SLSQP":  # it goes on to ask for these very points
        slopes = optimize.approx_fprime(first, outputs).reshape(len(units), -1)
        units = np.linalg.norm(slopes, axis=1)
        units[units == 0] = 1
    constraints = [
        optimize.NonlinearConstraint(lambda x, at=at: (outputs(x) / units)[1:][at], lower, 0)
        for at, lower in ((cube.is_window, 0), (~cube.is_window, -np.inf))
        if at.any()
    ]
    optimize.minimize(
        lambda x: outputs(x)[0] / units[0],
        first,
        method=method,
        bounds=[(0, 1)] * len(first),
        constraints=constraints,
        options={"maxiter": 10_000, **options},
    )


def _with_gradients(method, cube, **options):
    """Gradients move only the reals. Every other restart changes a few levels of the best point."""
    layout = cube.layout
    for restart, start in enumerate(cube.starts()):
        if restart % 2 and layout.discrete.any():
            kept = layout.real | (cube.rng.random(len(layout)) > 1.5 / layout.discrete.sum())
            start = np.where(kept, cube.best, start)
        _descend(cube, start, layout.real, method, **options)


def cobyqa(cube):
    for start in cube.starts():
        everything = np.ones(len(start), dtype=bool)
        radii = {"initial_tr_radius": 0.2, "final_tr_radius": 1e-8}
        _descend(cube, start, everything, "COBYQA", maxfev=10_000, **radii)


def differential_evolution(cube):
    """Its default population of 15 for each variable would use up these budgets."""
    size = len(cube.layout)
    limits = optimize.NonlinearConstraint(cube.margins, -np.inf, 0)
    while True:
        optimize.differential_evolution(
            lambda x: cube.outputs(x)[0],
            [(0, 1)] * size,
            init=cube.rng.random((min(max(3 * size, 15), 40), size)),
            constraints=limits if cube.problem.constraints else (),
            tol=1e-10,
            polish=False,
            rng=cube.rng,
        )


def lq_cma(cube):
    """pycma's surrogate-assisted CMA-ES, with a doubled population at each restart."""
    import cma

    starts = cube.starts()
    options = {"bounds": [0, 1], "verbose": -9, "seed": int(cube.rng.integers(1, 2**31))}
    cma.fmin_lq_surr2(lambda x: cube.outputs(x)[0], starts.__next__, 0.2, options, restarts=99)


def hill_climber(cube):
    """Sweeps the variables and keeps what is no worse. A number's step halves when it fails."""
    layout, rng = cube.layout, cube.rng
    cells = 1 / np.where(layout.real, 1e8, layout.levels)
    for point in cube.starts():
        point = np.where(layout.nominal, rng.random(len(layout)), point)
        steps = np.maximum(cells, 0.25)
        while True:
            before, was_finest = cube.score(point), (steps == cells)[~layout.nominal].all()
            for column in rng.permutation(len(layout)):
                is_label, first = layout.nominal[column], cube.score(point)
                places = point[column] + rng.permutation([-1, 1]) * steps[column]
                if is_label:
                    places = (rng.permutation(layout.levels[column]) + 0.5) * cells[column]
                for place in np.clip(places, 0, 1):
                    moved = point.copy()
                    moved[column] = place
                    if cube.score(moved) <= cube.score(point):
                        point = moved
                    if not is_label and cube.score(point) < first:
                        break
                if cube.score(point) == first:
                    steps[column] = max(steps[column] / 2, cells[column])
            if was_finest and cube.score(point) == before:
                break


PEERS = {
    "SLSQP": _peer(partial(_with_gradients, "SLSQP", ftol=1e-12)),
    "L-BFGS-B": _peer(partial(_with_gradients, "L-BFGS-B", ftol=1e-13, gtol=1e-9)),
    "COBYQA": _peer(cobyqa),
    "DE": _peer(differential_evolution),
    "lq-CMA-ES": _peer(lq_cma),
    "hill climber": _peer(hill_climber),
    "Optuna GP": partial(run_optuna, "GPSampler"),
    "Optuna TPE": partial(run_optuna, "TPESampler"),
}
