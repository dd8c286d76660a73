"""Tabu search on remembered and predicted effects, which stops where it had better measure.

The effect of a move is the factors' prediction plus the residual that was left when the move was
last measured. It goes stale as linked variables come to differ from that time.
"""

import numpy as np
from numba import types

from mixdice._util.arrays import Array
from mixdice.models.interactions.factors import (
    FACTORS,
    FLOATS,
    INTS,
    Factors,
    compiled,
    effect,
    energies,
    given,
    move,
)

_CAUTION = 0.3  # the share of its spread that is added to a move's cost
_POINTS, _LINKS = given(types.int32, 2), given(types.float32, 2)


@compiled((_LINKS, INTS, _POINTS, _POINTS), fastmath=True)
def staleness(links: Array, columns: Array, then: Array, now: Array) -> Array:
    """How many variables linked to each column differ. One row of `now` may stand for all."""
    counts = np.zeros(len(columns))
    for row in range(len(columns)):
        weights, old, new = links[columns[row]], then[row], now[min(row, len(now) - 1)]
        count = np.float32(0)
        for other in range(len(weights)):
            count += weights[other] * np.float32(old[other] != new[other])
        counts[row] = count
    return counts


@compiled((FACTORS, INTS, types.float64[::1], given(types.int64, 2), INTS, INTS, FLOATS))
def remember(
    factors: Factors,
    first: Array,
    residuals: Array,
    points: Array,
    columns: Array,
    levels: Array,
    changes: Array,
) -> Array:
    """Writes measured changes into `residuals`. Gives the errors of what had been expected."""
    errors = np.zeros(len(changes))
    for row in range(len(changes)):
        column, level = columns[row], levels[row]
        own = residuals[first[column] : first[column + 1]]
        offset = own[points[row, column]]
        for other in range(len(own)):
            own[other] -= offset
        residual = changes[row] - effect(factors, points[row], column, level)
        errors[row], own[level] = residual - own[level], residual
    return errors


@compiled(inline="always")
def _doubt(excess: float, stale: float, spread: float) -> float:
    """The chance that a move, thought to be `excess` too costly, is not. Inf if never measured."""
    if stale == np.inf:
        return np.inf
    # Student's t with two degrees of freedom, if a linked variable has changed at all.
    tail = 1 - excess / np.sqrt(excess**2 + spread**2 * max(stale, 1.0))
    return min(stale, 1.0) * tail / 2


@compiled(
    (
        *(FACTORS, INTS, INTS, _LINKS, FLOATS, _POINTS),
        *(types.float64[::1], types.int64[::1], types.int64[::1], INTS, FLOATS),
        *(types.float64, types.float64, types.float64),
    ),
    error_model="numpy",
)
def walk(
    factors: Factors,
    first: Array,
    owners: Array,
    links: Array,
    residuals: Array,
    contexts: Array,
    stale: Array,
    point: Array,
    bans: Array,
    tenures: Array,
    jitter: Array,
    record: float,
    spread: float,
    daring: float,
) -> tuple[Array, Array, Array]:
    """Moves `point`, one step for each tenure at most, and updates `stale` and `bans`.

    contexts, stale: For each slot, the point where it was measured, and its staleness now.
    bans: For each column, the steps until it may move again.
    jitter: For each slot, a little that breaks ties.
    record: The change that would beat the best point of this search.
    spread: The error of an effect for each change of a linked variable.
    daring: How many moves may be expected to beat the chosen one, if only they were measured.

    Gives the costs of the steps; and for each slot its cost, and the chance that measuring it
    would change the next step. For the point's own slots that chance is -1.
    """
    slots = energies(factors, first, point) + residuals
    steps, costs, doubts = np.zeros(len(tenures)), np.zeros(len(slots)), np.zeros(len(slots))
    change = 0.0
    for step in range(len(tenures) + 1):
        chosen, bound = -1, np.inf
        for slot in range(len(slots)):
            here = first[owners[slot]] + point[owners[slot]]
            costs[slot], doubts[slot] = slots[slot] - slots[here], -1.0 if slot == here else 0.0
            worst = costs[slot] + _CAUTION * spread * np.sqrt(max(stale[slot], 0.0)) + jitter[slot]
            free = bans[owners[slot]] <= 0 or change + worst < record
            if worst < bound and free and slot != here:
                chosen, bound = slot, worst
        rival = costs[chosen] if chosen >= 0 else 0.0
        doubt = 0.0
        for slot in range(len(slots)):
            if doubts[slot] == 0:
                bar = rival if bans[owners[slot]] <= 0 else min(rival, record - change)
                doubts[slot] = _doubt(costs[slot] - bar, max(stale[slot], 0.0), spread)
                doubt += doubts[slot]
        untried_record = step > 0 and change < record
        if step == len(tenures) or chosen < 0 or (bound > 0 and (untried_record or doubt > daring)):
            break
        column = owners[chosen]
        old, new = point[column], chosen - first[column]
        move(factors, first, point, slots, column, new)
        for slot in range(len(slots)):
            level = contexts[slot, column]
            stale[slot] += links[column, owners[slot]] * (int(level == old) - int(level == new))
        steps[step] = costs[chosen]
        change += costs[chosen]
        bans -= 1
        bans[column] = tenures[step]
    return steps[:step], costs, doubts
