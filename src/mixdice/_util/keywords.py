"""Keyword arguments of the public functions: shown in full, and checked with a hint."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from mixdice.errors import InputError, nearest

P = ParamSpec("P")
R = TypeVar("R")

# What other optimizers call ours.
_ELSEWHERE = {
    "budget": "n_trials n_calls n_iter num_samples max_evals maxevals max_iter maxiter maxfev",
    "workers": "n_jobs num_workers n_workers",
    "seed": "random_state rng",
    "initial": "x0 points_to_evaluate",
    "method": "sampler algo algorithm optimizer",
    "callback": "callbacks",
    "progress": "show_progress_bar verbose disp",
    "space": "bounds dimensions search_space param_distributions",
    "objective": "func fun fn",
}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Refuses an unknown keyword with the name that was probably meant."""
    known = inspect.signature(function).parameters
    name = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def with_check(*arguments: P.args, **keywords: P.kwargs) -> R:
        for keyword in keywords.keys() - known.keys():
            meant = [
                x for x, others in _ELSEWHERE.items() if keyword in others.split() and x in known
            ]
            hint = f"Did you mean {meant[0]!r}?" if meant else nearest(keyword, known)
            raise InputError(f"{name}() has no keyword {keyword!r}. {hint}")
        return function(*arguments, **keywords)

    return with_check


def same_as(model: Callable[P, R], but: str) -> Callable[[Callable[..., R]], Callable[P, R]]:
    """Gives a function that passes on `**options` the keywords of `model`, and their docs."""

    def decorate(function: Any) -> Callable[P, R]:
        signature = inspect.signature(model)
        kept = [x for x in signature.parameters.values() if x.name != but]
        function.__signature__ = signature.replace(parameters=kept)
        function.__doc__ = _joined_docs(function, model, but)
        return checked(function)

    return decorate


def _joined_docs(function: object, model: object, but: str) -> str:
    """The function's summary and example, around the model's arguments, result and errors."""
    summary, *example = (inspect.getdoc(function) or "").partition("\n\nExample:")
    _, *sections = (inspect.getdoc(model) or "").partition("\n\nArgs:")
    shared = "".join(sections).partition("\n\nExample:")[0]
    return summary + re.sub(rf"\n {{4}}{but}:.*(\n {{8}}.*)*", "", shared) + "".join(example)
