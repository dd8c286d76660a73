"""Times the command line from start to exit: `python -m benchmarks.overhead.cli`."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import mixdice as md
from mixdice.cli import config

MIXDICE = [sys.executable, "-m", "mixdice"]
KINDS = (
    'type = "real", low = 0, high = 1',
    'type = "integer", low = 1, high = 16',
    'type = "categorical", choices = ["steel", "aluminium", "cfrp"]',
)


def cost(arrays):
    return sum(x == "cfrp" if x.dtype.kind == "U" else np.sin(x) for x in arrays.values())


def study_with(folder, variables, trials, start=""):
    path = folder / f"{variables}x{trials}.toml"
    lines = [f"x{at} = {{ {KINDS[at % 3]} }}" for at in range(variables)]
    path.write_text("\n".join([start, "seed = 0", "[variables]", *lines]))
    if trials:
        study = config.load(path)
        options = {"method": "random", "seed": 0, "vectorized": True, "storage": study.storage}
        md.minimize(cost, study.space, trials, **options)
    return path


def measure(label, command, runs=3, before=lambda: None):
    cpu, wall = [], []
    for _ in range(runs):
        before()
        used, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        wall.append(time.perf_counter() - start)
        cpu.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)
    print(f"| {label} | {statistics.median(cpu):.2f} | {statistics.median(wall):.2f} |", flush=True)


def main(folder):
    print("| command | CPU, s | wall, s |\n| --- | --- | --- |")
    measure("`--help`", [*MIXDICE, "--help"], runs=9)
    for variables, name in ((4, "a.csv"), (4, "a.xlsx"), (20, "b.csv")):
        study, sheet = study_with(folder, variables, 100), folder / name
        subprocess.run([*MIXDICE, "export", study, "--out", sheet], check=True)
        label = f"`suggest -n 4`, 100 rows of {variables} variables, {sheet.suffix[1:]}"
        measure(label, [*MIXDICE, "suggest", study, sheet, "-n", 4])

    study, sheet, page = study_with(folder, 10, 100_000), folder / "c.csv", folder / "c.html"
    size = "100,000 trials of 10 variables"
    measure(f"`status`, {size}", [*MIXDICE, "status", study])
    measure(f"`export`, {size}", [*MIXDICE, "export", study, "--out", sheet])
    measure("`suggest -n 4` from that export", [*MIXDICE, "suggest", study, sheet, "-n", 4], 1)
    measure("`report` from that export", [*MIXDICE, "report", study, sheet, "--out", page], 1)
    measure(f"`report`, {size}", [*MIXDICE, "report", study, "--out", page])

    study = study_with(folder, 4, 0, 'budget = 1000\nmethod = "random"\ncommand = ["echo", "{x0}"]')
    afresh = lambda: study.with_suffix(".db").unlink(missing_ok=True)  # noqa: E731
    measure("`run`, 1,000 trials of `echo`, `random`", [*MIXDICE, "run", study], before=afresh)
    print(f"\nThe report has {page.stat().st_size / 1e6:.2f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
