"""The DICE paper's problem domains, and the readers of benchmark files."""

import itertools

import numpy as np
import pytest

import mixdice as md
from mixdice import problems
from mixdice.problems import DICE_DOMAINS, read_cnf, read_qubo


def every_point(d, levels):
    return np.array(list(itertools.product(range(levels), repeat=d)))


def degree(problem, d, levels):
    """The most variables that interact, by the discrete Fourier transform of all values."""
    values = problem({"x": every_point(d, levels)}).reshape([levels] * d)
    return np.count_nonzero(np.argwhere(abs(np.fft.fftn(values)) > 1e-8), axis=1).max()


@pytest.mark.parametrize("name", DICE_DOMAINS)
def test_a_seed_gives_one_instance_for_points_and_batches(name):
    problem, same, other = (DICE_DOMAINS[name](20, seed) for seed in (1, 1, 2))
    x = problem.space.layout.sample(30, np.random.default_rng(0)).astype(int)
    values = problem({"x": x})
    assert [same({"x": row}) for row in x] == pytest.approx(values)
    assert (other({"x": x}) != values).any()


@pytest.mark.parametrize(
    ("name", "levels", "expected"),
    [("multary-qubo", 4, 2), ("multary-cubo", 4, 3), ("max-sat", 2, 3), ("graph-colouring", 3, 2)]
    + [(f"{kind}-nk{k}", 4, k + 1) for kind in ("nominal", "tessellation") for k in (2, 3, 4)],
)
def test_so_many_variables_interact(name, levels, expected):
    problem = DICE_DOMAINS[name](6)
    assert (problem.space.layout.levels == levels).all()
    assert degree(problem, 6, levels) == expected


def test_the_forms_are_those_of_table_1():
    x = np.array([0, 3, 1, 2, 2])
    weights = np.random.default_rng([7, 5]).normal(size=(5, 5)) / 5
    spins = 2 * x / 3 - 1
    assert problems.multary_qubo(5, 7)({"x": x}) == pytest.approx(spins @ weights @ spins)
    weights = np.random.default_rng([7, 5]).normal(size=(5, 5, 5)) / 5**1.5
    cubic = np.einsum("ijk,i,j,k", weights, x / 3, x / 3, x / 3)
    assert problems.multary_cubo(5, 7)({"x": x}) == pytest.approx(cubic)


def test_clauses_and_edges_are_at_the_phase_transition():
    # Each clause holds at 7 of 8 points, and each edge at 2 of 3.
    assert problems.max_sat(10)({"x": every_point(10, 2)}).mean() == 55 * 7 / 8
    assert problems.graph_colouring(8)({"x": every_point(8, 3)}).mean() == pytest.approx(19 * 2 / 3)


def test_an_overfull_knapsack_is_worse_than_an_empty_one():
    values = problems.quadratic_knapsack(10)({"x": every_point(10, 2)})
    assert values[-1] == values.min() < values[0] == 0 < values.max()


@pytest.mark.parametrize(("name", "d"), [("max-sat", 2), ("nominal-nk4", 4), ("multary-cubo", 999)])
def test_an_impossible_size_is_refused(name, d):
    with pytest.raises(md.InputError, match=r"at least|limit"):
        DICE_DOMAINS[name](d)


def written(tmp_path, text):
    (tmp_path / "instance.txt").write_bytes(text.encode())
    return tmp_path / "instance.txt"


def test_a_qubo_file_counts_an_entry_off_the_diagonal_twice(tmp_path):
    problem = read_qubo(written(tmp_path, "\ufeff3 3\r\n1 1 -4\r\n1 3 2.5\r\n\r\n2 3\t-1\r\n"), -4)
    x, q = every_point(3, 2), np.array([[-4, 0, 2.5], [0, 0, -1], [2.5, -1, 0]])
    assert problem({"x": x}).tolist() == [row @ q @ row for row in x]
    assert md.minimize(problem, problem.space, method="dice").value == problem.optimum


def test_a_cnf_file_as_satlib_writes_it(tmp_path):
    text = "c made up\np cnf 3  3 \n 1 -2 0\n3 0 -1\n2 -3 0\n%\n0\n\n"
    problem, x = read_cnf(written(tmp_path, text), satisfiable=True), every_point(3, 2)
    expected = [(a or not b) + c + (not a or b or not c) for a, b, c in x.tolist()]
    assert problem({"x": x}).tolist() == expected
    assert problem.optimum == 3


def test_a_miscounted_cnf_file_is_read_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="announces 3 clauses and has 2"):
        problem = read_cnf(written(tmp_path, "p cnf 2 3\n1 0\n-2"), satisfiable=True)
    assert problem.optimum == problem({"x": np.array([1, 0])}) == 2


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_qubo, "", "empty"),
        (read_qubo, "2 2\n1 2 3", "announces 2 entries and has 1"),
        (read_qubo, "2 1\n0 1 3", "line 2.*from 1 to 2"),
        (read_qubo, "2 1\n1 2", "line 2.*i j q"),
        (read_cnf, "1 2 0", "line 1.*p cnf"),
        (read_cnf, "p cnf 2 1\n1 3 0", "line 2.*from 1 to 2"),
    ],
)
def test_a_broken_file_is_named(tmp_path, read, text, message):
    with pytest.raises(md.InputError, match=message):
        read(written(tmp_path, text))
