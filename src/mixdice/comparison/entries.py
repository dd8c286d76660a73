"""The methods, problems and seeds that `compare` is given: checked, and each with its label."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

from mixdice._util.arguments import whole_number
from mixdice.comparison.running import ExternalOptimizer
from mixdice.engine.method import Method
from mixdice.errors import InputError
from mixdice.methods import as_method
from mixdice.problems import Problem

ProblemSource = Problem | Callable[[int], Problem]


def seed_list(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds)))
    given = list(seeds)
    if not given or not all(isinstance(x, Integral) for x in given) or len(set(given)) < len(given):
        raise InputError(f"seeds must be a count or a list of different integers, not {seeds!r}.")
    return list(map(int, given))


def labelled_methods(methods: Any) -> dict[str, Method[Any] | ExternalOptimizer]:
    def label(method: Any) -> str:
        if isinstance(method, Method):
            return method.name
        return method if isinstance(method, str) else getattr(method, "__name__", repr(method))

    labelled = _labelled("methods", methods, lambda items: list(map(label, items)))
    for method in labelled.values():
        if inspect.isclass(method):
            raise InputError(f"A method is a name, an instance or a function, not {method!r}.")
    return {name: x if callable(x) else as_method(x) for name, x in labelled.items()}


def labelled_problems(problems: Any, seed: int) -> dict[str, ProblemSource]:
    def labels(sources: list[ProblemSource]) -> list[str]:
        instances = [instance(source, seed) for source in sources]
        names = [problem.name for problem in instances]
        return [
            f"{x.name} d={len(x.space.layout)}" if names.count(x.name) > 1 else x.name
            for x in instances
        ]

    return _labelled("problems", problems, labels)


def _labelled(what: str, given: Any, name: Callable[[list[Any]], list[str]]) -> dict[str, Any]:
    single = isinstance(given, str) or not isinstance(given, Iterable)
    items = [given] if single else list(given.values() if isinstance(given, Mapping) else given)
    labels = list(map(str, given)) if isinstance(given, Mapping) else name(items)
    if not items:
        raise InputError(f"There are no {what} to compare.")
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"Two {what} are called {label!r}. Give a dict with a label for each.")
    return dict(zip(labels, items))


def instance(source: ProblemSource, seed: int) -> Problem:
    foreign = type(source).__module__.startswith(("ioh", "cocoex"))
    problem = (
        source if isinstance(source, Problem) or foreign or not callable(source) else source(seed)
    )
    if not isinstance(problem, Problem):
        raise InputError(
            f"Expected a Problem or a function from a seed to one, got {problem!r}. "
            "For problems of ioh and cocoex, mixdice.comparison has from_ioh and from_coco."
        )
    return problem


def family(problem: Problem) -> str:
    """The name less its size, as in "max-sat-30" or "sphere(3, 2, 0)"."""
    return re.sub(rf"([- _]d?=?{len(problem.space.layout)}|\([\d, ]+\))$", "", problem.name)
