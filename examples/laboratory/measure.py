"""A stand-in for the bench: `python measure.py results.csv` fills in the missing yields."""

import csv
import math
import sys
from pathlib import Path

# how well it dissolves the reagents, and where it boils
SOLVENTS = {"toluene": (0.6, 111), "dioxane": (1.0, 101), "ethanol": (0.8, 78), "water": (0.3, 100)}


def measure(solvent, temperature, hours, catalyst, surfactant):
    quality, boiling = SOLVENTS[solvent]
    temperature, hours, catalyst = (
        float(x.replace(",", ".")) for x in (temperature, hours, catalyst)
    )
    if temperature > boiling + 10:
        return "failed"
    rate = 0.15 * math.sqrt(catalyst) * 2 ** ((temperature - 60) / 15)
    decay = 0.004 * catalyst * 2 ** ((temperature - 60) / 10)
    share = (1 - math.exp(-rate * hours)) * math.exp(-decay * hours)
    return f"{100 * share * (quality + 0.4 * (surfactant == '1')):.1f}".replace(".", ",")


def main(path):
    title, header, *rows = csv.reader(path.read_text().splitlines(), delimiter=";")
    for row in rows:
        row[5] = row[5] or measure(*row[:5])
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=";", lineterminator="\n").writerows([title, header, *rows])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
