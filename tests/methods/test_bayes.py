"""What users of the Bayesian method rely on, beyond the contract of every method."""

import gc
import tracemalloc

import moocore
import numpy as np
import pytest
from scipy import stats

import mixdice as md
from mixdice.methods.bayes import Bayes
from mixdice.methods.bayes.training_data import TrainingData

PRICES = {"steel": 0.5, "cfrp": 0.0, "wood": 2.0}
SPACE = {
    "x": md.Real(-2, 3),
    "n": md.Integer(0, 20),
    "material": md.Categorical(list(PRICES)),
    "idle": md.Real(0, 1),
}
SQUARE = {"x": md.Real(0, 1), "y": md.Real(0, 1)}


def cost(p):
    return (p["x"] - 1.3) ** 2 + (p["n"] - 6) ** 2 / 100 + PRICES[p["material"]]


def run(objective, space, budget, seed=0, **options):
    return md.minimize(objective, space, budget, method="bayes", seed=seed, **options)


def random_trials(count, seed=0):
    return list(md.minimize(cost, SPACE, count, method="random", seed=seed).trials)


@pytest.mark.parametrize("link", [float, lambda y: 10 ** (2 * y), lambda y: 1e298 * (y + 9)])
def test_a_mixed_optimum_is_found_on_any_scale(link):
    assert cost(run(lambda p: link(cost(p)), SPACE, 35).best) < 0.02


def test_the_design_uses_every_level_and_is_not_begun_again():
    space = {"kind": md.Categorical(range(12)), "x": md.Real(0, 1)}
    first = md.Study(space, method=Bayes(design=12), seed=0).ask(7)
    results = [(trial.params, trial.params["x"]) for trial in first]
    second = md.Study(space, method=Bayes(design=12), seed=0, initial=results).ask(5)
    assert sorted(trial.params["kind"] for trial in first + second) == list(range(12))
    assert np.diff(np.sort([trial.params["x"] for trial in first + second])).max() < 0.2


def test_a_fresh_start_on_earlier_results_gives_good_and_different_points():
    earlier = random_trials(100)
    trials = md.Study(SPACE, method="bayes", seed=0, initial=earlier).ask(4)
    values = [cost(trial.params) for trial in trials]
    assert max(values) < np.quantile([trial.value for trial in earlier], 0.1)
    assert min(values) < 0.01
    points = np.array([[x.params["x"], x.params["n"], x.params["idle"]] for x in trials])
    assert min(abs(a - b).max() for i, a in enumerate(points) for b in points[:i]) > 0.01


def test_results_that_were_only_added_are_used():
    study = md.Study(SPACE, method="bayes", seed=0)
    study.ask()
    for trial in random_trials(40):
        study.add(trial.params, trial.value)
    assert cost(study.ask().params) < 0.1


def test_a_long_history_is_modelled_by_a_subset():
    study = md.Study(SPACE, method="bayes", seed=0, initial=random_trials(3000))
    assert cost(study.ask().params) < 0.01
    search = study.store.search
    assert len(TrainingData(search.task, search.memory.state.corrections).results) <= 340


def test_a_large_batch_is_distinct_and_better_than_chance():
    earlier = random_trials(20)
    trials = md.Study(SPACE, method="bayes", seed=0, initial=earlier).ask(200)
    assert len({repr(trial.params) for trial in trials}) == 200
    assert np.median([cost(x.params) for x in trials]) < np.median([x.value for x in earlier]) / 2


def test_failures_are_avoided_even_where_the_objective_leads_to_them():
    def objective(p):
        return np.nan if p["x"] > 0.5 else (p["x"] - 0.8) ** 2 + (p["y"] - 0.2) ** 2

    result = run(objective, SQUARE, 150)
    assert np.mean([trial.status == "failed" for trial in result.trials[-50:]]) < 0.37
    assert result.value < 0.3**2 + 0.01


def test_a_small_feasible_region_is_found_and_its_edge_reached():
    def objective(p):
        return {"value": p["x"] + p["y"], "gap": np.hypot(p["x"] - 0.8, p["y"] - 0.7)}

    result = run(objective, SQUARE, 35, constraints={"gap": (None, 0.05)})
    assert result.value == pytest.approx(1.5 - 0.05 * np.sqrt(2), abs=0.003)


