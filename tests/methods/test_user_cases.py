"""Faults that people report against optimizers, under the default method."""

import numpy as np
import pytest

import mixdice as md
from tests.helpers import exactly

BUDGETS = pytest.mark.parametrize("budget", [60, 1000])


def distinct(result):
    return len({exactly(trial.params) for trial in result.trials})


@BUDGETS
@pytest.mark.parametrize("run", [md.minimize, md.maximize])
def test_an_optimum_at_the_end_of_a_log_scale(run, budget):
    result = run(lambda p: np.log(p["x"]), {"x": md.Real(1e-4, 0.2, log=True)}, budget, seed=0)
    assert result.to_pandas()["x"].between(1e-4, 0.2).all()
    assert result.best["x"] == pytest.approx(1e-4 if run is md.minimize else 0.2, rel=1e-3)


@BUDGETS
def test_integers_reach_their_ends_and_may_be_huge(budget):
    space = {"a": md.Integer(0, 1), "b": md.Integer(-3, 3), "c": md.Integer(0, 10**12)}
    result = md.minimize(
        lambda p: p["b"] - p["a"] + (p["c"] / 1e12 - 0.3) ** 2, space, budget, seed=0
    )
    assert (result.best["a"], result.best["b"]) == (1, -3)
    assert result.best["c"] == pytest.approx(3e11, rel=0.1)
    assert all(type(x) is int for trial in result.trials for x in trial.params.values())


@BUDGETS
def test_order_makes_sizes_easier(budget):
    sizes = np.cumsum(np.random.default_rng(0).exponential(size=40)).tolist()

    def calls(kind):
        runs = (
            md.minimize(
                lambda p, best=best: abs(p["size"] - best),
                {"size": kind(sizes)},
                budget,
                seed=seed,
                target=0,
            )
            for seed, best in enumerate(sizes[1::4])
        )
        return sum(result.evaluations for result in runs)

    assert calls(md.Ordinal) < calls(md.Categorical)


@BUDGETS
@pytest.mark.parametrize(
    "variable",
    [
        md.Real(0, 9),
        md.Integer(0, 9),
        md.Ordinal([0, 1, 7]),
        md.Categorical([5, 1, 3]),
        md.Binary(),
    ],
)
def test_a_single_variable(variable, budget):
    result = md.minimize(lambda p: abs(p["x"] - 1), {"x": variable}, budget, seed=0, target=0.01)
    assert result.stop_reason == "target"


@pytest.mark.parametrize("budget", [150, 1500])
def test_a_categorical_of_94_levels(budget):
    effects = np.random.default_rng(0).permutation(94)
    space = {"element": md.Categorical(range(94)), "x": md.Real(-1, 2)}
    result = md.minimize(lambda p: effects[p["element"]] + p["x"] ** 2, space, budget, seed=0)
    assert result.value < 5


@pytest.mark.parametrize("reals", [0, 250])
def test_500_variables(reals):
    space = {f"v{i}": md.Real(-1, 2) if i < reals else md.Binary() for i in range(500)}

    def best(method):
        return md.minimize(
            lambda p: sum(x**2 for x in p.values()),
            space,
            150,
            method=method,
            seed=0,
            vectorized=True,
        ).value

    assert best("auto") < 0.9 * best("random")


@pytest.mark.parametrize("method", ["auto", "dice-cma", "cmaes+umda"])
def test_failures_on_half_of_the_space_are_avoided(method):
    def objective(params):
        if params["x"] > 0.5 and params["m"] == "a":
            raise RuntimeError("diverged")
        return np.nan if params["x"] > 0.5 else (params["x"] - 0.3) ** 2 + params["y"]

    space = {"x": md.Real(0, 1), "y": md.Real(0, 1), "m": md.Categorical(["a", "b"])}
    result = md.minimize(objective, space, 150, method=method, seed=0)
    assert np.mean([trial.status == "failed" for trial in result.trials[-50:]]) < 0.3
    assert result.value < 0.02


@BUDGETS
def test_a_measured_bound_is_approached_from_inside(budget):
    result = md.minimize(
        lambda p: {"value": p["x"], "measured": p["x"]},
        {"x": md.Real(0, 12)},
        budget,
        constraints={"measured": (5, None)},
        seed=0,
    )
    assert 5 <= result.value < 5.05


@BUDGETS
def test_every_suggestion_obeys_a_requirement(budget):
    space = md.Space({"x": md.Integer(1, 5, size=6)}, require=["sum(x) == 10"])
    result = md.minimize(lambda p: abs(p["x"] - [1, 3, 1, 2, 1, 2]).sum(), space, budget, seed=0)
    assert {trial.params["x"].sum() for trial in result.trials} == {10}
    assert result.value == 0


@BUDGETS
def test_an_optimum_in_a_corner_is_not_suggested_twice(budget):
    space = {"x": md.Real(0, 1), "y": md.Real(0, 1), "n": md.Integer(0, 5)}
    result = md.minimize(lambda p: sum(p.values()), space, budget, seed=0)
    assert distinct(result) == budget
    assert result.value < 1e-3


@pytest.mark.parametrize("method", ["auto", "cmaes", "umda"])
def test_integers_far_past_convergence(method):
    space = {name: md.Integer(-6, 6) for name in "abc"}
    result = md.minimize(
        lambda p: p["a"] ** 2 + (p["b"] - 2) ** 2 + 1e-9 * p["c"],
        space,
        3000,
        method=method,
        seed=0,
    )
    assert (distinct(result), result.stop_reason) == (13**3, "space exhausted")


def test_without_a_budget_auto_hands_over_and_says_so():
    study = md.Study({"x": md.Real(-1, 2, size=3)}, seed=0)
    for _ in range(62):
        for trial in study.ask(8):
            study.tell(trial, ((trial.params["x"] - 0.3) ** 2).sum())
    assert study.result().method == "dice-cma"
    assert study.result().value < 1e-8
