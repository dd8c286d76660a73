"""The mathematics: arrays in, arrays out. Nothing here imports the rest of mixdice."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that few wait for scipy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
