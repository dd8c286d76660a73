"""A sheet on standard output."""

import sys


def print_bytes(data: bytes) -> None:
    """Bytes, so that a redirected sheet is UTF-8 whatever the locale."""
    sys.stdout.flush()
    rest = memoryview(data)
    while rest:  # under PYTHONUNBUFFERED a disk that fills up takes a part, without an error
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
