"""Methods by name."""

from typing import Any

from mixdice import methods
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.errors import InputError, nearest

__all__ = ["NAMES", "Method", "Proposal", "Results", "State", "Task", "as_method"]

# A method's name is that of its class in lower case, with these hyphens.
_SPELLED = (
    "Auto Random DICE CV-DICE UEDA MIMIC BMDA EDAM UMDA EA Anneal Portfolio CMAES PcCMSAES "
    "Dice-CMA Bayes Pareto"
)
_CLASSES = {name.lower(): name.replace("-", "") for name in _SPELLED.split()}
NAMES = tuple(_CLASSES)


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
        return methods.Compose(*name.partition("+")[::2])
    if name not in _CLASSES:
        raise InputError(f"There is no method {method!r}. {nearest(name, NAMES)}")
    return getattr(methods, _CLASSES[name])()
