"""Find the best settings of a black box over reals, integers, ordered levels and categories."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that `mixdice --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.1.0"
