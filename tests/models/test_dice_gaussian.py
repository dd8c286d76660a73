"""The dichotomised Gaussian and the repairs, against independent answers."""

import itertools

import numpy as np
import pytest
from scipy import integrate, optimize, special

from mixdice.models import DichotomisedGaussian, clip_correlation, nearest_correlation
from mixdice.models.distributions.correlation import REPAIRS, repaired_factor
from mixdice.models.distributions.dice import TOLERANCE
from mixdice.models.distributions.thresholds import latent_correlation

MARGINALS = [
    [0.5, 0.5],
    [0.001, 0.999],
    [0.999, 0.001],
    [0.3, 0.7],
    [0.31, 0.69],
    [0.25, 0.25, 0.25, 0.25],
    [0.001, 0.6, 0.0, 0.398, 0.001],
    [0.97, 0.02, 0.01],
]


def bivariate_cdf(h, k, rho):
    def slice_at(x):
        return np.exp(-x * x / 2) * special.ndtr((k - rho * x) / spread) / np.sqrt(2 * np.pi)

    spread = np.sqrt(max(1 - rho * rho, 1e-16))
    edges = np.clip((k + spread * np.array([-6, 0, 6])) / (rho or 1e-9), -9, h)
    return integrate.quad(slice_at, -9, h, points=edges, epsabs=1e-11)[0]


def true_covariance(first, second, rho):
    shares = itertools.product(np.cumsum(first)[:-1], np.cumsum(second)[:-1])
    return sum(bivariate_cdf(*special.ndtri([p, q]), rho) - p * q for p, q in shares)


def deviation(marginal):
    return np.cov(np.arange(len(marginal)), aweights=marginal, bias=True) ** 0.5


@pytest.mark.parametrize("rho", [-0.99, -0.9, -0.4, 0, 0.1, 0.7, 0.95, 0.99])
def test_the_latent_correlation_reproduces_the_covariance(rho):
    for first, second in itertools.combinations_with_replacement(MARGINALS, 2):
        target = true_covariance(first, second, rho)
        covariance = np.array([[1, target], [target, 1]])
        found = DichotomisedGaussian.from_moments([first, second], covariance).latent[0, 1]
        assert true_covariance(first, second, found) == pytest.approx(target, abs=2e-6)

        table = np.array([np.pad(row, (0, 5 - len(row))) for row in (first, second)])
        rough = float(latent_correlation(table, np.arange(5), np.float32(covariance), 5e-3)[0, 1])
        miss = true_covariance(first, second, rough) - target
        assert abs(miss) < 5e-3 * deviation(first) * deviation(second)


def test_a_large_matrix_is_solved_like_its_pairs():
    rng = np.random.default_rng(0)
    normals = rng.normal(size=(400, 1)) * rng.normal(size=150) * 2 + rng.normal(size=(400, 150))
    data = np.digitize(normals, [-2, 0.5, 1])
    marginals = np.array([np.bincount(column, minlength=4) / 400 for column in data.T])
    covariance = np.cov(data.T, bias=True)
    latent = latent_correlation(marginals, np.arange(4), covariance, 1e-6)
    assert (latent == latent.T).all()
    for i, j in rng.permutation(150)[:80].reshape(-1, 2):
        reached = true_covariance(marginals[i], marginals[j], latent[i, j])
        assert reached == pytest.approx(covariance[i, j], abs=1e-5)


@pytest.mark.parametrize("repair", REPAIRS)
def test_samples_have_the_moments_and_values_of_the_data(repair):
    rng = np.random.default_rng(1)
    a, b, c = (rng.normal(size=(5000, 3)) @ [[1, 0.8, -0.5], [0, 0.6, 0.2], [0, 0, 0.8]]).T
    data = np.stack([a > 1, np.array([-2, 0, 5])[np.digitize(b, [-1, 0.3])], np.rint(3 * c)], 1)
    sample = DichotomisedGaussian.fit(data, repair=repair).sample(200_000, seed=0)
    assert set(sample[:, 1]) == {-2, 0, 5}
    assert sample.mean(axis=0) == pytest.approx(data.mean(axis=0), abs=0.02)
    assert np.corrcoef(sample.T) == pytest.approx(np.corrcoef(data.T), abs=0.01)


def test_samples_have_the_given_moments():
    correlation = np.array([[1, 0.3, -0.2], [0.3, 1, 0.1], [-0.2, 0.1, 1]])
    model = DichotomisedGaussian.from_moments(
        [0.2, [0.1, 0, 0.6, 0.3], 0.5], correlation=correlation
    )
    sample = model.sample(200_000, seed=0)
    assert np.bincount(sample[:, 1]) / len(sample) == pytest.approx([0.1, 0, 0.6, 0.3], abs=0.004)
    assert sample[:, 0].mean() == pytest.approx(0.2, abs=0.004)
    assert np.corrcoef(sample.T) == pytest.approx(correlation, abs=0.01)
    assert (model.sample(9, seed=3) == model.sample(9, seed=3)).all()