@pytest.mark.parametrize(
    ("sign", "bounds"), [(1, (1e3, None)), (-1, (None, 1e-3)), (1, (1e3, 1.1e3))]
)
def test_a_bound_is_reached_on_an_output_that_spans_decades(sign, bounds):
    def objective(p):
        return {"value": p["x"] ** 2 + p["y"] ** 2, "rate": 1e6 ** (sign * (p["x"] + p["y"]))}

    result = run(objective, SQUARE, 20, constraints={"rate": bounds})
    assert result.value == pytest.approx(0.125, rel=0.01)


def test_more_constraints_than_kernels_are_all_kept():
    def objective(p):
        loads = {f"load {at}": np.exp(at * x) + x for at, x in enumerate(p["x"])}
        return {"value": -p["x"].sum()} | loads

    bounds = {f"load {at}": (None, np.exp(at * 0.4) + 0.4) for at in range(6)}
    result = run(objective, {"x": md.Real(0, 1, size=6)}, 35, constraints=bounds)
    assert result.value == pytest.approx(-2.4, abs=0.05)


def test_a_cluster_of_nearly_equal_points_does_not_spoil_the_models():
    def objective(p):
        return {"value": (p["x"] - 0.2) ** 2 + (p["y"] - 0.2) ** 2, "sum": p["x"] + p["y"]}

    rng = np.random.default_rng(0)
    points = np.vstack([rng.random((15, 2)), [0.7, 0.3] + 1e-9 * rng.normal(size=(60, 2))])
    earlier = [(p, objective(p)) for p in (dict(zip("xy", row)) for row in points.tolist())]
    result = run(objective, SQUARE, 5, constraints={"sum": (1, None)}, initial=earlier)
    assert result.value == pytest.approx(0.18, abs=0.001)


@pytest.mark.parametrize("method", [Bayes(), Bayes("product", transform=False, refit=False)])
def test_a_batch_is_proposed_under_bounds_that_are_awkward(method):
    def objective(p):
        wild = np.inf if p["x"] > 0.7 else -1e300 if p["x"] < 0.2 else p["y"]
        return {"value": p["x"], "flat": 3.0, "wild": wild, "equal": p["x"] + p["y"]}

    bounds = {"flat": (None, 1), "wild": (0.2, 0.6), "equal": (1, 1), "value": (0.3, None)}
    study = md.Study(SQUARE, method=method, constraints=bounds, seed=0)
    for _ in range(5):
        for trial in study.ask(3):
            study.tell(trial, objective(trial.params))
    assert len({repr(trial.params) for trial in study.result().trials}) == 15


def test_a_mixture_that_must_sum_to_one():
    space = md.Space({"x": md.Real(0, 1, size=5)}, require="sum(x) == 1")
    assert run(lambda p: ((p["x"] - [0.1, 0.4, 0, 0.3, 0.2]) ** 2).sum(), space, 30).value < 1e-3


def test_a_variable_that_exists_only_for_one_choice():
    space = {"kind": md.Categorical(list("abc")), "x": md.Real(0, 1, when={"kind": ["b"]})}
    assert run(lambda p: 9 * (p["x"] - 0.7) ** 2 if "x" in p else 1, space, 20).value < 1e-3


