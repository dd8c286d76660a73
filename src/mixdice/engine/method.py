"""What a method is."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine.task import Results, State, Task
from mixdice.errors import InputError

S = TypeVar("S")


class Proposal(NamedTuple):
    """What `Method.propose` returns.

    Args:
        points: A row of floats for each point, legal in the layout.
        notes: A row of any floats for each point. They come back with its result.
    """

    points: Array
    notes: Array | None = None


class Method(State, ABC, Generic[S]):
    """A frozen dataclass of options, with pure functions over a state `S`.

    No function changes a state or its arrays, and all randomness comes from `rng`.
    """

    # Whether it makes new points only by `layout.sample` and the neighbourhood's moves.
    works_by_moves: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """What results and messages call it."""
        return type(self).__name__.lower()

    def resolve(self, task: Task) -> "Method[Any]":
        """The method that will run. Raises `self.refuse(...)` if the task does not suit it.

        Args:
            task: The problem.
        """
        return self

    def resolved(self, task: Task) -> "Method[Any]":
        """What `resolve` gives, if that can search every kind of variable in the task.

        Args:
            task: The problem.
        """
        method = self.resolve(task)
        for block in () if method.works_by_moves else task.layout.blocks.values():
            raise self.refuse(f"cannot search a variable of the kind {type(block).__name__}")
        return method

    @abstractmethod
    def start(self, task: Task, warm: Results, rng: Generator) -> S:
        """A first state.

        Args:
            task: The problem.
            warm: Earlier results to start near: best first, none failed, and often none at all.
            rng: The source of all randomness.
        """

    @abstractmethod
    def propose(self, task: Task, state: S, count: int, rng: Generator) -> Proposal:
        """New points. It may be called several times before the next update.

        Args:
            task: The problem.
            state: The latest state.
            count: Exactly how many.
            rng: The source of all randomness.
        """

    @abstractmethod
    def update(self, task: Task, state: S, results: Results, rng: Generator) -> S:
        """The next state.

        Args:
            task: The problem.
            state: The latest state.
            results: At least `generation_size` results, in the order proposed. With evaluations in
                parallel, some were proposed from earlier states.
            rng: The source of all randomness.
        """

    def rejoin(self, task: Task, state: S, best: Results, rng: Generator) -> S:
        """The state to go on from, after other methods have had a turn.

        Args:
            task: The problem.
            state: The latest state.
            best: The best result so far, whoever found it, without notes.
            rng: The source of all randomness.
        """
        return state

    def generation_size(self, task: Task, state: S) -> int:
        """How many results an update needs.

        Args:
            task: The problem.
            state: The latest state.
        """
        return 1

    def converged(self, task: Task, state: S) -> bool:
        """Whether to start again.

        Args:
            task: The problem.
            state: The latest state.
        """
        return False

    def hands_over(self, task: Task, state: S) -> bool:
        """Whether to start again from the best results so far. It is not counted as a restart.

        Args:
            task: The problem.
            state: The latest state.
        """
        return False

    def patience(self, task: Task, state: S) -> int:
        """How many repeats in a row count as a stall, after which the method starts again.

        Args:
            task: The problem.
            state: The latest state.
        """
        return max(200, 5 * self.generation_size(task, state))

    def describe(self, task: Task, state: S) -> Any:
        """What the method has learned, in the user's terms: `result.model`.

        Args:
            task: The problem.
            state: The latest state.
        """
        return None

    def leading(self, state: S) -> "Method[Any]":
        """The method that `result.method` names. One that runs others may give one of those.

        Args:
            state: The latest state.
        """
        return self

    def refuse(self, reason: str, instead: str = "auto") -> InputError:
        """The error for a task that does not suit the method.

        Args:
            reason: What it cannot do, as in `"needs discrete variables"`.
            instead: The name of a method that can.
        """
        return InputError(f"The method {self.name!r} {reason}. Use method={instead!r}.")
