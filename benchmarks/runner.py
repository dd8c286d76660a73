"""What the tracks share: one command line, resumable runs, recorded peers and ablations."""

import argparse
import ast
import re
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import msgspec
import numpy as np
import pandas as pd
from scipy import stats

import mixdice as md
from benchmarks.instances import named

RECORDED = Path(__file__).parent / "recorded"
IN_FLIGHT = 16
NEVER = 4  # a run that never reaches a value counts as this many budgets, as in `speedups`


@dataclass(frozen=True)
class Runner:
    track: str
    defaults: dict[str, Any]  # the track's keywords for `md.compare`
    options: argparse.Namespace  # the command line

    def chosen(self, problems):
        """The problems that --problems leaves, by label."""
        texts = self.options.problems or [""]
        return {name: x for name, x in named(problems).items() if any(t in name for t in texts)}

    def seeds(self, usual=None):
        """The usual range of seeds, or as many as --seeds asks for."""
        usual = usual or self.defaults["seeds"]
        return range(usual.start, usual.start + (self.options.seeds or len(usual)))

    def run(self, methods, problems, seeds=None, **settings):
        """`md.compare`, with the track's defaults and the command line's options."""
        return self._compare(methods, problems, self.seeds(seeds), **settings)

    def _compare(self, methods, problems, seeds, **settings):
        settings = self.defaults | {"workers": self.options.workers} | settings | {"seeds": seeds}
        if self.options.folder and "storage" not in settings:
            self.options.folder.mkdir(parents=True, exist_ok=True)
            counting = "-repeats" if settings.get("repeats") else ""  # a file holds one setting
            name = f"{self.track}-{settings['budget']}{counting}.jsonl"
            settings["storage"] = self.options.folder / name
        return md.compare(methods, self.chosen(problems), **settings)

    def recorded(self, problems, budget=None):
        """The peers' runs, as they stood after a budget."""
        problems, budget = self.chosen(problems), budget or self.defaults["budget"]

        def cut(run):
            kept = np.searchsorted(run.at, budget, "right")
            return msgspec.structs.replace(
                run, budget=budget, at=run.at[:kept], values=run.values[:kept]
            )

        peers = md.Comparison.load(*sorted(RECORDED.glob(f"{self.track}*.jsonl")))
        return md.Comparison(cut(run) for run in peers.runs if run.problem in problems)

    def report(self, default, problems, plot=md.Comparison.plot_convergence):
        """The default method, or the one named, beside the recorded peers."""
        (method,) = self.options.names or [default]
        runs = self.recorded(problems) + self.run([method], problems)
        micros = 1e6 * runs.table().pivot_table("overhead", "problem", "method", sort=False)
        totals = runs.to_pandas().groupby("method")[["seconds", "evaluations"]].mean()
        show("Speed-up", runs.speedups(method).round(2))
        show("Median final result", runs.medians())
        show("Own µs an evaluation", pd.concat([micros, micros.agg(["mean", "max"])]).round())
        show("The mean run", totals.assign(µs=1e6 * totals["seconds"] / totals["evaluations"]))
        if self.options.plot:
            plot(runs).savefig(self.options.plot, dpi=75)

    def compare_variants(self, default, problems):
        """Pairs each named variant with the default method, or with the runs of --against."""
        variants, runs = self.options.names, md.Comparison([])
        if self.options.against:
            earlier = md.Comparison.load(self.options.against)
            problems = {x: y for x, y in named(problems).items() if x in earlier.problems}
            kept = earlier.select(earlier.methods[0], self.chosen(problems)).runs
            runs = md.Comparison(msgspec.structs.replace(x, method="earlier runs") for x in kept)
        variants = (variants or [default]) if runs.runs else [default, *variants]
        for seed in self.seeds():  # in turn, so that a change of load falls on all alike
            for variant in variants:
                method, patches = read_variant(variant, default)
                with ExitStack() as stack:
                    for each in patches:
                        stack.enter_context(each)
                    # Another process would not see the patches.
                    workers = 1 if patches else self.options.workers
                    runs += self._compare({variant: method}, problems, [seed], workers=workers)
        baseline, *others = runs.methods
        for variant in others:
            show(f"{variant}, beside {baseline}", paired(runs, baseline, variant))
        show("Median final result", runs.medians())
        if (peers := self.recorded(problems)).runs:
            each = {x: (peers + runs.select(x)).speedups(x).round(2) for x in runs.methods}
            show("Over the best peer", pd.DataFrame({x: each[x]["best peer"] for x in each}))
            show("Mean speed-up", pd.DataFrame({x: each[x].iloc[-1] for x in each}).T)


