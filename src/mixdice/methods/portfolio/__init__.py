"""The portfolio for discrete spaces: several searches take turns on one history."""

from mixdice.methods.portfolio.method import Portfolio

__all__ = ["Portfolio"]
