"""Measured constraints as margins and as a penalty, for peers that take them so."""

from dataclasses import replace

import numpy as np

from mixdice.trials.goals import Goals


def margins(problem, outputs):
    """A column for each bound on an output: by what share it is broken."""
    goals = Goals(problem.objectives, problem.constraints)
    return goals.margins(np.column_stack([outputs[name] for name in goals.names]))


def violation(problem, outputs):
    return np.maximum(margins(problem, outputs), 0).sum(axis=1)


def penalized(problem, outputs):
    """The value, plus a price for broken bounds that no gain can pay."""
    broken = violation(problem, outputs)
    return outputs["value"] + problem.optimum * ((broken > 0) + 100 * broken)


def with_penalty(problem):
    return replace(
        problem,
        name=f"{problem.name}-penalty",
        function=lambda params: penalized(problem, problem.function(params)),
        constraints=None,
    )
