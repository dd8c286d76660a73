"""The problems of the discrete track. Each is a function from an instance number to a `Problem`.

Methods are tuned on instances 1 to 5 and reported on 6 to 10. The instance draws a generated
problem, and permutes and flips the bits of a fixed one. PBO is IOHprofiler's suite (Doerr et al.
2020); the bqp files are J. E. Beasley's, from the OR-Library, and uf100 is from SATLIB.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import ioh
import numpy as np

import mixdice as md
from mixdice.problems import Problem

QUBO_OPTIMA = {"bqp100-1": -7970, "bqp250-1": -45607}


def disguised(problem, instance):
    """A problem over the bits `x`, with their order and their meaning drawn anew."""
    size, rng = len(problem.space.layout), np.random.default_rng([instance, 2020])
    order, flips = rng.permutation(size), rng.integers(2, size=size)

    def values(params):
        return problem.function({"x": params["x"].take(order, axis=1) ^ flips})

    return replace(problem, function=values)


def pbo(function, size, instance):
    """IOH's own instances either flip or permute, so we do both to the plain function."""
    plain = ioh.get_problem(function, 1, size, ioh.ProblemClass.PBO)
    problem = Problem(
        f"pbo-f{function}-{size}",
        md.Space({"x": md.Binary(size=size)}),
        lambda params: np.array(plain(params["x"].tolist())),
        {"value": "max"},
        optimum=plain.optimum.y if np.isfinite(plain.optimum.y) else None,
    )
    return disguised(problem, instance)


def from_file(read, path, instance, **options):
    return disguised(read(path, **options), instance)


def suite(data=None):
    """Problems by name. Without the folder `data`, those from files are left out."""
    problems = {
        "linear-250": partial(pbo, 3, 250),
        "leading-ones-100": partial(pbo, 2, 100),
        "neutrality-150": partial(pbo, 6, 150),
        "epistasis-100": partial(pbo, 7, 100),
        "ruggedness-100": partial(pbo, 10, 100),
        "labs-50": partial(pbo, 18, 50),
        "ising-torus-144": partial(pbo, 20, 144),
        "independent-set-100": partial(pbo, 22, 100),
        "queens-100": partial(pbo, 23, 100),
        "trap-100": partial(pbo, 24, 100),
        "nk-100": partial(pbo, 25, 100),
        "multary-qubo-100": partial(md.problems.multary_qubo, 100),
        "multary-cubo-50": partial(md.problems.multary_cubo, 50),
        "nominal-nk2-60": partial(md.problems.nominal_nk, 60, k=2),
        "tessellation-nk3-80": partial(md.problems.tessellation_nk, 80, k=3),
        "colouring-100": partial(md.problems.graph_colouring, 100),
        "knapsack-100": partial(md.problems.quadratic_knapsack, 100),
    }
    if data is not None:
        for name, best in QUBO_OPTIMA.items():
            path = Path(data, f"{name}.sparse")
            problems[name] = partial(from_file, md.problems.read_qubo, path, optimum=best)
        path = Path(data, "uf100-01.cnf")
        problems["uf100-01"] = partial(from_file, md.problems.read_cnf, path, satisfiable=True)
    return problems
