"""A study's options as JSON, and the check that new ones agree with the file's."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from mixdice import __version__
from mixdice.engine.method import Method
from mixdice.engine.settings import Settings
from mixdice.errors import InputError
from mixdice.methods import as_method
from mixdice.methods.random import Random
from mixdice.space import Space
from mixdice.store import serialization
from mixdice.trials.goals import Goals

_PLAIN = ("seed", "budget", "width", "noisy", "repeats")


def dump_options(settings: Settings, resolved: Method[Any]) -> str:
    options = {name: getattr(settings, name) for name in _PLAIN}
    options |= {"objectives": settings.goals.objectives, "constraints": settings.goals.constraints}
    options |= {"method": settings.method.name, "method_options": _dump_method(settings.method)}
    options |= {"resolved": resolved.name, "resolved_options": _dump_method(resolved)}
    return json.dumps(options | {"mixdice": __version__})


@dataclass(frozen=True)
class Absent(Random):
    """Has the place of a method that only the user's script can supply. It is never asked."""

    label: str

    @property
    def name(self) -> str:
        return self.label


def load_options(text: str, space: Space) -> Settings:
    options = json.loads(text)
    goals = Goals(options["objectives"], options["constraints"])
    return Settings(space, goals, _load_method(options), **{name: options[name] for name in _PLAIN})


def for_reading(settings: Settings) -> Settings:
    """The settings with a method that suits any space, and only lends its name."""
    try:
        settings.new_search()
    except InputError:
        return replace(settings, method=Absent(settings.method.name))
    return settings


def reconcile(settings: Settings, text: str) -> Settings:
    """The settings with which to go on from a file that has these options."""
    options = json.loads(text)
    if options["objectives"] != settings.goals.objectives:
        raise InputError(
            f"its objectives are {options['objectives']}, not {settings.goals.objectives}."
        )
    return replace(settings, seed=options["seed"])


def fingerprint(text: str, space_id: int) -> str:
    """What must be the same for a snapshot to apply."""
    options = json.loads(text)
    names = ("resolved", "resolved_options", "objectives", "constraints", "noisy", "repeats")
    return json.dumps([_code_digest(), space_id, *(options[name] for name in names)])


@cache
def _code_digest() -> str:
    """Changes with any of our code, so that no method has to read the states of its former self."""
    package, digest = Path(__file__).parents[1], hashlib.sha256(__version__.encode())
    for source in sorted(package.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _dump_method(method: Method[Any]) -> Any:
    try:
        return serialization.encode(method)
    except InputError:
        return None  # options of the user's own that only their script can give again


def _load_method(options: dict[str, Any]) -> Method[Any]:
    try:
        return as_method(serialization.decode(options["method_options"]))
    except serialization.UNREADABLE:
        return Absent(options["method"])
