"""The best step according to the models, within the trust region and the bounds.

It is a few rounds of sequential quadratic programming. Each program is solved through its dual,
which is a problem of non-negative least squares, and a damping term keeps it within the region.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from mixdice._util.arrays import Array
from mixdice.models.regression.taylor import Taylor

# Limits are stiff springs, so that there is a step also if none is feasible. Walls are stiffer.
_LIMIT_GIVE, _WALL_GIVE = 1e-3, 1e-6
_ROUNDS, _SETTLED = 5, 0.01
_DAMPING_TRIES, _LEAST_DAMPING, _ON_EDGE = 12, 1e-7, 0.05
_MOST_PRICE = 100.0
_OUT_OF_REACH = 3.0


class Walls(NamedTuple):
    """Linear limits on a step: `normals @ step <= room`."""

    normals: Array
    room: Array


class Problem(NamedTuple):
    """The first output is to be least, and the others must lie within their limits."""

    model: Taylor
    lower: Array
    upper: Array
    walls: Walls


class Step(NamedTuple):
    step: Array
    multipliers: Array  # of the outputs: 1 for the value, and negative at a lower limit


def solve(problem: Problem, origin: Array, basis: Array) -> Step:
    """Among the steps `origin + basis @ x` with |x| <= 1."""
    model, lower, upper, walls = problem
    normals, room = walls.normals @ basis, np.maximum(walls.room - walls.normals @ origin, 0)
    lengths = np.linalg.norm(normals, axis=1)
    near = room < lengths
    normals, room = normals[near] / lengths[near, None], room[near] / lengths[near]
    values, limits = model.values(origin), np.concatenate([upper, -lower])
    kept = np.flatnonzero(limits - np.concatenate([values[1:], -values[1:]]) < _OUT_OF_REACH)
    # From the outputs to the amounts that must stay below `limits`.
    signed, limits = np.zeros((len(kept), len(values))), limits[kept]
    signed[np.arange(len(kept)), 1 + kept % max(len(upper), 1)] = 1 - 2 * (kept >= len(upper))
    gives = np.repeat([_LIMIT_GIVE, _WALL_GIVE], [len(kept), len(room)])
    x, multipliers, damping = np.zeros(basis.shape[1]), np.eye(len(values))[0], 0.1
    best, tried = Step(origin, multipliers), []
    for turn in range(_ROUNDS if len(kept) else 2):
        if not turn or (len(kept) and turn < 3):
            curvatures, axes = np.linalg.eigh(basis.T @ model.hessian(multipliers) @ basis)
            curvatures = np.maximum(curvatures, 0)
        gradients = model.gradients(origin + basis @ x).T @ basis
        slopes = signed @ gradients
        turned, prices, damping = _within_ball(
            curvatures,
            gradients[0] @ axes - curvatures * (x @ axes),
            np.vstack([slopes, normals]) @ axes,
            np.concatenate([limits - signed @ values + slopes @ x, room]),
            gives,
            damping,
        )
        prices = prices[: len(kept)]
        prices *= _MOST_PRICE / max(math.sqrt(prices @ prices), _MOST_PRICE)
        x, before, multipliers = axes @ turned, x, prices @ signed
        multipliers[0] = 1
        best = Step(origin + basis @ x, multipliers)
        values = model.values(best.step)
        beyond = np.maximum(signed @ values - limits, 0)
        tried.append((values[0], math.sqrt(beyond @ beyond), best))
        if (x - before) @ (x - before) < _SETTLED**2 * (x @ x):
            break
    price = 2 * np.linalg.norm(multipliers[1:]) + 1
    return min(tried, key=lambda each: each[0] + price * each[1])[2]


def _within_ball(
    curvatures: Array, gradient: Array, normals: Array, room: Array, gives: Array, damping: float
) -> tuple[Array, Array, float]:
    """The minimum of a separable quadratic, the limits' multipliers, and the damping it took."""
    ends: list[tuple[float, float] | None] = [None, None]  # (log damping, log length): long, short
    stride, prices = 1.5, np.zeros(len(room))
    matrix = np.vstack([normals.T, np.diag(gives)])
    target = np.concatenate([gradient, -room / gives])
    for _ in range(_DAMPING_TRIES):
        x = -gradient / (curvatures + damping)
        if len(room):
            prices = np.zeros(len(room))
        if (normals @ x > room).any():
            roots = np.sqrt(curvatures + damping)
            matrix[: len(x)], target[: len(x)] = normals.T / roots[:, None], x * roots
            prices = nnls(matrix, target, maxiter=100 * len(room))[0]
            x -= prices @ normals / (curvatures + damping)
        excess = math.log(x @ x + 1e-100) / 2
        if abs(excess) < _ON_EDGE or (excess < 0 and damping <= _LEAST_DAMPING):
            break
        ends[excess < 0] = math.log(damping), excess
        if ends[0] and ends[1]:
            share = min(max(ends[0][1] / (ends[0][1] - ends[1][1]), 0.2), 0.8)
            damping = math.exp(ends[0][0] + share * (ends[1][0] - ends[0][0]))
        else:
            change = math.copysign(min(stride * abs(excess), 12), excess)
            damping, stride = max(damping * math.exp(change), _LEAST_DAMPING), 5 * stride
    return x / max(1, math.exp(excess) / (1 + _ON_EDGE)), prices, damping
