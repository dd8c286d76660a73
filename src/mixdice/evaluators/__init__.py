"""Where the objective runs. Whatever goes wrong there comes back as a `Failure`."""

from typing import Any

from mixdice.errors import InputError
from mixdice.evaluators.base import Evaluator, Inline, Job, NumberedObjective

__all__ = ["Evaluator", "Job", "NumberedObjective", "choose_evaluator"]


def choose_evaluator(
    objective: Any, workers: int, executor: Any, timeout: float | None
) -> Evaluator:
    """An evaluator that starts nothing until it is entered."""
    if not callable(objective):
        raise InputError(f"The objective must be a function, not {objective!r}.")
    if executor is not None:
        from mixdice.evaluators.executor import on_executor

        return on_executor(objective, executor, workers, timeout)
    if workers > 1 or timeout is not None:
        from mixdice.evaluators.processes import Processes

        return Processes(objective, workers, timeout)
    return Inline(objective)
