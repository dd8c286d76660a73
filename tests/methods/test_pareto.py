import moocore
import numpy as np
import pytest

import mixdice as md
from mixdice.models import fronts
from mixdice.models.regression.kernel_ridge import KernelRidge
from mixdice.problems import sphere
from mixdice.problems.multiobjective import bowls, dtlz2, zdt

BOTH = {"f1": "min", "f2": "min"}


def solve(objective, space, budget, objectives=BOTH, **options):
    options = {"method": "pareto", "seed": 0, "vectorized": True} | options
    return md.optimize(objective, space, budget, objectives, **options)


def front(result):
    return np.array([list(trial.value.values()) for trial in result.pareto])


def test_spread_takes_the_ends_then_halves_the_gaps_and_leaves_the_dominated_last():
    x = np.linspace(0, 1, 9)
    values = np.vstack([np.c_[x, 1 - x], [0.6, 0.6]])
    order = fronts.spread(values, 20).tolist()
    assert order[:3] == [0, 8, 4]
    assert set(order[3:5]) == {2, 6}
    assert sorted(order) == list(range(10))
    assert order[-1] == 9


def test_the_largest_gap_is_the_epsilon_indicator():
    values, others = np.random.default_rng(0).random((2, 30, 3))
    expected = moocore.epsilon_additive(others, ref=values)
    assert fronts.gaps(values, others).max() == pytest.approx(expected)


def test_a_barely_undominated_outlier_does_not_stretch_the_frame():
    values = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1], [1e3, 1e3, -1e-9], [0.5, 0.5, 0.5]])
    assert fronts.frame(values, np.ones(5, dtype=bool))[1] == pytest.approx([1, 1, 1])


def test_the_forecast_learns_parabolas_and_labels():
    rng = np.random.default_rng(0)
    inputs = np.c_[rng.random((160, 3)), rng.integers(4, size=160), np.ones(160)]
    truth = ((inputs[:, :3] - 0.3) ** 2) @ [1, 5, 2] + np.array([0, 2, 1, 0.5])[
        inputs[:, 3].astype(int)
    ]
    outputs = np.c_[truth, np.full(160, 7.0)]
    nominal, missing = np.arange(5) == 3, np.arange(100) < 10
    forecast = KernelRidge(inputs[:100], nominal, outputs[10:100], missing=missing, ridge=1e-6)
    assert forecast.predict(inputs)[0] == pytest.approx(outputs, abs=0.05)
    assert forecast.predict(inputs[:100])[1].tolist() == list(range(100))


@pytest.mark.parametrize(
    ("problem", "volume", "share"),
    [
        (zdt(1, 3, 2, 2), 1.21 - 1 / 3, 0.98),
        (zdt(2, 3, 2, 2), 1.21 - 2 / 3, 0.97),
        (dtlz2(3, 4, 2, 2), 1.331 - np.pi / 6, 0.93),
    ],
)
def test_it_covers_the_true_front(problem, volume, share):
    values = front(solve(problem, problem.space, 1500, problem.objectives))
    assert moocore.hypervolume(values, ref=np.full(values.shape[1], 1.1)) > share * volume


def test_it_finds_the_front_that_brute_force_does():
    problem = bowls(2, 0, 3, 3, levels=4)
    everything = front(solve(problem, problem.space, 4**6, method="random"))
    assert front(solve(problem, problem.space, 700)) == pytest.approx(everything)


def test_the_units_of_the_objectives_do_not_matter():
    problem = zdt(1, 3, 1, 1)

    def scaled(params):
        outputs = problem(params)
        return {"f1": outputs["f1"] * 2.0**-60, "f2": outputs["f2"] * -(2.0**60)}

    values = front(solve(scaled, problem.space, 1000, {"f1": "min", "f2": "max"}))
    assert moocore.hypervolume(values * [2.0**60, -(2.0**-60)], ref=[1.1, 1.1]) > 0.85


def test_it_finds_a_small_feasible_region_and_follows_its_edge():
    def objective(p):
        return {"f1": p["x"][:, 0], "f2": p["x"][:, 1], "reach": ((p["x"] - 3) ** 2).sum(axis=1)}

    result = solve(objective, {"x": md.Real(-9, 9, size=4)}, 1200, constraints={"reach": (None, 1)})
    values = front(result)
    assert np.median(np.linalg.norm(values - 3, axis=1)) > 0.98
    assert (np.ptp(values, axis=0) > 0.8).all()


def test_a_failing_half_of_the_space_is_learned():
    def objective(p):
        x, y = p["x"].T
        return {"f1": np.where(y < 0, np.nan, x + y), "f2": y - x}

    # The front lies on the edge of failure, so single runs fail from a tenth to half of the time.
    runs = [solve(objective, {"x": md.Real(-1, 1, size=2)}, 150, seed=seed) for seed in range(20)]
    assert np.mean([trial.error is not None for run in runs for trial in run.trials[-50:]]) < 0.4


def test_extreme_outputs_leave_the_search_sound():
    problem, rng = bowls(2, 2, 1, 1), np.random.default_rng(0)

    def objective(params):
        f1, f2 = problem(params).values()
        odd = rng.choice([1.7e308, 1e-300, np.nan, 1, 1, 1], (2, len(f1)))
        return {
            "f1": np.minimum(f1 / 1e3, 1) * odd[0],
            "f2": -odd[1],
            "g": np.where(f2 > 99, np.inf, 0),
        }

    assert solve(objective, problem.space, 400, constraints={"g": (None, 1)}).pareto


@pytest.mark.parametrize(("size", "budget"), [(1000, 800), (3000, 3500)])
def test_many_variables(size, budget):
    weights = np.random.default_rng(0).random((size, 2))

    def objective(params):
        return dict(zip(BOTH, (params["x"] @ weights).T))

    space = {"x": md.Binary(size=size)}
    ours, blind = (front(solve(objective, space, budget, method=m)) for m in ("pareto", "random"))
    assert ours.sum(axis=1).min() < 0.97 * blind.sum(axis=1).min()


def test_wide_batches():
    problem = bowls(2, 3, 2, 2)
    values = front(solve(problem, problem.space, 4500, batch=1500))
    # Random search gives about 36,800, and this method 38,600.
    assert moocore.hypervolume(values, ref=[200, 200]) > 38_100


def test_one_objective():
    problem = sphere(3, 2, 2)
    assert solve(problem, problem.space, 500, problem.objectives).value < 1e-3
