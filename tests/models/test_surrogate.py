import numpy as np
import pytest
from scipy.stats import spearmanr

from mixdice.models.regression import local_quadratic


def tuned(steps, outputs, whitener=None):
    whitener = np.eye(steps.shape[1]) if whitener is None else whitener
    variances = local_quadratic.FIRST_VARIANCES
    for _ in range(10):
        fit = local_quadratic.fit(steps, whitener, outputs, variances)
        variances = fit.variances
    return fit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_newton_step_finds_the_minimum_of_a_rotated_quadratic(rng):
    axes, best, steps = rng.normal(size=(5, 5)), rng.normal(size=5), rng.normal(size=(60, 5))
    model = tuned(steps, (((steps - best) @ axes) ** 2).sum(axis=1, keepdims=True)).surrogate
    gradients, hessian = local_quadratic.derivatives(model, np.zeros((1, 5)))
    step = local_quadratic.newton_steps(gradients, hessian, np.eye(5), radius=100)
    assert step[0] == pytest.approx(best, abs=1e-3)


def test_a_separable_bowl_needs_far_fewer_points_than_a_full_quadratic(rng):
    def bowl(x):
        return (x - 0.5) ** 2 @ np.geomspace(1, 100, 20)

    steps, fresh = rng.normal(size=(70, 20)), rng.normal(size=(100, 20))
    model = tuned(steps, bowl(steps)[:, None]).surrogate
    assert spearmanr(local_quadratic.predict(model, fresh)[:, 0], bowl(fresh)).statistic > 0.99


def test_derivatives_agree_with_finite_differences(rng):
    steps, root = rng.normal(size=(40, 3)), rng.normal(size=(3, 3))
    values = np.sin(steps).sum(axis=1, keepdims=True)
    model = local_quadratic.fit(steps, root @ root.T, values, np.full(7, 0.1)).surrogate
    at, shifts = rng.normal(size=(1, 3)), 1e-5 * np.eye(3)
    gradients, hessian = local_quadratic.derivatives(model, at)
    rises = local_quadratic.predict(model, at + shifts) - local_quadratic.predict(
        model, at - shifts
    )
    above, below = (local_quadratic.derivatives(model, at + x)[0] for x in (shifts, -shifts))
    assert gradients[0] == pytest.approx(rises[:, 0] / 2e-5, rel=1e-5)
    assert hessian == pytest.approx((above - below) / 2e-5, rel=1e-5)


def test_a_newton_step_keeps_to_its_radius_in_the_metric(rng):
    root = rng.normal(size=(4, 4))
    metric, gradients = root @ root.T, 100 * rng.normal(size=(6, 4))
    steps = local_quadratic.newton_steps(gradients, np.diag([1.0, -2, 0, 5]), metric, radius=0.5)
    assert np.sqrt(((steps @ metric) * steps).sum(axis=1)) == pytest.approx(0.5, rel=0.02)
    assert ((steps * gradients).sum(axis=1) < 0).all()


def test_left_out_predictions_do_not_know_their_own_point(rng):
    steps, noise = rng.normal(size=(200, 4)), rng.normal(size=200)
    left_out = tuned(steps, noise[:, None]).left_out[:, 0]
    assert spearmanr(left_out, noise).statistic < 0.3


def test_further_outputs_keep_their_scale(rng):
    steps, fresh = rng.normal(size=(50, 3)), rng.normal(size=(10, 3))
    outputs = np.column_stack([np.exp(steps[:, 0]), 100 * steps[:, 1] * steps[:, 2] - 7])
    predicted = local_quadratic.predict(tuned(steps, outputs).surrogate, fresh)[:, 1]
    assert predicted == pytest.approx(100 * fresh[:, 1] * fresh[:, 2] - 7, abs=1)
