"""The local search's quadratic models, and its step, against exact answers and scipy."""

import numpy as np
import pytest
from scipy import optimize

from mixdice.methods.trust_region import subproblem
from mixdice.models.regression import taylor


def quadratics(size, count, rng):
    """Convex ones that are 0 at the origin: their slopes and Hessians, and their function."""
    slopes, roots = rng.normal(size=(size, count)), rng.normal(size=(count, size, size))
    hessians = roots @ roots.mT / size
    return (
        slopes,
        hessians,
        lambda x: x @ slopes + np.einsum("...i,kij,...j->...k", x, hessians, x) / 2,
    )


def fitted(function, size, count, rng):
    steps = rng.normal(size=(count, size)) / size**0.5
    variances = np.array([1, 1, 1, 1e-12, 1e-10, 1e-14])
    return taylor.Design(steps, np.eye(size), variances).fit(function(steps))


@pytest.mark.parametrize("size", [1, 3, 6])
def test_enough_points_recover_a_quadratic(size):
    rng = np.random.default_rng(size)
    slopes, hessians, function = quadratics(size, 2, rng)
    model, query = fitted(function, size, size * (size + 3), rng), rng.normal(size=size)
    assert model.values(query) == pytest.approx(function(query), abs=1e-4)
    assert model.gradients(query) == pytest.approx(slopes + (hessians @ query).T, abs=1e-4)
    assert model.hessian(np.array([1, 2])) == pytest.approx(hessians[0] + 2 * hessians[1], abs=1e-4)


def test_one_point_for_each_slope_recovers_a_plane():
    rng = np.random.default_rng(0)
    slopes = rng.normal(size=(8, 1))
    assert fitted(lambda x: x @ slopes, 8, 8, rng).slopes == pytest.approx(slopes, abs=1e-4)


def test_a_direction_without_points_has_an_unknown_slope():
    steps = np.random.default_rng(0).normal(size=(12, 3)) * [1, 1, 0]
    root = taylor.Design(steps, np.eye(3), taylor.FIRST_VARIANCES).slope_root
    variances = (root**2).sum(axis=1)
    assert variances[2] > 1e6 * variances[:2].max()


@pytest.mark.parametrize("seed", range(8))
def test_the_step_is_about_as_good_as_that_of_slsqp(seed):
    rng = np.random.default_rng(seed)
    function = quadratics(4, 3, rng)[2]
    upper, walls = np.full(2, 0.1), subproblem.Walls(np.eye(4), np.full(4, 0.3))
    problem = subproblem.Problem(fitted(function, 4, 30, rng), np.full(2, -np.inf), upper, walls)
    step = subproblem.solve(problem, np.zeros(4), np.eye(4)).step
    exact = optimize.minimize(
        lambda x: function(x)[0],
        np.zeros(4),
        method="SLSQP",
        bounds=[(None, 0.3)] * 4,
        constraints={"type": "ineq", "fun": lambda x: [*(upper - function(x)[1:]), 1 - x @ x]},
    )
    assert function(step)[0] < 0.9 * exact.fun
    assert (function(step)[1:] < upper + 0.01).all()
    assert step.max() < 0.301 and np.linalg.norm(step) < 1.06
