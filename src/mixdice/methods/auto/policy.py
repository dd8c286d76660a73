"""What the task alone says of the members: which take part, from when, and for how long."""

import math

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Task
from mixdice.methods.auto import tuning
from mixdice.methods.bayes.method import is_combinatorial
from mixdice.methods.bayes.tuning import MOST_COLUMNS
from mixdice.methods.trust_region import tuning as local
from mixdice.space import neighbourhood

BAYES, LARGE, REFINEMENT, NEIGHBOURS, RESTARTS = range(5)


def for_large_budgets(task: Task) -> str:
    if task.objectives > 1:
        return "pareto"
    if task.layout.blocks:
        return "cmaes+anneal"
    return "dice-cma" if has_numbers(task) else "portfolio"


def has_numbers(task: Task) -> bool:
    layout = task.layout
    return bool(layout.real.any() or (layout.levels[layout.ordinal] > tuning.FEW_LEVELS).any())


def count_ordered(task: Task) -> int:
    """The columns that a local search moves."""
    return min(int((~task.layout.nominal).sum()), local.MOST_COLUMNS)


def can_model(task: Task) -> bool:
    return len(task.layout) <= MOST_COLUMNS


def can_afford_slopes(task: Task) -> bool:
    """A local search measures a slope along every column before its first step."""
    left = (task.budget or math.inf) - task.evaluations
    return left > tuning.SWEEPS_TO_PAY * count_ordered(task)


def opening(task: Task) -> float:
    """The points that `bayes` chooses before any other member does. A restart may have none."""
    life = bayes_life(task) - task.evaluations / (2 if task.is_plain else 1)
    if stays_with_bayes(task):
        return tuning.TURN
    if life < 1 or not can_model(task):
        return 0
    if not task.is_plain:
        return life
    wanted = tuning.OPENING + tuning.OPENING_PER_COLUMN * len(task.layout)
    return min(life, max(min(wanted, tuning.LONGEST_OPENING) - task.trials, tuning.TURN))


def stays_with_bayes(task: Task) -> bool:
    """Where no gain can be measured there is one hand-over, if enough is left for it to pay."""
    is_short = (task.budget or math.inf) <= 2 * bayes_life(task)
    return is_short and not task.is_plain and can_model(task)


def bayes_life(task: Task) -> float:
    """About how many points `bayes` chooses in all, unless it goes on succeeding."""
    if not task.is_plain:
        life = tuning.NOISY_LIFE if task.noisy else tuning.FRONT_LIFE
    elif is_combinatorial(task) or not has_numbers(task):
        moves = neighbourhood.count_moves(task.layout, 2).sum()
        life = min(tuning.BAYES_LIFE + tuning.LIFE_PER_MOVE * moves, tuning.LONGEST_LIFE)
    else:
        life = tuning.BAYES_LIFE
    return life * _worth_of_time(
        task, tuning.CHEAP_FOR_BAYES, len(task.layout) / tuning.COLUMNS_TO_DOUBLE_COST
    )


def weights(task: Task, wasted: Array) -> Array:
    """The members' weights at this stage of the run. The costly ones fade out, and others in."""
    weights, life = np.array(tuning.WEIGHTS), bayes_life(task)
    worth = worth_of_steps(task)
    weights[BAYES] *= _fading(wasted[BAYES] / life)
    weights[REFINEMENT] *= _fading(wasted[REFINEMENT] / tuning.REFINEMENT_LIFE / worth)
    weights[NEIGHBOURS:] *= _fading(wasted[NEIGHBOURS:].sum() / tuning.EXCURSION_LIFE / worth)
    ordered = count_ordered(task) + 5
    starts = (
        tuning.LARGE_FROM * life,
        tuning.NEIGHBOURS_FROM * ordered,
        tuning.RESTARTS_FROM * ordered,
    )
    weights[[LARGE, NEIGHBOURS, RESTARTS]] /= 1 + (np.array(starts) / (task.trials + 1)) ** 4
    weights[REFINEMENT] *= math.exp(-tuning.LEVELS_PENALTY * task.layout.discrete.mean())
    # A local search needs one result after another, however many workers there are.
    slowness = 1 + ((task.width - 1) / tuning.WORKERS_TO_HALVE) ** 2
    weights[NEIGHBOURS:] /= slowness * task.width
    if task.constrained:  # no other member follows a constraint as well
        weights[BAYES] /= tuning.LIMITS_PENALTY
        slowness **= 0.5
    weights[REFINEMENT] /= slowness
    return weights


def turn_lengths(task: Task) -> Array:
    """In points. Only the cheap member's turns grow without end."""
    lengths = np.full(
        len(tuning.WEIGHTS), min(tuning.TURN_SHARE * task.trials, tuning.LONGEST_TURN)
    )
    lengths[LARGE] = tuning.TURN_SHARE * task.trials
    return np.maximum(lengths, max(tuning.TURN, tuning.ROUNDS * task.width))


def worth_of_steps(task: Task) -> float:
    """The share of their usual life that the local searches get."""
    return _worth_of_time(
        task, tuning.CHEAP_FOR_LOCAL, (count_ordered(task) / tuning.COLUMNS_TO_DOUBLE_COST) ** 2
    )


def _fading(used: float) -> float:
    """It is 0 from 1.3 lives on."""
    return max(1 - used**4 / 3, 0)


def _worth_of_time(task: Task, cheap: float, extra_cost: float) -> float:
    """A very large budget means that evaluations are cheap beside the cost of a model."""
    return 1 / math.hypot(1, (task.budget or 0) * (1 + extra_cost) / cheap)
