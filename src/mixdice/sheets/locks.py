"""Who else is writing a sheet: another mixdice, or a spreadsheet that has it open."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mixdice._util import files
from mixdice.errors import StorageError

WAIT_SECONDS = 120


@contextmanager
def appending(path: Path) -> Iterator[None]:
    """Commands take turns, so that each sees the batch of the one before as pending."""
    from filelock import SoftFileLock, Timeout

    files.check_writable(path)
    refuse_open(path)
    real = path.resolve()
    lock = real.with_name(f".{real.name}.lock")
    try:
        # This kind leaves no file behind, and needs no locks from a shared drive.
        with SoftFileLock(lock, timeout=WAIT_SECONDS):
            yield
    except Timeout:
        raise StorageError(
            f"Another mixdice is still adding to {path}. Try again when it has finished. If none "
            f"is running, delete {lock}."
        ) from None


def refuse_open(path: Path) -> None:
    """A spreadsheet's next save would drop the new rows."""
    for sheet in (path, path.resolve()):
        for name in (f".~lock.{sheet.name}#", f"~${sheet.name}"):  # LibreOffice's and Excel's
            if (lock := sheet.with_name(name)).exists():
                raise StorageError(
                    f"{path} is open in a spreadsheet, so nothing was added. Close it and try "
                    f"again. If it is open nowhere, delete {lock}."
                )
