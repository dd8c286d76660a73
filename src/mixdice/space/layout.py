"""A space as methods see it: numbered columns, each real, ordered or nominal."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space.variables import Block, Column, Variable


@dataclass(frozen=True, eq=False)
class Layout:
    """One entry per column. A point holds a real as its value, anything else as a level from 0."""

    levels: Array  # 0 for a real
    nominal: Array  # categorical or binary: its levels have no order
    lower: Array
    upper: Array
    log: Array
    shift: Array  # log(point + shift) is a log column's scale
    owners: Array  # for a column of a block, the block's first column; else the column itself
    blocks: Mapping[int, Block]  # by their first columns

    @classmethod
    def of(cls, variables: Iterable[Variable]) -> "Layout":
        variables = list(variables)
        widths = [variable.width for variable in variables]
        entries = zip(Column._fields, zip(*(variable.column for variable in variables)))
        columns = {name: np.repeat(values, widths) for name, values in entries}
        firsts = np.cumsum([0, *widths]).tolist()
        blocks = {first: x for first, x in zip(firsts, variables) if isinstance(x, Block)}
        owners = np.arange(firsts[-1])
        for first, block in blocks.items():
            owners[first : first + block.width] = first
        return cls(**columns, owners=owners, blocks=blocks)

    def __len__(self) -> int:
        return len(self.levels)

    def select(self, columns: Array) -> "Layout":
        """The layout of some `columns`. A block comes along if they hold all of it, in order."""
        owners, blocks = np.arange(len(columns)), {}
        for first, block in self.blocks.items():
            at = np.flatnonzero(self.owners[columns] == first)
            if np.array_equal(columns[at], first + np.arange(block.width)):
                owners[at], blocks[int(at[0])] = at[0], block
        chosen = {name: getattr(self, name)[columns] for name in Column._fields}
        return Layout(**chosen, owners=owners, blocks=blocks)

    @cached_property
    def centre(self) -> Array:
        """A legal point in the middle of every range."""
        middle = self.from_unit(np.full((1, len(self)), 0.5))
        return self.with_random_blocks(middle, np.random.default_rng(0))[0]

    @cached_property
    def real(self) -> Array:
        return self.levels == 0

    @cached_property
    def discrete(self) -> Array:
        return self.levels > 0

    @cached_property
    def ordinal(self) -> Array:
        """Discrete with an order: integers, ordinals and reals with a step."""
        return self.discrete & ~self.nominal

    @cached_property
    def combinations(self) -> float:
        """How many points there are; inf with a real or a block, or past 2^64."""
        if self.real.any() or self.blocks or np.log2(self.levels).sum() > 64:
            return math.inf
        return math.prod(self.levels.tolist())

    def from_unit(self, unit: Array) -> Array:
        """Legal points from the unit cube, in which every level owns a cell. Clips."""
        start, span = self._scale
        points = start + span * unit
        if len(logs := self._logs):
            exponent = np.minimum(points[..., logs], start[logs] + span[logs])
            points[..., logs] = np.exp(exponent) - self.shift[logs]
        if self._rounded is not False:
            np.rint(points, out=points, where=self._rounded)
        np.maximum(points, self.lower, out=points)
        return np.minimum(points, self.upper, out=points)

    def to_unit(self, points: Array) -> Array:
        """Where points lie in the unit cube. Level ± 0.5 gives the edges of a level's cell."""
        start, span = self._scale
        return (self._warp(points) - start) / span

    def holds(self, points: Array) -> bool:
        """Whether all points are legal."""
        legal = (points >= self.lower) & (points <= self.upper)
        if self._rounded is not False:
            legal &= (np.rint(points) == points) | self.real
        return np.count_nonzero(legal) == legal.size

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Uniform points, on a log scale where a column has one."""
        return self.with_random_blocks(self.from_unit(rng.random((count, len(self)))), rng)

    def with_random_blocks(self, points: Array, rng: np.random.Generator) -> Array:
        """The `points`, with their blocks drawn anew from `rng`, as the unit cube cannot do."""
        for first, block in self.blocks.items():
            points[:, first : first + block.width] = block.sample(len(points), rng)
        return points

    @cached_property
    def _logs(self) -> Array:
        return np.flatnonzero(self.log)

    @cached_property
    def _rounded(self) -> Array | bool:
        uniform = self.discrete.all() or self.real.all()
        return bool(self.discrete.all()) if uniform else self.discrete

    @cached_property
    def _scale(self) -> tuple[Array, Array]:
        start = self._warp(self.lower - self.discrete / 2)
        return start, self._warp(self.upper + self.discrete / 2) - start

    def _warp(self, points: Array) -> Array:
        if not len(logs := self._logs):
            return points
        warped = np.array(points, dtype=float)
        # A log grid's first cell may reach below zero; it ends at half the lowest value.
        floor = (self.lower[logs] + self.shift[logs]) / 2
        warped[..., logs] = np.log(np.maximum(warped[..., logs] + self.shift[logs], floor))
        return warped
