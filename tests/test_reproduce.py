"""The reproduction of the papers: its verdicts, its other readings, and one tiny pass."""

import numpy as np
import pandas as pd
import pytest

import mixdice as md
from benchmarks.reproduce import dice, readings, talk
from benchmarks.reproduce.__main__ import main
from benchmarks.reproduce.claims import CONFIRMED, OPEN, REFUTED, judge
from mixdice.problems import quadratic_knapsack


@pytest.mark.parametrize(
    ("worse", "verdict"),
    [
        (["behind"], CONFIRMED),
        (["behind", "level"], OPEN),
        (["behind", "level", "ahead"], REFUTED),
    ],
)
def test_a_claim_needs_every_one_of_its_comparisons(worse, verdict):
    ours = np.random.default_rng(0).normal(size=20)
    others = {"behind": ours + 1, "ahead": ours - 1, "level": ours + np.tile([1, -1], 10)}
    assert judge("", pd.DataFrame({"ours": ours} | others), ["ours"], worse)["verdict"] == verdict


def test_the_protocols_have_the_papers_counts():
    def runs(experiments, name):
        return sum(len(x.problems) * x.seeds for x in experiments if x.name == name)

    assert runs(dice.experiments(), "dice-cv-dice") == 10 * (9 * 100 + 2 * 200)
    assert runs(talk.experiments(), "functions-talk") == 5 * 15 * 11
    assert runs(talk.experiments(), "bayes-talk") == 5 * 9 * 21
    assert all(x.short_seeds for x in dice.experiments() + talk.experiments())


def test_a_repaired_knapsack_drops_its_last_items():
    penalized, repaired = quadratic_knapsack(13, 4), readings.repaired_knapsack(13, 4)
    packings = np.random.default_rng(0).random((30, 13)) < 0.8
    assert (penalized.function({"x": packings}) < 0).any()
    for packing, value in zip(packings, repaired.function({"x": packings})):
        shortened = penalized.function({"x": packing * np.tri(14, 13, -1, dtype=bool)})
        assert value == shortened[shortened >= 0][-1]


def test_selected_parents_are_the_better_half():
    method = readings.with_selected_parents(md.methods.UEDA(population=20, mutation=1.0))
    study = md.Study({"x": md.Integer(0, 3, size=40)}, method=method, seed=0)
    first = study.ask(20)
    for rank, trial in enumerate(first):
        study.tell(trial, rank)
    parents = np.array([trial.params["x"] for trial in first])
    nearest = {(parents != trial.params["x"]).sum(axis=1).argmin() for trial in study.ask(20)}
    assert nearest == set(range(10))


def test_a_second_pass_repeats_no_run_and_reports_the_same(tmp_path):
    arguments = [
        *("--quick", "--folder", str(tmp_path), "--workers", "1"),
        *("--only", "dice-(edas|cv-dice|selected)$|-talk"),
        *("--problems", r"-20$|(sphere\(10|ackley\((8, 2|4|2, 8|10|5, 1, 3))"),
        *("--dice-budget", "400", "--talk-budget", "100", "--inner-budget", "10"),
    ]

    def texts():
        return {path: path.read_text("utf-8") for path in tmp_path.glob("*.[jm]*")}

    main(arguments)
    first = texts()
    main(arguments)
    assert texts() == first
    assert "both lead on nine of eleven" in first[tmp_path / "report.md"]
    assert len(list(tmp_path.glob("*.png"))) == 7
