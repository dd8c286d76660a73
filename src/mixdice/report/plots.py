"""Plots of a `Result`. Each returns a matplotlib figure, and leaves pyplot alone."""

from mixdice.report.goal_plots import convergence, failures, pareto
from mixdice.report.variable_plots import dependencies, effects, importance

__all__ = ["convergence", "dependencies", "effects", "failures", "importance", "pareto"]
