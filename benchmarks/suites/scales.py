"""Designs whose bounded outputs span many decades, and one with any number of constraints.

The optima of the shaft and the reactor are the best of several runs of SLSQP.
"""

import numpy as np

import mixdice as md
from mixdice.problems import Problem


def low_pass():
    """A Sallen-Key filter whose corner frequency and quality must each lie in a window."""

    def outputs(p):
        time = np.sqrt(p["r1"] * p["r2"] * p["c1"] * p["c2"])
        return {
            "value": (p["r1"] + p["r2"]) / 1e4 + (p["c1"] + p["c2"]) / 1e-8,
            "corner": 1 / (2 * np.pi * time),
            "quality": time / (p["c2"] * (p["r1"] + p["r2"])),
        }

    space = dict.fromkeys(("r1", "r2"), md.Real(1e2, 1e6, log=True))
    space |= dict.fromkeys(("c1", "c2"), md.Real(1e-11, 1e-6, log=True))
    bounds = {"corner": (19e3, 21e3), "quality": (0.6, 0.8)}
    # Equal resistors and c1 = 4 Q² c2 are best, which leaves a sum of two with a fixed product.
    optimum = 2 * np.sqrt(2 * (1.2 + 1 / 1.2) / (2 * np.pi * 21e3) / 1e-4)
    return Problem("low-pass", space, outputs, constraints=bounds, optimum=optimum)


def shaft():
    """The lightest of stepped shafts. Its twist is bounded from above, and its life from below."""
    torques = np.array([1.0, 3.0, 0.4, 8.0])

    def outputs(p):
        widths = p["widths"]
        return {
            "value": (widths**2).sum(axis=1),
            "twist": (torques / widths**4).sum(axis=1),
            "life": 1e6 / ((torques / widths**3) ** 3).sum(axis=1),
        }

    bounds = {"twist": (None, 2.2), "life": (1e6, None)}
    space = {"widths": md.Real(0.2, 6, size=4)}
    return Problem("shaft", space, outputs, constraints=bounds, optimum=9.919947)


def reactor():
    """Rates follow Arrhenius's law, and each bound is written as an output that stays below 0."""

    def outputs(p):
        main = np.exp(20 - 8000 / p["kelvin"]) * p["catalyst"] * p["feed"] ** 2 * p["hours"]
        side = np.exp(30 - 13000 / p["kelvin"]) * p["feed"] * p["hours"] / p["solvent"] ** 2
        return {
            "value": p["hours"] + 4 * p["catalyst"] + p["solvent"] + p["feed"] ** 2,
            "shortfall": 1 - main / 30,
            "impurity": side / 0.5 - 1,
        }

    space = {"kelvin": md.Real(300, 600), "hours": md.Real(0.1, 10)}
    space |= dict.fromkeys(("catalyst", "feed", "solvent"), md.Real(0.1, 5))
    bounds = dict.fromkeys(("shortfall", "impurity"), (None, 0.0))
    return Problem("reactor", space, outputs, constraints=bounds, optimum=11.226576)


def fenced_bowl(constraints, instance, size=10):
    """A bowl, and curved constraints on three variables each. All are broken somewhere."""
    rng = np.random.default_rng([4, instance])
    centre, inside = rng.uniform(-1, 1, (2, size))
    slopes = rng.normal(size=(constraints, size))
    slopes *= rng.random((constraints, size)).argsort(axis=1) < 3
    bounds = {f"g{at}": (None, 0.3) for at in range(constraints)}

    def outputs(p):
        steps = p["x"] - inside
        loads = np.expm1(steps @ slopes.T / 2) + steps**2 @ slopes.T**2 / 20
        return {"value": ((p["x"] - centre) ** 2).sum(axis=1)} | dict(zip(bounds, loads.T))

    space = {"x": md.Real(-2, 2, size=size)}
    return Problem("fenced bowl", space, outputs, constraints=bounds or None)
