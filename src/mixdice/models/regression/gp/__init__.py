"""Gaussian processes over mixed inputs.

An input is a row with a number in [0, 1] for each ordered column, and a level from 0 for each
nominal one. A nominal column that is switched off holds one more than its last level.
"""
