"""A Gaussian process for ranking the samples of an evolution strategy, cheap enough to refit often.

Its kernel is a sum of parts: a slope, a round bowl, a bowl along the axes, all pairwise effects,
and a Matérn term for what no quadratic explains. Each fit moves the parts' variances one step
towards their most likely values (MacKay 1992), so the model is as simple as the data allow.
"""

import math
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.linalg import lapack

from mixdice._util.arrays import Array
from mixdice.models.regression import transforms

SLOPE, ROUND, AXES, PAIRS, MATERN, NOISE, RELATIVE_NOISE = range(7)
FIRST_VARIANCES = np.array([1, 1, 0.1, 0.1, 0.01, 1e-3, 1e-3])
_LEAST_VARIANCES = np.array([1e-3, 1e-3, 1e-9, 1e-9, 1e-9, 1e-9, 1e-9])
_LARGEST_CHANGE = 30.0
_MOST_RELATIVE_NOISE = 0.02  # or it would explain away any steep valley
_POWERS, _SHIFTS = np.array([[1, 0.5, 0, 0, 2], [1, 0.1, 0.1, 1, 1]])  # of the value's transforms
_DECAY = 0.6  # of the Matérn term, over the distance from the origin to a typical point


class LocalQuadratic(TypedDict):
    steps: Array  # the training inputs
    whitener: Array  # takes a typical input to length 1
    shrink: float  # the factor by which it differs from the one given
    axis_unit: float  # likewise for the squares of its coordinates
    variances: Array
    weights: Array  # a column for each output


class Fit(NamedTuple):
    surrogate: LocalQuadratic
    left_out: Array  # each output as predicted from the other points, on the scale of `predict`
    variances: Array  # for the next fit


class _Inputs(NamedTuple):
    white: Array
    squares: Array  # of the lengths of `white`
    axes: Array


def fit(steps: Array, whitener: Array, outputs: Array, variances: Array) -> Fit | None:
    """None if the kernel is singular.

    The first output is the value, of which only the order is kept; it must not be constant.
    The others keep their sign.
    """
    count = len(steps)
    shrink = _typical(((steps @ whitener) ** 2).sum(axis=1)) ** -0.5
    surrogate = LocalQuadratic(
        steps=steps,
        whitener=whitener * shrink,
        shrink=shrink,
        axis_unit=math.sqrt(_typical(((steps * steps) ** 2).sum(axis=1))),
        variances=variances,
        weights=np.empty(0),
    )
    inputs = _inputs(surrogate, steps)
    parts = _parts(inputs, inputs)
    gaps = outputs[:, 0] - outputs[:, 0].min()
    # Far worse points need only be fitted roughly.
    noises = np.array([np.ones(count), np.minimum(gaps / _typical(gaps), 1e4) ** 2])
    kernel = np.tensordot(variances[:NOISE], parts, 1) + 1
    kernel.flat[:: count + 1] += variances[NOISE:] @ noises + 1e-13 * kernel.diagonal()
    factor, singular = lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)
    if singular:
        return None
    targets = np.column_stack([_likeliest_warp(gaps, factor), outputs[:, 1:]])
    weights = surrogate["weights"] = lapack.dpotrs(factor, targets, lower=True)[0]
    triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T  # of the kernel's inverse
    left_out = targets - weights / triangle.diagonal()[:, None]
    return Fit(surrogate, left_out, _tuned(variances, parts, noises, triangle, weights, targets))


def predict(surrogate: LocalQuadratic, steps: Array) -> Array:
    parts = _parts(_inputs(surrogate, steps), _inputs(surrogate, surrogate["steps"]))
    return (np.tensordot(surrogate["variances"][:NOISE], parts, 1) + 1) @ surrogate["weights"]


def derivatives(surrogate: LocalQuadratic, steps: Array) -> tuple[Array, Array]:
    """The value's gradient at each row, and its Hessian at the first."""
    known, new = _inputs(surrogate, surrogate["steps"]), _inputs(surrogate, steps)
    whitener, variances = surrogate["whitener"], surrogate["variances"]
    weights, eye = surrogate["weights"][:, 0], np.eye(len(whitener))
    bowl = 2 * variances[PAIRS] * (known.white.T * weights) @ known.white
    bowl += 2 * variances[ROUND] * (weights @ known.squares) * eye
    axes = 2 * variances[AXES] * (weights @ known.axes) / surrogate["axis_unit"]
    distances = _distances(new, known, new.white @ known.white.T)
    pulls = variances[MATERN] * _DECAY**2 * np.exp(-distances) * weights
    gradients = variances[SLOPE] * weights @ known.white + new.white @ bowl
    gradients += pulls @ known.white - pulls.sum(axis=1)[:, None] * new.white
    offsets = new.white[0] - known.white
    bowl += (offsets.T * (pulls[0] * _DECAY**2 / np.maximum(distances[0], 1e-9))) @ offsets
    bowl -= pulls[0].sum() * eye
    return gradients @ whitener.T + steps * axes, whitener @ bowl @ whitener.T + axes * eye


