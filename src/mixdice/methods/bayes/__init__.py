"""Bayesian optimization, for budgets of tens to hundreds of evaluations."""

from mixdice.methods.bayes.method import Bayes
from mixdice.methods.bayes.model import Model, Prediction

__all__ = ["Bayes", "Model", "Prediction"]
