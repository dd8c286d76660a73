"""A comparison as data frames."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from mixdice.comparison.measures import Scores
from mixdice.comparison.significance import holm, signed_rank


def runs(problems: Mapping[str, Scores]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "problem": run.problem,
            "family": run.family,
            "dimension": run.dimension,
            "method": run.method,
            "seed": run.seed,
            "measure": scores.measure,
            "final": scores.sign * scores.curves[run.method][run.seed].final,
            "value": run.values[-1] if run.values else np.nan,
            "evaluations": run.evaluations,
            "seconds": run.seconds,
        }
        for scores in problems.values()
        for run in scores.runs
    )


def summary(problems: Mapping[str, Scores]) -> pd.DataFrame:
    rows, tested = [], tests(problems)
    p = {(x.problem, frozenset([x.first, x.second])): x.adjusted for x in tested.itertuples()}
    for problem, scores in problems.items():
        losses = {method: scores.finals(method) for method in scores.curves}
        best = min(losses, key=lambda method: (np.median(losses[method]), losses[method].mean()))
        for method, loss in losses.items():
            own = [run for run in scores.runs if run.method == method]
            finite = len(loss) > 1 and np.isfinite(loss).all()
            rows.append(
                {
                    "problem": problem,
                    "method": method,
                    "measure": scores.measure,
                    "runs": len(loss),
                    "mean": scores.sign * loss.mean(),
                    "se": pd.Series(loss).sem() if finite else np.nan,
                    "median": scores.sign * np.median(loss),
                    "best": method == best,
                    "p": p.get((problem, frozenset([method, best])), np.nan),
                    "overhead": sum(x.seconds for x in own)
                    / max(sum(x.evaluations for x in own), 1),
                }
            )
    return pd.DataFrame(rows)


def tests(problems: Mapping[str, Scores]) -> pd.DataFrame:
    rows = []
    for problem, scores in problems.items():
        for pair in combinations(scores.curves, 2):
            if seeds := scores.shared_seeds(pair):
                lead, p = signed_rank(*(scores.finals(method, seeds) for method in pair))
                rows.append((problem, *(pair if lead >= 0 else pair[::-1]), len(seeds), p))
    table = pd.DataFrame(rows, columns=["problem", "first", "second", "pairs", "p"])
    adjusted = table.groupby("problem")["p"].transform(lambda p: holm(p.to_numpy()))
    return table.assign(adjusted=adjusted)


def wins(problems: Mapping[str, Scores], methods: list[str], alpha: float | None) -> pd.DataFrame:
    if alpha is None:
        pairs = [pair for scores in problems.values() for pair in _better_medians(scores)]
    else:
        tested = tests(problems)
        pairs = tested.loc[tested["adjusted"] < alpha, ["first", "second"]].to_numpy().tolist()
    counts = Counter(map(tuple, pairs))
    rows = [[counts[winner, loser] for loser in methods] for winner in methods]
    return pd.DataFrame(rows, index=methods, columns=methods)


def _better_medians(scores: Scores) -> Iterator[tuple[str, str]]:
    for first, second in combinations(scores.curves, 2):
        if seeds := scores.shared_seeds([first, second]):
            one, other = (np.median(scores.finals(method, seeds)) for method in (first, second))
            if not np.isclose(one, other, rtol=1e-10, atol=0):
                yield (first, second) if one < other else (second, first)
