"""From paired results to verdicts, and tables as Markdown."""

import numpy as np
import pandas as pd

from mixdice.comparison.significance import holm, signed_rank

LEVEL = 0.05
CONFIRMED, REFUTED, OPEN = "confirmed", "not confirmed", "not decidable"


def by_instance(comparison, column="final"):
    """A row for each instance and a column for each method."""
    instance = ["family", "dimension", "problem", "seed"]
    table = comparison.to_pandas().pivot(index=instance, columns="method", values=column)
    return table[comparison.methods]


def judge(claim, losses, better, worse, *, signs_only=False):
    """The verdict on "each of `better` beats each of `worse`", by Holm-corrected paired tests.

    Confirmed if every pair is significant that way, and not confirmed if one is the other way.
    """
    pairs = [(a, b) for a in better for b in worse if a != b]
    gaps = [(losses[b] - losses[a]).dropna() for a, b in pairs]
    leads, p = np.transpose(
        [signed_rank(np.zeros(len(x)), np.sign(x.values) if signs_only else x.values) for x in gaps]
    )
    significant = holm(p) < LEVEL
    against = significant & (leads < 0)
    verdict = REFUTED if against.any() else CONFIRMED if significant.all() else OPEN
    counts = [
        f"{a} v {b} {(gap > 0).sum()}:{(gap < 0).sum()}{'*' * int(star)}"
        for (a, b), gap, star in zip(pairs, gaps, significant)
    ]
    return row(claim, verdict, "; ".join(counts))


def row(claim, verdict, evidence):
    return {"claim": claim, "verdict": verdict, "wins:losses (* significant)": evidence}


def section(title, table):
    """A table, or a list of verdicts, under a heading."""
    table = pd.DataFrame(table) if isinstance(table, list) else table.reset_index()
    rows = [table.columns, ["---"] * len(table.columns), *table.to_numpy(dtype=object)]
    lines = ("| " + " | ".join(map(_cell, cells)) + " |" for cells in rows)
    return "\n".join([f"## {title}", "", *lines, ""])


def save(figure, path):
    figure.savefig(path, dpi=70)


def _cell(value):
    return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)
