"""Problems read from the files in which benchmark libraries publish them."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError, warn
from mixdice.problems.combinatorial import satisfiability
from mixdice.problems.problem import Problem
from mixdice.space import Binary, Space


def read_qubo(path: str | os.PathLike[str], optimum: float | None = None) -> Problem:
    """Reads a problem that minimizes x'Qx over bits.

    Args:
        path: A `.sparse` file of the OR-Library's Biq Mac edition. Its first line counts the
            variables and entries; each other line is `i j q` in one triangle, counted from 1.
        optimum: The best value, if you know it.

    Raises:
        InputError: The file is not in that format.
    """
    from scipy.sparse import csr_array

    lines = _lines(path, comment="#")
    d, count = _fields(path, lines[0], "variables entries", int, int)
    if len(lines) - 1 != count:
        raise InputError(f"{path} announces {count} entries and has {len(lines) - 1}.")
    space = Space({"x": Binary(size=d)})
    entries = np.zeros((count, 3))
    for entry, line in zip(entries, lines[1:]):
        entry[:] = _fields(path, line, "i j q", int, int, float)
        if not (min(entry[:2]) >= 1 and max(entry[:2]) <= d and np.isfinite(entry[2])):
            raise _misread(path, line, f"two variables from 1 to {d} and a finite weight")
    i, j = entries[:, :2].T.astype(int) - 1
    triangle = csr_array((entries[:, 2] * np.where(i == j, 1, 2), (i, j)), shape=(d, d))

    def value(x: Array) -> Array:
        bits = np.ascontiguousarray(np.transpose(x), dtype=float)
        return np.einsum("in,in->n", triangle @ bits, bits)

    return Problem(Path(path).stem, space, lambda params: value(params["x"]), optimum=optimum)


def read_cnf(path: str | os.PathLike[str], satisfiable: bool = False) -> Problem:
    """Reads a formula as a problem that maximizes the number of satisfied clauses.

    Args:
        path: A DIMACS CNF file.
        satisfiable: If true, the problem's optimum is the number of clauses.

    Raises:
        InputError: The file is not in that format.
    """
    header, *lines = _lines(path, comment="c")
    _, kind, d, count = _fields(path, header, "p cnf variables clauses", str, str, int, int)
    if kind != "cnf":
        raise _misread(path, header, "'p cnf variables clauses'")
    clauses: list[list[int]] = [[]]
    for line in lines:
        if line[1] == ["%"]:  # SATLIB's files end so, with a stray 0 after it
            break
        for literal in _fields(path, line, "literals 0", *[int] * len(line[1])):
            if abs(literal) > d:
                raise _misread(path, line, f"variables from 1 to {d}")
            if literal:
                clauses[-1].append(literal)
            else:
                clauses.append([])
    if not clauses[-1]:
        clauses.pop()
    if len(clauses) != count:  # published files miscount, and solvers read them all the same
        warn(f"{path} announces {count} clauses and has {len(clauses)}.")
    return satisfiability(Path(path).stem, d, clauses, len(clauses) if satisfiable else None)


_Line = tuple[int, list[str]]  # its number and its words


def _lines(path: object, comment: str) -> list[_Line]:
    text = Path(str(path)).read_text(encoding="utf-8-sig", errors="replace")
    numbered = enumerate(map(str.split, text.split("\n")), 1)
    lines = [(at, words) for at, words in numbered if words and not words[0].startswith(comment)]
    if not lines:
        raise InputError(f"{path} is empty.")
    return lines


def _fields(path: object, line: _Line, form: str, *kinds: type) -> list[Any]:
    try:
        return [kind(word) for kind, word in zip(kinds, line[1], strict=True)]
    except ValueError:
        raise _misread(path, line, repr(form)) from None


def _misread(path: object, line: _Line, expected: str) -> InputError:
    found = " ".join(line[1])[:80]
    return InputError(f"{path}, line {line[0]}: expected {expected}, found {found!r}.")
