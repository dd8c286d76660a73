"""mixdice inside other libraries: `adapters.optuna` and `adapters.sklearn`."""


def missing_extra(name: str) -> ModuleNotFoundError:
    command = f'pip install ".[{name}]"'
    return ModuleNotFoundError(f"This adapter needs {name}. In a clone of mixdice, run: {command}")
