"""Our space for the parameter distributions that `RandomizedSearchCV` takes."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real as Number
from typing import Any

import numpy as np
from scipy import stats

from mixdice.errors import InputError
from mixdice.space import Categorical, Integer, Ordinal, Params, Real, Space, Variable
from mixdice.space.labels import label_key

_BRANCH = "dict"
_TAIL = 0.001  # left out at each end of a distribution, which may have no bounds


def translate(given: Any) -> tuple[Space, Callable[[Params], Params]]:
    """The space, and a function from its points to an estimator's parameters.

    Variables are copied: they fill caches, and `fit` must leave its parameters as they were.
    """
    if isinstance(given, Space):
        return Space({name: replace(x) for name, x in given.variables.items()}, given.require), dict
    branches = [given] if isinstance(given, Mapping) else given
    if not branches or not all(isinstance(branch, Mapping) for branch in branches):
        raise InputError(f"space must be a Space, a dict or a list of dicts, not {given!r}.")
    several = len(branches) > 1 or not branches[0]
    variables: dict[str, Variable] = {_BRANCH: Categorical(range(len(branches)))} if several else {}
    sources = {}
    for at, branch in enumerate(branches):
        suffix = f" [{at}]" * several
        for parameter, entry in branch.items():
            variable, quantile = _variable(parameter, entry)
            name = f"{parameter}{suffix}{' quantile' * bool(quantile)}"
            if several:
                when = {parent + suffix: x for parent, x in (variable.when or {}).items()}
                variable = replace(variable, when=when | {_BRANCH: at})
            variables[name], sources[name] = variable, (parameter, quantile)
    return Space(variables), partial(_parameters, sources)


def _parameters(sources: dict[str, Any], point: Params) -> Params:
    return {
        parameter: quantile(point[name]) if quantile else point[name]
        for name, (parameter, quantile) in sources.items()
        if name in point
    }


def _variable(name: str, entry: Any) -> tuple[Variable, Callable[[float], Any] | None]:
    """A variable and, if it stands for a quantile, the function that gives the value."""
    if isinstance(entry, Variable):
        return replace(entry), None
    if hasattr(entry, "ppf"):
        return _from_distribution(name, entry)
    if isinstance(entry, str | Mapping) or not isinstance(entry, Iterable):
        kinds = "a variable, a list, or a scipy distribution with ppf"
        raise InputError(f"Parameter {name!r}: expected {kinds}, got {entry!r}.")
    values = entry.tolist() if isinstance(entry, np.ndarray) and entry.ndim == 1 else entry
    if isinstance(values, set | frozenset):  # its order would change from process to process
        values = sorted(values, key=repr)
    labels = list({label_key(value): value for value in values}.values())
    if all(isinstance(x, Number) and not isinstance(x, bool) and x == x for x in labels):
        return Ordinal(sorted(labels)), None
    return Categorical(labels), None


def _from_distribution(name: str, frozen: Any) -> tuple[Variable, Callable[[float], Any] | None]:
    try:
        median = np.asarray(frozen.ppf(0.5), dtype=float).item()
    except (TypeError, ValueError):
        median = math.nan
    if math.isnan(median):
        raise InputError(
            f"Parameter {name!r}: its distribution needs valid arguments, one number each, "
            "as in loguniform(0.001, 1)."
        )
    # By type, since the name of a distribution is the user's to choose.
    family = getattr(frozen, "dist", frozen)
    low, high = map(float, frozen.support()) if hasattr(frozen, "support") else (0.0, 0.0)
    if type(family) is type(stats.randint):
        return Integer(int(low), int(high)), None
    if type(family) is type(stats.uniform):
        return Real(low, high), None
    # Moved by `loc`, it is no longer even on a log scale.
    even = low > 0 and math.isclose(median, math.sqrt(low) * math.sqrt(high))
    if type(family) is type(stats.loguniform) and even:
        return Real(low, high, log=True), None
    if hasattr(family, "xk"):  # rv_discrete(values=...), which alone has values that are not whole
        values = family.xk[family.pk > 0] + (shift := low - family.xk[0])
        if family.xk.dtype.kind == "f" or shift % 1:
            return Ordinal(values.tolist()), None
    kind = int if hasattr(frozen, "pmf") else float
    return Real(_TAIL, 1 - _TAIL), lambda share: kind(frozen.ppf(share))
