import numpy as np
import pytest

import mixdice as md
from mixdice.problems import combinatorial

WEIGHTS = np.random.default_rng(0).normal(size=80)
BITS = {"x": md.Binary(size=80)}


def run(function, space, budget, **options):
    options = {"method": "anneal", "seed": 0, "vectorized": True} | options
    return md.minimize(function, space, budget, **options)


def linear(params):
    return params["x"] @ WEIGHTS


@pytest.mark.parametrize("batch", [None, 16])
def test_moves_that_pass_side_by_side_are_all_kept(batch):
    assert run(linear, BITS, 160, batch=batch).value < 0.95 * WEIGHTS[WEIGHTS < 0].sum()


def test_the_scale_of_the_objective_does_not_matter():
    problem = combinatorial.nominal_nk(15, seed=1)
    first, *others = (
        run(lambda p, scale=scale: scale * problem.function(p), problem.space, 600).to_pandas()
        for scale in (1.0, 2.0**-200, 2.0**200)
    )
    points = [name for name in first if name.startswith("x")]
    assert all(first[points].equals(other[points]) for other in others)


def test_it_finds_the_minimum_of_a_rugged_landscape_without_a_budget():
    problem = combinatorial.nominal_nk(8, seed=2, levels=3)
    least = problem.function({"x": np.argwhere(np.ones([3] * 8))}).min()
    result = run(problem.function, problem.space, None, target=least + 1e-9)
    assert result.stop_reason == "target"
    assert result.evaluations < 3**8 / 4


def test_a_fixed_count_of_ones_is_searched_by_swaps():
    space = md.Space({"x": md.Binary(size=30)}, require=["sum(x) == 5"])
    result = run(lambda p: p["x"] @ WEIGHTS[:30], space, 700)
    assert result.value == pytest.approx(np.sort(WEIGHTS[:30])[:5].sum())


def test_a_huge_integer_is_searched_at_every_scale():
    result = run(lambda p: abs(p["n"] - 123_456_789_012), {"n": md.Integer(0, 10**12)}, 1500)
    assert result.value < 1000


def test_reals_are_refused():
    with pytest.raises(md.InputError, match="needs discrete variables"):
        md.Study({"x": md.Real(0, 1)}, method="anneal")
