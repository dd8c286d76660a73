"""The portfolio: a member searches until it is stuck, and what it found is mixed into the best."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Method, Results, State, Task
from mixdice.errors import InputError, nearest
from mixdice.methods import as_method
from mixdice.methods.common import describe
from mixdice.methods.common.phases import Phased, PhasedMethod
from mixdice.methods.local import anneal
from mixdice.methods.portfolio import members, mixing, schedule, stages, tuning
from mixdice.methods.portfolio.annealing import AnnealingPhase
from mixdice.methods.portfolio.learning import refit
from mixdice.methods.portfolio.rank_regression import RankRegression
from mixdice.methods.portfolio.schedule import ANNEAL, MEMBERS, MODEL, RESTART, TABU, Schedule
from mixdice.methods.portfolio.stages import Stage, score_of
from mixdice.methods.portfolio.statistics import UNKNOWN, MoveStatistics, nothing_known
from mixdice.models.interactions import factors
from mixdice.trials.scoring import Pair

_INGREDIENTS = (*MEMBERS, "mixing")
_MOST_CELLS = 5_000_000  # levels times variables
_MOST_LEVELS = 1000


@dataclass(frozen=True)
class Turn(State):
    member: int
    record: Pair | None  # the best score when it began; None for the opening descent
    origin: Array | None = None  # the point that a restart left from
    began: int = 0  # the count of proposals


@dataclass(frozen=True)
class PortfolioState(State):
    statistics: MoveStatistics
    schedule: Schedule
    turn: Turn
    optima: Array  # the rows at which the latest turns arrived
    surveyed: Array  # the rows of the latest uniform points


@dataclass(frozen=True)
class Findings:
    """`dependencies[name][other]` is the size of the terms that the two share in the model.

    It is in the objective's units, and each variable lists its strongest dependency first.
    `turns[member]` counts the points that a member proposed, and its turns that improved the best.
    """

    dependencies: dict[str, dict[str, float]]
    turns: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Portfolio(PhasedMethod[PortfolioState]):
    """Annealing, tabu search, restarts, a sparse model and a survey take turns, by their success.

    Args:
        without: Ingredients to leave out: "anneal", "tabu", "restart", "model", "survey", "mixing".
    """

    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        listed = isinstance(self.without, tuple | list | set)
        names = tuple(sorted(map(str, self.without if listed else [self.without])))
        for name in set(names).difference(_INGREDIENTS):
            raise InputError(f"The portfolio has no {name!r}. {nearest(name, _INGREDIENTS)}")
        if {"anneal", "restart"} <= set(names):
            raise InputError("The portfolio cannot do without both 'anneal' and 'restart'.")
        object.__setattr__(self, "without", names)

    def resolve(self, task: Task) -> Method[Any]:
        """Others stand in where the effects of single moves cannot be measured or remembered."""
        layout = task.layout
        if layout.real.any():
            raise self.refuse("needs discrete variables, and this space has reals")
        if task.noisy and not layout.blocks:
            return as_method("umda").resolve(task)
        huge = (layout.levels[layout.ordinal] > _MOST_LEVELS).any()
        huge |= layout.levels.sum() * len(layout) > _MOST_CELLS
        if task.is_part or huge or layout.blocks:
            return anneal.Anneal()
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> Phased[PortfolioState]:
        statistics = nothing_known(task, int(warm.rows[0]) if len(warm) else UNKNOWN)
        stage, none = members.descent(task, statistics, warm, rng), np.empty(0, dtype=np.intp)
        turn = Turn(RESTART, None, None if len(warm) else stage.chain.point)
        plan = schedule.begin(task, self.without)
        return Phased(PortfolioState(statistics, plan, turn, none, none), stage)

    def record(self, task: Task, shared: PortfolioState, results: Results) -> PortfolioState:
        return replace(shared, statistics=shared.statistics.record(task, results))

    def rejoin(
        self, task: Task, state: Phased[PortfolioState], best: Results, rng: Generator
    ) -> Any:
        shared = self.record(task, state.shared, replace(best, notes=stages.blank_notes(1)))
        return replace(state, shared=shared)

    def next_phase(self, task: Task, shared: PortfolioState, ended: Stage, rng: Generator) -> Any:
        statistics = shared.statistics
        if statistics.best == UNKNOWN:
            return shared, members.descent(task, statistics, task.layout.sample(1, rng)[0], rng)
        if isinstance(ended, RankRegression):
            polish = members.polish(task, statistics, ended.estimate(task, statistics), rng)
            return replace(shared, surveyed=ended.rows), polish
        if ended.found != UNKNOWN:
            shared = _arrive(task, shared, ended.found)
            if "mixing" not in self.without:
                return shared, mixing.begin(task, statistics, shared.optima)
        return _next_turn(task, shared, rng)

    def patience(self, task: Task, state: Phased[PortfolioState]) -> int:
        return 500 + 30 * state.shared.statistics.moves

    def describe(self, task: Task, state: Phased[PortfolioState]) -> Findings:
        statistics, plan = state.shared.statistics, state.shared.schedule
        model = statistics.model
        if len(statistics.probes):
            model = refit(task, statistics, with_factors=True, eager=True)
        strengths = factors.shared_sizes(model.factors, task.layout.levels) * model.trusted
        turns = {
            name: {"proposals": int(spent), "wins": int(wins)}
            for name, spent, wins in zip(MEMBERS, plan.spent, plan.wins)
        }
        return Findings(describe.dependencies(task, strengths), turns)


def _arrive(task: Task, state: PortfolioState, row: int) -> PortfolioState:
    """Learns from where a turn's search ended."""
    turn, plan, score = state.turn, state.schedule, score_of(task, row)
    if turn.origin is not None:
        changed = np.mean(task.points(row) != turn.origin)
        plan = replace(plan, rugged=bool(changed < tuning.RUGGED_CHANGE))
    elif turn.member in (ANNEAL, TABU) and turn.record is not None and score >= turn.record:
        factor = tuning.WIDER if score == turn.record else tuning.NARROWER
        plan = plan.scale_perturbation(turn.member, factor)
    optima = np.append(state.optima[state.optima != row], row)[-tuning.OPTIMA :]
    return replace(state, schedule=plan, optima=optima)


def _next_turn(task: Task, state: PortfolioState, rng: Generator) -> tuple[PortfolioState, Stage]:
    statistics, turn, plan = state.statistics, state.turn, state.schedule
    if task.constrained:
        statistics = statistics.price_violation(task)
    if due := task.trials >= statistics.model.due:
        wanted, eager = bool(plan.weights[MODEL]), plan.is_collecting(task, statistics)
        model = refit(task, statistics, with_factors=wanted, eager=eager)
        statistics = replace(statistics, model=model)
    record = score_of(task, statistics.best)
    if turn.record is not None:
        won = record < (turn.record[0], turn.record[1] - 1e-10 * abs(turn.record[1]))
        plan = plan.settle(task, statistics, turn.member, task.proposed - turn.began, won)
    member = plan.choose(task, statistics, new_model=due)
    stage = members.begin(task, statistics, member, plan.perturbation[member], state.surveyed, rng)
    origin = stage.chain.point if isinstance(stage, AnnealingPhase) and member == RESTART else None
    turn = Turn(member, record, origin, task.proposed)
    return replace(state, statistics=statistics, schedule=plan, turn=turn), stage
