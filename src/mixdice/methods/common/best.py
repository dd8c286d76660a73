"""The best result of a stretch of the search, and how far it is ahead of another."""

from dataclasses import dataclass

from mixdice._util.arrays import Array
from mixdice.engine import Results, State, Task
from mixdice.trials import scoring
from mixdice.trials.scoring import FAILED, Pair

_RESOLUTION = 1e-12


def gap(worse: Pair, better: Pair) -> float:
    """In the violation if that differs, else in the objective."""
    return 0.0 if worse == better else worse[0] - better[0] or worse[1] - better[1]


@dataclass(frozen=True)
class Best(State):
    score: Pair = FAILED
    row: int = -1  # none, while everything has failed

    def after(self, ranked: Results) -> "Best":
        score = scoring.pairs(ranked.scores[:1])[0]
        return Best(score, int(ranked.rows[0])) if score < self.score else self

    def beats(self, other: "Best") -> bool:
        """By more than rounding."""
        return gap(other.score, self.score) > 100 * self.rounding

    def distance(self, worse: Pair) -> float:
        """From a feasible best it is in the objective, also to results just across a bound."""
        return gap(worse, self.score) if self.score[0] else abs(worse[1] - self.score[1])

    @property
    def rounding(self) -> float:
        return _RESOLUTION * abs(self.score[0] or self.score[1]) if self.row >= 0 else 0.0

    def point(self, task: Task) -> Array:
        return task.points(self.row)


NOTHING = Best()
