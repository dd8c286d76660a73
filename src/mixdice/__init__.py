"""Find the best settings of a black box over reals, integers, ordered levels and categories."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from mixdice import methods as methods
    from mixdice import models as models
    from mixdice import problems as problems
    from mixdice.comparison import Comparison as Comparison
    from mixdice.comparison import compare as compare
    from mixdice.errors import Abort as Abort
    from mixdice.errors import InputError as InputError
    from mixdice.errors import MixdiceError as MixdiceError
    from mixdice.errors import SpaceExhausted as SpaceExhausted
    from mixdice.errors import StorageError as StorageError
    from mixdice.goals import Failure as Failure
    from mixdice.report import plots as plots
    from mixdice.report import write_report as write_report
    from mixdice.result import Result as Result
    from mixdice.result import Trial as Trial
    from mixdice.run import maximize as maximize
    from mixdice.run import minimize as minimize
    from mixdice.run import optimize as optimize
    from mixdice.space import Binary as Binary
    from mixdice.space import Categorical as Categorical
    from mixdice.space import Integer as Integer
    from mixdice.space import Ordinal as Ordinal
    from mixdice.space import Real as Real
    from mixdice.space import Space as Space
    from mixdice.study import Study as Study

# Names load on first use, so that `mixdice --help` does not wait for numpy.
_MODULES = {
    "methods": "methods",
    "models": "models",
    "plots": "report.plots",
    "problems": "problems",
}
_HOMES = {
    name: module
    for module, names in {
        "comparison": ["Comparison", "compare"],
        "report": ["write_report"],
        "errors": ["Abort", "InputError", "MixdiceError", "SpaceExhausted", "StorageError"],
        "goals": ["Failure"],
        "result": ["Result", "Trial"],
        "run": ["maximize", "minimize", "optimize"],
        "space": ["Binary", "Categorical", "Integer", "Ordinal", "Real", "Space"],
        "study": ["Study"],
    }.items()
    for name in names
}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"mixdice.{_MODULES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'mixdice' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"mixdice.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
