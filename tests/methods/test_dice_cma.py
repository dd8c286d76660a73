import numpy as np
import pytest

import mixdice as md
from mixdice.methods.dice_cma import DiceCMA
from mixdice.methods.dice_cma.coding import Coding
from mixdice.methods.dice_cma.latent import Latent
from mixdice.models.distributions import cma
from mixdice.problems import engineering, mixed

SPACE = {
    "rate": md.Real(1e-4, 1, log=True),
    "material": md.Categorical(list("abcde")),
    "plies": md.Integer(1, 500, log=True),
    "coated": md.Binary(),
    "shape": md.Categorical(list("xyz")),
    "ribs": md.Integer(0, 9),
}


def solve(problem, budget, within=1e-8, method="dice-cma", seed=0, **options):
    options |= {"constraints": problem.constraints, "target": problem.optimum + within}
    return md.minimize(
        problem.function,
        problem.space,
        budget,
        method=method,
        seed=seed,
        vectorized=True,
        **options,
    )


def minimize(objective, space, budget, **options):
    return md.minimize(objective, space, budget, **{"method": "dice-cma", "seed": 0, **options})


def test_decoding_undoes_encoding():
    layout = md.Space(SPACE).layout
    coding, points = Coding(layout), layout.sample(200, np.random.default_rng(0))
    assert coding.decode(coding.encode(points)) == pytest.approx(points)


@pytest.mark.parametrize("corner", ["lower", "upper"])
def test_margins_thaw_every_discrete_variable(corner):
    task = md.Study(SPACE, method="dice-cma").store.search.task
    point, coding = getattr(task.layout, corner), Coding(task.layout)
    frozen = Latent.around(task, point, 1e-9).settled_on(task, point)
    normals = np.random.default_rng(0).standard_normal((4000, len(coding)))

    def changes(latent):
        points = coding.decode(cma.colour(latent.gaussian, normals))
        return (points != point).mean(axis=0)[task.layout.discrete]

    assert not changes(frozen).any()
    assert changes(frozen.with_margins(task)) == pytest.approx(0.05, abs=0.03)


def test_the_surrogate_saves_most_evaluations_on_a_smooth_problem():
    problem = mixed.ackley(6, 3, 3)
    guided, plain = (solve(problem, 5000, method=DiceCMA(surrogate=x)) for x in (True, False))
    assert guided.stop_reason == plain.stop_reason == "target"
    assert 2 * guided.evaluations < plain.evaluations


def test_local_search_escapes_the_ripples_of_a_separable_problem():
    problem = mixed.rastrigin(10, 3, 3)

    def values(local_search):
        method = DiceCMA(surrogate=False, local_search=local_search)
        return (solve(problem, 5000, 0.1, method, seed).value for seed in range(12))

    # The lowest false minimum is at 0.995.
    assert any(value < 0.1 for value in values(True))
    assert next(values(False)) > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_the_reals_follow_a_change_of_category(seed):
    centres = np.random.default_rng(seed).uniform(-3, 3, (4, 5))
    prices = [0.6, 0.9, 0.0, 0.3]
    result = minimize(
        lambda p: ((p["x"] - centres[p["kind"]]) ** 2).sum() + prices[p["kind"]],
        {"x": md.Real(-5, 5, size=5), "kind": md.Categorical(range(4))},
        1500,
        seed=seed,
        target=1e-6,
    )
    assert result.stop_reason == "target"


@pytest.mark.parametrize("design", [engineering.pressure_vessel, engineering.speed_reducer])
def test_measured_constraints(design):
    problem = design()
    assert solve(problem, 6000, within=0.005 * problem.optimum).stop_reason == "target"


def test_an_optimum_on_the_edge_of_a_requirement():
    space = md.Space({"x": md.Real(0, 1, size=4)}, require=["sum(x) <= 1"])
    result = minimize(lambda p: ((p["x"] - 0.5) ** 2).sum(), space, 400, target=0.25 + 1e-5)
    assert result.stop_reason == "target"


def test_an_optimum_on_the_edge_of_failure():
    def objective(params):
        return np.nan if params["x"][0] > 0 else ((params["x"] - 0.2) ** 2).sum()

    assert minimize(objective, {"x": md.Real(-1, 1, size=4)}, 800).value < 0.04 + 1e-3


def test_conditional_variables():
    space = {
        "kind": md.Categorical(["tube", "bar", "plate"]),
        "wall": md.Real(0, 4, when={"kind": ["tube"]}),
        "holes": md.Integer(0, 30, when={"kind": ["plate"]}),
        "length": md.Real(0, 9),
    }

    def cost(p):
        own = (p["wall"] - 1) ** 2 if "wall" in p else 0.5 + abs(p.get("holes", 9) - 7)
        return own + (p["length"] - 3) ** 2

    assert minimize(cost, space, 600, target=1e-6).stop_reason == "target"


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_of_the_values_does_not_matter(scale):
    problem = mixed.sphere(4, 2, 2)
    result = minimize(lambda p: scale * problem(p), problem.space, 300, target=scale * 1e-8)
    assert result.stop_reason == "target"


def test_integers_with_many_levels_are_found_exactly():
    rng = np.random.default_rng(0)
    best, axes = rng.integers(1000, size=8), rng.normal(size=(8, 8)) + 3 * np.eye(8)
    space = {"n": md.Integer(0, 1000, size=8)}
    assert (
        minimize(lambda p: (((p["n"] - best) @ axes) ** 2).sum(), space, 600, target=0).value == 0
    )


def test_noise_is_averaged_out():
    problem, rng = mixed.sphere(6), np.random.default_rng(0)
    result = minimize(lambda p: problem(p) + 2 * rng.normal(), problem.space, 600, noisy=True)
    assert problem(result.best) < 0.7


def test_a_wide_batch_teaches_more_than_one_generation():
    assert solve(mixed.ackley(6, 3, 3), 900, batch=16).stop_reason == "target"


def test_a_thousand_variables():
    problem = mixed.sphere(334, 333, 333)
    result = solve(problem, 4000)
    assert result.value < 0.5 * result.trials[0].value
    assert len(result.model.marginals) == 1000


def test_the_model_speaks_in_names_and_labels():
    def cost(p):
        valley = 100 * (p["a"] - p["b"]) ** 2 + (p["a"] + p["b"] - 1) ** 2
        return valley + (p["c"] - 7) ** 2 + (p["metal"] != "tin")

    space = {"metal": md.Categorical(["zinc", "tin", "lead"]), "c": md.Real(0, 9)}
    model = minimize(cost, space | dict.fromkeys("ab", md.Real(-2, 2)), 300).model
    assert model.marginals["metal"]["tin"] > 0.9
    assert list(model.marginals["c"]) == pytest.approx([7] * len(model.marginals["c"]), abs=0.1)
    assert sum(model.marginals["c"].values()) == pytest.approx(1)
    assert next(iter(model.dependencies["a"])) == "b"
    assert model.dependencies["a"]["b"] > 0.8


def test_resuming_is_exact_across_descents_and_local_moves(tmp_path):
    problem, stops = mixed.rastrigin(2, 2, 2), range(97, 1000, 97)
    whole = minimize(problem, problem.space, 1000)
    for _ in range(len(stops) + 1):
        options = {"storage": tmp_path / "run.db", "callback": lambda trial: trial.id in stops}
        resumed = minimize(problem, problem.space, 1000, **options)
    assert [trial.value for trial in resumed.trials] == [trial.value for trial in whole.trials]


def test_options_are_checked():
    with pytest.raises(md.InputError, match="surrogate cannot be"):
        DiceCMA(surrogate="yes")
