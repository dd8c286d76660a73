"""Distributions of points, to learn and to sample from."""
