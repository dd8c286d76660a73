"""The Gaussian process's mathematics, against finite differences, scikit-learn and brute force."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as reference

from mixdice.models.regression import transforms
from mixdice.models.regression.gp import process, scales, shared, warp
from mixdice.models.regression.gp.improvement import (
    corners,
    log_expected_improvement,
    log_probability_between,
)
from mixdice.models.regression.gp.kernel import Prior
from mixdice.models.regression.gp.linear_kernel import WithLinear
from mixdice.models.regression.gp.product_kernel import ProductKernel
from mixdice.models.regression.gp.sum_kernel import SumKernel

# Levels of each column, and which columns are nominal.
LAYOUTS = {
    "mixed": ([0, 3, 7, 0, 12, 2, 5], [0, 1, 0, 0, 1, 1, 0]),
    "real": ([0], [0]),
    "nominal": ([94, 1], [1, 1]),
}


def with_linear(levels, nominal, inputs):
    return WithLinear(SumKernel(levels, nominal, inputs), nominal)


@pytest.fixture(params=[SumKernel, ProductKernel, with_linear])
def kind(request):
    return request.param


@pytest.fixture(params=LAYOUTS)
def layout(request):
    levels, nominal = LAYOUTS[request.param]
    return np.array(levels), np.array(nominal, dtype=bool)


def draw(layout, count, rng):
    levels, nominal = layout
    units = rng.random((count, len(levels)))
    return np.where(nominal, np.floor(units * (levels + 1)), units)


def near(prior, rng):
    return np.clip(prior.mean + 0.3 * rng.normal(size=len(prior.mean)), prior.lower, prior.upper)


def test_the_gradient_agrees_with_finite_differences(kind, layout):
    rng = np.random.default_rng(0)
    kernel = kind(*layout, draw(layout, 15, rng))
    values = warp.Warp(rng.lognormal(size=15))
    theta = near(Prior.join(warp.FITTED, process.NOISY, kernel.prior), rng)
    expected = optimize.approx_fprime(theta, lambda x: process.loss(x, kernel, values)[0], 1e-7)
    assert process.loss(theta, kernel, values)[1] == pytest.approx(expected, abs=1e-4, rel=1e-4)


def test_queries_see_the_same_positive_kernel_as_inputs(kind, layout):
    rng = np.random.default_rng(1)
    inputs = draw(layout, 30, rng)
    whole, part = kind(*layout, inputs), kind(*layout, inputs[:8])
    theta = near(whole.prior, rng)
    matrix = whole.gram(theta)[0]
    cross, variances = part.covariances(theta)(inputs)
    assert cross == pytest.approx(matrix[:, :8])
    assert variances == pytest.approx(matrix.diagonal())
    assert np.linalg.eigvalsh(matrix).min() > -1e-10


def test_the_shared_gradient_agrees_with_finite_differences(kind, layout):
    rng = np.random.default_rng(6)
    kernel, values = kind(*layout, draw(layout, 15, rng)), rng.normal(size=(15, 3)) * [0.1, 1, 2]
    theta = near(Prior.join(process.NOISY, kernel.prior), rng)
    expected = optimize.approx_fprime(theta, lambda x: shared.loss(x, kernel, values)[0], 1e-7)
    assert shared.loss(theta, kernel, values)[1] == pytest.approx(expected, abs=1e-4, rel=1e-4)


def test_outputs_that_share_kernels_are_predicted_as_each_would_be_alone(kind, layout):
    rng = np.random.default_rng(7)
    inputs, queries, values = draw(layout, 12, rng), draw(layout, 5, rng), rng.normal(size=(12, 3))
    kernel, whole = kind(*layout, inputs), kind(*layout, np.vstack([inputs, queries]))
    thetas = np.array([near(Prior.join(process.NOISY, kernel.prior), rng) for _ in range(2)])
    groups = np.array([1, 0, 1])
    means, deviations = shared.Posterior(kernel, thetas, groups, values).predict(queries)
    for theta, y, mean, deviation in zip(thetas[groups], values.T, means, deviations):
        joint = whole.gram(theta[1:])[0] + 1
        inverse = np.linalg.inv(joint[:12, :12] + np.exp(theta[0]) * np.eye(12))
        left = joint[12:, 12:] - joint[12:, :12] @ inverse @ joint[:12, 12:]
        assert mean == pytest.approx(joint[12:, :12] @ inverse @ y, abs=1e-6)
        assert deviation**2 == pytest.approx(left.diagonal() * (y @ inverse @ y + 2) / 14)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_every_scale_keeps_the_order_of_values_and_limits(unit):
    spread = np.random.default_rng(8).lognormal(0, 2, 20)
    values = unit * np.column_stack([spread, 1 - spread, np.ones(20)])
    limits = unit * np.array([[0.9, -np.inf, 2], [1.1, 0, np.inf]])
    scaled = scales.rescale(values, limits, np.arange(scales.COUNT)[:, None])
    assert np.isfinite(scaled.log_jacobians).all()
    assert scaled.values[..., :2].std(axis=1) == pytest.approx(1)
    assert (scaled.values.argsort(axis=1, stable=True) == values.argsort(axis=0, stable=True)).all()
    assert (
        (scaled.values[:, None] < scaled.limits[:, :, None]) == (values < limits[:, None])
    ).all()


def test_the_jacobians_of_the_scales_agree_with_finite_differences():
    # Each value has a close neighbour, which gives the slope there.
    values = np.random.default_rng(9).lognormal(0, 1, (6, 1))
    values = np.vstack([values, values + 1e-10])
    scaled = scales.rescale(values, np.array([[-np.inf], [1]]), np.arange(scales.COUNT)[:, None])
    slopes = (scaled.values[:, 6:] - scaled.values[:, :6]) / (values[6:] - values[:6])
    assert scaled.log_jacobians == pytest.approx(2 * np.log(slopes).sum(axis=1), abs=0.02)


@pytest.mark.parametrize(
    ("low", "high"), [(-1, 2), (-np.inf, -50), (-3, np.inf), (40, 40.01), (-90, -80), (0, 1e-6)]
)
def test_the_probability_of_an_interval_is_the_integral(low, high):
    peak = np.clip(0, low, high)  # its density is taken out, so that nothing underflows
    ends = np.clip([low, high], peak - 9, peak + 9)
    area = integrate.quad(lambda z: np.exp((peak * peak - z * z) / 2), *ends)[0]
    found = log_probability_between(np.array([low]), np.array([high]))[0]
    assert found == pytest.approx(np.log(area) + stats.norm.logpdf(peak), abs=1e-6)


def test_the_posterior_and_the_likelihood_are_those_of_scikit_learn():
    rng = np.random.default_rng(2)
    inputs, queries = rng.random((2, 12, 1))
    values = stats.zscore(np.sin(6 * inputs[:, 0]))
    kernel = ProductKernel(np.array([0]), np.array([False]), inputs)
    theta = np.r_[1, 0, np.log([0.01, 2, 0.3**-2])]
    peer = GaussianProcessRegressor(
        2 * reference.Matern(0.3, nu=2.5) + 1, alpha=0.01, optimizer=None
    )
    peer.fit(inputs, values)
    predicted = process.Posterior(kernel, theta, values).predict(queries)
    assert np.array(predicted) == pytest.approx(np.array(peer.predict(queries, return_std=True)))
    unit = np.median(np.sort(values)[1:] - values.min())
    constant = 12 * (np.log(unit) + np.log(2 * np.pi) / 2)
    loss = process.loss(theta, kernel, warp.Warp(values))[0]
    assert loss + constant == pytest.approx(-peer.log_marginal_likelihood_value_)


def test_the_product_kernel_has_the_talks_factors():
    inputs = np.array([[0.1, 0], [0.7, 0], [0.1, 2]])
    kernel = ProductKernel(np.array([5, 4]), np.array([False, True]), inputs)
    matrix = kernel.gram(np.array([0, 0, 0, 0.3, np.log(0.2)]))[0]
    warped = stats.truncnorm(-1.5, 3.5, loc=0.3, scale=0.2).cdf(inputs[:2, :1])
    assert matrix[:2, :2] == pytest.approx(reference.Matern(1.0, nu=2.5)(warped))
    assert matrix[0, 2] == pytest.approx((1 - 1 / 4) / 2)


@pytest.mark.parametrize(("link", "low", "high"), [(np.exp, 0, 0.1), (np.positive, 0.9, 1)])
def test_the_fitted_transform_undoes_a_link(link, low, high):
    inputs = np.random.default_rng(3).random((40, 2))
    values = warp.Warp(link(6 * inputs[:, 0] + 3 * np.sin(4 * inputs[:, 1])))
    kernel = SumKernel(np.zeros(2, dtype=int), np.zeros(2, dtype=bool), inputs)
    prior = Prior.join(warp.FITTED, process.EXACT, kernel.prior)
    assert low <= process.fit(kernel, values, prior, prior.mean, 100)[0] <= high


def test_a_warp_is_box_cox_and_can_be_inverted():
    values, theta = np.array([0.0, 1, 2, 50]), np.array([0.3, -1])
    fitted = warp.Warp(values)
    warped = fitted.apply(theta)[0]
    assert warped == pytest.approx(stats.zscore(stats.boxcox(values + 2 / np.e, 0.3)))
    assert fitted.invert(theta, warped) == pytest.approx(values)
    assert fitted.forward(theta, 2.0) == pytest.approx(warped[2])


def test_outliers_are_tamed_and_other_values_left_alone():
    ordinary = np.random.default_rng(4).lognormal(0, 2, 20)
    tamed = transforms.tame(np.r_[-1e300, ordinary, 1e12, 1e300])
    assert (tamed[1:-2] == ordinary).all()
    assert tamed[0] < ordinary.min() < ordinary.max() < tamed[-2] < tamed[-1]
    assert np.ptp(tamed) < 10 * np.ptp(ordinary)


@pytest.mark.parametrize("z", [8, 0.3, -0.99, -1.01, -7, -60, -900])
def test_log_expected_improvement_is_the_integral(z):
    # ∫ t φ(t - z) dt, with φ(z) taken out so that nothing underflows.
    end = max(z, 0) + 40 / max(-z, 3)
    expected = np.log(integrate.quad(lambda t: t * np.exp(t * z - t * t / 2), 0, end)[0])
    found = log_expected_improvement(np.array([3.0 * z]), np.array([3.0]))[0]
    assert found - stats.norm.logpdf(z) - np.log(3) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("objectives", [1, 2, 3])
def test_corners_cover_exactly_what_is_not_dominated(objectives):
    rng = np.random.default_rng(5)
    front, probes = rng.random((10, objectives)), rng.random((2000, 1, objectives))
    covered = (probes < corners(front, np.ones(objectives))).all(axis=2).any(axis=1)
    assert (covered != (front <= probes).all(axis=2).any(axis=1)).all()
