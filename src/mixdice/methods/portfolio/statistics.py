"""What all members know: the single moves that were measured, and what was learned from them."""

from dataclasses import dataclass, replace

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Results, State, Task
from mixdice.methods.local.anneal import SEVERAL
from mixdice.models.interactions import factors
from mixdice.models.interactions.sparse import Moves
from mixdice.trials import scoring
from mixdice.trials.history import COMPLETE

UNKNOWN = -1  # in place of a row or a level
_MOST_PROBES, _PROBES_A_VARIABLE = 30_000, 200
_RECENT_TRIALS = 2000


@dataclass(frozen=True)
class InteractionModel(State):
    """The part of the statistics that changes only at a fit."""

    factors: factors.Factors
    links: Array  # the rate at which moving one column changes the effect of another
    pairs: Array  # the chance that two columns have a term in the factors
    trusted: bool = False  # whether the factors predict better than memory alone
    error: float = 1.0  # of the factors, leaving one probe out
    spread: float = 0.0  # the error of an effect for each change of a linked variable
    need: float = np.inf  # roughly how many unlike probes would make the factors exact
    fitted_at: int = 0  # the length of the history
    due: int = 0  # and its length at the next fit


@dataclass(frozen=True)
class MoveStatistics(State):
    """A slot is a level of a column. A probe is a result one move away from an earlier one."""

    first: Array  # the first slot of each column, and last their count
    owners: Array  # the column of each slot
    model: InteractionModel
    probes: Array  # the latest, as (row before, row after, column, level before, level after)
    latest: Array  # those among the last results
    best: int = UNKNOWN  # a row
    penalty: float = 0.0  # the price of violation
    seen: int = 0  # the length of the history at the last record

    @property
    def moves(self) -> int:
        return max(len(self.owners) - len(self.first) + 1, 1)

    def best_point(self, task: Task) -> Array:
        return task.points(self.best).astype(np.int64)

    def energies(self, task: Task, rows: Array) -> Array:
        """One number for each row; inf if it failed or is UNKNOWN."""
        scores = task.scores(rows)
        violation, value = _finite(scores)
        worked = ~scoring.failed(scores) & (rows != UNKNOWN)
        return np.where(worked, value + self.penalty * violation, np.inf)

    def measured(self, task: Task, probes: Array) -> Moves:
        before, _, columns, old, new = probes.T.astype(np.int64, order="C")
        points = task.history.points.take(before, axis=0).astype(np.int64)
        points[np.arange(len(points)), columns] = old  # if it is switched off, it may be another
        energies = self.energies(task, probes[:, :2].ravel())
        return Moves(points, columns, new, energies[1::2] - energies[::2])

    def record(self, task: Task, results: Results) -> "MoveStatistics":
        """With these results. Probes between trials that were both seen long ago are no news."""
        rows = results.rows if self.best == UNKNOWN else np.append(self.best, results.rows)
        scores = scoring.pairs(task.scores(rows))
        least, log, probes = min(scores), self.probes, _probes_in(task, results)
        best = int(rows[scores.index(least)]) if least[0] < np.inf else UNKNOWN
        news = probes[np.maximum(probes[:, 0], probes[:, 1]) >= self.seen - 2 * (task.width - 1)]
        if len(news):
            most = min(_MOST_PROBES, _PROBES_A_VARIABLE * len(task.layout))
            log = np.concatenate([log[-most:], news])
        return MoveStatistics(
            self.first, self.owners, self.model, log, probes, best, self.penalty, task.trials
        )

    def price_violation(self, task: Task) -> "MoveStatistics":
        """Twice the penalty at which no recent trial with more violation would beat the best."""
        recent = task.known(task.trials - _RECENT_TRIALS)
        violation, value = _finite(recent.scores[~recent.failed])
        least, target = _finite(task.scores(np.array([self.best])))
        worse = violation > least + 1e-50
        prices = (target - value[worse]) / (violation[worse] - least)
        return replace(self, penalty=min(2 * float(prices.max(initial=0)), 1e40))


def nothing_known(task: Task, best: int) -> MoveStatistics:
    levels = task.layout.levels
    unlinked = np.zeros((len(levels), len(levels)), dtype=np.float32)
    model = InteractionModel(factors.assemble(levels, []), unlinked, unlinked)
    first, owners = np.append(0, np.cumsum(levels)), np.repeat(np.arange(len(levels)), levels)
    none = np.empty((0, 5), dtype=np.int32)
    return MoveStatistics(first, owners, model, none, none, best)


def _probes_in(task: Task, results: Results) -> Array:
    """The probes among results whose notes begin with a column and its level before."""
    at = np.flatnonzero((results.notes[:, 0] != SEVERAL) & ~results.moved)
    probes = np.empty((len(at), 5), dtype=np.int32)
    probes[:, 1], probes[:, 2:4] = results.rows[at], results.notes[at, :2]
    bases, moved = results.points[at], (np.arange(len(at)), probes[:, 2])
    probes[:, 4], bases[moved] = bases[moved], probes[:, 3]
    probes[:, 0] = rows = task.lookup(bases)
    return probes[(rows >= 0) & (task.history.status[rows] == COMPLETE)]


def _finite(scores: Array) -> tuple[Array, Array]:
    scores = scoring.clipped(scores)
    return scoring.violation(scores), scoring.value(scores)
