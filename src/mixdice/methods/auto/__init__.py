"""The default method: several searches take turns over one history."""

from mixdice.methods.auto.method import Auto

__all__ = ["Auto"]
