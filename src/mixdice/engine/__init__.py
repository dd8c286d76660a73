"""What a method is, and the search that drives any method."""

from mixdice.engine.method import Method, Proposal
from mixdice.engine.task import Results, State, Task

__all__ = ["Method", "Proposal", "Results", "State", "Task"]
