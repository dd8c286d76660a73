"""mixdice inside other libraries: `adapters.optuna` and `adapters.sklearn`."""

from mixdice.errors import how_to_install


def missing_extra(name: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(f"This adapter needs {name}. {how_to_install(name)}")
