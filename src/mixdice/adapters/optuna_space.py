"""Our space for an Optuna study, which reveals its own only as its trials run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from mixdice.space import Categorical, Integer, Params, Real, Space, Variable
from mixdice.space.encoding import encode
from mixdice.space.numeric import MAX_LEVELS

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution
    from optuna.trial import FrozenTrial

# A range that gives way sooner than this follows other parameters; it was not edited.
_SHORTEST_EDIT = 5
_MOST_PARENT_LEVELS = 100


@dataclass(frozen=True)
class StudyShape:
    """The parameters seen so far. A choice is held as its index."""

    # None for a range that moves from trial to trial: its variable is the place in that range.
    distributions: dict[str, "BaseDistribution | None"]
    conditions: dict[str, dict[str, list[Any]]]

    @classmethod
    def of(cls, trials: Sequence["FrozenTrial"]) -> "StudyShape":
        seen: dict[str, list[BaseDistribution]] = {}
        for trial in trials:
            for name, distribution in searched(trial).items():
                seen.setdefault(name, []).append(distribution)
        shape = cls({name: _settled(history) for name, history in seen.items()}, {})
        every = list(map(shape.read, trials))
        complete = [params for params, x in zip(every, trials) if x.state.name == "COMPLETE"]
        parents: dict[str, list[Any]] = {}
        for name, distribution in shape.distributions.items():
            having = [params for params in every if name in params]
            # A trial that ended early might have asked for it later.
            lacking = [params for params in complete if name not in params]
            if condition := _condition(parents, having, lacking):
                shape.conditions[name] = condition
            variable = _variable(distribution)
            if 0 < variable.count <= _MOST_PARENT_LEVELS:
                space = Space({name: variable})
                levels = np.arange(space.layout.levels[0])[:, None]
                parents[name] = space.decode_arrays(levels)[name].tolist()
        return shape

    def space(self) -> Space:
        variables = {
            name: replace(_variable(distribution), when=self.conditions.get(name))
            for name, distribution in self.distributions.items()
        }
        return Space(variables)

    def covers(self, trial: "FrozenTrial") -> bool:
        """Whether the space has each of the trial's parameters, with its range, switched on."""
        known = all(
            name in self.distributions and self.distributions[name] in (None, distribution)
            for name, distribution in searched(trial).items()
        )
        return known and (params := self.read(trial)).keys() <= self.active(params)

    def active(self, params: Params) -> set[str]:
        """The parameters that a trial with these values is expected to ask for."""
        return {
            name
            for name in self.distributions
            if all(params.get(x) in values for x, values in self.conditions.get(name, {}).items())
        }

    def read(self, trial: "FrozenTrial") -> Params:
        """The trial's values of the known parameters, in our terms."""
        params = {}
        for name, distribution in searched(trial).items():
            if name in self.distributions:
                params[name] = distribution.to_internal_repr(trial.params[name])
                if self.distributions[name] is None:
                    space = Space({name: _variable(distribution)})
                    point = encode(space, [{name: params[name]}]).points
                    params[name] = space.layout.to_unit(point).item()
        return params

    def completed(self, params: Params, seed: int) -> Params:
        """With random values for the parameters that a trial never asked for."""
        if self.active(params) <= params.keys():
            return params
        space = StudyShape(self.distributions, {}).space()
        return space.decode(space.layout.sample(1, np.random.default_rng(seed)))[0] | params

    def write(self, params: Params, name: str, distribution: "BaseDistribution") -> Any:
        """Our value for a parameter as Optuna holds it inside, or None if we have none."""
        if name not in params or not _searchable(distribution):
            return None
        if self.distributions[name] is None:
            space = Space({name: _variable(distribution)})
            return space.decode(space.layout.from_unit(np.array([[params[name]]])))[0][name]
        same = self.distributions[name] == distribution
        return params[name] if same or distribution._contains(params[name]) else None


def searched(trial: "FrozenTrial") -> dict[str, "BaseDistribution"]:
    return {name: x for name, x in trial.distributions.items() if _searchable(x)}


def _searchable(distribution: Any) -> bool:
    """Not a constant, nor an integer as large as a 64-bit seed."""
    huge = isinstance(getattr(distribution, "low", None), int) and (
        max(-distribution.low, distribution.high) > MAX_LEVELS // 4
    )
    return not huge and not distribution.single()


def _variable(distribution: Any) -> Variable:
    if distribution is None:
        return Real(0, 1)
    if hasattr(distribution, "choices"):
        return Categorical(range(len(distribution.choices)))
    kind = Integer if isinstance(distribution.low, int) else Real
    return kind(distribution.low, distribution.high, log=distribution.log, step=distribution.step)


def _settled(history: list["BaseDistribution"]) -> "BaseDistribution | None":
    spells = [len(list(spell)) for _, spell in groupby(history)]
    return None if any(length < _SHORTEST_EDIT for length in spells[1:-1]) else history[-1]


def _condition(
    parents: dict[str, list[Any]], having: list[Params], lacking: list[Params]
) -> dict[str, list[Any]]:
    """The earlier parameter, with the fewest levels, whose value tells the two groups apart."""
    if lacking:
        for parent, levels in sorted(parents.items(), key=lambda item: len(item[1])):
            on, off = ({params.get(parent) for params in group} for group in (having, lacking))
            if on.isdisjoint(off) and on <= set(levels):
                return {parent: [level for level in levels if level not in off]}
    return {}