def newton_steps(gradients: Array, hessian: Array, metric: Array, radius: float) -> Array:
    """For each gradient, a step downhill that is about `radius` long in the metric, or shorter."""
    basis = np.linalg.inv(np.linalg.cholesky(metric))
    curvatures, directions = np.linalg.eigh(basis @ hessian @ basis.T)
    slopes = gradients @ basis.T @ directions
    # Start from a damping that keeps every coordinate finite (Moré and Sorensen 1983).
    curvatures = np.abs(curvatures) + 1e-100
    damping = np.maximum(np.abs(slopes) / radius - curvatures, 0).max(axis=1, keepdims=True)
    for _ in range(3):
        squares = (slopes / (curvatures + damping)) ** 2 + 1e-100
        length = squares.sum(axis=1, keepdims=True)
        change = length / (squares / (curvatures + damping)).sum(axis=1, keepdims=True)
        damping = np.maximum(damping + (np.sqrt(length) / radius - 1) * change, 0)
    return -(slopes / (curvatures + damping)) @ directions.T @ basis


def _typical(sizes: Array) -> float:
    return float(np.sort(sizes)[len(sizes) // 2] or sizes.max() or 1.0)


def _inputs(surrogate: LocalQuadratic, steps: Array) -> _Inputs:
    white = steps @ surrogate["whitener"]
    return _Inputs(white, (white * white).sum(axis=1), steps * steps / surrogate["axis_unit"])


def _distances(first: _Inputs, second: _Inputs, inner: Array) -> Array:
    squares = first.squares[:, None] - 2 * inner
    squares += second.squares
    return _DECAY * np.sqrt(np.abs(squares, out=squares), out=squares)


def _parts(first: _Inputs, second: _Inputs) -> Array:
    parts = np.empty((NOISE, len(first.white), len(second.white)))
    inner = np.matmul(first.white, second.white.T, out=parts[SLOPE])
    np.multiply(first.squares[:, None], second.squares, out=parts[ROUND])
    np.matmul(first.axes, second.axes.T, out=parts[AXES])
    np.multiply(inner, inner, out=parts[PAIRS])
    distances = _distances(first, second, inner)
    np.exp(np.negative(distances, out=parts[MATERN]), out=parts[MATERN])
    distances += 1
    parts[MATERN] *= distances
    return parts


def _likeliest_warp(gaps: Array, factor: Array) -> Array:
    """The gaps to the best value, under the power or logarithm that suits the kernel best."""
    unit = np.sort(gaps)[len(gaps) * 3 // 10]
    gaps = gaps / max(unit or gaps.max(), 1e-50 * gaps.max())
    warped = transforms.likeliest(gaps[:, None], _POWERS, _SHIFTS, factor)[0][:, 0]
    return warped - np.sort(warped)[len(gaps) // 2]


def _tuned(
    variances: Array, parts: Array, noises: Array, triangle: Array, weights: Array, targets: Array
) -> Array:
    """Each variance, times the ratio of what its part explains to what it is expected to."""
    count, diagonal = len(weights), triangle.diagonal()
    flat = parts.reshape(len(parts), -1)
    traces = 2 * (flat @ triangle.ravel()) - flat[:, :: count + 1] @ diagonal
    expected = np.concatenate([traces, noises @ diagonal])
    scales = np.abs(weights * targets).sum(axis=0) > 0
    unit = weights[:, scales] / np.sqrt(np.abs((weights * targets)[:, scales].mean(axis=0)))
    explained = np.concatenate([((parts @ unit) * unit).sum(axis=1), noises @ (unit * unit)])
    ratios = explained.mean(axis=1) / np.maximum(expected, 1e-100)
    variances = variances * np.clip(ratios, 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
    variances[RELATIVE_NOISE] = min(
        variances[RELATIVE_NOISE], _MOST_RELATIVE_NOISE * variances[:NOISE].max()
    )
    return np.maximum(variances / variances.max(), _LEAST_VARIANCES)
