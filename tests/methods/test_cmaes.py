import cmaes
import numpy as np
import pytest
from scipy import stats

import mixdice as md
from mixdice.methods import CMAES, PcCMSAES
from mixdice.methods.es import mirroring
from mixdice.methods.es.pccmsaes import improves
from mixdice.models.distributions import cma
from mixdice.problems import ellipsoid, rastrigin, sphere

STRATEGIES = ["cmaes", "pccmsaes"]


def solve(problem, method, budget, seed=0, **options):
    return md.minimize(
        problem, problem.space, budget, method=method, seed=seed, vectorized=True, **options
    )


def covariance(gaussian):
    return gaussian["shape"]["matrix"] * np.outer(gaussian["scales"], gaussian["scales"])


def test_an_update_agrees_with_the_cmaes_library():
    rng, n = np.random.default_rng(0), 5
    factor = rng.normal(size=(n, n))
    first, mean, sigma = factor @ factor.T + np.eye(n), rng.normal(size=n), 0.7
    peer = cmaes.CMA(mean.copy(), sigma, cov=first.copy(), seed=0)
    samples = np.array([peer.ask() for _ in range(peer.population_size)])
    peer.tell([(sample.copy(), rank) for rank, sample in enumerate(samples)])

    deviations = np.sqrt(first.diagonal())
    gaussian = cma.start(mean, sigma * deviations)
    gaussian["shape"] = cma._decompose({**gaussian["shape"], "matrix": first})[0]
    ours = cma.default_constants(n, len(samples))
    # The peer has the tutorial's learning rates, and no separate ones for the scales.
    constants = ours._replace(
        shape=cma.Rates(peer._weights, peer._cc, peer._c1, peer._cmu),
        scales=ours.scales._replace(rank_one=0.0, rank_mu=0.0),
    )
    updated = cma.update(gaussian, samples, constants=constants)
    assert updated["mean"] == pytest.approx(peer.mean, rel=1e-10)
    assert covariance(updated) == pytest.approx(peer._sigma**2 * peer._C, rel=1e-6)


@pytest.mark.parametrize("diagonal", [False, True])
def test_random_ranks_leave_the_gaussian_as_it_is_on_average(diagonal):
    rng, gaussian = np.random.default_rng(0), cma.start(np.zeros(6), 1.0, diagonal=diagonal)
    scales = [
        cma.update(gaussian | {"step_path": rng.normal(size=6)}, samples)["scales"]
        for samples in (cma.orthogonal_normals(9, 6, rng) for _ in range(500))
    ]
    assert abs(np.log(scales).mean()) < 0.04


def test_orthogonal_rows_are_standard_normal():
    rng = np.random.default_rng(0)
    draws = np.array([cma.orthogonal_normals(5, 3, rng) for _ in range(500)])
    assert np.triu(draws[0, :3] @ draws[0, :3].T, 1) == pytest.approx(0, abs=1e-12)
    assert min(stats.kstest(x, "norm").pvalue for x in draws.reshape(500, -1).T) > 1e-3


def test_a_foreign_sample_cannot_drag_the_gaussian_away():
    gaussian = cma.start(np.zeros(4), 1.0)
    samples = np.random.default_rng(0).normal(size=(8, 4))
    samples[0] = 1e9
    updated = cma.update(gaussian, samples, np.arange(8) == 0)
    assert np.linalg.norm(updated["mean"]) < 4
    assert updated["scales"].max() < 3


@pytest.mark.parametrize("count", [2, 3, 40])
def test_updates_stay_finite_far_past_convergence(count):
    rng, gaussian = np.random.default_rng(0), cma.start(np.ones(3), 1.0)
    for _ in range(1500):
        samples = cma.colour(gaussian, rng.standard_normal((count, 3)))
        gaussian = cma.update(gaussian, samples[np.abs(samples.sum(axis=1) - 1).argsort()])
    assert np.isfinite(samples).all()
    assert np.isfinite(covariance(gaussian)).all()


