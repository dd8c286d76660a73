"""Tabu search that steps on what is known, and measures only the moves that are most in doubt."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, State, Task
from mixdice.methods.portfolio import stages, tuning
from mixdice.methods.portfolio.residuals import Residuals, recall, trusted_factors
from mixdice.methods.portfolio.stages import Shared, Stage
from mixdice.methods.portfolio.statistics import UNKNOWN, MoveStatistics
from mixdice.models.interactions import tabu


@dataclass(frozen=True)
class UnverifiedSteps(State):
    """Steps that were taken on trust. The point at their end is then evaluated."""

    steps: int
    expected: float  # the energy there
    tolerance: float  # how much more it may turn out to be


@dataclass(frozen=True)
class TabuSearch(Stage):
    point: Array
    memory: Residuals
    bans: Array  # for each column, the steps until it may move again
    tenure: int  # the longest ban
    patience: int  # results without a record, after which the walk is over
    flying: Array  # for each slot, whether it is being measured
    queue: Array  # the slots to measure next
    queued_at: int = 0
    size: int = 1
    unverified: UnverifiedSteps | None = None  # unless the point is evaluated and kept
    reach: float = 8.0  # the most unverified steps
    scale: float = 0.0  # a smallish cost of a move
    anchor: int = UNKNOWN  # the row of the latest point that was kept
    found: int = UNKNOWN  # and of the best
    idle: int = 0

    def is_over(self, task: Task) -> bool:
        return self.idle > self.patience

    def propose(self, task: Task, shared: Shared, count: int, rng: Generator) -> Proposal:
        statistics, slots = shared.statistics, self.queue[task.proposed - self.queued_at :][:count]
        points = np.repeat(self.point[None].astype(float), len(slots), axis=0)
        notes = stages.blank_notes(len(slots))
        at = np.flatnonzero(slots != UNKNOWN)
        columns = statistics.owners[slots[at]]
        points[at, columns] = slots[at] - statistics.first[columns]
        notes[at, 0], notes[at, 1] = columns, self.point[columns]
        return stages.fill(task, points, notes, self.point, count, rng)

    def update(self, task: Task, shared: Shared, results: Results, rng: Generator) -> "TabuSearch":
        statistics, probes, flying = shared.statistics, shared.statistics.latest, self.flying
        if task.width > 1:
            flying = np.append(flying, False)  # the last is for UNKNOWN
            flying[self.queue[: task.proposed - self.queued_at]] = True
            flying[statistics.first[probes[:, 2]] + probes[:, 4]] = False
            flying = flying[:-1]
        memory = self.memory.observe(task, statistics, probes)
        walk = replace(self, memory=memory, flying=flying, idle=self.idle + len(results))
        if walk.unverified is not None:
            walk = _verify(task, statistics, walk, walk.unverified)
        # Alone, the point is evaluated before any move is measured from it.
        still = walk.unverified is not None or (self.unverified is not None and task.width == 1)
        return walk if walk.is_over(task) else _step(task, statistics, walk, still, rng)


def begin(
    task: Task, statistics: MoveStatistics, point: Array, patience: float, rng: Generator
) -> TabuSearch:
    """Where the point differs from the best, it is banned at first from going straight back."""
    point = point.astype(np.int64)
    tenure = 2 + int(len(point) * tuning.TENURE * rng.uniform(0.5, 1.5))
    bans = rng.integers(1, tenure + 1, len(point)) * (point != statistics.best_point(task))
    flying = np.zeros(len(statistics.owners), dtype=bool)
    memory, unverified = recall(task, statistics, point), UnverifiedSteps(0, math.inf, 0.0)
    walk = TabuSearch(
        point,
        memory,
        bans,
        tenure,
        int(patience) + 2,
        flying,
        np.empty(0, int),
        unverified=unverified,
    )
    return _step(task, statistics, walk, True, rng)


def _verify(
    task: Task, statistics: MoveStatistics, walk: TabuSearch, unverified: UnverifiedSteps
) -> TabuSearch:
    """Keeps the end of unverified steps, or goes back if it is much worse than was thought."""
    row = int(task.lookup(walk.point[None])[0])
    if row < 0 or row in task.history.pending:
        return walk
    energy, before, record = statistics.energies(task, np.array([row, walk.anchor, walk.found]))
    if energy < math.inf and energy <= max(unverified.expected + unverified.tolerance, before):
        most = tuning.STEPS_A_PROBE * stages.batch_size(task, statistics)
        reach = min(max(walk.reach, 1.5 * unverified.steps), most)
        found, idle = (row, 0) if energy < record else (walk.found, walk.idle)
        return replace(walk, unverified=None, reach=reach, anchor=row, found=found, idle=idle)
    if walk.anchor == UNKNOWN:
        return replace(walk, idle=walk.patience + 1)
    point = task.points(walk.anchor).astype(np.int64)
    memory = walk.memory.forget((statistics.first[:-1] + walk.point)[point != walk.point])
    return replace(
        walk, point=point, memory=memory, unverified=None, reach=max(1, unverified.steps / 3)
    )


def _step(
    task: Task, statistics: MoveStatistics, walk: TabuSearch, still: bool, rng: Generator
) -> TabuSearch:
    """Steps as far as is safe, unless `still`, and queues the moves to measure from there."""
    memory, links, batch = walk.memory, statistics.model.links, stages.batch_size(task, statistics)
    point, bans, contexts = walk.point.copy(), walk.bans.copy(), memory.contexts(task, slice(None))
    stale = tabu.staleness(links, statistics.owners, contexts, point[None].astype(np.int32))
    stale[memory.measured_at == UNKNOWN] = np.inf
    energy, record = statistics.energies(task, np.array([walk.anchor, walk.found])).tolist()
    tenures = 1 + (rng.random(0 if still else math.ceil(walk.reach)) * walk.tenure).astype(np.int64)
    tiny, draws = 1e-3 * walk.scale + 1e-150, rng.random(len(stale))
    steps, costs, doubts = tabu.walk(
        *(trusted_factors(statistics), statistics.first, statistics.owners, links),
        *(memory.residuals, contexts, stale, point, bans, tenures, tiny * draws),
        record - energy - tiny if record < math.inf else 0.0,
        tuning.DISTRUST * memory.spread + 1e-3 * tiny,
        tuning.OVERTURNED * batch,
    )
    queue = np.lexsort((draws, -doubts))
    queue = queue[(doubts[queue] >= 0) & ~walk.flying[queue]]
    sizes = np.sort(abs(costs))
    sizes = sizes[sizes > 1e-6 * sizes[-1]]
    scale, unverified = float(sizes[len(sizes) // 4]) if len(sizes) else 0.0, walk.unverified
    if len(steps):
        unverified = UnverifiedSteps(
            len(steps), energy + float(steps.sum()), float(abs(steps).max()) + scale / 100
        )
    if unverified is not None and task.lookup(point[None])[0] < 0:
        queue, batch = np.append(UNKNOWN, queue), 1 if task.width == 1 else batch
    elif unverified is not None and len(steps) and task.width == 1:
        walk = _verify(task, statistics, replace(walk, point=point), unverified)
        if (walk.point != point).any():
            return _step(task, statistics, replace(walk, bans=bans), True, rng)
        unverified = walk.unverified
    return replace(
        walk,
        point=point,
        bans=bans,
        queue=queue,
        queued_at=task.proposed,
        size=batch,
        unverified=unverified,
        scale=scale,
    )
