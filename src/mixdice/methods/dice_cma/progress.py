"""Whether a run still gains anything."""

import math
from dataclasses import dataclass

from mixdice.engine import Results, State
from mixdice.methods.common.best import NOTHING, Best, gap
from mixdice.methods.dice_cma import tuning
from mixdice.trials import scoring
from mixdice.trials.scoring import FAILED, Pair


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
