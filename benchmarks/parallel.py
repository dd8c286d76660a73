"""`auto` with several evaluations in flight, as a method for `compare`."""

from collections import deque

import mixdice as md

IN_FLIGHT = 16


def in_flight(objective, problem, budget, seed):
    """Keeps 16 trials out, which come back in the order they left."""
    study = md.Study(
        problem.space, objectives=problem.objectives, budget=budget, seed=seed, batch=IN_FLIGHT
    )
    trials = deque(study.ask(IN_FLIGHT))
    while True:
        trial = trials.popleft()
        study.tell(trial, objective(trial.params))
        trials.append(study.ask())
