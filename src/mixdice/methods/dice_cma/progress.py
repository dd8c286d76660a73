"""The best result of a stretch of the search, and whether that stretch is still worth its cost."""

import math
from dataclasses import dataclass

from mixdice.protocol import Results, State

Score = tuple[float, float]  # the violation and the first objective
WORST = (math.inf, math.inf)
_MEMORY = 6  # generations
_RESOLUTION = 1e-12
_HOPELESS = 0.01


def gap(worse: Score, better: Score) -> float:
    """In the violation if that differs, else in the objective."""
    if worse == better:
        return 0.0
    return worse[0] - better[0] or worse[1] - better[1]


@dataclass(frozen=True)
class Best(State):
    score: Score = WORST
    row: int = -1

    def after(self, ranked: Results) -> "Best":
        score = _score(ranked, 0)
        return Best(score, int(ranked.rows[0])) if score < self.score else self

    def beats(self, other: "Best") -> bool:
        """By more than rounding."""
        return gap(other.score, self.score) > 100 * _RESOLUTION * abs(self.score[1])


@dataclass(frozen=True)
class Progress(State):
    rival: Best  # of all that came before
    best: Best = Best()
    middles: tuple[Score, ...] = ()  # the median results of the latest generations
    milestone: Score = WORST
    idle: int = 0

    def after(self, ranked: Results) -> "Progress":
        best, middles = self.best.after(ranked), (*self.middles, _score(ranked, len(ranked) // 2))
        now = Progress(self.rival, best, middles[-_MEMORY:])
        tolerance = now.tolerance
        closer = now.spread < 0.7 * gap(self.milestone, best.score)
        gained = gap(self.best.score, best.score) > tolerance
        gained |= closer and now.spread > 100 * tolerance
        milestone = now.middle if closer else self.milestone
        return Progress(self.rival, best, now.middles, milestone, 0 if gained else self.idle + 1)

    @property
    def middle(self) -> Score:
        return sorted(self.middles)[len(self.middles) // 2]

    @property
    def spread(self) -> float:
        return gap(self.middle, self.best.score)

    @property
    def tolerance(self) -> float:
        """Differences that are rounding, or too small ever to catch up with the rival."""
        score, rival = self.best.score, self.rival.score
        if score == WORST:
            return 0.0
        behind = gap(score, rival) if score[0] == rival[0] else 0.0
        return max(_RESOLUTION * abs(score[0] or score[1]), _HOPELESS * behind)

    @property
    def is_flat(self) -> bool:
        if len(self.middles) < _MEMORY:
            return False
        return self.spread <= self.tolerance


def _score(ranked: Results, place: int) -> Score:
    violation, value = ranked.scores[place, :2].tolist()
    return violation, value
