"""What the text of a failure says about its cause.

These guesses only decide what is tried again, and how soon a run gives up. Text is all that a
program or a study file has, so Python's exceptions go by their names too.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

RETURNED_NONE = "the objective returned None"
FOLDER_NOTE = "Its files are in "  # starts the last line of a program's failure

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_MISTAKE = re.compile(
    r"\b(Attribute|Import|Index|ModuleNotFound|Key|Name|UnboundLocal|Syntax|Indentation|Type)Error\b"
    rf"|command not found|{RETURNED_NONE}"
)
_OUTAGE = re.compile(
    r"\b(OS|IO|Connection\w*|BrokenPipe|Permission|FileNotFound|Timeout|URL|HTTP)Error\b|\[Errno "
    r"|(?i:licen[cs]e|connection|network is|no space left|quota|unavailable|unreachable|rate limit)"
)
_NOT_INSTALLED = re.compile(r"\b(Import|ModuleNotFound)Error\b|command not found")
_INTERRUPTION = re.compile(
    r"\bsignal (1|2|15)\b|\bexit (status|code) (129|130|143|3221225786)\b"
    r"|\bSIG(HUP|INT|TERM)\b|\bKeyboardInterrupt\b"
)
_TIMEOUT = re.compile(r"timeout: no result after (\S+) s")
_VALUE = re.compile(r"[^:]* is -?(nan|inf)")


def grouped(reasons: Mapping[int, str]) -> list[tuple[str, list[int]]]:
    """Reasons and their trials, the commonest first. Those that differ only in numbers are one."""
    groups = defaultdict(list)
    for row, reason in reasons.items():
        groups[_NUMBER.sub("0", reason[:1000])].append(row)
    return [(reasons[rows[0]], rows) for rows in sorted(groups.values(), key=len, reverse=True)]


@lru_cache(maxsize=1024)
def kind(reason: str) -> str:
    """Coarser than `grouped`: the exception's type or the exit status, and any telling word."""
    reason = _said(reason)
    telling = _MISTAKE.search(reason) or _OUTAGE.search(reason)
    return f"{reason.partition(':')[0][:100]}: {telling[0].lower() if telling else ''}"


def is_mistake(reason: str) -> bool:
    """Whether it looks like a bug in the objective's code."""
    return _MISTAKE.search(_said(reason)) is not None


@lru_cache(maxsize=1024)
def is_outage(reason: str) -> bool:
    """Whether it looks like trouble with a disk, a server or a licence."""
    return _OUTAGE.search(_said(reason)) is not None


@lru_cache(maxsize=1024)
def is_interruption(reason: str) -> bool:
    return _INTERRUPTION.search(reason) is not None


def may_pass(reason: str) -> bool:
    """Whether its cause may go without any edit of the objective."""
    return is_outage(reason) or is_interruption(reason) or bool(_NOT_INSTALLED.search(reason))


def is_suspect(reason: str) -> bool:
    """Whether it looks like anything but the setting's fault."""
    return is_mistake(reason) or may_pass(reason)


def is_a_value(reason: str) -> bool:
    """Whether the objective did answer, with NaN, None or an infinitely bad value."""
    return reason == RETURNED_NONE or _VALUE.fullmatch(reason) is not None


def _said(reason: str) -> str:
    return reason.partition(f"\n{FOLDER_NOTE}")[0]


def time_allowed(reason: str) -> float | None:
    """The seconds after which it was ended, if it timed out."""
    return float(found[1]) if (found := _TIMEOUT.fullmatch(reason)) else None
