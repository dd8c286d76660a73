"""Noisy objectives: what the readings show, what to measure next, and what to recommend.

The best single reading is mostly luck. Every method's results are judged by one model of expected
values. See docs/noise.md.
"""

from mixdice.engine.noise.corrections import Corrections
from mixdice.engine.noise.planning import Rounds, plan, room
from mixdice.engine.noise.recommendation import Estimates, recommend

__all__ = ["Corrections", "Estimates", "Rounds", "plan", "recommend", "room"]
