"""Evaluations that a run makes to find out whether its record can still be trusted."""
