"""The study file. docs/study-file.md describes the format."""

from mixdice.store.keeper import FileKeeper

__all__ = ["FileKeeper"]
