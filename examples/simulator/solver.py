"""A stand-in for an old solver: it crashes if the fins nearly touch, and hangs on slender ones."""

import math
import sys
import time
from pathlib import Path

WIDTH, LENGTH, BASE, WATTS = 0.08, 0.1, 0.004, 60
# conductivity and density
METALS = {"aluminium 6063": (200, 2700), "cast aluminium": (120, 2650), "copper": (390, 8900)}


def fortran(number):
    return f"{number:.6E}".replace("E", "D")


lines = Path(sys.argv[1]).read_text().splitlines()
deck = dict(line.split(maxsplit=1) for line in lines if not line.startswith("*"))
fins, thickness, height = int(deck["FINS"]), float(deck["THICKNESS"]), float(deck["HEIGHT"])
thickness, height = thickness / 1000, height / 1000
conductivity, density = METALS[deck["METAL"]]

gap = (WIDTH - fins * thickness) / (fins - 1)
if gap < 0.001:
    sys.exit("MESH ERROR: NEGATIVE CELL VOLUME")
while height / thickness > 100:
    print("ITERATING: RESIDUAL 1.0D+00", flush=True)
    time.sleep(1)

film = 45 * math.tanh(gap / 0.004) ** 1.5
reach = height * math.sqrt(2 * film / (conductivity * thickness))
area = LENGTH * (2 * fins * height * math.tanh(reach) / reach + WIDTH - fins * thickness)
print(" SOLUTION CONVERGED")
print(" PEAK TEMPERATURE =", fortran(25 + WATTS / (film * area)))
print(" TOTAL MASS (KG)  ", fortran(density * LENGTH * (WIDTH * BASE + fins * thickness * height)))
