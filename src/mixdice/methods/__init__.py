"""The methods, by class and by name. Each loads on first use."""

from importlib import import_module
from typing import Any

from mixdice.errors import InputError, nearest
from mixdice.protocol import Method, Proposal
from mixdice.task import Results, State, Task

# name: (module, class)
_METHODS = {
    "auto": ("auto", "Auto"),
    "random": ("random", "Random"),
    "dice": ("eda", "DICE"),
    "cv-dice": ("eda", "CVDICE"),
    "ueda": ("eda", "UEDA"),
    "mimic": ("eda", "MIMIC"),
    "bmda": ("eda", "BMDA"),
    "edam": ("eda", "EDAM"),
    "umda": ("umda", "UMDA"),
    "ea": ("ea", "EA"),
    "anneal": ("anneal", "Anneal"),
    "portfolio": ("portfolio", "Portfolio"),
    "cmaes": ("cmaes", "CMAES"),
    "pccmsaes": ("pccmsaes", "PcCMSAES"),
    "dice-cma": ("dice_cma", "DiceCMA"),
    "bayes": ("bayes", "Bayes"),
    "pareto": ("pareto", "Pareto"),
}
_MODULES = {kind: module for module, kind in _METHODS.values()} | {"Compose": "compose"}

NAMES = tuple(_METHODS)
__all__ = ["NAMES", "Method", "Proposal", "Results", "State", "Task", "as_method"]


def as_method(method: str | Method[Any]) -> Method[Any]:
    """A method with its default options.

    Args:
        method: A name, a pair of names as in `"cmaes+umda"`, or a method, which is returned as it
            is.
    """
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise InputError(f"method must be a name or an instance of a Method, not {method!r}.")
    name = method.strip().lower()
    if name.count("+") == 1:
        return __getattr__("Compose")(*map(as_method, name.split("+")))
    if name not in _METHODS:
        raise InputError(f"There is no method {method!r}. {nearest(name, NAMES)}")
    return __getattr__(_METHODS[name][1])()


def __getattr__(kind: str) -> Any:
    if kind not in _MODULES:
        raise AttributeError(f"module 'mixdice.methods' has no attribute {kind!r}")
    return getattr(import_module(f"mixdice.methods.{_MODULES[kind]}"), kind)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
