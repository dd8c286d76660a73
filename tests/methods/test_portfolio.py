import numpy as np
import pytest

import mixdice as md
from mixdice.methods import Portfolio
from mixdice.methods.portfolio import learning


def run(function, space, budget, **options):
    options = {"method": "portfolio", "seed": 0, "vectorized": True} | options
    return md.minimize(function, space, budget, **options)


def bits(size):
    return {"x": md.Binary(size=size)}


def planted(size, pairs, seed=0):
    """A sparse spin glass in which one hidden point satisfies every pair. Its minimum is 0."""
    rng = np.random.default_rng(seed)
    hidden, weights = rng.integers(2, size=size), rng.uniform(0.2, 2, pairs)
    i, j = rng.permutation(np.transpose(np.triu_indices(size, 1)))[:pairs].T
    return lambda p: ((p["x"] ^ hidden)[:, i] != (p["x"] ^ hidden)[:, j]) @ weights, (i, j, weights)


def test_a_linear_objective_takes_one_sweep():
    weights = np.random.default_rng(0).normal(size=1000)
    result = run(lambda p: p["x"] @ weights, bits(1000), 1001)
    assert result.value == pytest.approx(weights[weights < 0].sum())


@pytest.mark.parametrize("batch", [None, 16])
def test_the_model_solves_a_sparse_problem_and_names_its_pairs(batch):
    function, (first, second, weights) = planted(60, 80)
    expected = {(f"x[{i}]", f"x[{j}]"): w / 2 for i, j, w in zip(first, second, weights)}
    expected |= {pair[::-1]: size for pair, size in expected.items()}

    def solves(seed):
        result = run(function, bits(60), 3000, batch=batch, seed=seed)
        assert result.model.turns["model"]["proposals"] > 0
        found = {
            (name, other): size
            for name, others in result.model.dependencies.items()
            for other, size in others.items()
            if size > 0.02
        }
        right = [pair for pair, size in expected.items() if abs(found.get(pair, 0) - size) < 0.01]
        return result.value == 0 and len(right) > 0.95 * max(len(expected), len(found))

    assert any(map(solves, range(5)))


def test_mixing_gathers_the_blocks_of_a_trap():
    order = np.random.default_rng(0).permutation(60)

    def trap(params):
        ones = params["x"][:, order].reshape(-1, 12, 5).sum(axis=2)
        return np.where(ones == 5, 0, 1 + ones).sum(axis=1)

    restarts = ["anneal", "tabu", "model", "survey"]
    mixing, plain = Portfolio(restarts), Portfolio([*restarts, "mixing"])
    assert any(run(trap, bits(60), 3000, method=mixing, seed=seed).value <= 3 for seed in range(3))
    assert run(trap, bits(60), 3000, method=plain).value > 3


def test_the_survey_sees_through_a_staircase_of_false_slopes():
    hidden = np.random.default_rng(0).integers(2, size=80)

    def staircase(params):
        wrong = (params["x"] != hidden).sum(axis=1)
        return wrong + np.where(wrong, 4 - 2 * ((wrong - 1) % 5), 0)

    assert any(run(staircase, bits(80), 1500, seed=seed).value <= 1 for seed in range(3))
    assert run(staircase, bits(80), 1500, method=Portfolio(["survey"])).value > 3


def test_a_measured_constraint_comes_near_the_knapsack_of_dynamic_programming():
    profits, weights = np.random.default_rng(0).integers(1, 30, size=(2, 24))
    best = np.zeros(121)
    for profit, weight in zip(profits, weights):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + profit)

    def knapsack(params):
        return {"value": -params["x"] @ profits, "weight": params["x"] @ weights}

    options = {"constraints": {"weight": (None, 120)}}
    values = (-run(knapsack, bits(24), 2000, seed=seed, **options).value for seed in range(3))
    # Random search reaches about 0.86 of the optimum.
    assert any(0.96 * best[-1] < value <= best[-1] for value in values)


def test_a_requirement_is_kept_at_little_loss():
    weights = np.random.default_rng(0).normal(size=30)
    result = run(lambda p: p["x"] @ weights, md.Space(bits(30), require=["sum(x) == 5"]), 800)
    assert result.value == pytest.approx(np.sort(weights)[:5].sum())


def test_a_model_whose_minimum_fails_does_not_trap_the_run():
    weights = np.random.default_rng(0).uniform(1, 2, size=20)

    def cliff(params):
        return np.where(params["x"][:, :9].sum(axis=1) > 4, np.nan, -params["x"] @ weights)

    least = -weights[9:].sum() - np.sort(weights[:9])[-4:].sum()
    runs = (run(cliff, bits(20), 1200, seed=seed) for seed in range(3))
    assert any(x.value < least + 0.25 and x.failures < 0.4 * x.evaluations for x in runs)


def test_many_choices_and_conditions():
    costs = np.random.default_rng(0).normal(size=(2, 94))
    space = {
        "a": md.Categorical(range(94)),
        "on": md.Binary(),
        "b": md.Categorical(range(94), when={"on": [1]}),
    }
    result = run(
        lambda p: costs[0, p["a"]] + (costs[1, p["b"]] if p["on"] else 0),
        space,
        900,
        vectorized=False,
    )
    assert result.value == costs.min(axis=1).sum()


@pytest.mark.parametrize("variable", [md.Binary(), md.Integer(3, 3), md.Categorical(range(94))])
def test_a_single_variable_is_used_up(variable):
    result = run(lambda p: p["x"] % 7, {"x": variable}, 500)
    assert (result.evaluations, result.stop_reason) == (variable.count, "space exhausted")


def test_a_long_run_resumes_exactly(tmp_path):
    function, _ = planted(24, 40)
    whole = run(function, bits(24), 700)
    for stop in (150, 301, 452, 700):
        options = {"storage": tmp_path / "run.db", "callback": lambda t, at=stop: t.id == at}
        resumed = run(function, bits(24), 700, **options)
    assert (resumed.history.points[:700] == whole.history.points[:700]).all()


@pytest.mark.parametrize(
    ("space", "options", "name"),
    [({"n": md.Integer(0, 10**12)}, {}, "anneal"), (bits(9), {"noisy": True}, "umda")],
)
def test_the_result_names_a_method_that_stood_in(space, options, name):
    assert md.Study(space, method="portfolio", **options).result().method == name


@pytest.mark.parametrize(
    ("without", "message"), [("modle", "'model'"), (["anneal", "restart"], "both")]
)
def test_bad_ingredients_are_refused(without, message):
    with pytest.raises(md.InputError, match=message):
        Portfolio(without)


def test_linked_variables_of_many_levels_give_tables_that_fit_in_memory():
    levels, linked = np.full(8, 50), 0.9 * (1 - np.eye(8))
    candidates = learning._candidates(linked, linked, levels, np.full(8, 3), rows=800)
    cells = [levels[members].prod(axis=1).sum() for members, _ in candidates]
    assert len(candidates[1][0]) == 28  # every pair is still there
    assert sum(cells) < 5_000_000
