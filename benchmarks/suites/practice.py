"""Problems from practice, in five suites. Every third problem of each is set aside for reporting.

Each is a function from an instance number to a `Problem`. The measured and simulated ones come from
`real_world.py` in a folder of their own, whose README credits the sources. G1 to G24 are pymoo's
(Liang et al. 2006), and bbob-constrained is COCO's (Dufossé et al. 2022).
"""

import contextlib
import importlib
import sys
import tempfile
from functools import cache, partial
from typing import NamedTuple

import cocoex
import numpy as np

import mixdice as md
from benchmarks.suites.discrete import pbo
from benchmarks.suites.mixed import continuous
from mixdice.problems import Problem

SLACK = 1e-6  # by which an inequality may be broken
WINDOW = 1e-4  # within which an equality must hold
SOLVED = 1e-4  # of the optimum


class Suite(NamedTuple):
    problems: dict
    budget: int
    tolerance: float | None = None  # else a share of the optimum

    def part(self, *, set_aside):
        return {
            x: y for at, (x, y) in enumerate(self.problems.items()) if (at % 3 == 2) == set_aside
        }

    def tolerance_of(self, problem):
        return self.tolerance or SOLVED * abs(problem.optimum or 1.0)


def of_rows(name, variables, evaluate, optimum, limits=0, windows=0):
    """`evaluate` gives a row's value, then what must stay below 0, then what must be about 0."""
    bounds = [(None, 0.0)] * limits + [(-WINDOW, WINDOW)] * windows
    constraints = {f"g{at}": bound for at, bound in enumerate(bounds)}
    slacks = np.repeat([0, SLACK, 0], [1, limits, windows])

    def outputs(params):
        rows = np.column_stack([params[x] for x in space.variables]).astype(float)
        with np.errstate(all="ignore"):
            table = np.array([np.hstack(evaluate(row)) for row in rows]) - slacks
        return dict(zip(["value", *constraints], table.T)) if constraints else table[:, 0]

    space = md.Space({f"x{at}": variable for at, variable in enumerate(variables)})
    return Problem(name, space, outputs, constraints=constraints or None, optimum=optimum)


@cache
def _source(folder, name):
    sys.path.append(str(folder))
    return importlib.import_module("real_world").get(name)


def real_world(folder, name, instance):
    source = _source(folder, name)
    kinds = {
        "real": md.Real,
        "int": md.Integer,
        "cat": lambda _, last: md.Categorical(range(last + 1)),
        "bit": lambda *_: md.Binary(),
    }
    variables = [kinds[kind](low, high) for kind, low, high in source.variables]
    limit = source.g or (lambda _: ())
    count = len(limit([low for _, low, _ in source.variables]))
    return of_rows(name, variables, lambda x: (source.f(x), limit(x)), source.optimum, count)


def g_problem(number, instance):
    from pymoo.problems import get_problem

    source = get_problem(f"g{number}")
    return of_rows(
        f"g{number}",
        list(map(md.Real, source.xl, source.xu)),
        lambda x: source.evaluate(x, return_values_of=["F", "G", "H"]),
        float(source.pareto_front().item()),
        source.n_ieq_constr,
        source.n_eq_constr,
    )


