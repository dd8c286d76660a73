"""The composition talk's protocols: on the functions, on their EI, and inside a Bayesian search."""

import zlib
from functools import lru_cache, partial

import numpy as np

import mixdice as md
from benchmarks.reproduce.experiment import Experiment
from benchmarks.reproduce.readings import SingleRun
from mixdice.methods import EA, Bayes, Compose
from mixdice.problems import TALK_FUNCTIONS, Problem

BUDGET, INNER_BUDGET, ITERATIONS = 100_000, 1500, 20
DESIGN = 30  # the talk does not give its size
SOLVED = 1e-8
_SEARCH_BUDGET = DESIGN + ITERATIONS

# (reals, ordinals, nominals)
SETTINGS = [
    *[(3, 2, 0), (3, 1, 1), (3, 0, 2), (2, 8, 0), (2, 0, 8), (8, 2, 0), (8, 0, 2), (4, 3, 3)],
    *[(6, 7, 7), (2, 9, 9), (2, 2, 16), (2, 16, 2), (16, 2, 2), (16, 4, 0), (16, 0, 4)],
]
BAYES_SETTINGS = [
    *[(2, 1, 1), (2, 8, 0), (2, 0, 8), (3, 3, 3), (5, 1, 1)],
    *[(5, 1, 3), (5, 3, 1), (5, 3, 3), (10, 1, 1)],
]

_EA = EA(kappa=1, circular=True)
THEIRS = {
    "random": "random",
    "cmaes+ea": Compose("cmaes", _EA),
    "cmaes+umda": Compose("cmaes", "umda"),
    "pccmsaes+ea": Compose("pccmsaes", _EA),
    "random+ea": Compose("random", _EA),
    "cmaes+random": Compose("cmaes", "random"),
}
NEW = {name: name for name in ("cmaes+dice", "cmaes+cv-dice", "pccmsaes+dice", "pccmsaes+cv-dice")}
# The talk gives no κ. These have our default in a composition, which changes levels less often.
GENTLE = {
    f"{name}+gentle ea": Compose(name, EA(kappa=0.3, circular=True))
    for name in ("cmaes", "pccmsaes")
}
# The talk does not say whether its CMA-ES restarts.
SINGLE = {"single cmaes+umda": Compose(SingleRun(), "umda")}
GROUPS = {"talk": THEIRS, "gentle": GENTLE, "new": NEW, "dice-cma": {"dice-cma": "dice-cma"}}
# On the functions, and in the Bayesian search.
_SHORT_SEEDS = {"talk": (2, 5), "gentle": (1, 1), "new": (2, 2), "dice-cma": (2, 2)}


def experiments(budget=BUDGET, inner_budget=INNER_BUDGET):
    direct = _problems(_function, SETTINGS)
    improvements = _problems(_first_improvement, BAYES_SETTINGS)
    small = _problems(_small_function, BAYES_SETTINGS)
    found, stop = [], {"tolerance": SOLVED}
    for group, optimizers in GROUPS.items():
        searches = {label: _bayes(inner, inner_budget) for label, inner in optimizers.items()}
        on_functions, in_search = _SHORT_SEEDS[group]
        found += [
            Experiment(f"functions-{group}", optimizers, direct, budget, 11, on_functions, stop),
            Experiment(f"ei-{group}", optimizers, improvements, inner_budget, 21, 5),
            Experiment(f"bayes-{group}", searches, small, _SEARCH_BUDGET, 21, in_search),
        ]
    return [
        *found,
        Experiment("functions-single", SINGLE, direct, budget, 11, 2, stop),
        Experiment("bayes-default", {"bayes": "bayes"}, small, _SEARCH_BUDGET, 21, 5),
    ]


def setting_of(label):
    return tuple(map(int, label.partition("(")[2].rstrip(")").split(",")))


def _problems(make, settings):
    return {
        f"{name}{setting}": partial(make, name, setting)
        for setting in settings
        for name in TALK_FUNCTIONS
    }


def _function(name, setting, seed, **options):
    # Each function gets optima of its own, so that results may be pooled as independent.
    instance = zlib.crc32(f"{name}{setting}{seed}".encode())
    return TALK_FUNCTIONS[name](*setting, seed=instance, **options)


def _small_function(name, setting, seed):
    return _function(name, setting, seed, bound=1.0)


def _bayes(inner=None, inner_budget=INNER_BUDGET):
    model = {"kernel": "product", "acquisition": "ei", "transform": False, "refit": False}
    return Bayes(**model, design=DESIGN, inner=inner, inner_budget=inner_budget)


@lru_cache(1)
def _first_improvement(name, setting, seed):
    """The expected improvement after the design that the Bayesian search of this seed has."""
    problem = _small_function(name, setting, seed)
    options = {"method": _bayes(), "seed": seed, "repeats": True, "progress": False}
    model = md.minimize(problem, problem.space, DESIGN, **options).model

    def improvement(arrays):
        points = [dict(zip(arrays, values)) for values in zip(*arrays.values())]
        return np.asarray(model.expected_improvement(points))

    return Problem(problem.name, problem.space, improvement, {"value": "max"})
