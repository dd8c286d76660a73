"""The DICE paper's Figures 4 and 5, its Table 2 and its claims."""

import pandas as pd

from benchmarks.reproduce import dice
from benchmarks.reproduce.claims import by_instance, judge, save, section
from mixdice.problems import DICE_DOMAINS

RIVALS, BOTH = ["ueda", "edam", "bmda", "mimic"], ["dice", "cv-dice"]
_FIGURES = {"figure-4": "-nk", "figure-5": "multary", "table-2": "sat|colouring|knapsack"}


def can_report(comparison):
    """Whether the paper's six have each run on every domain."""
    done = {(run.method, run.family) for run in comparison.runs}
    return done >= {(method, domain) for method in RIVALS + BOTH for domain in DICE_DOMAINS}


def report(comparison, folder):
    """Draws the figures, and yields the tables."""
    every = by_instance(comparison)
    values = every.loc[:, ~every.columns.str.contains(",")]
    problems = pd.Series(comparison.problems)
    for name, pattern in _FIGURES.items():
        shown = comparison.select(RIVALS + BOTH, problems[problems.str.contains(pattern)])
        save(shown.plot_dimension(baseline="ueda"), folder / f"dice-{name}.png")
    yield section("Runs", values.count().rename("runs"))
    yield section("Mean best value: UEDA's, and the others' gain on it", _gains(values))
    shared = values.dropna()
    means = shared.groupby("family").mean().round(2)
    yield section(f"Mean best value on the {len(shared)} instances that all have run", means)
    yield section("The paper's claims", _claims(-values))
    yield section("Repairs and references", _additions(-values))
    seconds = by_instance(comparison, "seconds")[values.columns]
    yield section("The method's own CPU seconds a run", seconds.groupby("dimension").mean())
    if len(every.columns) > len(values.columns):
        yield section("Mutation and decay", _settings(-every))


def report_readings(comparison):
    values = by_instance(comparison)
    return section(f"Other readings, on {len(values)} instances", _gains(values))


def _gains(values):
    gains = values.sub(values["ueda"], axis=0)
    # The sizes are fixed strata, so this error is if anything too large.
    means, errors = gains.groupby("family").mean(), gains.groupby("family").sem()
    table = means.map("{:+.2f}".format) + errors.map(" ± {:.2f}".format, na_action="ignore").fillna(
        ""
    )
    table["ueda"] = values["ueda"].groupby("family").mean().map("{:.2f}".format)
    return table


def _claims(losses):
    qubo, knapsack = losses.loc["multary-qubo"], losses.loc["quadratic-knapsack"]
    colouring, landscapes = losses.loc["graph-colouring"], losses.filter(like="-nk", axis=0)
    large = landscapes.query("family in ['nominal-nk3', 'nominal-nk4'] and dimension > 50")
    return [
        *(judge(f"both lead on {x}", losses.loc[x], BOTH, RIVALS) for x in DICE_DOMAINS),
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
    contests = [([x], [f"{x} clipped"]) for x in BOTH] + [([x], BOTH) for x in ("anneal", "auto")]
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
