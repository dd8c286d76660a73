"""A new kind of variable needs its own class and its moves, and no edit to any method."""

from dataclasses import dataclass

import numpy as np
import pytest

import mixdice as md
from mixdice.space.variables import Block


@dataclass(frozen=True)
class Seating(Block, md.Categorical, kind="seating"):
    """Each of the choices once, in any order."""

    def sample(self, count, rng):
        return rng.permuted(np.tile(np.arange(self.count), (count, 1)), axis=1)

    def move(self, codes, element, rng):
        other = (element + rng.integers(1, self.count)) % self.count
        codes[[element, other]] = codes[[other, element]]
        return codes


GUESTS = list("abcdefgh")
SEATS = {"n": md.Integer(0, 3), "seats": Seating(GUESTS, size=8)}


def misplaced(params):
    assert sorted(params["seats"]) == GUESTS
    return float((params["seats"] != list("cahfbedg")).sum() + params["n"] + params.get("x", 0))


@pytest.mark.parametrize(
    ("method", "budget", "more"),
    [
        ("anneal", 400, {}),
        ("ea", 400, {}),
        ("pareto", 1000, {"x": md.Real(0, 0.1)}),
        ("bayes", 70, {"x": md.Real(0, 0.1)}),
        ("cmaes+ea", 2000, {"x": md.Real(0, 0.1)}),
        ("auto", 1000, {}),
        ("auto", 2000, {"x": md.Real(0, 0.1)}),
    ],
)
def test_methods_that_work_by_moves_search_it(method, budget, more):
    # Of random points, one in 5,500 is this good.
    runs = (
        md.minimize(misplaced, SEATS | more, budget, method=method, seed=seed, target=2.1)
        for seed in range(4)
    )
    result = next(result for result in runs if result.failures or result.stop_reason == "target")
    assert not result.failures


@pytest.mark.parametrize("method", ["random", "anneal", "auto"])
def test_it_obeys_rules_and_conditions_and_is_saved(tmp_path, method):
    variables = {"n": md.Integer(0, 3), "seats": Seating(GUESTS, size=8, when={"n": [1, 2]})}
    space = md.Space(variables, "seats[0] == 'c'")
    options = {"method": method, "storage": tmp_path / "run.db", "initial": [{"n": 0}]}
    md.minimize(lambda p: misplaced(p) if "seats" in p else 9, space, 15, seed=0, **options)
    result = md.Study.load(tmp_path / "run.db").result()
    assert (result.space.variables, result.failures) == (variables, 0)
    assert {t.params["seats"][0] for t in result.trials if "seats" in t.params} == {"c"}


@pytest.mark.parametrize("method", ["dice", "umda", "dice-cma", "cmaes+umda"])
def test_other_methods_refuse_it(method):
    with pytest.raises(md.InputError, match="cannot search a variable of the kind Seating"):
        md.Study(SEATS, method=method)
