"""Noisy objectives: what the readings show, what to measure next, and what to recommend.

The best single reading is mostly luck. Every method's results are judged by one model of expected
values. See docs/noise.md.
"""

from mixdice.noise.corrections import Corrections
from mixdice.noise.planning import Schedule, plan, room
from mixdice.noise.recommendation import Recommendation, recommend

__all__ = ["Corrections", "Recommendation", "Schedule", "plan", "recommend", "room"]