def test_under_noise_the_answer_beats_the_luckiest_observation():
    def truth(p):
        return 10 * ((p["x"] - 0.3) ** 2 + (p["y"] - 0.8) ** 2)

    answers, lucky = [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        result = run(lambda p, rng=rng: truth(p) + rng.normal(), SQUARE, 40, seed, noisy=True)
        answers.append(truth(result.best))
        lucky.append(truth(min(result.trials, key=lambda trial: trial.value).params))
    assert np.median(answers) < np.median(lucky)


def test_two_objectives_give_nearly_the_whole_front():
    def objective(p):
        return {"a": p["x"], "b": np.sqrt(p["x"]) - 1 - 5 * (p["y"] - 0.3) ** 2}

    result = md.optimize(objective, SQUARE, 40, {"a": "min", "b": "max"}, method="bayes", seed=0)
    front = [(trial.value["a"], -trial.value["b"]) for trial in result.pareto]
    assert moocore.hypervolume(front, ref=[1, 1]) > 0.95 * 2 / 3
    assert result.model.predict({"x": 0.25, "y": 0.3}).mean == pytest.approx(
        {"a": 0.25, "b": -0.5}, abs=0.02
    )


def test_outliers_do_not_stop_the_search():
    def objective(p):
        return 1e300 if p["x"] < -1 else cost(p)

    assert run(objective, SPACE, 45).value < 0.02


def test_ripples_are_refined_and_not_taken_for_noise():
    def objective(p):
        x = 10 * p["x"] - 6.3
        return x**2 + 10 * (1 - np.cos(2 * np.pi * x)) + 100 * (p["y"] - 0.2) ** 2

    assert run(objective, SQUARE, 60).value < 0.01


def test_a_linear_objective_ends_in_its_corner():
    assert run(lambda p: p["x"].sum(), {"x": md.Real(0, 1, size=6)}, 20).value == 0


def test_500_variables():
    space = {"x": md.Real(-1, 2, size=250), "bits": md.Binary(size=250)}
    result = run(lambda p: (p["x"] ** 2).sum() + p["bits"].sum(), space, 26)
    values = [trial.value for trial in result.trials]
    assert np.mean(values[20:]) < np.quantile(values[1:20], 0.2)


def test_memory_stays_flat_over_many_runs():
    def allocated(runs):
        for seed in range(runs):
            run(lambda p: p["x"], {"x": md.Integer(0, 99)}, 5, seed)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    allocated(2)
    tracemalloc.start()
    try:
        before = allocated(5)
        assert allocated(25) - before < 40_000
    finally:
        tracemalloc.stop()


def test_the_model_speaks_in_the_users_units_and_direction():
    results = [(trial.params, 500 - 30 * trial.value) for trial in random_trials(40)]
    model = md.Study(SPACE, "max", method="bayes", initial=results).result().model
    fresh = random_trials(50, seed=1)
    mean, std = model.predict([trial.params for trial in fresh])
    errors = abs(mean - [500 - 30 * trial.value for trial in fresh])
    assert np.median(errors) < 3
    assert np.mean(errors < 3 * std) > 0.8 and np.median(std) < 5
    assert model.predict(fresh[0].params) == pytest.approx((mean[0], std[0]), rel=1e-3)
    with pytest.raises(md.InputError, match="'x' outside the space"):
        model.predict(fresh[0].params | {"x": 99})


def test_importances_are_shares_of_the_variance():
    study = md.Study(SPACE, method=Bayes(transform=False), initial=random_trials(60))
    variances = {
        "x": np.var((np.linspace(-2, 3, 999) - 1.3) ** 2),
        "material": np.var(list(PRICES.values())),
        "n": np.var((np.arange(21) - 6) ** 2 / 100),
        "idle": 0,
    }
    shares = {name: variance / sum(variances.values()) for name, variance in variances.items()}
    assert study.result().model.importances == pytest.approx(shares, abs=0.02)
    assert list(study.result().model.importances) == list(shares)


def test_the_talks_system_keeps_its_model_and_maximizes_expected_improvement():
    method = Bayes("product", "ei", False, False, 12, inner="pccmsaes+ea", inner_budget=600)
    study = md.Study(SPACE, method=method, seed=0)
    for trial in study.ask(12):
        study.tell(trial, cost(trial.params))
    result, others = study.result(), [trial.params for trial in random_trials(100)]
    mean, std = result.model.predict(others)
    z = (result.value - mean) / std
    improvements = result.model.expected_improvement(others)
    assert improvements == pytest.approx(std * (z * stats.norm.cdf(z) + stats.norm.pdf(z)))

    trial = study.ask()
    assert result.model.expected_improvement(trial.params) > np.quantile(improvements, 0.95)
    fitted = study.store.search.memory.state.thetas["objective 0"]
    study.tell(trial, cost(trial.params))
    study.ask()
    assert (study.store.search.memory.state.thetas["objective 0"] == fitted).all()


@pytest.mark.parametrize(
    "options",
    [{"kernel": "rbf"}, {"acquisition": "ucb"}, {"design": 1}, {"inner": "x"}, {"refit": "no"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(md.InputError):
        Bayes(**options)


def test_too_many_variables_are_refused():
    with pytest.raises(md.InputError, match="at most 2,000 variables"):
        md.Study({"x": md.Binary(size=2001)}, method="bayes")
