"""The CMA-ES update, with active weights and diagonal decoding.

The covariance is S R S for a diagonal S of `scales` and a correlation matrix R. S has few
parameters and learns fast (Akimoto and Hansen 2020); the diagonal form has no R at all. Equation
numbers are those of Hansen's tutorial (2016).
"""

import math
from functools import lru_cache
from typing import NamedTuple, TypedDict

import numpy as np

from mixdice._util.arrays import Array

MAX_CONDITION = 1e14
_SCALE_LIMIT = 1e100


class Shape(TypedDict):
    matrix: Array  # R, with a unit diagonal whenever it is decomposed
    root: Array  # symmetric, so that it does not depend on the choice of eigenvectors
    inverse_root: Array
    condition: float
    path: Array  # p_c, in units of the scales
    age: int  # updates since the roots were taken


class Gaussian(TypedDict):
    mean: Array
    scales: Array  # the standard deviation of each coordinate, step size included
    shape: Shape | None  # None in the diagonal form
    step_path: Array  # p_σ
    scale_path: Array  # p_c for the scales, in their units
    generation: int


class Rates(NamedTuple):
    """How fast a part of the covariance learns."""

    weights: Array  # by rank; the positive ones sum to 1
    path: float  # c_c
    rank_one: float  # c_1
    rank_mu: float  # c_μ


class Constants(NamedTuple):
    parents: Array  # the positive weights
    mu_eff: float
    step_path: float  # c_σ
    damping: float  # d_σ
    shape: Rates
    scales: Rates


def default_population(dimension: int) -> int:
    return 4 + int(3 * math.log(dimension))  # (48)


def start(mean: Array, scales: Array | float, *, diagonal: bool = False) -> Gaussian:
    n = len(mean)
    shape = None
    if not diagonal:
        eye = np.eye(n)
        shape = Shape(
            matrix=eye, root=eye, inverse_root=eye, condition=1.0, path=np.zeros(n), age=0
        )
    return Gaussian(
        mean=np.array(mean, dtype=float),
        scales=np.full(n, scales, dtype=float),
        shape=shape,
        step_path=np.zeros(n),
        scale_path=np.zeros(n),
        generation=0,
    )


def orthogonal_normals(count: int, n: int, rng: np.random.Generator) -> Array:
    """Standard normal rows, the first n of them at right angles: no direction is tried twice."""
    normal = rng.standard_normal((count, n))
    if count > 1:
        first = normal[:n]
        q, r = np.linalg.qr(first.T)
        first[:] = (q * np.copysign(np.sqrt((r * r).sum(axis=0)), r.diagonal())).T
    return normal


def colour(gaussian: Gaussian, normal: Array) -> Array:
    """Samples from rows of standard normal numbers."""
    shape = gaussian["shape"]
    steps = normal if shape is None else normal @ shape["root"]
    return gaussian["mean"] + gaussian["scales"] * steps


def update(
    gaussian: Gaussian,
    ranked: Array,
    foreign: Array | None = None,
    constants: Constants | None = None,
) -> Gaussian:
    """Learns from two or more samples, best first.

    `foreign` marks those that this Gaussian did not draw: injected, repaired or late ones. They
    are shortened to a plausible length and never count against a direction (Hansen 2011).
    """
    count, n = ranked.shape
    k = constants or default_constants(n, count)
    shape, scales = gaussian["shape"], gaussian["scales"]
    steps = (ranked - gaussian["mean"]) / scales
    white = _decorrelate(shape, steps)
    squares = white * white
    lengths = np.maximum(squares.sum(axis=1), 1e-100)  # squared
    mu = len(k.parents)
    # Each sample's say in the covariance: bad ones count by their direction alone (46).
    say = n / lengths
    say[:mu] = 1.0
    parents = k.parents
    if foreign is not None:
        limit = (math.sqrt(n) + 2 * n / (n + 2)) ** 2
        shortened = np.where(foreign[:mu], np.minimum(1.0, limit / lengths[:mu]), 1.0)
        parents = parents * np.sqrt(shortened)
        say[:mu] = shortened
        say[mu:][foreign[mu:]] = 0.0
    shift = parents @ steps[:mu]

    generation = gaussian["generation"] + 1
    step_path = _accumulate(gaussian["step_path"], k.step_path, k.mu_eff, parents @ white[:mu])
    length = math.sqrt(step_path @ step_path) / expected_length(n)
    growth = math.exp(min(1.0, k.step_path / k.damping * (length - 1)))  # (44)
    # h_σ: while the step size is far too small, the paths must not stretch the covariance too.
    steady = length < (1.4 + 2 / (n + 1)) * math.sqrt(1 - (1 - k.step_path) ** (2 * generation))
    mass = k.mu_eff * steady

    scale_path = _accumulate(gaussian["scale_path"], k.scales.path, mass, shift)
    stretch = _stretch(shape, k.scales, scale_path, squares, say)
    if shape is not None:
        shape = _reshape(shape, k.shape, mass, shift, steps, say)
        if shape["age"] * 10 * n * (k.shape.rank_one + k.shape.rank_mu) >= 1:
            shape, deviations = _decompose(shape)
            stretch *= deviations
        shape["path"] /= stretch
    return Gaussian(
        mean=gaussian["mean"] + scales * shift,  # (42)
        scales=np.minimum(np.maximum(scales * stretch * growth, 1 / _SCALE_LIMIT), _SCALE_LIMIT),
        shape=shape,
        step_path=step_path,
        scale_path=scale_path / stretch,
        generation=generation,
    )


