"""What every method owes its users. A method that refuses a space must say so at the start."""

import dataclasses
import functools

import numpy as np
import pytest

import mixdice as md
from tests.helpers import exactly

METHODS = [*md.methods.NAMES, "cmaes+umda", "pccmsaes+ea", "cmaes+cv-dice", "random+dice"]
SPACES = {
    "reals": {
        "a": md.Real(-3, 5),
        "b": md.Real(1e-4, 0.2, log=True),
        "c": md.Real(0, 1, size=3),
    },
    "discrete": {
        "a": md.Integer(-3, 5),
        "b": md.Ordinal([0.5, 1, 4, 9]),
        "c": md.Categorical([10, 2, 0]),
        "d": md.Binary(size=12),
        "fixed": md.Integer(7, 7),
    },
    "mixed": {
        "a": md.Real(-3, 5, size=2),
        "b": md.Integer(1, 40, log=True),
        "c": md.Categorical([10, 2, 0]),
        "d": md.Binary(when={"c": [10]}),
        "e": md.Real(0.5, 2, step=0.1),
        "fixed": md.Categorical([3]),
    },
}


def budget_of(method, usual):
    return min(usual, 30) if method in ("bayes", "auto") else usual


def cost(params):
    return sum(float(np.sum((np.asarray(x, dtype=float) - 0.7) ** 2)) for x in params.values())


@functools.cache
def blind_costs(name):
    return md.minimize(cost, SPACES[name], 4000, method="random", seed=1).to_pandas()["value"]


def share_of_better_points(space, value):
    """The chance that a random point has a lower cost."""
    name = next(name for name in SPACES if SPACES[name] is space)
    return np.mean(blind_costs(name) < value)


def fingerprint(result):
    return [(exactly(trial.params), trial.value) for trial in result.trials]


def assert_legal(space, params):
    assert ("d" in params) == ("d" in space and (not space["d"].when or params["c"] == 10))
    for name, value in params.items():
        variable = space[name]
        for x in np.atleast_1d(value).tolist():
            if isinstance(variable, md.Real | md.Integer):
                assert variable.low <= x <= variable.high
                assert type(x) is (int if isinstance(variable, md.Integer) else float)
            else:
                assert x in variable.labels


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture(params=SPACES)
def space(request, method):
    try:
        md.Study(SPACES[request.param], method=method)
    except md.InputError as error:
        assert "Use method=" in str(error)
        pytest.skip("refused")
    return SPACES[request.param]


@pytest.fixture
def one_space(method):
    for name in ("mixed", "discrete", "reals"):
        try:
            md.Study(SPACES[name], method=method)
            return SPACES[name]
        except md.InputError:
            continue
    pytest.fail("The method takes no space at all.")


def test_points_are_legal_distinct_and_within_budget(method, space):
    budget = budget_of(method, 450)
    result = md.minimize(cost, space, budget, method=method, seed=0)
    assert result.evaluations == budget
    assert len({exactly(trial.params) for trial in result.trials}) == budget
    assert result.value == min(trial.value for trial in result.trials) == cost(result.best)
    for trial in result.trials:
        assert_legal(space, trial.params)


def test_it_learns(method, space):
    if method.startswith("random"):
        pytest.skip("does not learn")
    budget = budget_of(method, 1600)
    values = [t.value for t in md.minimize(cost, space, budget, method=method, seed=1).trials]
    assert share_of_better_points(space, np.quantile(values[budget // 2 :], 0.25)) < 0.17


def test_resuming_gives_the_uninterrupted_run(method, one_space, tmp_path):
    budget = budget_of(method, 260)
    options = {"method": method, "seed": 3}
    whole = md.minimize(cost, one_space, budget, **options)
    for stop in (1, budget // 3, budget - 7, budget + 1):
        resumed = md.minimize(
            cost,
            one_space,
            budget,
            storage=tmp_path / "run.db",
            callback=lambda trial, stop=stop: trial.id + 1 == stop,
            **options,
        )
        assert resumed.evaluations == min(stop, budget)
    assert fingerprint(resumed) == fingerprint(whole)


def test_results_may_come_late_and_out_of_order(method, one_space):
    budget, rng = budget_of(method, 450), np.random.default_rng(0)
    study = md.Study(one_space, method=method, seed=0, budget=budget)
    out, seen = [], set()
    while len(seen) < budget:
        trials = study.ask(int(rng.integers(1, 9)))
        assert not seen & {exactly(trial.params) for trial in trials}
        seen |= {exactly(trial.params) for trial in trials}
        out += trials
        while len(out) > 6:
            trial = out.pop(rng.integers(len(out)))
            assert_legal(one_space, trial.params)
            study.tell(trial, cost(trial.params))
    assert len(study.pending) == len(out)


@pytest.mark.parametrize("odd", [[1e300, np.inf, np.nan, -1e300], [1.0] * 7, [np.nan] * 7])
def test_extreme_constant_and_missing_values(method, one_space, odd):
    values = []

    def objective(params):
        values.append([*odd, *[cost(params)] * 3][len(values) % 7])
        return values[-1]

    result = md.minimize(objective, one_space, budget_of(method, 450), method=method, seed=0)
    assert result.value == min((x for x in values if not np.isnan(x)), default=None)


def test_constraints_requirements_noise_and_several_objectives(method, one_space):
    def objective(params):
        return {"cost": cost(params), "a": float(np.sum(params["a"])), "b": params["b"]}

    result = md.optimize(
        objective,
        md.Space(one_space, require=["b != 4"]),
        budget_of(method, 250),
        objectives={"cost": "min", "b": "max"},
        constraints={"a": (1, None)},
        noisy=True,
        method=method,
        seed=0,
    )
    assert all(trial.params["b"] != 4 for trial in result.trials)
    assert result.pareto
    assert all(trial.outputs["a"] >= 1 for trial in result.pareto)


def test_a_small_space_is_used_up(method):
    space = {"a": md.Integer(1, 3), "b": md.Ordinal(list("wxyz")), "c": md.Categorical([1, 2])}
    try:
        result = md.minimize(lambda p: p["a"] * p["c"], space, 50, method=method, seed=0)
    except md.InputError as error:
        assert "Use method=" in str(error)
    else:
        assert (result.evaluations, result.stop_reason) == (24, "space exhausted")


def test_earlier_results_move_the_search(method, one_space):
    if method.startswith("random"):
        pytest.skip("does not learn")
    suggested = []
    for seed in range(1 if method in ("bayes", "auto") else 7):
        earlier = md.minimize(cost, one_space, 150, method="random", seed=100 + seed)
        study = md.Study(one_space, method=method, seed=seed, initial=earlier.trials)
        suggested += [cost(trial.params) for trial in study.ask(12)]
    assert share_of_better_points(one_space, np.median(suggested)) < 0.38


def test_no_function_changes_a_state(method, one_space):
    def freeze(value):
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        elif dataclasses.is_dataclass(value):
            assert value.__dataclass_params__.frozen
            freeze(vars(value))
        elif isinstance(value, dict | list | tuple):
            for item in value.values() if isinstance(value, dict) else value:
                freeze(item)

    study = md.Study(one_space, method=method, seed=0)
    for _ in range(budget_of(method, 230)):
        trial = study.ask()
        freeze(study.store.search.memory.state)
        study.tell(trial, cost(trial.params))
    assert study.result().evaluations == budget_of(method, 230)
