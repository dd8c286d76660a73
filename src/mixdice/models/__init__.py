"""The mathematics: arrays in, arrays out. Nothing here imports the rest of mixdice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mixdice.models.dichotomised import DichotomisedGaussian as DichotomisedGaussian
    from mixdice.models.repair import clip_correlation as clip_correlation
    from mixdice.models.repair import nearest_correlation as nearest_correlation

# These load on first use, so that other models do not wait for scipy.
_HOMES = {
    "DichotomisedGaussian": "dichotomised",
    "clip_correlation": "repair",
    "nearest_correlation": "repair",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mixdice.models' has no attribute {name!r}")
    return getattr(import_module(f"mixdice.models.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
