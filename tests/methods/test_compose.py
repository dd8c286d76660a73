from dataclasses import dataclass

import numpy as np
import pytest

import mixdice as md
from mixdice.methods import CMAES, DICE, EA, UMDA, Compose, Method, Proposal
from mixdice.problems import sphere

CONTINUOUS = ["cmaes", "pccmsaes", "random"]
DISCRETE = ["umda", "ea", "random", "dice", "cv-dice", "ueda", "mimic", "bmda", "edam"]


def solve(problem, method, budget, **options):
    return md.minimize(
        problem, problem.space, budget, method=method, seed=0, vectorized=True, **options
    )


@dataclass(frozen=True)
class Recorder(Method):
    """Notes its own points, and keeps the results of every update."""

    size: int

    def start(self, task, warm, rng):
        return ()

    def propose(self, task, state, count, rng):
        points = task.layout.sample(count, rng)
        return Proposal(points, points)

    def update(self, task, state, results, rng):
        return (*state, results)

    def generation_size(self, task, state):
        return self.size

    def describe(self, task, state):
        return state


@pytest.mark.parametrize("discrete", DISCRETE)
@pytest.mark.parametrize("continuous", CONTINUOUS)
def test_every_pair_runs(continuous, discrete):
    result = solve(sphere(2, 1, 2), f"{continuous}+{discrete}", 120)
    assert (result.method, result.evaluations) == (f"{continuous}+{discrete}", 120)


@pytest.mark.parametrize("method", ["cmaes+umda", "cmaes+ea", "pccmsaes+umda", "cmaes+cv-dice"])
def test_the_mixed_sphere_is_solved(method):
    assert solve(sphere(16, 2, 2), method, 6000, target=1e-6).value <= 1e-6


def test_each_part_learns_its_own_columns_at_its_own_rate():
    problem = sphere(2, 0, 3)
    model = solve(problem, Compose(Recorder(7), Recorder(3)), 42).model
    assert [len(results) for results in model["continuous"]] == [7] * 6
    assert [len(results) for results in model["discrete"]] == [3] * 14
    for role, width in (("continuous", 2), ("discrete", 3)):
        for results in model[role]:
            assert results.points.shape[1] == width
            assert (results.points == results.notes).all()


def test_late_results_reach_each_part_once():
    problem, rng = sphere(2, 0, 3), np.random.default_rng(0)
    study = md.Study(problem.space, method=Compose(Recorder(5), Recorder(1)), seed=0)
    out = study.ask(6)
    for _ in range(50):
        trial = out.pop(rng.integers(len(out)))
        study.tell(trial, problem(trial.params))
        out.append(study.ask())
    for updates in study.result().model.values():
        rows = np.concatenate([results.rows for results in updates]).tolist()
        assert len(rows) == len(set(rows)) == 50
        assert all((results.points == results.notes).all() for results in updates)


@pytest.mark.parametrize(("sizes", "idle"), [((4, 0, 0), "discrete"), ((0, 4, 4), "continuous")])
def test_a_space_may_lack_one_kind(sizes, idle):
    result = solve(sphere(*sizes), "cmaes+umda", 1000, target=1e-6)
    assert result.value <= 1e-6
    assert result.model[idle] is None


def test_fine_levels_go_to_the_continuous_method():
    space = {"n": md.Integer(0, 10**12), "few": md.Integer(1, 3), "c": md.Categorical(list("ab"))}

    def cost(p):
        return abs(p["n"] - 123_456_789_012) / 1e6 + p["few"] + (p["c"] == "a")

    result = md.minimize(cost, space, 2500, method="cmaes+umda", seed=0)
    assert result.best == {"n": 123_456_789_012, "few": 1, "c": "b"}
    assert list(result.model["continuous"]["centre"]) == ["n"]
    assert list(result.model["discrete"]["probabilities"]) == ["few", "c"]


