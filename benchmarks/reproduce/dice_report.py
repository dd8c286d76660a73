"""The DICE paper's Figures 4 and 5, its Table 2 and its claims."""

from collections import Counter

import pandas as pd

from benchmarks.reproduce import dice
from benchmarks.reproduce.claims import (
    CONFIRMED,
    OPEN,
    REFUTED,
    by_instance,
    judge,
    row,
    save,
    section,
)
from benchmarks.reproduce.dice import BOTH, RIVALS
from mixdice.problems import DICE_DOMAINS

_SELECTED = {f"{name}, {dice.SELECTED}": name for name in RIVALS + BOTH}
_FIGURES = {"figure-4": "-nk", "figure-5": "multary", "table-2": "|".join(dice.TABLE_2)}


def can_report(comparison, methods=RIVALS + BOTH):
    """Whether these methods have each run on every domain."""
    done = {(run.method, run.family) for run in comparison.runs}
    return done >= {(method, domain) for method in methods for domain in DICE_DOMAINS}


def report(comparison, folder):
    """Draws the figures, and yields the tables."""
    every = by_instance(comparison)
    values = every.loc[:, ~every.columns.str.contains(",")]
    problems = pd.Series(comparison.problems)
    for name, pattern in _FIGURES.items():
        shown = comparison.select(RIVALS + BOTH, problems[problems.str.contains(pattern)])
        save(shown.plot_dimension(baseline="ueda"), folder / f"dice-{name}.png")
    six = values[RIVALS + BOTH].dropna()
    yield section("Runs", every.count().rename("runs"))
    yield section("Mean best value: UEDA's, and the others' gain on it", _gains(values))
    yield section("Table 2", six.loc[list(dice.TABLE_2)].groupby("family").mean().map(_rounded).T)
    yield section("The paper's claims", _claims(-six))
    yield section("Repairs and references", _additions(-values))
    seconds = by_instance(comparison, "seconds")[values.columns]
    yield section("The method's own CPU seconds a run", seconds.groupby("dimension").mean())
    if "ueda, mutation 0" in every:
        yield section("Mutation and decay", _settings(-every))
    if can_report(comparison, _SELECTED):
        yield from _report_selected(every)


def report_readings(comparison):
    values = by_instance(comparison)
    return section(f"Other readings, on {len(values)} instances", _gains(values))


def _report_selected(every):
    """The same tables for the other reading of the loop."""
    six = every[list(_SELECTED)].dropna().rename(columns=_SELECTED)
    yield section("Selected parents: gain on UEDA", _gains(six))
    gains = (six - every[RIVALS + BOTH]).dropna()
    yield section("Selected parents: gain on the paper's loop", gains.groupby("family").mean())
    contests = [([label], [name]) for label, name in _SELECTED.items()]
    # Without mutation, the two readings are one.
    contests += [([f"{x}, {dice.SELECTED}"], [f"{x}, mutation 0"]) for x in dice.CHANGED]
    yield section("Selected parents: claims", _claims(-six) + _contests(-every, contests))


def _gains(values):
    gains = values.sub(values["ueda"], axis=0).groupby("family")
    # The sizes are fixed strata, so this error is if anything too large.
    errors = gains.sem().map(lambda error: "" if pd.isna(error) else f" ± {error:.2f}")
    table = gains.mean().map("{:+.2f}".format) + errors
    table["ueda"] = values["ueda"].groupby("family").mean().map(_rounded)
    return table


def _rounded(value):
    return f"{value:.2f}"


def _count_of_leads(leads, losses):
    verdicts = Counter(lead["verdict"] for lead in leads)
    verdict = CONFIRMED if verdicts[CONFIRMED] >= 9 else REFUTED if verdicts[REFUTED] > 2 else OPEN
    means = losses.groupby("family").mean()
    ahead = (means[BOTH].max(axis=1) < means[RIVALS].min(axis=1)).sum()
    counts = ", ".join(f"{count} {name}" for name, count in verdicts.items())
    return row("both lead on nine of eleven", verdict, f"by their means on {ahead}; {counts}")


def _claims(losses):
    qubo, knapsack = losses.loc["multary-qubo"], losses.loc["quadratic-knapsack"]
    colouring, landscapes = losses.loc["graph-colouring"], losses.filter(like="-nk", axis=0)
    large = landscapes.query("family in ['nominal-nk3', 'nominal-nk4'] and dimension > 50")
    leads = [judge(f"both lead on {x}", losses.loc[x], BOTH, RIVALS) for x in DICE_DOMAINS]
    return [
        _count_of_leads(leads, losses),
        *leads,
        judge("QUBO: dice leads", qubo, ["dice"], [*RIVALS, "cv-dice"]),
        judge("NK: both lead, pooled", landscapes, BOTH, RIVALS),
        judge("NK: cv-dice beats dice", landscapes, ["cv-dice"], ["dice"]),
        judge("nominal NK, K > 2, d > 50: dice beats cv-dice", large, ["dice"], ["cv-dice"]),
        judge("knapsack: cv-dice beats dice", knapsack, ["cv-dice"], ["dice"]),
        judge("MAX-SAT: dice beats cv-dice", losses.loc["max-sat"], ["dice"], ["cv-dice"]),
        judge("colouring: the trees lead", colouring, ["mimic", "bmda"], BOTH),
        judge("colouring: cv-dice beats dice", colouring, ["cv-dice"], ["dice"]),
        judge("overall: cv-dice beats dice", losses, ["cv-dice"], ["dice"], signs_only=True),
    ]


def _additions(losses):
    repairs = [("", " clipped"), ("", " shifted"), (" shifted", " clipped")]
    contests = [([x + first], [x + second]) for x in BOTH for first, second in repairs]
    contests += [([x], BOTH) for x in ("anneal", "portfolio")]
    return _contests(losses, contests)


def _contests(losses, contests):
    """A verdict on each (better, worse) whose methods have all run."""
    return [
        judge(f"{better[0]} beats {' and '.join(worse)}", losses, better, worse, signs_only=True)
        for better, worse in contests
        if set(better + worse) <= set(losses)
    ]


def _settings(losses):
    return [
        judge(
            f"{name}: the paper's settings beat {change}",
            losses,
            [name],
            [f"{name}, {change}"],
            signs_only=True,
        )
        for name in dice.CHANGED
        for change in dice.CHANGES
    ]
