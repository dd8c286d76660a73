"""The best result of a stretch of the search, and whether that stretch still gains anything."""

import math
from dataclasses import dataclass

from mixdice._util.arrays import Array
from mixdice.engine import Results, State, Task
from mixdice.methods.dice_cma import tuning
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


@dataclass(frozen=True)
class Progress(State):
    rival: Best  # of all that came before
    best: Best = NOTHING
    middles: tuple[Pair, ...] = ()  # the median results of the latest generations
    spread: float = math.inf  # from their median to the best
    first_spread: float = 0.0
    milestone: Pair = FAILED  # their median when it last came clearly closer to the best
    idle: int = 0  # generations since that, or a better best
    is_flat: bool = False

    def after(self, ranked: Results) -> "Progress":
        best = self.best.after(ranked)
        middles = (*self.middles, *scoring.pairs(ranked.scores[[len(ranked) // 2]]))[
            -tuning.PROGRESS_WINDOW :
        ]
        middle = sorted(middles)[len(middles) // 2]
        spread, tolerance = best.distance(middle), self._tolerance(best)
        closer = spread < tuning.CLOSER * best.distance(self.milestone)
        gained = gap(self.best.score, best.score) > tolerance
        return Progress(
            self.rival,
            best,
            middles,
            spread,
            self.first_spread or (spread if spread < math.inf else 0.0),
            middle if closer else self.milestone,
            0 if gained or (closer and spread > 100 * tolerance) else self.idle + 1,
            len(middles) == tuning.PROGRESS_WINDOW and spread <= tolerance,
        )

    def may_equal(self, other: Best) -> bool:
        """Whether the best, once converged, might be as good as another."""
        return gap(self.best.score, other.score) <= 3 * self.spread + 100 * other.rounding

    def _tolerance(self, best: Best) -> float:
        """Differences that are rounding, or too small ever to catch up with the rival."""
        comparable = best.score[0] == self.rival.score[0]
        return max(
            best.rounding,
            tuning.HOPELESS_GAIN * gap(best.score, self.rival.score) if comparable else 0,
        )
