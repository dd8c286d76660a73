"""A continuous and a discrete method, side by side (Cauwet, Le Riche and Roustant 2019)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arguments import whole_number
from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.errors import InputError, located
from mixdice.methods import as_method
from mixdice.models.distributions import cma


@dataclass(frozen=True)
class Part(State):
    role: str  # "continuous" or "discrete"
    columns: Array
    state: Any
    waiting: tuple[Results, ...]  # results of the whole space that the part has yet to see
    missing: int  # how many more it needs for an update


Parts = tuple[Part, ...]


@dataclass(frozen=True)
class Compose(Method[Parts]):
    """Each method proposes its own variables, and learns from the shared result at its own rate.

    To each, the other's choices are noise. The continuous method decides on restarts.

    Args:
        continuous: The name of the method for the reals, or the method itself.
        discrete: The same for the other variables.
        most_levels: An ordered variable with more levels than this goes to the continuous method.

    Example:
        >>> import mixdice as md
        >>> md.methods.Compose("cmaes", md.methods.CVDICE(repair="nearest")).name
        'cmaes+cv-dice'
    """

    continuous: Any = "cmaes"
    discrete: Any = "umda"
    most_levels: int = 5
    works_by_moves = True  # each part answers for itself

    def __post_init__(self) -> None:
        whole_number("most_levels", self.most_levels)
        for role in ("continuous", "discrete"):
            object.__setattr__(self, role, as_method(getattr(self, role)))

    @property
    def name(self) -> str:
        return f"{self.continuous.name}+{self.discrete.name}"

    def resolve(self, task: Task) -> "Compose":
        parts: dict[str, Any] = {}
        for role, columns in self._shares(task).items():
            with located(f"In {self.name!r}, as the {role} method"):
                parts[role] = getattr(self, role).resolved(task.select(columns))
        if len(parts) == 2 and getattr(parts["discrete"], "population", 0) is None:
            # A model that learns much more slowly than its partner drowns it in noise.
            partner = getattr(parts["continuous"], "population", None)
            population = 2 * (partner or cma.default_population(len(task.layout)))
            parts["discrete"] = replace(parts["discrete"], population=max(population, task.width))
        return replace(self, **parts)

    def start(self, task: Task, warm: Results, rng: Generator) -> Parts:
        parts = []
        for role, columns in self._shares(task).items():
            view, method = task.select(columns), getattr(self, role)
            state = method.start(view, replace(warm, points=warm.points[:, columns]), rng)
            parts.append(Part(role, columns, state, (), method.generation_size(view, state)))
        return tuple(parts)

    def propose(self, task: Task, state: Parts, count: int, rng: Generator) -> Proposal:
        """The notes are the width of the first part's notes, and then each part's."""
        points, notes = np.empty((count, len(task.layout))), []
        for part in state:
            method = getattr(self, part.role)
            own, own_notes = method.propose(task.select(part.columns), part.state, count, rng)
            if np.shape(own) != (count, len(part.columns)):
                raise InputError(
                    f"The method {method.name!r} must propose a ({count}, {len(part.columns)}) "
                    f"array of points, and proposed {own!r}."
                )
            points[:, part.columns] = own
            notes.append(np.empty((count, 0)) if own_notes is None else own_notes)
        # A method for reals need not know that some of its columns have levels.
        np.rint(points, out=points, where=task.layout.discrete)
        notes.insert(0, np.full((count, 1), notes[0].shape[1]))
        return Proposal(points, np.concatenate(notes, axis=1))

    def update(self, task: Task, state: Parts, results: Results, rng: Generator) -> Parts:
        split = 1 + int(results.notes[0, 0]) if len(state) > 1 else None
        return tuple(
            self._update_part(task, part, results, notes, rng)
            for part, notes in zip(state, (slice(1, split), slice(split, None)))
        )

    def generation_size(self, task: Task, state: Parts) -> int:
        return min(part.missing for part in state)

    def converged(self, task: Task, state: Parts) -> bool:
        lead = state[0]
        method = getattr(self, lead.role)
        return not lead.waiting and method.converged(task.select(lead.columns), lead.state)

    def hands_over(self, task: Task, state: Parts) -> bool:
        return any(getattr(self, x.role).hands_over(task.select(x.columns), x.state) for x in state)

    def patience(self, task: Task, state: Parts) -> int:
        return max(
            getattr(self, part.role).patience(task.select(part.columns), part.state)
            for part in state
        )

    def describe(self, task: Task, state: Parts) -> dict[str, Any]:
        """Each part's model; None for a part that has no variables."""
        return {"continuous": None, "discrete": None} | {
            part.role: getattr(self, part.role).describe(task.select(part.columns), part.state)
            for part in state
        }

    def _shares(self, task: Task) -> dict[str, Array]:
        layout = task.layout
        fine = layout.real | (layout.ordinal & (layout.levels > self.most_levels))
        shares = {"continuous": np.flatnonzero(fine), "discrete": np.flatnonzero(~fine)}
        return {role: columns for role, columns in shares.items() if len(columns)}

    def _update_part(
        self, task: Task, part: Part, results: Results, notes: slice, rng: Generator
    ) -> Part:
        waiting, missing = (*part.waiting, results), part.missing - len(results)
        if missing > 0:
            return Part(part.role, part.columns, part.state, waiting, missing)
        view, method = task.select(part.columns), getattr(self, part.role)
        whole = Results.join(waiting) if part.waiting else results
        own = Results(
            whole.points[:, part.columns],
            whole.scores,
            whole.rows,
            whole.notes[:, notes],
            whole.moved,
        )
        state = method.update(view, part.state, own, rng)
        return Part(part.role, part.columns, state, (), method.generation_size(view, state))
