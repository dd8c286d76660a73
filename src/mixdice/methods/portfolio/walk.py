"""Tabu search that steps on what is known, and measures only the moves that are most in doubt."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mixdice.methods.portfolio import stages, tuning
from mixdice.methods.portfolio.knowledge import UNKNOWN, Knowledge
from mixdice.methods.portfolio.memory import Memory, recall, trusted_factors
from mixdice.methods.portfolio.stages import Shared, Stage
from mixdice.models import tabu
from mixdice.models.arrays import Array
from mixdice.protocol import Proposal
from mixdice.task import Results, State, Task


@dataclass(frozen=True)
class Leap(State):
    """Steps that were taken on trust. The point at their end is then evaluated."""

    steps: int
    expected: float  # the energy there
    tolerance: float  # how much more it may turn out to be


@dataclass(frozen=True)
class Walk(Stage):
    point: Array
    memory: Memory
    bans: Array  # for each column, the steps until it may move again
    tenure: int  # the longest ban
    patience: int  # results without a record, after which the walk is over
    flying: Array  # for each slot, whether it is being measured
    queue: Array  # the slots to measure next
    queued_at: int = 0
    size: int = 1
    leap: Leap | None = None  # unless the point is evaluated and kept
    reach: float = 8.0  # the most steps in a leap
    scale: float = 0.0  # a smallish cost of a move
    anchor: int = UNKNOWN  # the row of the latest point that was kept
    found: int = UNKNOWN  # and of the best
    idle: int = 0

    def is_over(self, task: Task) -> bool:
        return self.idle > self.patience

    def propose(self, task: Task, shared: Shared, count: int, rng: Generator) -> Proposal:
        knowledge, slots = shared.knowledge, self.queue[task.proposed - self.queued_at :][:count]
        points = np.repeat(self.point[None].astype(float), len(slots), axis=0)
        notes = stages.blank_notes(len(slots))
        at = np.flatnonzero(slots != UNKNOWN)
        columns = knowledge.owners[slots[at]]
        points[at, columns] = slots[at] - knowledge.first[columns]
        notes[at, 0], notes[at, 1] = columns, self.point[columns]
        return stages.fill(task, points, notes, self.point, count, rng)

    def update(self, task: Task, shared: Shared, results: Results, rng: Generator) -> "Walk":
        knowledge, probes, flying = shared.knowledge, shared.knowledge.latest, self.flying
        if task.width > 1:
            flying = np.append(flying, False)  # the last is for UNKNOWN
            flying[self.queue[: task.proposed - self.queued_at]] = True
            flying[knowledge.first[probes[:, 2]] + probes[:, 4]] = False
            flying = flying[:-1]
        memory = self.memory.observe(task, knowledge, probes)
        walk = replace(self, memory=memory, flying=flying, idle=self.idle + len(results))
        if walk.leap is not None:
            walk = _land(task, knowledge, walk, walk.leap)
        # Alone, a leap is evaluated before any move is measured from it.
        still = walk.leap is not None or (self.leap is not None and task.width == 1)
        return walk if walk.is_over(task) else _step(task, knowledge, walk, still, rng)


def begin(task: Task, knowledge: Knowledge, point: Array, patience: float, rng: Generator) -> Walk:
    """Where the point differs from the best, it is banned at first from going straight back."""
    point = point.astype(np.int64)
    tenure = 2 + int(len(point) * tuning.TENURE * rng.uniform(0.5, 1.5))
    bans = rng.integers(1, tenure + 1, len(point)) * (point != knowledge.best_point(task))
    flying = np.zeros(len(knowledge.owners), dtype=bool)
    memory, leap = recall(task, knowledge, point), Leap(0, math.inf, 0.0)
    walk = Walk(point, memory, bans, tenure, int(patience) + 2, flying, np.empty(0, int), leap=leap)
    return _step(task, knowledge, walk, True, rng)


def _land(task: Task, knowledge: Knowledge, walk: Walk, leap: Leap) -> Walk:
    """Keeps the end of a leap, or goes back if it is much worse than was thought."""
    row = int(task.lookup(walk.point[None])[0])
    if row < 0 or row in task.history.pending:
        return walk
    energy, before, record = knowledge.energies(task, np.array([row, walk.anchor, walk.found]))
    if energy < math.inf and energy <= max(leap.expected + leap.tolerance, before):
        most = tuning.STEPS_A_PROBE * stages.batch_size(task, knowledge)
        reach = min(max(walk.reach, 1.5 * leap.steps), most)
        found, idle = (row, 0) if energy < record else (walk.found, walk.idle)
        return replace(walk, leap=None, reach=reach, anchor=row, found=found, idle=idle)
    if walk.anchor == UNKNOWN:
        return replace(walk, idle=walk.patience + 1)
    point = task.points(walk.anchor).astype(np.int64)
    memory = walk.memory.forget((knowledge.first[:-1] + walk.point)[point != walk.point])
    return replace(walk, point=point, memory=memory, leap=None, reach=max(1, leap.steps / 3))


def _step(task: Task, knowledge: Knowledge, walk: Walk, still: bool, rng: Generator) -> Walk:
    """Leaps as far as is safe, unless `still`, and queues the moves to measure from there."""
    memory, links, batch = walk.memory, knowledge.model.links, stages.batch_size(task, knowledge)
    point, bans, contexts = walk.point.copy(), walk.bans.copy(), memory.contexts(task, slice(None))
    stale = tabu.staleness(links, knowledge.owners, contexts, point[None].astype(np.int32))
    stale[memory.measured_at == UNKNOWN] = np.inf
    energy, record = knowledge.energies(task, np.array([walk.anchor, walk.found])).tolist()
    tenures = 1 + (rng.random(0 if still else math.ceil(walk.reach)) * walk.tenure).astype(np.int64)
    tiny, draws = 1e-3 * walk.scale + 1e-150, rng.random(len(stale))
    steps, costs, doubts = tabu.walk(
        *(trusted_factors(knowledge), knowledge.first, knowledge.owners, links),
        *(memory.residuals, contexts, stale, point, bans, tenures, tiny * draws),
        record - energy - tiny if record < math.inf else 0.0,
        tuning.DISTRUST * memory.spread + 1e-3 * tiny,
        tuning.OVERTURNED * batch,
    )
    queue = np.lexsort((draws, -doubts))
    queue = queue[(doubts[queue] >= 0) & ~walk.flying[queue]]
    sizes = np.sort(abs(costs))
    sizes = sizes[sizes > 1e-6 * sizes[-1]]
    scale, leap = float(sizes[len(sizes) // 4]) if len(sizes) else 0.0, walk.leap
    if len(steps):
        leap = Leap(len(steps), energy + float(steps.sum()), float(abs(steps).max()) + scale / 100)
    if leap is not None and task.lookup(point[None])[0] < 0:
        queue, batch = np.append(UNKNOWN, queue), 1 if task.width == 1 else batch
    elif leap is not None and len(steps) and task.width == 1:
        walk = _land(task, knowledge, replace(walk, point=point), leap)
        if (walk.point != point).any():
            return _step(task, knowledge, replace(walk, bans=bans), True, rng)
        leap = walk.leap
    return replace(
        walk,
        point=point,
        bans=bans,
        queue=queue,
        queued_at=task.proposed,
        size=batch,
        leap=leap,
        scale=scale,
    )
