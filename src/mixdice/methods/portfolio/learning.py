"""Fits the links and the sparse model to the probes, and judges whether the model predicts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Task
from mixdice.methods.portfolio import tuning
from mixdice.methods.portfolio.statistics import InteractionModel, MoveStatistics
from mixdice.models.interactions import factors, links, sparse
from mixdice.models.interactions.sparse import Moves

_MOST_PAIR_TERMS, _MOST_CLIQUES, _HIGHEST_ORDER = 60_000, 4000, 4
_MOST_CHECKS, _MOST_TEST_CELLS = 400, 3_000_000
_MOST_TABLE_CELLS = 2_000_000


class _Repeats(NamedTuple):
    """Pairs of measurements of one move, or of a move and its reverse."""

    earlier: Array
    later: Array
    moved: Array  # the other variables in which their points differ
    drift: Array  # how the effect of going upwards changed


def refit(
    task: Task, statistics: MoveStatistics, *, with_factors: bool, eager: bool
) -> InteractionModel:
    """Each fit waits for a share more data, and longer while the model is useless or exact."""
    layout, old, now = task.layout, statistics.model, task.trials
    moves = statistics.measured(task, statistics.probes)
    worked = np.isfinite(moves.changes)
    moves, rows = Moves(*(x[worked] for x in moves)), statistics.probes[worked, 1]
    repeats = _repeats(moves, _MOST_TEST_CELLS // len(layout))
    sizes = np.append(abs(moves.changes), 0)
    changed = abs(repeats.drift) > 1e-6 * np.median(sizes) + 1e-12 * sizes.mean()
    rates = links.infer(moves.columns[repeats.later], repeats.moved, changed)
    skill, spread = _check(old, moves, repeats, rows[repeats.later] >= old.fitted_at, rates)
    width = sparse.widths(layout.levels, layout.nominal)
    per_link = tuning.PROBES_A_LINK + tuning.PROBES_A_TERM * np.outer(width, width)
    need = (np.triu(rates) * per_link).sum() + 2 * width.sum()
    floored = np.maximum(rates, tuning.WEAKEST_LINK * (1 - np.eye(len(rates)))).astype(np.float32)
    growth = tuning.GROWTH if 0 < skill < 0.99 else tuning.IDLE_GROWTH
    due = int(now * (tuning.EAGER_GROWTH if eager else growth))
    model = replace(old, links=floored, spread=spread, need=float(need), fitted_at=now, due=due)
    has_signal = (width[moves.columns] * moves.changes).any()
    enough = has_signal and len(rows) >= tuning.LEAST_ROWS * len(width)
    affordable = eager or width.sum() ** 2 / 2 <= 3 * _MOST_PAIR_TERMS
    if not (with_factors and enough and affordable):
        return model
    sample = _most_unlike(moves, repeats, changed)
    candidates = _candidates(-np.expm1(-3 * rates), old.pairs, layout.levels, width, len(sample))
    if len(rows) < need:  # too few data to tell larger sets from chance
        candidates = candidates[:2]
    fit = sparse.fit(layout.levels, layout.nominal, Moves(*(x[sample] for x in moves)), candidates)
    pairs, trusted = fit.pairs.astype(np.float32), skill > 0 or fit.error < tuning.TRUSTED_ERROR
    return replace(model, factors=fit.factors, pairs=pairs, trusted=bool(trusted), error=fit.error)


def _repeats(moves: Moves, most: int) -> _Repeats:
    points, columns, new, changes = moves
    old = points[np.arange(len(points)), columns]
    keys = np.array([np.minimum(old, new), np.maximum(old, new), columns])
    order = np.lexsort(keys)
    same = np.flatnonzero((keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0))
    same = same[np.argsort(order[same + 1])[-most:]]
    earlier, later = order[same], order[same + 1]
    moved = points[later] != points[earlier]
    moved[np.arange(len(later)), columns[later]] = False
    upwards = changes * np.sign(new - old)
    return _Repeats(earlier, later, moved, upwards[later] - upwards[earlier])


def _check(
    model: InteractionModel, moves: Moves, repeats: _Repeats, unseen: Array, rates: Array
) -> tuple[float, float]:
    """The share of the drift since its fit that the model foresaw, and the spread of the rest."""

    def upwards(at: int) -> float:
        point, column, level = moves.points[at], moves.columns[at], moves.levels[at]
        return factors.effect(model.factors, point, column, level) * np.sign(level - point[column])

    checked = np.flatnonzero(unseen)
    earlier, later, moved, drift = (
        x[checked[:: 1 + len(checked) // _MOST_CHECKS]] for x in repeats
    )
    missed = abs(drift - [upwards(b) - upwards(a) for a, b in zip(earlier, later)]).sum()
    stale = (rates[moves.columns[later]] * moved).sum(axis=1)
    total, exposure = abs(drift).sum(), np.minimum(stale, np.sqrt(stale)).sum()
    return float(1 - missed / total) if missed < total else 0.0, float(
        min(missed, total) / (exposure + 1)
    )


def _most_unlike(moves: Moves, repeats: _Repeats, changed: Array) -> Array:
    """For each variable, the measurements that differ most from the one before."""
    novelty = np.full(len(moves.columns), moves.points.shape[1])
    novelty[repeats.later] = repeats.moved.sum(axis=1) * (1 + changed)
    order = np.lexsort((-novelty, moves.columns))
    columns = moves.columns[order]
    return order[np.arange(len(order)) - np.searchsorted(columns, columns) < tuning.MOST_ROWS]


def _candidates(
    linked: Array, pairs: Array, levels: Array, width: Array, rows: int
) -> list[tuple[Array, Array]]:
    """All variables, the likeliest pairs, and as many cliques as the data can bear."""

    def affordable(members: Array, guesses: Array, terms: int) -> tuple[Array, Array]:
        own = width[members].prod(axis=1)
        # A set becomes a table over all its levels, made from one such table for each term.
        cells = levels[members].prod(axis=1) * (own > 0)
        kept = cells * own <= _MOST_TABLE_CELLS
        kept &= (np.cumsum(own * kept) <= terms) & (np.cumsum(cells * kept) <= _MOST_TABLE_CELLS)
        return members[kept], guesses[kept]

    upper = np.triu_indices(len(width), 1)
    guesses = np.maximum((linked + pairs)[upper] / 2, tuning.WEAKEST_LINK)
    order = np.argsort(-guesses, kind="stable")
    found = [
        (np.arange(len(width))[:, None], np.ones(len(width))),
        affordable(np.transpose(upper)[order], guesses[order], _MOST_PAIR_TERMS),
    ]
    either = np.maximum(linked, pairs)
    cliques = links.cliques(either * (either > 0.3), _HIGHEST_ORDER, min(rows, _MOST_CLIQUES))
    return found + [affordable(members, 0.3 * chances**3, rows) for members, chances in cliques[1:]]
