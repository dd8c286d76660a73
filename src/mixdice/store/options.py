"""A study's options as JSON, and the check that new ones agree with the file's."""

import json
from dataclasses import replace
from typing import Any

from mixdice import __version__
from mixdice.errors import InputError
from mixdice.goals import Goals
from mixdice.methods import as_method
from mixdice.protocol import Method
from mixdice.settings import Settings
from mixdice.space import Space
from mixdice.store import snapshot

_PLAIN = ("seed", "budget", "width", "noisy", "repeats")


def dump_options(settings: Settings, resolved: Method[Any]) -> str:
    options = {name: getattr(settings, name) for name in _PLAIN}
    options |= {"objectives": settings.goals.objectives, "constraints": settings.goals.constraints}
    options |= {"method": resolved.name, "method_options": _dump_method(resolved)}
    return json.dumps(options | {"mixdice": __version__})


def load_options(text: str, space: Space) -> tuple[Settings, bool]:
    """The settings, and whether their method could be rebuilt. If not, a stand-in has its place."""
    options = json.loads(text)
    goals = Goals(options["objectives"], options["constraints"])
    method = _load_method(options)
    plain = {name: options[name] for name in _PLAIN}
    return Settings(space, goals, method or as_method("random"), **plain), method is not None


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
    options = json.loads(text) | {"budget": None, "width": None, "mixdice": __version__}
    return json.dumps([space_id, options])


def _dump_method(method: Method[Any]) -> Any:
    try:
        return snapshot.encode(method, _refuse_array)
    except InputError:
        return None  # options of the user's own that only their script can give again


def _load_method(options: dict[str, Any]) -> Method[Any] | None:
    try:
        return snapshot.decode(options["method_options"], _refuse_array)
    except snapshot.UNREADABLE:
        pass
    try:
        return as_method(options["method"])  # its options are another release's
    except InputError:
        return None


def _refuse_array(array: Any) -> Any:
    raise InputError("Options hold no arrays.")