@lru_cache(maxsize=256)
def default_constants(n: int, count: int) -> Constants:
    raw = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))  # (49)
    good, bad = raw[: count // 2], raw[count // 2 :]
    good, bad = good / good.sum(), bad / -bad.sum()
    mu_eff, mu_eff_bad = float(1 / (good @ good)), float(1 / (bad @ bad))

    def rates(parameters: float, *, additive: bool) -> Rates:
        # Akimoto and Hansen's rates, by the number of parameters to learn.
        one = 1 / (2 * (parameters / n + 1) * (n + 1) ** 0.75 + mu_eff / 2)
        mu = min(1 - one, (mu_eff + 1 / mu_eff - 2 + count / (2 * count + 10)) * one)
        against = min(1 + one / mu, 1 + 2 * mu_eff_bad / (mu_eff + 2))  # (50), (51)
        if additive:
            against = min(against, (1 - one - mu) / (n * mu))  # stays positive definite (52)
        return Rates(np.concatenate([good, against * bad]), math.sqrt(mu_eff * one) / 2, one, mu)

    step_path = (mu_eff + 2) / (n + mu_eff + 5)  # (55)
    damping = 1 + step_path + 2 * max(0.0, math.sqrt((mu_eff - 1) / (n + 1)) - 1)
    shape, scales = rates(n * (n + 1) / 2, additive=True), rates(n, additive=False)
    return Constants(good, mu_eff, step_path, damping, shape, scales)


def expected_length(n: int) -> float:
    return math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))


def _decorrelate(shape: Shape | None, steps: Array) -> Array:
    return steps if shape is None else steps @ shape["inverse_root"]


def _accumulate(path: Array, rate: float, mass: float, step: Array) -> Array:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mass) * step  # (43), (45)


def _stretch(shape: Shape | None, rates: Rates, path: Array, squares: Array, say: Array) -> Array:
    """The factor for each scale. It is damped once R has strong correlations, which it upsets."""
    weights = rates.weights
    change = rates.rank_one * (_decorrelate(shape, path) ** 2 - 1)
    change += rates.rank_mu * ((weights * say) @ squares - weights @ (say > 0))
    damping = 1.0 if shape is None else max(1.0, math.sqrt(shape["condition"]) - 1)
    return np.exp(np.minimum(change / (2 * damping), 1.0))


def _reshape(
    shape: Shape, rates: Rates, mass: float, shift: Array, steps: Array, say: Array
) -> Shape:
    path = _accumulate(shape["path"], rates.path, mass, shift)
    kept = 1 - rates.rank_one - rates.rank_mu * (rates.weights @ (say > 0))
    matrix = (steps.T * (rates.rank_mu * rates.weights * say)) @ steps  # (47)
    matrix += kept * shape["matrix"]
    matrix += (rates.rank_one * path)[:, None] * path
    return {**shape, "matrix": matrix, "path": path, "age": shape["age"] + 1}


def _decompose(shape: Shape) -> tuple[Shape, Array]:
    """The shape with a unit diagonal and fresh roots, and the deviations taken out of it."""
    deviations = np.sqrt(np.maximum(shape["matrix"].diagonal(), 1e-4))
    matrix = shape["matrix"] / (deviations[:, None] * deviations)
    values, vectors = np.linalg.eigh(matrix)
    floor = max(values[-1], 1.0) / MAX_CONDITION
    if values[0] < floor:
        values = np.maximum(values, floor)
        matrix = (vectors * values) @ vectors.T
    lengths = np.sqrt(values)
    fresh = Shape(
        matrix=matrix,
        root=(vectors * lengths) @ vectors.T,
        inverse_root=(vectors / lengths) @ vectors.T,
        condition=float(values[-1] / values[0]),
        path=shape["path"],
        age=0,
    )
    return fresh, deviations
