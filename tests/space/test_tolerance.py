"""Rows that miss the space by measuring error, and the words for those that miss it by more."""

import numpy as np
import pytest

import mixdice as md
from mixdice.space.encoding import encode
from mixdice.space.tolerance import objection, within_error


def counts(space, *rows):
    return within_error(space, list(rows), encode(space, rows, strict=False)).tolist()


@pytest.mark.parametrize(
    ("variable", "close", "far"),
    [
        (md.Real(1.5, 2.5), [2, 2.508, 1.495], [2.6, 1.4, 1e308]),
        (md.Real(3, 1e6), [2.99], [2.9, 0]),
        (md.Real(1000, 1001), [1001.01], [1002]),
        (md.Real(0, 1000), [1 - 0.9 - 0.1], [-0.5]),
        (md.Real(1e-20, 1, log=True), [0.999e-20], [0, 0.5e-20]),
        (md.Real(2.5, 2.5), [2.508], [2.6]),
        (md.Real(0, 8, step=0.5), [2.508, 0.002, 8.03], [2.6, 0.1, -0.1]),
        (md.Real(0, 100, step=0.1), [53.95, 0.1 + 0.2], [7.95]),
        (md.Integer(1, 1000), [1000, 7.0], [1001, 500.1]),
        (md.Ordinal([1.0, 2.5]), [2.5], [2.508, "M4"]),
        (md.Real(0, 2.5, size=2), [[1, 2.508]], [np.array([2.508, 2.6])]),
    ],
)
def test_only_a_real_may_be_a_hair_off(variable, close, far):
    verdicts = counts(md.Space({"x": variable}), *({"x": x} for x in close + far))
    assert verdicts == [True] * len(close) + [False] * len(far)


VARIABLES = {
    **dict.fromkeys("abc", md.Real(0, 100)),
    "x": md.Real(0, 1e6),
    "v": md.Real(0, 1, size=3),
    "n": md.Integer(0, 2000),
    "size": md.Ordinal([0.5, 1, 2]),
    "solvent": md.Categorical(["water", "ethanol"]),
    "rate": md.Real(1e-5, 1, log=True, when={"solvent": "ethanol"}),
}
ROW = {"a": 43.1, "b": 53.95, "c": 3.02, "x": 2.9, "v": [0.33] * 3, "n": 1001, "size": 2}
ROW["solvent"] = "water"


@pytest.mark.parametrize(
    "rule",
    [
        "a + b + c == 100",
        "a + b + c - 100 == 0",
        "sum([a, b, c]) <= 100",
        "sum(v) == 1",
        "sum(v * [1, 2, 3]) == 2",
        "v[0] + v[1] >= 0.662",
        "v <= 0.329",
        "all(v <= 0.329)",
        "not x > 2.89",
        "1 <= x <= 2.89",
        "x * size <= 5.79",
        "x / 1.449 <= size",
        "round(a + b + c, 2) == 100",
        "solvent == 'ethanol' or 100 * (a + b + c) == 10000",
        "x <= 2.89 if solvent == 'water' else x <= 1",
        "rate > 2 * x",
    ],
)
def test_a_rule_forgives_the_error_of_its_reals(rule):
    assert counts(md.Space(VARIABLES, rule), ROW) == [True]


@pytest.mark.parametrize(
    "rule",
    [
        "x >= 3",
        "x - 3 >= 0",
        "a + b == 100",
        "n <= 1000",
        "n < 1001",
        "n + v[0] <= 1000",
        "b - a >= 11",
        "abs(a + b + c - 100) <= 0.05",
        "sum(v > 0) <= 2",
        "x != 2.9",
        "x < 2.9",
        "solvent == 'ethanol' or x >= 3",
        "size == 1 or log(x - 3) > 0",
        lambda p: p["a"] + p["b"] + p["c"] <= 100,
    ],
)
def test_a_clear_miss_is_never_excused(rule):
    space = md.Space(VARIABLES, rule)
    assert counts(space, ROW) == [False]
    assert objection(space, ROW).startswith("it breaks")


def test_rules_see_the_true_values_and_not_the_nearest_legal_ones():
    stepped = {"x": md.Real(0, 2.5, step=0.5)}
    rows = {"x": 2.508}, {"x": 2.5}
    assert counts(md.Space(stepped, lambda p: p["x"] <= 2.5), *rows) == [False, True]
    assert counts(md.Space(stepped, lambda p: {2.5: True}[p["x"]]), *rows) == [False, True]
    assert counts(md.Space(stepped, "x > 2"), {"x": 2.01}, {"x": 1.5}) == [True, False]
    assert counts(md.Space(stepped, "x > 2")) == []


def test_a_weighed_mixture_counts_whole():
    rng = np.random.default_rng(0)
    weighed = (100 * rng.dirichlet(np.ones(5), 2000) * rng.normal(1, 0.002, (2000, 5))).round(2)
    space = md.Space({"share": md.Real(0, 100, size=5)}, "sum(share) == 100")
    assert all(counts(space, *({"share": row} for row in weighed)))
    assert not any(counts(space, *({"share": 0.97 * row} for row in weighed)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"c": 2.95}, ""),
        ({"solvent": "ethanol", "rate": 0}, "rate is 0, below its lower bound 1e-05"),
        ({"a": 100.1, "n": np.int64(2001)}, "n is 2001, above its upper bound 2000"),
        ({"n": 2.4}, "n is 2.4, between its steps of 1 (nearest: 2)"),
        (
            {"solvent": "toluene", "rate": 1},
            "solvent is 'toluene', which is not one of its choices",
        ),
        ({"c": 7.15}, "it breaks 'a + b + c == 100' by 4.2"),
        ({"c": 2.95, "size": 1}, "it breaks 'size != 1'"),
        ({"v": [0, 1.5, 0]}, "v[1] is 1.5, above its upper bound 1"),
        ({"v": 0.5}, "v does not have 3 values"),
        ({"x": "much"}, "x is 'much', which is not a finite number"),
        ({"x": float("nan")}, "x is nan, which is not a finite number"),
        ({"solvent": "ethanol"}, "rate is missing"),
        ({"old": 1}, "it has a value for old, which is not a variable"),
        ({"c": 2.95, "rate": 1}, "it has a value for rate, which its other values switch off"),
    ],
)
def test_an_objection_names_the_cause(change, words):
    assert objection(md.Space(VARIABLES, "a + b + c == 100 and size != 1"), ROW | change) == words
