"""A stand-in for your own model: the mass and stress of a bolted, laminated bracket."""

import json
import sys
from typing import Any

DENSITY = {"steel": 7.8, "aluminium": 2.7, "cfrp": 1.6}
STRESS_FACTOR = {"steel": 1.0, "aluminium": 2.4, "cfrp": 3.1}
BOLT_DIAMETER = {"M4": 4, "M6": 6, "M8": 8}


def cost(params: dict[str, Any]) -> dict[str, float]:
    depth = params["plies"] * params["thickness"]
    bolt, material = BOLT_DIAMETER[params["bolt"]], params["material"]
    mass = 0.01 * depth * DENSITY[material] + 0.004 * params["plies"] + 0.001 * bolt**2
    bending = STRESS_FACTOR[material] * 20_000 * (1 + 0.05 * params["thickness"]) / depth**2
    return {"mass": mass, "stress": bending + 9000 / (bolt * depth)}


if __name__ == "__main__":
    thickness, plies, bolt, material = sys.argv[1:]
    sizes = {"thickness": float(thickness), "plies": int(plies)}
    print(json.dumps(cost({**sizes, "bolt": bolt, "material": material})))
