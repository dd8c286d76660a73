"""Runs both papers' experiments, seed by seed, and writes tables and figures from what has run.

Interrupt it at any time: the same command goes on from there.
"""

import argparse
import re
from pathlib import Path

import mixdice as md
from benchmarks.reproduce import dice, dice_report, talk, talk_report

# What the figures need: two small sizes of each domain, and two functions on each kind of mix.
_QUICK_PROBLEMS = r"-[12]0$|(sphere|ackley)\((8, 2, 0|4, 3, 3|2, 8, 0|10, 1, 1|5, 1, 3)\)"
_QUICK = {"seeds": 1, "problems": _QUICK_PROBLEMS, "folder": Path("build/reproduce-quick")}
_QUICK |= {"dice_budget": 2200, "talk_budget": 2000, "inner_budget": 150}


def main(arguments=None):
    options = _parse(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    experiments = dice.experiments(options.dice_budget)
    experiments += talk.experiments(options.talk_budget, options.inner_budget)
    chosen = [x.narrowed(options.problems) for x in experiments if re.search(options.only, x.name)]
    for seed in range(options.seeds):
        for experiment in chosen:
            seeds = experiment.short_seeds if options.short else experiment.seeds
            if seed < seeds and experiment.problems:
                print(f"seed {seed}: {experiment.name}", flush=True)
                experiment.run(seed, options.folder, options.workers)
    report = options.folder / "report.md"
    report.write_text("\n".join(_sections(experiments, options.folder)), encoding="utf-8")
    print(f"Wrote {report} and the figures beside it.")


def _sections(experiments, folder):
    def recorded(prefix):
        parts = (x.load(folder) for x in experiments if x.name.startswith(prefix))
        return sum(parts, md.Comparison([]))

    edas, functions, improvements, bayes = map(recorded, ["dice", "functions", "ei", "bayes"])
    if dice_report.can_report(edas):
        yield from dice_report.report(edas, folder)
    if (readings := recorded("readings")).runs:
        yield dice_report.report_readings(readings)
    if talk_report.can_report(functions):
        yield from talk_report.report_functions(functions, folder)
    if talk_report.can_report(improvements):
        yield from talk_report.report_improvements(improvements, folder)
        if talk_report.can_report(bayes):
            yield from talk_report.report_bayes(bayes, improvements, folder)


def _parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="a few small problems and short runs")
    add("--short", action="store_true", help="everything, but with few repeats: two hours")
    add("--folder", type=Path, default=Path("build/reproduce"), help="for records and figures")
    add("--workers", type=int, default=2)
    add("--seeds", type=int, default=200, help="run at most this many; 0 only reports")
    add("--only", default="", help="run the experiments whose names match this pattern")
    add("--problems", default="", help="run the problems whose labels match this pattern")
    add("--dice-budget", type=int, default=dice.BUDGET)
    add("--talk-budget", type=int, default=talk.BUDGET)
    add("--inner-budget", type=int, default=talk.INNER_BUDGET)
    if parser.parse_args(arguments).quick:
        parser.set_defaults(**_QUICK)
    return parser.parse_args(arguments)


if __name__ == "__main__":
    main()