def test_samples_and_points_convert_both_ways():
    layout = md.Space(
        {"a": md.Real(-1, 3), "b": md.Real(1e-4, 1, log=True), "c": md.Integer(1, 10**12)}
    ).layout
    points = np.vstack([layout.sample(200, np.random.default_rng(0)), layout.lower, layout.upper])
    assert mirroring.to_points(layout, mirroring.to_samples(layout, points)) == pytest.approx(
        points
    )


def test_it_learns_a_rotated_ellipsoid_and_shows_the_correlation():
    def valley(p):
        return (p["a"] + p["b"] - 1) ** 2 + 1e4 * (p["a"] - p["b"]) ** 2

    space = {"a": md.Real(-5, 5), "b": md.Real(-5, 5)}
    result = md.minimize(valley, space, 1500, method="cmaes", seed=0, target=1e-12)
    assert result.stop_reason == "target"
    assert result.model["correlation"][0, 1] > 0.99
    assert result.model["centre"] == pytest.approx({"a": 0.5, "b": 0.5}, abs=1e-4)


def test_many_variables_get_the_diagonal_form():
    assert solve(sphere(2000), "cmaes", 60).model["correlation"] is None
    assert solve(ellipsoid(30), CMAES(diagonal=True), 9000, target=1e-8).value <= 1e-8


@pytest.mark.parametrize("method", STRATEGIES)
def test_an_optimum_in_a_corner_is_reached(method):
    space = {"a": md.Real(1e-4, 0.2, log=True), "b": md.Real(-1, 1), "c": md.Integer(-3, 3)}
    result = md.minimize(lambda p: p["b"] - p["a"] - p["c"], space, 1500, method=method, seed=0)
    assert result.best == pytest.approx({"a": 0.2, "b": -1, "c": 3}, abs=1e-9)


@pytest.mark.parametrize("method", STRATEGIES)
def test_ordered_levels_are_rounded_and_do_not_freeze(method):
    assert solve(sphere(3, 5, levels=21), method, 4000, target=1e-8).value <= 1e-8


def test_restarts_double_the_population_and_find_the_global_optimum():
    runs = [solve(rastrigin(3), "cmaes", 100_000, seed, target=1e-8) for seed in range(3)]
    assert np.median([run.value for run in runs]) <= 1e-8
    # A lucky run needs no restart.
    assert max(run.model["population"] for run in runs) in 7 * 2 ** np.arange(1, 10)


@pytest.mark.parametrize("method", STRATEGIES)
def test_a_generation_fills_the_workers(method):
    assert solve(sphere(2), method, 100, batch=50).model["population"] >= 50


def test_under_noise_pccmsaes_grows_its_population_and_gets_closer():
    problem, rng = sphere(4), np.random.default_rng(0)

    def regret(budget, seed):
        def noisy(params):
            return problem(params) + rng.standard_normal(len(params["real"]))

        model = md.minimize(
            noisy, problem.space, budget, method="pccmsaes", seed=seed, vectorized=True
        ).model
        return problem({"real": np.array(list(model["centre"].values()))}), model["population"]

    (early, few), (late, many) = (
        stats.gmean([regret(budget, seed) for seed in range(8)]) for budget in (1000, 60_000)
    )
    assert late < early / 3
    assert many > 10 * few


def test_the_trend_test_is_spearmans():
    rng = np.random.default_rng(0)
    for _ in range(60):
        values = rng.normal(size=21) - 0.06 * np.arange(21)
        expected = stats.spearmanr(np.arange(21), values, alternative="less").pvalue < 0.05
        assert improves(np.c_[np.zeros(21), values], 0.05) == expected
    assert not improves(np.zeros((21, 2)), 0.05)


@pytest.mark.parametrize("method", STRATEGIES)
def test_categories_are_refused(method):
    with pytest.raises(md.InputError, match=rf"Use method='{method}\+umda'"):
        md.Study(sphere(2, 0, 1).space, method=method)


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        (CMAES, "population", 1),
        (CMAES, "diagonal", "yes"),
        (PcCMSAES, "parents", 0),
        (PcCMSAES, "window", 1),
        (PcCMSAES, "significance", 1),
    ],
)
def test_bad_options_are_named(kind, option, value):
    with pytest.raises(md.InputError, match=option):
        kind(**{option: value})