def test_a_model_gets_a_population_to_suit_its_partner_unless_it_has_one():
    def generation(method, sizes):
        return md.Study(sphere(*sizes).space, method=method).store.search.method.discrete.population

    assert generation(Compose(CMAES(population=9), "dice"), (3, 0, 3)) == 18
    assert generation(Compose("cmaes", DICE(population=70)), (3, 0, 3)) == 70
    assert generation("cmaes+dice", (0, 0, 3)) is None


@pytest.mark.parametrize("method", ["cmaes+umda", "cmaes+ea", "pccmsaes+umda"])
@pytest.mark.parametrize("fails", [lambda p: p["x"] > 0, lambda p: p["c"] in "ab"])
def test_a_failing_half_of_the_space_is_learned(method, fails):
    space = {"x": md.Real(-5, 5), "y": md.Real(-5, 5), "c": md.Categorical(list("abcd"))}

    def cost(p):
        return np.nan if fails(p) else (p["x"] + 1) ** 2 + p["y"] ** 2 + (p["c"] == "d")

    runs = [md.minimize(cost, space, 150, method=method, seed=seed) for seed in range(5)]
    assert np.median([np.mean([fails(t.params) for t in run.trials[-50:]]) for run in runs]) < 0.35


def test_far_past_convergence_the_run_goes_on():
    result = solve(sphere(2, 1, 1), "cmaes+umda", 15_000)
    assert (result.evaluations, result.failures) == (15_000, 0)
    assert result.value < 1e-20


def test_parts_in_the_wrong_order_are_refused():
    with pytest.raises(md.InputError, match=r"as the continuous method.*Use method='cmaes\+umda'"):
        md.Study(sphere(2, 1, 1).space, method="umda+cmaes")


def umda_after_one_generation(method):
    study = md.Study(
        {"c": md.Categorical(list("abc")), "n": md.Binary(size=30)}, method=method, seed=0
    )
    trials = study.ask(method.population)
    for trial in trials:
        study.tell(trial, trial.id)
    return [trial.params["c"] for trial in trials], dict(study.result().model["probabilities"]["c"])


def test_umda_follows_the_formula():
    drawn, chances = umda_after_one_generation(UMDA(10, 4, alpha=0.3, epsilon=0))
    assert chances == pytest.approx({c: 0.3 / 3 + 0.7 * drawn[:4].count(c) / 4 for c in "abc"})


def test_umda_keeps_its_margin():
    _, chances = umda_after_one_generation(UMDA(10, 1, alpha=0, epsilon=0.05))
    assert sorted(chances.values()) == pytest.approx([0.05, 0.05, 0.9])


@pytest.mark.parametrize("method", ["umda", "ea"])
def test_a_huge_integer_reaches_both_ends(method):
    space = {"up": md.Integer(0, 10**12), "down": md.Integer(0, 10**12)}
    result = md.minimize(lambda p: p["down"] - p["up"], space, 1500, method=method, seed=0)
    assert result.best == {"up": 10**12, "down": 0}


@pytest.mark.parametrize(("circular", "levels"), [(True, {0, 1, 5}), (False, set(range(6)))])
def test_the_ea_changes_kappa_variables(circular, levels):
    study = md.Study(
        {"c": md.Categorical(range(6), size=50)},
        method=EA(kappa=5, circular=circular),
        seed=0,
        initial=[({"c": np.zeros(50, int)}, 0.0)],
    )
    children = np.array([trial.params["c"] for trial in study.ask(400)])
    assert set(children.ravel()) == levels
    assert np.count_nonzero(children) / 400 == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    ("kind", "options", "named"),
    [
        (UMDA, {"population": 5, "selected": 5}, "population"),
        (UMDA, {"alpha": 1}, "alpha"),
        (UMDA, {"epsilon": -0.1}, "epsilon"),
        (EA, {"kappa": 0}, "kappa"),
        (Compose, {"continuous": "cmeas"}, "Did you mean 'cmaes'"),
        (Compose, {"most_levels": 0}, "most_levels"),
    ],
)
def test_bad_options_are_named(kind, options, named):
    with pytest.raises(md.InputError, match=named):
        kind(**options)
