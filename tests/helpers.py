import numpy as np


def exactly(params):
    """A point as text with every digit, which numpy's own printing does not give."""
    return repr({name: np.asarray(value).tolist() for name, value in params.items()})
