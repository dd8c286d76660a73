"""The letters after a number in a program's output: a scale factor, a unit, or either."""

import re

_MICRO = {"u": 1e-6, "µ": 1e-6, "μ": 1e-6}
_PLAIN = {"k": 1e3, "n": 1e-9, "p": 1e-12, **_MICRO}
_SI = {"T": 1e12, "G": 1e9, "M": 1e6, "K": 1e3, "m": 1e-3, "f": 1e-15, **_PLAIN}
# The ngspice manual's table of scale factors, in which case does not matter.
_SPICE = {"meg": 1e6, "mil": 25.4e-6, "t": 1e12, "g": 1e9, "m": 1e-3, "f": 1e-15, **_PLAIN}
_SI_UNITS = {"m", "min", "mol", "mph", "Pa", "K", "T", "psi", "ppm"}  # only look prefixed

SUFFIX = re.compile(r"[^\W\d_]+(?:[/^*·]\w+|[23]\b)*|")
CONVENTIONS = ("spice", "si")


def factor(suffix: str, convention: str | None) -> float | None:
    """What a suffix multiplies its number by: 1 for a unit, and None if it may be either."""
    if convention == "spice":
        return next((x for start, x in _SPICE.items() if suffix.lower().startswith(start)), 1)
    if suffix.lower() == "meg":
        return 1e6
    if convention == "si":
        return 1 if suffix.partition("/")[0] in _SI_UNITS else _SI.get(suffix[:1], 1)
    # 5m may be metres, 300K kelvins, and 1M a thousandth or a million.
    return _PLAIN.get(suffix, None if suffix in (*_SI, "U", "P") else 1)


def differ_in_scale(one: str, other: str) -> bool:
    """Whether they are one unit with different prefixes, as ms and s are."""
    return one != other and bool(_stems(one) & _stems(other) - {""})


def _stems(unit: str) -> set[str]:
    return {unit, unit[1:] if unit[:1] in _SI else unit}