def read_variant(text, method):
    """A method and the patches to run it under, from "Portfolio(without='model'); a.b._C=0".

    Dotted names start below `mixdice.methods`. A value is a literal, or another such name.
    """
    patches = []
    for piece in map(str.strip, text.split(";")):
        if assignment := re.fullmatch(r"([\w.]+) *= *(.+)", piece):
            name, value = assignment.groups()
            try:
                value = ast.literal_eval(value)
            except ValueError:
                value = resolve_name(f"mixdice.methods.{value}")
            patches.append(patch(f"mixdice.methods.{name}", value))
        elif "(" in piece:
            kind = piece.partition("(")[0]
            method = eval(piece, {kind: getattr(md.methods, kind)})
        else:
            method = partial(in_flight, method) if piece == "in-flight" else piece
    return method, patches


def paired(comparison, baseline, variant):
    """For each problem and for all, how the variant's runs compare with the baseline's.

    The counts are of seeds on which the variant ends better, the same or worse. `ratio` is the
    geometric mean of the evaluations that it needs over those that the baseline needs, to reach
    the final value of either run; `low` and `high` are its 95% interval, by Student's t.
    """
    runs, pairs = {run.key: run for run in comparison.runs}, []
    for problem, scores in comparison.scores.items():
        for seed in scores.shared_seeds([baseline, variant]):
            old, new = (scores.curves[label][seed] for label in (baseline, variant))
            needed = [[x.reaches(y.final) for y in (old, new)] for x in (old, new)]
            logs = np.log(np.minimum(needed, NEVER * scores.budget)).mean(axis=1)
            better, worse = np.isinf(needed).any(axis=1)
            pair = {"problem": problem, "better": better, "worse": worse, "log": logs[1] - logs[0]}
            for side, label in (("baseline", baseline), ("variant", variant)):
                run = runs[label, problem, seed]
                pair |= {f"{side} seconds": run.seconds, f"{side} evaluations": run.evaluations}
            pairs.append(pair)
    pairs = pd.DataFrame(pairs)
    groups = [*pairs.groupby("problem", sort=False), ("all", pairs)]
    return pd.DataFrame.from_dict({name: _summary(x) for name, x in groups}, orient="index")


def _summary(pairs):
    total, mean = pairs.sum(numeric_only=True), pairs["log"].mean()
    margin = stats.t.ppf(0.975, len(pairs) - 1) * pairs["log"].sem()
    better, worse = int(total["better"]), int(total["worse"])
    row = {"better": better, "same": len(pairs) - better - worse, "worse": worse}
    row |= dict(zip(("ratio", "low", "high"), np.exp([mean, mean - margin, mean + margin])))
    for side in ("baseline", "variant"):
        row[f"{side} µs"] = round(1e6 * total[f"{side} seconds"] / total[f"{side} evaluations"])
    return row


def in_flight(method, objective, problem, budget, seed):
    """A method with 16 trials always out, which come back in the order they left."""
    study = md.Study(
        problem.space,
        objectives=problem.objectives,
        budget=budget,
        method=method,
        seed=seed,
        batch=IN_FLIGHT,
    )
    trials = deque(study.ask(IN_FLIGHT))
    while True:
        trial = trials.popleft()
        study.tell(trial, objective(trial.params))
        trials.append(study.ask())


def microseconds(comparison):
    """The median of the optimizer's own CPU time for each evaluation, by method."""
    times = pd.DataFrame((x.method, 1e6 * x.seconds / x.evaluations) for x in comparison.runs)
    return times.groupby(0, sort=False)[1].median().rename_axis(None)


def show_long_runs(cases):
    """The own time of `auto` in one run on each problem, with the budget that is paired with it."""
    for problem, budget in cases:
        comparison = md.compare(["auto"], [problem], budget, 1)
        (run,), micros = comparison.runs, microseconds(comparison)["auto"]
        ends = comparison.scores[problem.name].curves["auto"][0].losses[[0, -1]]
        print(f"{problem.name}, {run.evaluations:,}: {micros:.0f} µs, loss from and to {ends}")


def show(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.5g}'.format)}", flush=True)


def main(track, parts, **defaults):
    """Runs the part that the command line names, or else the first. Each takes a `Runner`."""
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(
        prog=f"python -m benchmarks.tracks.{track}",
        description="\n".join(f"{name:14}{x.__doc__.splitlines()[0]}" for name, x in parts.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("part", nargs="?", choices=parts, default=next(iter(parts)))
    add("names", nargs="*", help="variants to compare, peers to record or methods to run")
    add("--seeds", type=int, help="how many")
    add("--problems", nargs="+", metavar="TEXT", help="only those with such a text in their names")
    add("--budget", type=int, help="in place of the track's usual one")
    add("--workers", type=int, default=1)
    add("--folder", type=Path, help="keeps finished runs, to resume; empty it if a method changes")
    add("--against", type=Path, help="a file of earlier runs, to pair the variants with")
    add("--data", type=Path, help="the folder with the data files")
    add("--plot", type=Path, help="where to save the report's figure")
    options = parser.parse_intermixed_args()
    defaults |= {"budget": options.budget} if options.budget else {}
    parts[options.part](Runner(track, defaults, options))
