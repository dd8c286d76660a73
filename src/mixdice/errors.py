"""The errors that mixdice raises, and the words they share."""

import difflib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class MixdiceError(Exception):
    """The base class of mixdice's errors, whose messages are written for the user."""


class InputError(MixdiceError, ValueError, TypeError):
    """An argument, a point or a result cannot be used. Nothing was changed.

    It is also a `ValueError` and a `TypeError`.
    """


class StorageError(MixdiceError, OSError, ValueError):
    """A study file cannot be read or written. The file is as it was.

    It is also an `OSError` and a `ValueError`.
    """


class SpaceExhausted(MixdiceError):
    """Every point of a finite space has been asked for."""


class Abort(MixdiceError):
    """Raise this in an objective to end the whole run; any other exception fails one trial.

    Example:
        >>> import mixdice as md
        >>> def measure(params):
        ...     raise md.Abort("the furnace is off")
        >>> try:
        ...     md.minimize(measure, {"x": md.Real(0, 1)}, budget=10)
        ... except md.Abort as error:
        ...     print(error, error.result.evaluations)
        the furnace is off 0
    """


@contextmanager
def located(where: object) -> Iterator[None]:
    """Says where an `InputError` from inside arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def warn(message: str) -> None:
    """Warns at the line of the user's code that led here."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("mixdice."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def nearest(word: object, options: Iterable[object]) -> str:
    """A sentence that names the option most like `word`, or else lists the options."""
    by_text = {str(option).casefold(): option for option in options}
    for match in difflib.get_close_matches(str(word).casefold(), by_text, n=1, cutoff=0.5):
        return f"Did you mean {by_text[match]!r}?"
    shown = ", ".join(map(repr, list(by_text.values())[:20]))
    return f"Expected one of {shown}{', ...' if len(by_text) > 20 else '.'}"


def how_to_install(extra: str) -> str:
    return f'In a clone of mixdice, run: pip install ".[{extra}]"'
