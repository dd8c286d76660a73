"""Mechanical designs with measured constraints."""

from collections.abc import Mapping

import numpy as np

from mixdice._util.arrays import Array
from mixdice.problems.problem import Problem
from mixdice.space import Categorical, Integer, Ordinal, Real, Space

# Typical values: density (kg/m³), Young's modulus (GPa), allowed stress (MPa), price (per kg).
MATERIALS = {
    "aluminium": (2700, 69, 160, 4.0),
    "cfrp": (1600, 110, 400, 30.0),
    "magnesium": (1780, 45, 100, 7.0),
    "steel": (7850, 205, 235, 1.2),
    "titanium": (4430, 114, 550, 25.0),
}
WALLS = (1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0)


def pressure_vessel() -> Problem:
    """The cost of a cylinder with round heads, from plates in sixteenths of an inch.

    Sandgren's problem (1990), with its proven optimum.
    """
    plate = Real(0.0625, 6.1875, step=0.0625)
    space = Space({"shell": plate, "head": plate, "radius": Real(10, 200), "length": Real(10, 200)})
    return Problem(
        "pressure_vessel",
        space,
        _pressure_vessel,
        constraints={"shell_load": (None, 1), "head_load": (None, 1), "volume": (1_296_000, None)},
        optimum=6059.714335048436,
    )


def speed_reducer() -> Problem:
    """The weight of Golinski's gearbox, with the best known value."""
    space = Space(
        {
            "face_width": Real(2.6, 3.6),
            "module": Real(0.7, 0.8),
            "teeth": Integer(17, 28),
            "length_1": Real(7.3, 8.3),
            "length_2": Real(7.3, 8.3),
            "diameter_1": Real(2.9, 3.9),
            "diameter_2": Real(5.0, 5.5),
        }
    )
    ratios = ("bending", "contact", "deflection_1", "deflection_2", "fit_1", "fit_2")
    limits = dict.fromkeys(ratios, 1) | {"stress_1": 1100, "stress_2": 850, "pinion": 40}
    constraints = {name: (None, limit) for name, limit in limits.items()}
    return Problem(
        "speed_reducer",
        space,
        _speed_reducer,
        constraints={**constraints, "aspect": (5, 12)},
        optimum=2994.471066,
    )


def cantilever() -> Problem:
    """A box beam of 1.5 m with 4 kN at its tip: choose the material, stock walls, ribs and size.

    The value is the price plus 6 for each kilogram. Lengths are in mm, stresses in MPa. The
    best known value comes from a grid over every choice, polished by SLSQP.
    """
    space = Space(
        {
            "material": Categorical(list(MATERIALS)),
            "flange": Ordinal(WALLS),
            "web": Ordinal(WALLS),
            "ribs": Integer(0, 12),
            "width": Real(20, 150),
            "height": Real(40, 200),
        }
    )
    constraints = {"stress_ratio": (None, 1), "buckling_ratio": (None, 1), "deflection": (None, 12)}
    return Problem("cantilever", space, _cantilever, constraints=constraints, optimum=47.2767218)


def _pressure_vessel(p: Mapping[str, Array]) -> dict[str, Array]:
    shell, head, radius, length = p["shell"], p["head"], p["radius"], p["length"]
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    welding = 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    return {
        "value": material + welding,
        "shell_load": 0.0193 * radius / shell,
        "head_load": 0.00954 * radius / head,
        "volume": np.pi * radius**2 * (length + 4 / 3 * radius),
    }


def _speed_reducer(p: Mapping[str, Array]) -> dict[str, Array]:
    width, module, teeth = p["face_width"], p["module"], p["teeth"]
    l1, l2, d1, d2 = p["length_1"], p["length_2"], p["diameter_1"], p["diameter_2"]
    pinion = module * teeth
    gears = 0.7854 * width * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    shafts = 7.4777 * (d1**3 + d2**3) + 0.7854 * (l1 * d1**2 + l2 * d2**2)
    return {
        "value": gears - 1.508 * width * (d1**2 + d2**2) + shafts,
        "bending": 27 / (width * module * pinion),
        "contact": 397.5 / (width * pinion**2),
        "deflection_1": 1.93 * l1**3 / (pinion * d1**4),
        "deflection_2": 1.93 * l2**3 / (pinion * d2**4),
        "stress_1": np.sqrt((745 * l1 / pinion) ** 2 + 16.9e6) / (0.1 * d1**3),
        "stress_2": np.sqrt((745 * l2 / pinion) ** 2 + 157.5e6) / (0.1 * d2**3),
        "pinion": pinion,
        "aspect": width / module,
        "fit_1": (1.5 * d1 + 1.9) / l1,
        "fit_2": (1.1 * d2 + 1.9) / l2,
    }


def _cantilever(p: Mapping[str, Array]) -> dict[str, Array]:
    span, load = 1500.0, 4000.0
    density, gigapascals, allowed, price = np.array([MATERIALS[name] for name in p["material"]]).T
    width, height, flange, web, ribs = p["width"], p["height"], p["flange"], p["web"], p["ribs"]
    modulus = 1e3 * gigapascals
    inner_width, inner_height = width - 2 * web, height - 2 * flange
    hollow = inner_width * inner_height
    inertia = (width * height**3 - hollow * inner_height**2) / 12
    mass = 1e-9 * density * ((width * height - hollow) * span + ribs * web * hollow)
    stress = load * span * height / (2 * inertia)
    shear = load / (2 * web * inner_height)
    # Plates buckle at k π² E / (12 (1 - ν²)) (t / b)². Ribs shorten the webs' panels.
    plate = np.pi**2 * modulus / (12 * (1 - 0.3**2))
    k_web = 5.34 + 4 * (inner_height * (ribs + 1) / span) ** 2
    flange_ratio = stress / (4 * plate * (flange / width) ** 2)
    web_ratio = np.hypot(shear / k_web, stress / 23.9) / (plate * (web / inner_height) ** 2)
    return {
        "value": mass * (price + 6),
        "stress_ratio": stress / allowed,
        "buckling_ratio": 2 * np.maximum(flange_ratio, web_ratio),  # with a safety factor of 2
        "deflection": load * span**3 / (3 * modulus * inertia),
    }
