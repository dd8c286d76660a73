"""The worked examples run as their guides say."""

import runpy
import shutil
from pathlib import Path

import pytest

from tests.cli_support import mixdice, rows, summary, write

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(tmp_path):
    def copy(name):
        leftovers = shutil.ignore_patterns("study.db*", "study.trials")
        return shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=leftovers) / "study.toml"

    return copy


def test_simulator_goes_on_through_crashes_and_hangs(example):
    study = example("simulator")
    crash = '{ fins = 40, thickness = 3, height = 20, metal = "copper" }'
    hang = '{ fins = 10, thickness = 0.3, height = 60, metal = "copper" }'
    text = study.read_text().replace("budget = 40", f"budget = 20\ninitial = [{crash}, {hang}]")
    result = summary("run", write(study, text))
    table = rows(mixdice("export", study).stdout)
    assert table[0]["error"].startswith("exit status 1: MESH ERROR: NEGATIVE CELL VOLUME")
    assert table[1]["error"].startswith("timeout")
    assert "ITERATING" in (study.parent / "study.trials" / "00001" / "stdout.txt").read_text()
    assert result["evaluations"] == 20
    assert result["outputs"]["mass"] <= 0.4
    assert result["value"] < 50


def test_laboratory_campaign_in_batches_of_four(example):
    study = example("laboratory")
    sheet = study.with_name("results.csv")
    measure = runpy.run_path(str(study.with_name("measure.py")))["main"]
    for _ in range(7):
        assert len(rows(mixdice("suggest", study, sheet, "--append").stdout, ";")) == 4
        measure(sheet)
    status = summary("status", study, sheet)
    assert (status["results"], status["pending"]) == (32, 0)
    # The sheet starts at 14. Most campaigns pass 80, but a few settle on a poorer solvent.
    assert status["value"] > 40
    mixdice("report", study, sheet)
    assert status["best"]["solvent"] in sheet.with_suffix(".html").read_text()


def test_demo_finds_a_feasible_arm(example):
    study = example("demo")
    result = summary("run", write(study, study.read_text().replace("budget = 60", "budget = 20")))
    assert result["failures"] == 0
    assert result["outputs"]["safety_factor"] >= 2.5
    assert result["outputs"]["sag_mm"] <= 3
