"""The instances that methods are tuned on, and those that they are reported on."""

from collections.abc import Mapping
from functools import partial

TUNING, REPORTING = range(1, 6), range(6, 11)


def in_turn(make, instances, seed):
    """Seeds take turns at the instances."""
    return make(instances[seed % len(instances)])


def seeded(factory, *arguments, **options):
    """A function from an instance number to a problem, of a factory that takes it as `seed`."""
    return lambda seed: factory(*arguments, seed=seed, **options)


def named(factories):
    """Functions from an instance number to a problem, by label, or else by the problem's name."""
    return factories if isinstance(factories, Mapping) else {x(1).name: x for x in factories}


def by_seed(factories):
    """The same as functions of a seed, on the instances for reporting."""
    return {name: partial(in_turn, make, REPORTING) for name, make in named(factories).items()}
