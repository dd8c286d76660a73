"""The instances that methods are tuned on, and those that they are reported on."""

TUNING, REPORTING = range(1, 6), range(6, 11)


def reported(make, seed):
    """Seeds take turns at the instances for reporting."""
    return make(REPORTING[seed % len(REPORTING)])
