"""The default method: its local search, its turns, and what it tells of itself."""

import numpy as np
import pytest
from scipy import optimize

import mixdice as md
from mixdice.problems import mixed

CENTRE = np.array([0.7, -1.1, 0.4, 1.3])
REALS = {"x": md.Real(-2, 2, size=4)}


def bowl(params):
    gaps = params["x"] - CENTRE
    return np.cosh(gaps).sum() - 4 + 30 * (gaps[0] - gaps[1]) ** 2


def values(result):
    return [trial.value for trial in result.trials]


@pytest.mark.parametrize(("batch", "budget"), [(None, 500), (8, 1200)])
def test_a_curved_valley_is_followed_to_its_end(batch, budget):
    space = {"x": md.Real(-2, 3, size=3)}
    result = md.minimize(
        lambda p: optimize.rosen(p["x"]), space, budget, seed=0, batch=batch, target=1e-8
    )
    assert result.value <= 1e-8


@pytest.mark.parametrize("scale", [lambda x: x, lambda x: np.exp(4 * x)], ids=["plain", "decades"])
def test_it_ends_on_an_active_constraint_where_slsqp_does(scale):
    limit = {"type": "ineq", "fun": lambda x: 1 - x @ x}
    best = optimize.minimize(
        lambda x: bowl({"x": x}), np.zeros(4), constraints=limit, tol=1e-12
    ).fun
    result = md.minimize(
        lambda p: {"value": bowl(p), "size": scale(p["x"] @ p["x"])},
        REALS,
        300,
        constraints={"size": (None, scale(1.0))},
        seed=0,
        target=best * (1 + 1e-5),
    )
    assert result.value == pytest.approx(best, rel=1e-5)


def test_a_narrow_window_is_found_from_where_nothing_is_feasible():
    result = md.minimize(
        lambda p: {"value": p["x"].sum(), "size": p["x"] @ p["x"]},
        REALS,
        300,
        constraints={"size": (1 - 1e-5, 1 + 1e-5)},
        seed=0,
        target=-1.9999,
    )
    assert result.value == pytest.approx(-2, abs=1e-4)


def test_it_ends_on_a_rule():
    space = md.Space({x: md.Real(0, 2) for x in "abc"}, require=["a**2 + b**2 + c**2 <= 3"])
    result = md.maximize(lambda p: p["a"] * p["b"] * p["c"], space, 200, seed=0, target=1 - 1e-6)
    assert result.value == pytest.approx(1, abs=1e-6)


def test_it_converges_beside_a_region_that_fails():
    def cost(params):
        return np.nan if params["x"][0] > CENTRE[0] + 0.01 else bowl(params)

    assert md.minimize(cost, REALS, 400, seed=0, target=1e-7).value <= 1e-7


def test_the_reals_follow_a_label_that_looks_worse_at_first():
    shifts = {"a": -0.6, "b": 0.0, "c": 0.6}

    def cost(params):
        return bowl({"x": params["x"] + shifts[params["kind"]]}) + 0.01 * (params["kind"] != "c")

    start = {"x": CENTRE - shifts["a"], "kind": "a"}
    space = REALS | {"kind": md.Categorical(list(shifts))}
    assert md.minimize(cost, space, 2000, seed=0, initial=[start], target=1e-6).best["kind"] == "c"


def test_a_smooth_problem_of_many_reals_takes_few_gradients():
    centre = np.random.default_rng(0).uniform(-1.5, 1.5, 60)
    space = {"x": md.Real(-2, 2, size=60)}
    assert (
        md.minimize(
            lambda p: np.cosh(p["x"] - centre).sum() - 60, space, 700, seed=0, target=0.01
        ).value
        <= 0.01
    )


def test_a_run_begins_alike_with_any_moderate_budget():
    problem = mixed.rastrigin(2, 2, 2)
    runs = [
        md.minimize(problem, problem.space, budget, seed=0, callback=lambda trial: trial.id == 39)
        for budget in (40, 400)
    ]
    assert values(runs[0]) == values(runs[1])


def test_resuming_is_exact_across_the_turns_of_all_members(tmp_path):
    problem, stops = mixed.rastrigin(2, 1, 1), range(23, 250, 23)
    whole = md.minimize(problem, problem.space, 250, seed=0)
    for _ in range(len(stops) + 1):
        options = {"storage": tmp_path / "run.db", "callback": lambda trial: trial.id in stops}
        resumed = md.minimize(problem, problem.space, 250, seed=0, **options)
    assert values(resumed) == values(whole)


def test_the_model_predicts_and_has_the_findings_of_the_method_for_large_budgets():
    result = md.minimize(bowl, REALS, 700, seed=0)
    assert result.method == "dice-cma"
    assert result.model.predict({"x": CENTRE}).mean == pytest.approx(0, abs=0.1)
    assert len(result.model.marginals) == 4
    with pytest.raises(AttributeError, match=r"no 'turns'.*predict"):
        _ = result.model.turns


def test_a_sparse_start_among_many_bits_is_kept():
    wanted = np.arange(150) % 30 == 0

    def cost(params):
        return 5 * np.sum(wanted & (params["x"] == 0)) + 0.02 * params["x"].sum()

    start = {"x": np.zeros(150, dtype=int)}
    result = md.minimize(cost, {"x": md.Binary(size=150)}, 12, seed=0, initial=[start])
    assert max(trial.params["x"].sum() for trial in result.trials[:8]) < 40  # a random point has 75


def test_more_variables_than_bayes_takes_go_to_the_other_members():
    result = md.minimize(lambda p: p["x"].sum(), {"x": md.Binary(size=2100)}, 30, seed=0)
    assert (result.method, result.evaluations) == ("anneal", 30)


@pytest.mark.parametrize("others", [{}, {"b": md.Binary()}])
def test_it_can_be_a_part_of_a_composition(others):
    method = md.methods.Compose("auto", "umda")
    assert md.minimize(bowl, REALS | others, 300, method=method, seed=0, batch=3).value < 0.5


ODD_OUTPUTS = {
    "constant": lambda x: 3.0,
    "steps": lambda x: float(np.floor(x.sum())) + 7,
    "cliff": lambda x: 1e300 if x[0] > 0.5 else 2 + x[1] ** 2,
    "tiny": lambda x: 1e-300 * (x @ x),
    "decades": lambda x: np.exp(100 * x[0]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD_OUTPUTS)
@pytest.mark.parametrize("odd", ["value", "limited"])
def test_odd_outputs_raise_no_warning(name, odd):
    def outputs(params):
        usual = {"value": bowl(params), "limited": params["x"].sum()}
        return usual | {odd: ODD_OUTPUTS[name](params["x"])}

    study = md.Study(REALS, constraints={"limited": (None, 1)}, seed=0)
    for _ in range(70):
        trial = study.ask()
        study.tell(trial, outputs(trial.params))
    assert len(study.result().trials) == 70
