"""Optuna's samplers and SMAC with their defaults, as `compare` runs them.

Optuna is told the measured constraints. SMAC takes none, and gets a penalty.
"""

import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.suites.bounds import margins, penalized


def optuna_study(sampler, problem, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    options = {"constraints_func": lambda x: x.user_attrs["margins"]} if problem.constraints else {}
    return optuna.create_study(
        sampler=getattr(optuna.samplers, sampler)(seed=seed, **options),
        direction=f"{problem.objectives['value']}imize",
    )


def optuna_point(trial, space):
    def suggest(name, column):
        if column.nominal:
            return trial.suggest_categorical(name, range(column.levels))
        if column.levels:
            return trial.suggest_int(name, 0, int(column.upper))
        return trial.suggest_float(name, column.lower, column.upper, log=bool(column.log))

    return _decode(space, [suggest(*column) for column in _columns(space)])


def run_optuna(sampler, objective, problem, budget, seed):
    study = optuna_study(sampler, problem, seed)
    for _ in range(budget):
        trial = study.ask()
        outputs = objective(optuna_point(trial, problem.space))
        if problem.constraints:
            trial.set_user_attr("margins", margins(problem, outputs)[0].tolist())
            outputs = outputs["value"]
        study.tell(trial, float(outputs[0]))


def gp_seconds(problem, points, suggestions=4):
    """The CPU time of each of GPSampler's suggestions, given results at these points."""
    space, study, seconds = problem.space, optuna_study("GPSampler", problem, 0), []
    for point in points:
        values = [x if real else int(x) for x, real in zip(point, space.layout.real)]
        study.enqueue_trial({name: x for (name, _), x in zip(_columns(space), values)})
    for _ in range(len(points) + suggestions):
        start = time.process_time()
        trial = study.ask()
        params = optuna_point(trial, space)
        seconds.append(time.process_time() - start)
        study.tell(trial, float(problem(params)[0]))
    return seconds[len(points) :]


def run_smac(objective, problem, budget, seed):
    """Its facade for hyperparameters, which is the one it recommends for mixed spaces."""
    import ConfigSpace as cs
    from smac import HyperparameterOptimizationFacade, Scenario
    from smac.runhistory import TrialValue

    def declare(name, column):
        if column.nominal:
            return cs.Categorical(name, list(range(column.levels)))
        if column.levels:
            return cs.Integer(name, (0, int(column.upper)))
        return cs.Float(name, (column.lower, column.upper), log=bool(column.log))

    warnings.simplefilter("ignore")
    columns, space = _columns(problem.space), cs.ConfigurationSpace(seed=seed)
    space.add([declare(*column) for column in columns])
    sign = 1 if problem.objectives["value"] == "min" else -1
    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(
            space, output_directory=Path(folder), deterministic=True, n_trials=budget, seed=seed
        )
        smac = HyperparameterOptimizationFacade(scenario, lambda config, seed: 0, logging_level=40)
        for _ in range(budget):
            trial = smac.ask()
            outputs = objective(_decode(problem.space, [trial.config[name] for name, _ in columns]))
            values = penalized(problem, outputs) if problem.constraints else outputs
            smac.tell(trial, TrialValue(sign * float(values[0])), save=False)


def _columns(space):
    columns = (x.column for x in space.variables.values() for _ in range(x.width))
    return [(f"v{at}", column) for at, column in enumerate(columns)]


def _decode(space, point):
    return space.decode_arrays(np.array([point], dtype=float))


PEERS = {
    "Optuna GP": partial(run_optuna, "GPSampler"),
    "Optuna TPE": partial(run_optuna, "TPESampler"),
    "SMAC": run_smac,
}
