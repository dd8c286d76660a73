import itertools

import numpy as np
import pytest

import mixdice as md
from mixdice.problems import TALK_FUNCTIONS, cantilever, pressure_vessel, speed_reducer, sphere
from mixdice.problems.mixed import MixedBox
from mixdice.problems.multiobjective import bowls, dtlz2, zdt

TEXTBOOK = {
    "sphere": lambda z: z[0] ** 2,
    "ellipsoid": lambda z: z[0] ** 2,
    "ackley": lambda z: (
        20 + np.e - 20 * np.exp(-0.2 * abs(z[0])) - np.exp(np.cos(2 * np.pi * z[0]))
    ),
    "griewank": lambda z: 1 + (120 * z[0]) ** 2 / 4000 - np.cos(120 * z[0]),
    "rastrigin": lambda z: 10 + z[0] ** 2 - 10 * np.cos(2 * np.pi * z[0]),
}


def centre(dr, do, dn, levels, seed):
    box = MixedBox.draw(dr, do, dn, levels, np.random.default_rng(seed))
    real, ordinal, nominal = np.split(box.centre, [dr, dr + do])
    params = {
        "real": real,
        "ordinal": (box.grid == ordinal[:, None]).argmax(axis=1),
        "nominal": (box.shuffles == nominal[:, None]).argmax(axis=1),
    }
    return {name: values for name, values in params.items() if len(values)}


@pytest.mark.parametrize("name", TALK_FUNCTIONS)
def test_the_formula_is_the_textbooks(name):
    problem, best = TALK_FUNCTIONS[name](1, seed=3), centre(1, 0, 0, 3, 3)["real"]
    for offset in np.array([[0.3], [-0.85]]):
        assert problem({"real": best + offset}) == pytest.approx(TEXTBOOK[name](offset))


@pytest.mark.parametrize("name", TALK_FUNCTIONS)
def test_exactly_one_choice_of_levels_has_no_regret(name):
    problem, best = TALK_FUNCTIONS[name](2, 2, 2, levels=4, seed=1), centre(2, 2, 2, 4, 1)
    levels = np.array(list(itertools.product(range(4), repeat=4)))
    reals = np.tile(best["real"], (len(levels), 1))
    regrets = problem.regret(
        problem({"real": reals, "ordinal": levels[:, :2], "nominal": levels[:, 2:]})
    )
    assert problem(best) == 0
    assert np.count_nonzero(regrets > 0) == len(levels) - 1


def test_ordinals_keep_their_order_and_nominals_lose_it():
    def is_convex(problem, name):
        return (np.diff(problem({name: np.arange(9)[:, None]}), 2) > 0).all()

    assert is_convex(sphere(0, 1, 0, levels=9), "ordinal")
    assert not is_convex(sphere(0, 0, 1, levels=9), "nominal")


def test_the_bound_scales_the_box():
    small, large = sphere(1, 1, 1, bound=1), sphere(1, 1, 1)
    point = {"ordinal": np.array([2]), "nominal": np.array([0])}
    assert small.space.variables["real"].high == 1
    assert 25 * small(point | {"real": [1.0]}) == pytest.approx(large(point | {"real": [5.0]}))


@pytest.mark.parametrize("sizes", [(0, 0, 0), (-1, 2, 2), (1, 1, 1, 1)])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(md.InputError):
        sphere(*sizes)


@pytest.mark.parametrize(
    ("factory", "design"),
    [
        (pressure_vessel, [0.8125, 0.4375, 42.0984455958549, 176.6365958424394]),
        (speed_reducer, [3.5, 0.7, 17, 7.3, 7.715319911, 3.350214666, 5.286654465]),
        (cantilever, ["aluminium", 8.0, 2.0, 0, 30.86114049595, 184.38705429601]),
    ],
)
def test_the_best_known_designs_are_feasible_and_have_their_value(factory, design):
    problem = factory()
    outputs = problem(dict(zip(problem.space.variables, design)))
    assert outputs["value"] == pytest.approx(problem.optimum, rel=1e-8)
    for name, (low, high) in problem.constraints.items():
        assert (low or 0) * (1 - 1e-8) <= outputs[name] <= (high or np.inf) * (1 + 1e-8)


@pytest.mark.parametrize(("number", "f2"), [(1, 0.5), (2, 1 - 0.25**2), (3, 0.5 - 0.25), (4, 0.5)])
def test_zdt_fronts(number, f2):
    best = centre(3, 2, 2, 5, 4)
    best["real"][0] = -2.5
    assert zdt(number, 3, 2, 2, seed=4)(best) == pytest.approx({"f1": 0.25, "f2": f2})


def test_the_front_of_dtlz2_is_a_sphere():
    outputs = dtlz2(4, 5, 2, 2, seed=4)(centre(5, 2, 2, 5, 4))
    assert np.linalg.norm(list(outputs.values())) == pytest.approx(1)


def test_bowls_conflict():
    problem = bowls(2, 0, 3, 3, condition=10)
    assert (
        len(
            md.optimize(
                problem, problem.space, 300, problem.objectives, method="random", seed=0
            ).pareto
        )
        > 1
    )


def test_the_module_lists_only_its_public_names():
    assert {"Problem", "max_sat", "sphere", "zdt"} <= set(dir(md.problems))
    assert not {"combinatorial", "files", "mixed", "problem"} & set(dir(md.problems))


@pytest.mark.parametrize(("direction", "regret"), [("min", 2), ("minimize", 2), ("Max", -2)])
def test_regret_reads_a_direction_as_a_study_does(direction, regret):
    problem = md.problems.Problem("p", {"x": md.Real(0, 1)}, abs, {"value": direction}, optimum=1)
    assert problem.regret(3) == regret
