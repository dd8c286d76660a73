"""Optuna's GPSampler and Nevergrad's NGOpt on a noisy problem. Each returns its recommendation."""

import warnings

import numpy as np

from benchmarks.peers.bayes import optuna_point, optuna_study
from mixdice.problems.problem import Problem


def optuna_gp(measure, space, budget, seed):
    """By default the sampler fits the noise. The study recommends its best trial."""
    study = optuna_study("GPSampler", Problem("noisy", space, measure), seed)
    for _ in range(budget):
        trial = study.ask()
        optuna_point(trial, space)
        study.tell(trial, measure(_point(trial)))
    return _point(study.best_trial)


def _point(trial):
    return np.array([trial.params[f"v{at}"] for at in range(len(trial.params))], dtype=float)


def ngopt(measure, space, budget, seed):
    """It is told of the noise, and picks its algorithm by that."""
    import nevergrad as ng

    layout, parts = space.layout, []  # in the order of the suite's variables
    if layout.real.any():
        parts.append(ng.p.Array(shape=(int(layout.real.sum()),), lower=0, upper=1))
    if len(highest := layout.upper[layout.ordinal]):
        parts.append(ng.p.Array(shape=highest.shape, lower=0, upper=highest).set_integer_casting())
    parts += [ng.p.Choice(range(count)) for count in layout.levels[layout.nominal]]
    parameters = ng.p.Tuple(*parts)
    parameters.random_state = np.random.RandomState(seed)
    parameters.function.deterministic = False
    with warnings.catch_warnings(action="ignore"):
        optimizer = ng.optimizers.NGOpt(parameters, budget=budget)
        for _ in range(budget):
            candidate = optimizer.ask()
            optimizer.tell(candidate, measure(np.hstack(candidate.value, dtype=float)))
        return np.hstack(optimizer.recommend().value, dtype=float)


# With the budget at which each is run.
PEERS = {"Optuna GP": (optuna_gp, 60), "NGOpt": (ngopt, 1000)}