@pytest.mark.parametrize("repair", REPAIRS)
def test_constant_identical_and_opposite_variables(repair):
    x = np.random.default_rng(0).integers(3, size=300)
    model = DichotomisedGaussian.fit(np.stack([x, x, 2 - x, 0 * x + 7], 1), repair=repair)
    assert model.latent[0] == pytest.approx([1, 1, -1, 0], abs=1e-6)
    same, twin, opposite, constant = model.sample(5000, seed=0).T
    assert np.mean((same == twin) & (same == 2 - opposite)) > 0.998
    assert (constant == 7).all()
    assert DichotomisedGaussian.fit([[4, 5]]).sample(2).tolist() == [[4, 5], [4, 5]]


def test_correlations_that_are_impossible_together_give_a_warning():
    with pytest.warns(UserWarning, match="all these correlations"):
        model = DichotomisedGaussian.from_moments([0.5] * 3, correlation=1.9 * np.eye(3) - 0.9)
    assert model.latent[0, 1] == pytest.approx(-0.5, abs=1e-5)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda g: g.fit([1, 0, 1]), "one observation a row"),
        (lambda g: g.fit([["a", "b"]]), "table of numbers"),
        (lambda g: g.fit([[0, 1], [1, np.nan]]), "row 1, column 1"),
        (lambda g: g.fit(np.arange(4000.0).reshape(-1, 2)), "2,000 values"),
        (lambda g: g.fit([[0, 1]], repair="best"), "repair cannot be"),
        (lambda g: g.from_moments([0.5, 0.5]), "either"),
        (lambda g: g.from_moments([0.5, 1.5], np.eye(2)), "Marginal 1"),
        (lambda g: g.from_moments([0.5], np.eye(2)), "1 marginals"),
        (lambda g: g.from_moments([0.5, 0.5], [[1, 0.1], [0, 1]]), "symmetric"),
        (lambda g: g.from_moments([0.1, 0.5], correlation=np.ones((2, 2))), "-0.333 to 0.333"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build(DichotomisedGaussian)


def indefinite(d, seed):
    upper = np.triu(np.random.default_rng(seed).uniform(-1, 1, (d, d)), 1)
    return upper + upper.T + np.eye(d)


def test_highams_published_example():
    nearest = nearest_correlation([[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    assert nearest[0] == pytest.approx([1, 0.7607, 0.1573], abs=1e-4)


@pytest.mark.parametrize("kind", ["none", "variable", "pair"])
def test_the_nearest_matrix_is_that_of_a_general_optimizer(kind):
    matrix, rng = indefinite(6, 0), np.random.default_rng(1)
    vector, pairs = 10 ** rng.uniform(-1, 1, 6), abs(indefinite(6, 2)) ** 2
    weights, full = {
        "none": (None, 1),
        "variable": (vector, np.outer(vector, vector)),
        "pair": (pairs, pairs),
    }[kind]

    def distance(candidate):
        return np.sum(full * (candidate - matrix) ** 2)

    def of_factor(flat):
        rows = flat.reshape(6, 6) / np.linalg.norm(flat.reshape(6, 6), axis=1, keepdims=True)
        return distance(rows @ rows.T)

    nearest = nearest_correlation(matrix, weights)
    assert np.linalg.eigvalsh(nearest)[0] > -1e-12
    best = optimize.minimize(of_factor, rng.normal(size=36)).fun
    assert distance(nearest) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("repair", [clip_correlation, nearest_correlation])
def test_a_repair_gives_a_correlation_matrix_and_leaves_one_alone(repair):
    repaired = repair(indefinite(60, 3))
    assert (np.diag(repaired) == 1).all()
    assert np.linalg.eigvalsh(repaired)[0] > -1e-12
    assert repair(repaired) == pytest.approx(repaired, abs=1e-7)


def test_clipping_follows_the_papers_formula():
    values, vectors = np.linalg.eigh(indefinite(8, 4))
    clipped = vectors * np.maximum(values, 0) @ vectors.T
    expected = clipped / np.sqrt(np.outer(np.diag(clipped), np.diag(clipped)))
    assert clip_correlation(indefinite(8, 4)) == pytest.approx(expected)


@pytest.mark.parametrize("repair", ["nearest", "weighted"])
def test_the_repair_in_single_precision_is_that_in_double(repair):
    matrix = indefinite(120, 5)
    marginals = np.random.default_rng(6).dirichlet([0.3, 0.3], len(matrix))
    exact = repaired_factor(matrix, repair, marginals, 1e-9)
    quick = repaired_factor(matrix.astype(np.float32), repair, marginals, TOLERANCE)
    assert quick.dtype == np.float32
    assert quick @ quick.T == pytest.approx(exact @ exact.T, abs=2 * TOLERANCE)


def test_the_shift_is_the_one_that_keeps_the_trace():
    matrix = indefinite(8, 4)
    values, vectors = np.linalg.eigh(matrix)
    shift = optimize.brentq(lambda c: np.maximum(values - c, 0).sum() - 8, 0, 1)
    kept = vectors * np.maximum(values - shift, 0) @ vectors.T
    factor = repaired_factor(matrix, "shift", np.full((8, 2), 0.5), 0)
    assert factor @ factor.T == pytest.approx(kept / np.outer(*[np.diag(kept) ** 0.5] * 2))


def test_a_large_shift_leaves_an_independent_variable_alive():
    matrix = np.sign(indefinite(60, 7))
    matrix[0] = matrix[:, 0] = np.eye(60)[0]
    factor = repaired_factor(matrix, "shift", np.full((60, 2), 0.5), 0)
    assert factor @ factor[0] == pytest.approx(matrix[0])
