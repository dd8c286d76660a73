"""A few quasi-Newton steps within bounds."""

from collections.abc import Callable

from mixdice._util.arrays import Array


def descend(
    function: Callable[[Array], tuple[float, Array]],
    start: Array,
    bounds: tuple[Array, Array],
    units: Array | float,
    calls: int,
) -> Array:
    """Minimizes a function that returns its gradient too, in about so many calls.

    The first step assumes a curvature of 1 / units².
    """
    from scipy.optimize import Bounds, minimize

    def scaled(x: Array) -> tuple[float, Array]:
        value, gradient = function(x * units)
        return value, gradient * units

    found = minimize(
        scaled,
        start / units,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(bounds[0] / units, bounds[1] / units),
        options={"maxfun": calls, "maxls": 6, "ftol": 2e-5, "gtol": 3e-3},
    )
    return (found.x * units).clip(*bounds)
