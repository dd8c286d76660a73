"""Seeded, vectorized test problems."""

from mixdice.problems.problem import Problem

__all__ = ["Problem"]
