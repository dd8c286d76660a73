"""Failed trials, by reason."""

import re
from collections import defaultdict

from mixdice.result import Result

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def failure_reasons(result: Result) -> list[tuple[str, list[int]]]:
    """Reasons and their trials, the commonest first. Those that differ only in numbers are one."""
    errors = result.history.errors
    groups = defaultdict(list)
    for row in result.rows.tolist():
        if row in errors:
            groups[_NUMBER.sub("0", errors[row][:300])].append(row)
    return [(errors[rows[0]], rows) for rows in sorted(groups.values(), key=len, reverse=True)]
