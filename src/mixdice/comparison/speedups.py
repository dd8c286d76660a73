"""How many times fewer evaluations one method needs than its peers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mixdice.comparison.measures import Scores, median_final
from mixdice.errors import InputError

BEST, MEAN = "best peer", "geometric mean"


def speedups(problems: Mapping[str, Scores], label: str) -> pd.DataFrame:
    rows = {}
    for problem, scores in problems.items():
        peers = [x for x in scores.curves if x != label] if label in scores.curves else []
        peers = [peer for peer in peers if scores.shared_seeds([label, peer])]
        if peers:
            row = {peer: _speedup(scores, label, peer) for peer in peers}
            rows[problem] = row | {BEST: row[_best(scores, label, peers)]}
    if not rows:
        raise InputError(f"No other method has run on the same problems and seeds as {label!r}.")
    table = pd.DataFrame.from_dict(rows, orient="index")
    table[BEST] = table.pop(BEST)
    table.loc[MEAN] = np.exp(np.log(table).mean())
    return table


def _pace(scores: Scores, label: str, peer: str) -> tuple[float, float]:
    """A peer's median final loss, and the median evaluations that it needs for that."""
    curves = scores.levelled(peer, scores.shared_seeds([label, peer]))
    return median_final(curves), scores.effort(curves, median_final(curves))


def _best(scores: Scores, label: str, peers: list[str]) -> str:
    """The peer that ends best, and of equals the quickest."""
    paces = {peer: _pace(scores, label, peer) for peer in peers}
    least = min(final for final, _ in paces.values())
    equals = [peer for peer in peers if np.isclose(paces[peer][0], least, rtol=1e-10, atol=0)]
    return min(equals, key=lambda peer: paces[peer][1])


def _speedup(scores: Scores, label: str, peer: str) -> float:
    target, effort = _pace(scores, label, peer)
    return effort / scores.effort(
        scores.levelled(label, scores.shared_seeds([label, peer])), target
    )
