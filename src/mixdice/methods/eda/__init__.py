"""Estimation of distribution algorithms."""
