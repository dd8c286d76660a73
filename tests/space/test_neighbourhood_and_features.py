"""The neighbourhood, the models' features and the margins of rules."""

import numpy as np
import pytest

import mixdice as md
from mixdice.space import features, neighbourhood

SPACE = md.Space(
    {
        "x": md.Real(1e-3, 1, log=True),
        "n": md.Integer(0, 40),
        "m": md.Categorical(list("abcde")),
        "c": md.Real(0, 1, when={"m": ["a"]}),
    }
)


@pytest.mark.parametrize(
    "law", [None, neighbourhood.any_level, neighbourhood.near_level, neighbourhood.next_level]
)
def test_a_move_changes_its_level_and_nothing_else(law):
    rng, layout = np.random.default_rng(0), SPACE.layout
    before = np.vstack([layout.sample(300, rng), *[[layout.lower, layout.upper]] * 50])
    at = np.arange(len(before)), rng.integers(len(layout), size=len(before))
    steps = rng.normal(size=len(before)) * 0.01
    after = neighbourhood.change(layout, before.copy(), at, rng, law, steps)
    assert layout.holds(after)
    has_room = (before[at] > 0) & (before[at] < layout.upper[at[1]]) | (law is not None)
    assert (after != before)[at][layout.discrete[at[1]] & has_room].all()
    after[at] = before[at]
    assert (after == before).all()


def test_distances_ignore_the_order_of_labels_and_what_is_switched_off():
    points = np.array([[0.1, 5, 1, 0.0], [0.1, 5, 1, 0.9], [0.1, 5, 2, 0.0], [0.1, 5, 4, 0.0]])
    first, *others = features.coordinates(SPACE, points)
    assert np.linalg.norm(others - first, axis=1) == pytest.approx([0, 0.5, 0.5])


@pytest.mark.parametrize(
    ("rule", "margins"),
    [
        ("v[0] + v[1] <= 4", [-1, 4]),
        ("v >= 3", [3, 0]),
        ("v <= 4", [-2, 1]),
        ("0 < v[0] < 2.5", [-1, 0.5]),
        ("v[0] > 2 or v[1] > 4", [1, -1]),
        (lambda p: p["v"][0] < 2, [-1, 1]),
    ],
)
def test_each_rule_has_a_signed_margin(rule, margins):
    space = md.Space({"v": md.Real(0, 9, size=2)}, [rule])
    assert space.margins(np.array([[1.0, 2], [3, 5]]))[:, 0] == pytest.approx(margins)
