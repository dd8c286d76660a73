"""From a symmetric matrix to a correlation matrix near it (section 3.2.5 of the DICE paper)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import get_lapack_funcs

from mixdice._util.arrays import Array
from mixdice.errors import warn

REPAIRS = ("clip", "shift", "nearest", "weighted")
_LARGEST_SHIFT = 0.9  # leaves every variable a tenth of its variance
_MOST_NEWTON_STEPS = 100
_MOST_GRADIENT_STEPS = 5000


def clip_correlation(matrix: ArrayLike) -> Array:
    """Sets the negative eigenvalues to zero, and scales the diagonal back to 1.

    Args:
        matrix: A symmetric matrix with a positive diagonal.
    """
    matrix = symmetric_matrix("matrix", matrix)
    if not (np.diag(matrix) > 0).all():
        raise ValueError("The diagonal of the matrix must be positive.")
    return correlation_of(_clipped_factor(*_eigen(matrix)))


def nearest_correlation(
    matrix: ArrayLike, weights: ArrayLike | None = None, tolerance: float = 1e-8
) -> Array:
    """The correlation matrix X with the least Σ w[i, j] (X[i, j] - matrix[i, j])².

    Args:
        matrix: A symmetric matrix.
        weights: That symmetric w, or a positive vector v for w[i, j] = v[i] v[j], which is faster.
        tolerance: How closely the iteration converges.
    """
    matrix = symmetric_matrix("matrix", matrix)
    d = len(matrix)
    weights = np.ones(d) if weights is None else np.asarray(weights, dtype=float)
    if weights.shape == (d,) and np.isfinite(weights).all() and (weights > 0).all():
        return correlation_of(_nearest_factor(matrix, weights, tolerance))
    if weights.shape == (d, d) and (weights >= 0).all():
        return _nearest_by_pair(matrix, symmetric_matrix("weights", weights), tolerance)
    raise ValueError(f"weights must be {d} positive numbers, or {d}×{d} that are not negative.")


def repaired_factor(matrix: Array, repair: str, marginals: Array, tolerance: float) -> Array:
    """F, such that F Fᵀ is the latent matrix of variables with these marginals, once repaired."""
    factor, failed = get_lapack_funcs("potrf", [matrix])(matrix, lower=True)
    if not failed:
        return factor
    if repair == "clip":
        return _clipped_factor(*_eigen(matrix))
    if repair == "shift":
        # Clipping alone adds to the trace, and scaling that back weakens every correlation.
        values, vectors = _eigen(matrix)
        return _clipped_factor(values - min(_excess(values, len(values)), _LARGEST_SHIFT), vectors)
    # A variable that seldom leaves one level says little about its correlations.
    impurity = np.maximum(1 - (marginals**2).sum(axis=1), 1e-4)
    weights = np.sqrt(impurity) if repair == "weighted" else np.ones(len(matrix))
    return _nearest_factor(matrix, weights.astype(matrix.dtype), tolerance)


def correlation_of(factor: Array) -> Array:
    matrix = np.clip(factor @ factor.T, -1, 1)
    np.fill_diagonal(matrix, 1)
    return matrix


def symmetric_matrix(name: str, given: ArrayLike) -> Array:
    matrix = np.asarray(given, dtype=float)
    if matrix.ndim != 2 or not len(matrix) == matrix.shape[1] > 0:
        raise ValueError(f"{name} must be a square matrix, not of shape {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} has entries that are NaN or infinite.")
    if abs(matrix - matrix.T).max() > 1e-6 * abs(matrix).max():
        raise ValueError(f"{name} must be symmetric.")
    return (matrix + matrix.T) / 2


def _eigen(matrix: Array) -> tuple[Array, Array]:
    """As `numpy.linalg.eigh`, which would work in double precision whatever it is given."""
    values, vectors, failed = get_lapack_funcs("syevd", [matrix])(matrix.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The eigenvalues did not converge.")
    return values, vectors


def _clipped_factor(values: Array, vectors: Array) -> Array:
    """The symmetric root, as eigenvectors' signs differ between machines; rows of length 1."""
    positive = np.searchsorted(values, 0, side="right")
    half = vectors[:, positive:] * values[positive:] ** 0.25
    root = half @ half.T
    return root / np.sqrt(np.einsum("ij,ij->i", root, root))[:, None]


