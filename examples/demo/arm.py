"""A tapered tube with a motor at its tip, in beam theory. Units: mm, N, MPa and grams."""

import json
import math
import sys

LENGTH, THRUST, SLICES = 400, 45, 20
# density, stiffness and strength; for a composite, along its fibres
MATERIALS = {
    "aluminium": (2.8e-3, 71_000, 480),
    "titanium": (4.4e-3, 114_000, 880),
    "carbon fibre": (1.6e-3, 130_000, 900),
    "glass fibre": (1.9e-3, 40_000, 700),
}


def analyse(material, diameter, wall, taper, collars, fibre_angle=None):
    density, stiffness, strength = MATERIALS[material]
    hoop_stiffness = stiffness
    if fibre_angle is not None:
        angle = math.radians(fibre_angle)
        hoop_stiffness *= 0.01 + math.sin(angle) ** 4
        stiffness *= 0.06 + 0.94 * math.cos(angle) ** 4
        strength *= 0.1 + 0.9 * math.cos(angle) ** 4
    grams, sag, safety = 0.06 * diameter * collars, 0.0, math.inf
    for at in range(SLICES):
        lever = LENGTH * (1 - (at + 0.5) / SLICES)
        radius = diameter / 2 * (taper + (1 - taper) * lever / LENGTH)
        bore = max(radius - wall, 0)
        inertia = math.pi / 4 * (radius**4 - bore**4)
        grams += density * math.pi * (radius**2 - bore**2) * LENGTH / SLICES
        sag += THRUST * lever**2 / (stiffness * inertia) * LENGTH / SLICES
        # A thin wall buckles before it breaks; collars keep it round.
        buckling = 0.1 * math.sqrt(stiffness * hoop_stiffness * (1 + collars)) * wall / radius
        safety = min(safety, min(strength, buckling) * inertia / (THRUST * lever * radius))
    return {"grams": grams, "safety_factor": safety, "sag_mm": sag}


print(json.dumps(analyse(**json.load(sys.stdin))))
