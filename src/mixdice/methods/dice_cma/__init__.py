"""The default for mixed spaces. docs/dice-cma.md explains it."""

from mixdice.methods.dice_cma.method import DiceCMA

__all__ = ["DiceCMA"]
