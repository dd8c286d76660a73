import itertools

import numpy as np
import pytest

from mixdice.models.interactions import factors, linkage, links, sparse, tabu

LEVELS = np.array([2, 3, 2, 4, 2, 2, 3, 2, 2, 2, 3, 2])
FIRST = np.append(0, np.cumsum(LEVELS))
OWNERS = np.repeat(np.arange(len(LEVELS)), LEVELS)
SETS = [(0,), (3,), (0, 1), (1, 3), (4, 6), (5, 10), (7, 8, 9), (2, 11)]
TABLES = [np.random.default_rng(at).normal(size=LEVELS[[*x]]) for at, x in enumerate(SETS)]
MODEL = factors.assemble(LEVELS, [(np.array([x]), t.reshape(1, -1)) for x, t in zip(SETS, TABLES)])


def value(points):
    return sum(table[tuple(points.T[[*members]])] for members, table in zip(SETS, TABLES))


def random_moves(count, seed):
    rng, at = np.random.default_rng(seed), np.arange(count)
    points = rng.integers(LEVELS, size=(count, len(LEVELS)))
    columns, moved = rng.integers(len(LEVELS), size=count), points.copy()
    moved[at, columns] = (points[at, columns] + rng.integers(1, LEVELS[columns])) % LEVELS[columns]
    return sparse.Moves(points, columns, moved[at, columns], value(moved) - value(points))


def effects(model, moves):
    return [factors.effect(model, *move) for move in zip(*moves[:3])]


def test_effects_and_running_energies_agree_with_the_tables():
    moves = random_moves(50, 0)
    assert effects(MODEL, moves) == pytest.approx(moves.changes)
    point = moves.points[0].copy()
    slots = factors.energies(MODEL, FIRST, point)
    for column, level in zip(moves.columns, moves.levels):
        before = value(point)
        expected = slots[FIRST[column] + level] - slots[FIRST[column] + point[column]]
        factors.move(MODEL, FIRST, point, slots, column, level)
        assert value(point) - before == pytest.approx(expected)


def test_annealing_the_model_finds_what_brute_force_does():
    start, rng = np.zeros(len(LEVELS), dtype=np.int64), np.random.default_rng(0)
    values = value(factors.minimize(MODEL, FIRST, start, [1, 200, 50, 3], rng))
    assert values[0] == pytest.approx(value(np.argwhere(np.ones(LEVELS))).min())
    assert (np.diff(values) > -1e-9).all()


@pytest.mark.parametrize("nominal", [True, False])
def test_the_sparse_model_is_mostly_exact_from_fewer_moves_than_candidate_terms(nominal):
    bits = np.flatnonzero(LEVELS == 2)
    sets = [range(12), range(12), bits]
    sets = [np.array([*itertools.combinations(x, order)]) for order, x in enumerate(sets, 1)]
    terms = sum((LEVELS[members] - 1).prod(axis=1).sum() for members in sets)
    candidates = [(members, np.full(len(members), 0.2)) for members in sets]
    samples, unseen = [random_moves(terms * 4 // 5, seed) for seed in range(7)], random_moves(99, 9)
    fits = [sparse.fit(LEVELS, np.full(12, nominal), moves, candidates) for moves in samples]
    exact = [x for x in fits if np.allclose(effects(x.factors, unseen), unseen.changes, atol=0.02)]
    assert len(exact) > len(fits) / 2
    found = np.argwhere(np.triu(factors.shared_sizes(exact[0].factors, LEVELS)) > 0.02).tolist()
    assert found == sorted([*x] for members in SETS for x in itertools.combinations(members, 2))


def test_links_are_found_by_group_tests():
    rng = np.random.default_rng(0)
    ring = np.roll(np.eye(30, dtype=bool), 1, axis=0)
    ring |= ring.T
    columns = rng.integers(30, size=900)
    moved = (rng.random((900, 30)) < 0.2) & (np.arange(30) != columns[:, None])
    rates = links.infer(columns, moved, (moved & ring[columns]).any(axis=1))
    assert rates[ring].min() > 0.5 > rates[~ring].max()


def test_cliques_are_those_of_brute_force():
    chances = np.triu(np.random.default_rng(0).random((9, 9)), 1)
    chances = np.where(chances > 0.3, chances, 0)
    for size, (members, means) in enumerate(links.cliques(chances + chances.T, 4, 1000), 2):
        expected = {
            x
            for x in itertools.combinations(range(9), size)
            if all(chances[pair] for pair in itertools.combinations(x, 2))
        }
        assert set(map(tuple, members.tolist())) == expected != set()
        assert (np.diff(means) <= 0).all()


def test_the_most_distinct_clusters_are_the_blocks_that_vary_together():
    rng = np.random.default_rng(0)
    blocks = rng.permutation(np.repeat(range(4), 3))
    points = rng.integers(2, size=(40, 4))[:, blocks]
    masks = linkage.clusters(linkage.agreement(points, points[0]))
    assert sorted(masks[:4].tolist()) == sorted((blocks == np.arange(4)[:, None]).tolist())


def walk(stale):
    point, slots, size = np.zeros(len(LEVELS), dtype=np.int64), FIRST[-1], len(LEVELS)
    steps, _, doubts = tabu.walk(
        *(MODEL, FIRST, OWNERS, np.zeros((size, size), np.float32), np.zeros(slots)),
        *(
            np.zeros((slots, size), np.int32),
            np.full(slots, stale),
            point,
            np.zeros(size, np.int64),
        ),
        *(np.full(50, 3), np.zeros(slots), 0.0, 1.0, 1.0),
    )
    return point, steps, doubts


def test_a_walk_on_known_effects_stops_at_a_local_minimum():
    point, steps, _ = walk(stale=0.0)
    neighbours = np.tile(point, (FIRST[-1], 1))
    neighbours[np.arange(FIRST[-1]), OWNERS] = np.arange(FIRST[-1]) - FIRST[OWNERS]
    assert value(point) == pytest.approx(value(0 * point) + steps.sum())
    assert value(point) == value(neighbours).min()


def test_a_walk_takes_no_move_that_was_never_measured():
    _, steps, doubts = walk(stale=np.inf)
    assert not len(steps)
    assert np.isinf(doubts).sum() == (LEVELS - 1).sum()
