"""Reading a user's file within a limit, and replacing one without ever leaving half of it."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mixdice.errors import InputError, StorageError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def read_bytes(path: Path, megabytes: int) -> bytes:
    with path.open("rb") as file:
        too_large = path.stat().st_size > megabytes * 10**6
        data = b"" if too_large else file.read(megabytes * 10**6 + 1)
    if too_large or len(data) > megabytes * 10**6:
        raise InputError(f"{path} is larger than the limit of {megabytes} MB.")
    return data


def replace(path: Path, data: bytes) -> None:
    """Writes atomically. The file keeps its permissions, and a link to it stays a link."""
    if path.exists() and not path.is_file():  # a pipe or a device
        path.write_bytes(data)
        return
    check_writable(path)
    path = path.resolve()
    draft = path.with_name(f".mixdice-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                _copy_access(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}, which is as it was: {error.strerror}.{advice(error)}"
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def advice(error: OSError) -> str:
    """The next step after a file could not be used, to end a message with."""
    if error.errno in DISK_FULL:
        return " Make room on that disk, or write to another."
    if isinstance(error, PermissionError):
        return " Close any program that has it open, and check its and its folder's permissions."
    return ""


def check_writable(path: Path) -> None:
    if not (folder := path.resolve().parent).is_dir():
        raise InputError(f"There is no folder {folder}. Create it, or choose another.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Make it writable, or choose another file.")


def check_output(path: Path, kind: str, is_replaceable: Callable[[Path], bool]) -> None:
    """An output replaces only an earlier one of its `kind` that holds nothing new."""
    if path.is_file() and path.stat().st_size and not is_replaceable(path):
        raise StorageError(
            f"{path} exists, and replacing it could lose something: it is not {kind}, or it has "
            f"been edited. Choose another name, or move that file away."
        )


def same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def refuse_overwrite(out: Path | None, *inputs: Path | None) -> None:
    for path in inputs:
        if out and path and same(out, path):
            raise InputError(f"--out would overwrite {path}. Choose another name.")


def _copy_access(source: Path, target: Path) -> None:
    if hasattr(os, "chown"):
        # Anyone may keep a shared sheet's group; only root may keep its owner.
        with suppress(OSError):
            os.chown(target, -1, source.stat().st_gid)
            os.chown(target, source.stat().st_uid, -1)
    shutil.copymode(source, target)