def _excess(values: Array, trace: float) -> float:
    """The c with Σ max(λ - c, 0) = `trace`, for rising λ: a projection onto a simplex."""
    return float(((values[::-1].cumsum() - trace) / np.arange(1, len(values) + 1)).max())


class _Dual(NamedTuple):
    """θ(y) = ½‖(G + diag y)₊‖² - bᵀy, whose minimum gives (G + diag y)₊ the diagonal b."""

    shift: Array  # y
    values: Array
    vectors: Array
    objective: float
    gradient: Array

    @classmethod
    def at(cls, shift: Array, matrix: Array, diagonal: Array) -> "_Dual":
        """At `shift` plus the constant that is best, which needs no further eigenvectors."""
        values, vectors = _eigen(matrix + np.diag(shift))
        excess = _excess(values, diagonal.sum())
        shift, values = shift - excess, values - excess
        kept = np.maximum(values, 0)
        objective = float(kept @ kept / 2 - diagonal @ shift)
        return cls(shift, values, vectors, objective, vectors**2 @ kept - diagonal)


def _nearest_factor(matrix: Array, weights: Array, tolerance: float) -> Array:
    """Qi and Sun (2006): Newton's method on the dual, for W^½ X W^½, whose diagonal is W's."""
    diagonal = weights / weights.max()
    scaled = matrix * np.sqrt(np.outer(diagonal, diagonal))
    dual = _Dual.at(diagonal - np.diag(scaled), scaled, diagonal)
    precision = 50 * np.finfo(matrix.dtype).eps
    for _ in range(_MOST_NEWTON_STEPS):
        if (abs(dual.gradient) <= tolerance * diagonal + precision * dual.values[-1]).all():
            break
        direction = _newton_direction(dual)
        rounding = precision * (abs(dual.objective) + dual.values @ dual.values)
        for length in (0.5**halvings for halvings in range(30)):  # Armijo's rule
            trial = _Dual.at(dual.shift + length * direction, scaled, diagonal)
            promised = 1e-4 * length * (dual.gradient @ direction)
            if trial.objective <= dual.objective + promised + rounding:
                break
        dual = trial
    return _clipped_factor(dual.values, dual.vectors)


def _newton_direction(dual: _Dual) -> Array:
    """Solves V h = -∇θ, where V h = diag(P (Ω ∘ Pᵀ diag(h) P) Pᵀ), by conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg

    values, vectors, gradient = dual.values, dual.vectors, dual.gradient
    size, first = float(np.linalg.norm(gradient)), np.searchsorted(values, 0, side="right")
    # Ω holds the divided differences of max(λ, 0): 1 between positive values, 0 between negative
    # ones. It is symmetric, so its positive columns serve, with the mixed entries doubled.
    positive, kept = vectors[:, first:], values[first:]
    omega = np.ones(positive.shape, values.dtype)
    omega[:first] = 2 * kept / (kept - values[:first, None])
    ridge = 1e-6 * min(size, 1) + 1e-12

    def hessian(h: Array) -> Array:
        inner = omega * (vectors.T @ (h[:, None] * positive))
        return np.einsum("ij,ij->i", vectors @ inner, positive) + ridge * h

    diagonal = np.einsum("ij,ij->i", vectors**2 @ omega, positive**2) + ridge
    operator = LinearOperator(vectors.shape, hessian, dtype=values.dtype)
    jacobi = LinearOperator(vectors.shape, lambda h: h / diagonal, dtype=values.dtype)
    return cg(operator, -gradient, rtol=min(0.01, size), maxiter=200, M=jacobi)[0]


def _nearest_by_pair(matrix: Array, weights: Array, tolerance: float) -> Array:
    """Accelerated projected gradients, in a norm by variable that bounds the one by pair."""
    weights = weights * (1 - np.eye(len(matrix)))
    weights /= weights.max() or 1
    by_variable = np.sqrt(np.maximum(weights.max(axis=1), 1e-6))
    pull = weights / np.outer(by_variable, by_variable)
    current = ahead = matrix
    momentum = 0
    for _ in range(_MOST_GRADIENT_STEPS):
        factor = _nearest_factor(ahead + pull * (matrix - ahead), by_variable, tolerance / 10)
        previous, current = current, correlation_of(factor)
        if abs(current - ahead).max() <= tolerance:
            return current
        momentum = 0 if np.vdot(ahead - current, current - previous) > 0 else momentum + 1
        ahead = current + momentum / (momentum + 3) * (current - previous)
    warn("The weights range so widely that this correlation matrix may not be the nearest.")
    return current
