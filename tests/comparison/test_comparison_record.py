"""A comparison's record holds only runs of the code that it is resumed with."""

import pytest

import mixdice as md


def bowl(function):
    return md.problems.Problem("bowl", {"x": md.Real(0, 1)}, function)


def test_an_edit_is_refused_only_if_it_changes_a_run(tmp_path):
    def compare(function, seeds):
        return md.compare(["random"], [bowl(function)], 5, seeds, storage=tmp_path / "runs")

    first = compare(lambda p: p["x"] * 2, 2)
    assert compare(lambda p: p["x"] + p["x"], 3).runs[:2] == first.runs
    with pytest.raises(md.InputError, match="has changed, and seed 2"):
        compare(lambda p: p["x"] * 3, 4)
    assert len(md.Comparison.load(tmp_path / "runs").runs) == 3
