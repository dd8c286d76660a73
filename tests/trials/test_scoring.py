import numpy as np

from mixdice.trials import scoring


def test_ranking_puts_feasible_before_violating_before_failed():
    scores = np.array(
        [[np.inf] * 3, [2, 0, 0], [1, 9, 9], [0, 5, 5], [0, 2, 2], [0, 1, 3], [0, 3, 1]]
    )
    assert scoring.order(scores).tolist() == [5, 6, 4, 3, 2, 1, 0]
    assert [scoring.beats(scores[4].tolist(), x) for x in scores.tolist()] == [True] * 4 + [
        False
    ] * 3


def test_violation_adds_up_the_broken_margins_and_objectives_count_by_their_mean():
    scores = scoring.of(np.array([[1.0, 3], [4, 0]]), np.array([[-1.0, -2], [0.5, 2]]))
    assert scoring.pairs(scores) == [(0, 2), (2.5, 2)]
    assert scoring.feasible(scores).tolist() == [True, False]
