"""The files that an objective names, directly or through other files, and their digests."""

import ast
import hashlib
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

_MOST_HASHED = 32 << 20  # bytes; a larger file is known by its size and time
_MOST_SCANNED = 1 << 20  # bytes of a text in which the names of files are looked for
_MOST_WORDS = 2000
_SCRIPTS = (".py", ".sh", ".bat", ".ps1", ".r", ".jl", ".m", ".pl", ".js")
_QUOTED = re.compile(r"\"([^\"\n]{1,500})\"|'([^'\n]{1,500})'")
_WORD = re.compile(r"[\w~./\\-]+")
_LIKE_A_PATH = re.compile(r"[./\\][^\W\d]")


def digest(data: str | bytes | memoryview) -> str:
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()[:16]


def stamp(path: Path) -> tuple[int, int] | None:
    """What changes whenever a file is written; None if it is gone."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def is_script(path: Path) -> bool:
    """Whether it is a file that people edit, and no objective writes."""
    return path.suffix.lower() in _SCRIPTS or (os.name == "posix" and os.access(path, os.X_OK))


def file_digest(path: Path) -> str:
    """Of a Python file, the comments and the layout do not count."""
    data = _read(path, _MOST_HASHED)
    if data is None:
        return digest(repr(stamp(path)))
    tree = _parse(path, data)
    return digest(data if tree is None else ast.dump(tree))


def named_in_text(text: str, folders: Iterable[Path]) -> Iterator[Path]:
    """The files in these folders, or at full paths, that the text is or mentions."""
    text = text[:_MOST_SCANNED].replace("{here}/", "")
    quoted = (double or single for double, single in _QUOTED.findall(text))
    words = filter(_LIKE_A_PATH.search, dict.fromkeys([*quoted, *_WORD.findall(text)]))
    # A script may put its own folder in front, as in $HERE/limits.txt.
    names = [name for word in islice(words, _MOST_WORDS) for name in (word, Path(word).name)]
    return _existing([text[:1000], *names], folders)


def named_in_file(path: Path, folders: Iterable[Path]) -> Iterator[Path]:
    """The files that a script or an input file mentions, or imports from beside itself."""
    data, folders = _read(path, _MOST_SCANNED), [path.parent, *folders]
    if data is None or b"\0" in data:
        return
    if (tree := _parse(path, data)) is None:
        yield from named_in_text(data.decode(errors="replace"), folders)
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from named_in_text(node.value, folders)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or "."
            for module in (package, *(f"{package}/{alias.name}" for alias in node.names)):
                yield from modules_named(module, folders)


def modules_named(module: str, folders: Iterable[Path]) -> Iterator[Path]:
    stem = module.replace(".", "/").lstrip("/")
    return _existing([f"{stem}.py", f"./{stem}/__init__.py"], folders)


def _existing(names: list[str], folders: Iterable[Path]) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        # Unlike Path.is_file, this takes any text, however long.
        yield from (folder / x for x in dict.fromkeys(names) if os.path.isfile(folder / x))  # noqa: PTH113


def _read(path: Path, limit: int) -> bytes | None:
    with suppress(OSError):
        if path.stat().st_size <= limit:
            return path.read_bytes()
    return None


def _parse(path: Path, data: bytes) -> ast.AST | None:
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # its author hears of odd escapes when it runs
            return ast.parse(data)
    return None