@cache  # a COCO problem must not outlive its suite
def _constrained_source(function, dimension, instance):
    options = f"function_indices: {function} dimensions: {dimension}"
    suite = cocoex.Suite("bbob-constrained", f"instances: {instance}", options)
    source = suite.get_problem(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        source._best_parameter("print")  # COCO tells it only through a file
        best = np.loadtxt("._bbob_problem_best_parameter.txt")
    return suite, source, float(source(best))


def bbob_constrained(function, dimension, instance):
    _, source, optimum = _constrained_source(function, dimension, instance)
    return of_rows(
        f"constrained-f{function}-d{dimension}",
        [md.Real(-5, 5)] * dimension,
        lambda x: (source(x), source.constraint(x)),
        optimum,
        source.number_of_constraints,
    )


def _wide(name, misfit, size):
    space = {"x": md.Real(-2, 2, size=size)}
    return Problem(f"{name}-{size}", space, lambda params: misfit(params["x"]), optimum=0.0)


def deblurring(size, instance):
    """Recovers a signal from its blurred and saturated image."""
    rng, places = np.random.default_rng([1, instance]), np.arange(size)
    blur, truth = 0.5 ** abs(places[:, None] - places) / 2, rng.uniform(-1.5, 1.5, size)
    image = np.arcsinh(truth @ blur)
    return _wide("deblurring", lambda x: ((np.arcsinh(x @ blur) - image) ** 2).sum(axis=1), size)


def network(size, instance):
    """Fits the weights of a layer of tanh units, whose inputs have unequal scales."""
    rng = np.random.default_rng([2, instance])
    inputs = rng.normal(size=(size, 2 * size)) * np.geomspace(0.1, 1, size)[:, None]
    inputs, truth = rng.permutation(inputs) * 1.5 / size**0.5, rng.uniform(-1.5, 1.5, size)
    wanted = np.tanh(truth @ inputs)
    return _wide("network", lambda x: ((np.tanh(x @ inputs) - wanted) ** 2).sum(axis=1), size)


def springs(size, instance):
    """The energy of a chain of stiffening springs, each also tied to the ground."""
    rng = np.random.default_rng([3, instance])
    rest, stiffness = rng.uniform(-1.5, 1.5, size), 10 ** rng.uniform(-1, 1, size - 1)

    def energy(x):
        strain = np.diff(x - rest)
        return (strain**2 + strain**4 / 4) @ stiffness + 0.3 * ((x - rest) ** 2).sum(axis=1)

    return _wide("springs", energy, size)


def suites(folder):
    def real(*names):
        return {name: partial(real_world, folder, name) for name in names}

    designs = real("cantilever", "truss10", "coil_spring", "fm_sound")
    # G12's optimum is the centre of its box, and G20 and G22 have next to no feasible points.
    designs |= {f"g{x}": partial(g_problem, x) for x in range(1, 25) if x not in (12, 20, 22)}
    for at, function in enumerate((3, 11, 16, 20, 29, 33, 40, 45)):
        size = (5, 10)[at % 2]
        designs[f"constrained-f{function}-d{size}"] = partial(bbob_constrained, function, size)

    sizes = {x: (5, 10, 20, 10)[x % 4] for x in range(1, 25)}
    reals = {f"bbob-f{x}-d{size}": partial(continuous, x, size) for x, size in sizes.items()}
    reals |= {f"{x.__name__}-200": partial(x, 200) for x in (deblurring, network, springs)}

    models = real("lcbench_167168", "lcbench_167152", "lcbench_167185", "lcbench_168329")
    models |= real("nas201_imagenet16", "xgboost_40499", "lcbench_168908")

    laboratory = real("direct_arylation", "perovskites", "aryl_amination", "redoxmers", "oer_plate")
    laboratory |= real("lnp3", "crossed_barrel")

    combinatorial = real("pest25", "labs50", "maxsat43", "ackley53", "rna36") | {
        "nominal-nk2-20": partial(md.problems.nominal_nk, 20, k=2),
        "ising-torus-49": partial(pbo, 20, 49),
        "multary-qubo-30": partial(md.problems.multary_qubo, 30),
        "colouring-30": partial(md.problems.graph_colouring, 30),
        "knapsack-40": partial(md.problems.quadratic_knapsack, 40),
        "max-sat-50": partial(md.problems.max_sat, 50),
        "independent-set-50": partial(pbo, 22, 50),
    }
    return {
        "designs": Suite(designs, 1000),
        "reals": Suite(reals, 1000, 1e-8),
        "models": Suite(models, 100),
        "laboratory": Suite(laboratory, 50),
        "combinatorial": Suite(combinatorial, 200),
    }
