"""`result.model` of `auto`."""

from typing import Any


class Findings:
    """It has the attributes of the model of `bayes`, and those of the method for large budgets."""

    def __init__(self, *models: Any) -> None:
        self._models = [model for model in models if model is not None]

    def __getattr__(self, name: str) -> Any:
        for model in vars(self).get("_models", ()):  # there are none while it is unpickled
            if name in dir(model):
                return getattr(model, name)
        raise AttributeError(f"This model has no {name!r}. It has {', '.join(dir(self))}.")

    def __dir__(self) -> list[str]:
        names = {name for model in vars(self).get("_models", ()) for name in dir(model)}
        return sorted(name for name in names if not name.startswith("_"))

    def __repr__(self) -> str:
        return f"Findings({', '.join(map(repr, self._models))})"
