"""What defines a study, and the search that follows from it."""

import secrets
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from mixdice.engine.method import Method
from mixdice.engine.search import Search
from mixdice.engine.task import Task
from mixdice.errors import InputError
from mixdice.space import Space
from mixdice.trials.goals import Goals
from mixdice.trials.history import History


@dataclass(frozen=True)
class Settings:
    space: Space
    goals: Goals
    method: Method[Any]
    seed: int
    budget: int | None
    width: int
    noisy: bool | None  # None: searched as exact, and judged as noisy if its results disagree
    repeats: bool

    def new_search(self, history: History | None = None) -> Search:
        """A search that has not started. Raises if the method does not suit the problem."""
        history = History(self.space, self.goals) if history is None else history
        task = Task(history, self.space, self.budget, self.width, bool(self.noisy))
        return Search(self.method.resolved(task), task, self.generator(0), repeats=self.repeats)

    def generator(self, trials: int) -> np.random.Generator:
        """The random stream of a search that starts after so many trials."""
        return np.random.default_rng([trials, self.seed < 0, abs(self.seed)])


def as_seed(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(32)
    if not isinstance(seed, Integral):
        raise InputError(f"seed must be a whole number, not {seed!r}.")
    return int(seed)
