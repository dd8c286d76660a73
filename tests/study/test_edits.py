"""Results belong to the objective that gave them."""

import functools
import json
import os
import time
import warnings
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas
import pytest

import mixdice as md
from mixdice.study.checks.fingerprint import Fingerprint
from tests.cli_support import mixdice, refusal, rows, summary, write

LINE = {"x": md.Real(0, 100)}
STUDY = """
budget = {budget}
seed = 0
method = "random"
{objective}
[variables]
x = {{ type = "real", low = 0, high = 100 }}
"""

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def old(p):
    return (p["x"] - 20) ** 2


def new(p):
    return 1000 + (p["x"] - 80) ** 2


@pytest.fixture
def run(tmp_path):
    def minimize(objective, budget, space=LINE, **options):
        options = {"seed": 0, "method": "random", "storage": tmp_path / "run.db"} | options
        return md.minimize(objective, space, budget, **options)

    return minimize


@pytest.fixture
def study(tmp_path):
    def written(objective, budget=6):
        return write(tmp_path / "study.toml", STUDY.format(objective=objective, budget=budget))

    return written


def changed():
    return pytest.warns(UserWarning, match="The objective has changed")


def counting(objective, calls):
    return lambda p: calls.append(p) or objective(p)


@pytest.mark.parametrize(
    "options", [{"method": "auto"}, {"vectorized": True}, {"workers": 2}, {"batch": 4}]
)
def test_only_results_of_the_present_objective_are_recommended(run, tmp_path, options):
    first = run(old, 12, **options)
    with changed() as said:
        result = run(new, 24, **options)
    assert len(said) == 1
    assert result.value == pytest.approx(new(result.best))
    assert (result.evaluations, result.outdated) == (24, 12)
    assert [t.value for t in result.trials[:12]] == [t.value for t in first.trials]
    assert {t.status for t in result.trials[:12]} == {"outdated"}
    assert first.trials[0].status == "complete"
    assert md.Study.load(tmp_path / "run.db").result().trials == result.trials
    for given in (result.trials, result.to_pandas()):
        assert md.Study(LINE, initial=given).result().value == result.value


def test_a_spent_budget_still_gives_a_true_value_and_no_stale_target(run):
    run(old, 12)
    with pytest.warns(UserWarning, match="budget is used up"):
        result = run(new, 12, target=999)
    assert (result.value, result.stop_reason) == (new(result.best), "budget")


def test_outdated_results_guide_the_search(run):
    space = {"x": md.Real(-9, 5, size=6)}
    first = run(lambda p: (p["x"] ** 2).sum(), 600, space, method="cmaes")
    with changed():
        result = run(lambda p: (p["x"] ** 2).sum() + 1, 610, space, method="cmaes")
    assert result.value <= first.value + 1


def test_an_edit_that_changes_no_result_loses_nothing(run):
    calls = []
    run(old, 12, method="cmaes")
    result = run(counting(lambda p: p["x"] ** 2 - 40 * p["x"] + 400, calls), 24, method="cmaes")
    uninterrupted = run(old, 24, method="cmaes", storage=None)
    assert [t.params for t in result.trials] == [t.params for t in uninterrupted.trials]
    assert len(calls) == 12 + 3


def test_an_objective_that_counts_its_calls_has_not_changed(run, tmp_path):
    log, state = write(tmp_path / "calls.log", ""), {"calls": 0, "shift": 0}

    def objective(p):
        with log.open("a") as file:
            file.write(".")
        state["calls"] += 1
        return old(p) + state["shift"]

    for budget in (4, 8, 8, 12):
        run(objective, budget)
    assert state["calls"] == 12
    state["shift"] = 1
    with changed():
        run(objective, 16)


def test_an_edit_away_from_the_best_point_is_found(run):
    space = {"m": md.Categorical(["steel", "cfrp"]), "x": md.Real(0, 1)}
    run(lambda p: p["x"] + 5 * (p["m"] == "cfrp"), 20, space)
    with changed():
        result = run(lambda p: p["x"] - 5 * (p["m"] == "cfrp"), 22, space)
    assert result.best["m"] == "cfrp"


def test_results_that_cannot_be_checked_do_not_come_back_with_a_wider_space(run):
    run(old, 4, {"x": md.Real(0, 40)})
    with changed():
        run(new, 8, {"x": md.Real(60, 100)})
    assert run(new, 10).value >= 1000


def test_undoing_an_edit_brings_its_results_back(run):
    first = run(old, 12)
    with changed():
        run(new, 20)
    with pytest.warns(UserWarning, match="changed back"):
        result = run(old, 20)
    assert (result.value, result.outdated) == (first.value, 8)


@pytest.mark.parametrize("noisy", [True, None])
def test_noise_is_told_from_a_change(run, noisy):
    rng = np.random.default_rng(0)
    run(lambda p: old(p) + rng.normal(), 30, noisy=noisy)
    assert run(lambda p: rng.normal() + old(p), 32, noisy=noisy).outdated == 0
    with changed():
        assert run(lambda p: old(p) + rng.normal(50), 40, noisy=noisy).outdated == 32


def test_a_new_version_outdates_what_cannot_be_seen(run, tmp_path, monkeypatch):
    def objective(p):
        return old(p) + float(os.environ["MIXDICE_TEST_SHIFT"])

    monkeypatch.setenv("MIXDICE_TEST_SHIFT", "0")
    run(objective, 6, version="a")
    monkeypatch.setenv("MIXDICE_TEST_SHIFT", "5000")
    with pytest.warns(UserWarning, match="version is now 'b'; 6 outdated results"):
        assert run(objective, 12, version="b").value >= 5000
    assert run(objective, 14).outdated == 6
    with pytest.warns(UserWarning, match="version is now '3'"):
        assert md.Study(LINE, storage=tmp_path / "run.db", version=3).result().best is None


def test_a_run_stops_when_another_takes_over_with_a_new_objective(run):
    def take_over(trial):
        if trial.id == 3:
            with changed():
                run(new, 8)

    with pytest.raises(md.StorageError, match="Another run has changed the objective"):
        run(lambda p: time.sleep(0.051) or old(p), 20, callback=take_over)
    result = run(new, 8)
    assert all(t.value >= 1000 for t in result.trials if t.status == "complete")


@dataclass
class Model:
    shift: float

    def __call__(self, p):
        return self.shift


def module(source):
    namespace = {"__name__": "edited", "np": np, "functools": functools}
    exec(source, namespace)
    return namespace["f"]


@pytest.mark.parametrize(
    "make",
    [
        lambda k: lambda p: k,
        lambda k: lambda p, k=k: k,
        lambda k: functools.partial(max, key=k),
        Model,
        lambda k: Model(k).__call__,
        lambda k: Model(SimpleNamespace(inner=[{"k": k}])),
        lambda k: Model(np.full(3, k)),
        lambda k: Model(list(range(k, 100 + k))),
        lambda k: Model(pandas.DataFrame({"a": [k], "b": ["text"]})),
        lambda k: module(f"def f(p): return [{k} for _ in p]"),
        lambda k: module(f"K = {k}\ndef g(): return K\ndef f(p): return g()"),
        lambda k: module(f"@functools.cache\ndef g(): return {k}\ndef f(p): return g()"),
        lambda k: module(f"class C:\n @property\n def k(s): return {k}\ndef f(p): return C().k"),
        lambda k: module(f"def f(p): return np.{['sin', 'cos'][k - 1]}(p)"),
    ],
)
def test_the_fingerprint_sees_code_and_data(make, tmp_path):
    one, same, other = (Fingerprint(make(k), tmp_path / "run.db") for k in (1, 1, 2))
    assert not same.differences(one.parts)
    assert other.differences(one.parts)


def test_the_fingerprint_ignores_layout_and_keeps_no_digest_of_a_secret(tmp_path):
    one = module("API_KEY = 'a'\ndef f(p): return p[API_KEY]")
    other = module("API_KEY = 'b'\n\ndef f(q):\n    # why\n    return q[ API_KEY ]")
    assert Fingerprint(one, tmp_path).parts == Fingerprint(other, tmp_path).parts


def test_a_data_file_that_the_function_names_is_watched(run, tmp_path):
    data = write(tmp_path / "shift.json", "0")

    def objective(p):
        return old(p) + json.loads(data.read_text())

    run(objective, 6)
    write(data, "5000")
    with pytest.warns(UserWarning, match=r"has changed \(shift.json\)"):
        assert run(objective, 12).value >= 5000


def test_a_file_edited_during_the_run_leaves_no_stale_best(run, tmp_path):
    data = write(tmp_path / "shift.json", "0")
    with changed():
        result = run(
            lambda p: old(p) + json.loads(data.read_text()),
            12,
            callback=lambda trial: trial.id == 5 and write(data, "5000"),
        )
    assert result.value == old(result.best) + 5000


SH = 'command = ["sh", "sim.sh"]'


@pytest.mark.parametrize(
    ("objective", "files"),
    [
        ('command = ["echo", "@"]', {}),
        (SH, {"sim.sh": "echo @"}),
        (SH, {"sim.sh": '. "$(dirname "$0")/limits.sh"; echo $K', "limits.sh": "K=@"}),
        ('command = ["cat", "deck"]\ntemplates = { deck = "deck.in" }', {"deck.in": "@"}),
        (
            'command = ["sh", "deck"]\ntemplates = { deck = "deck.in" }',
            {"deck.in": 'cat "{here}/mesh.dat"', "mesh.dat": "@"},
        ),
        ('command = ["echo", "a1=1 a2=2"]\npatterns = { value = "a@=" }', {}),
        (
            'command = ["{python}", "-SB", "sim.py"]',
            {"sim.py": "from physics import K\nprint(K)", "physics.py": "K = @"},
        ),
    ],
)
def test_an_edit_of_a_command_or_of_what_it_names(study, tmp_path, objective, files):
    def edit(value, budget):
        for name, text in files.items():
            write(tmp_path / name, text.replace("@", value))
        return study(objective.replace("@", value), budget)

    with warnings.catch_warnings(action="always"):
        assert summary("run", edit("1", 3))["value"] == 1
        assert not mixdice("status", edit("1", 3)).stderr
        path = edit("2", 8)
        assert "has changed since these results" in mixdice("status", path).stderr
        outcome = mixdice("run", path, "--json")
    assert outcome.stderr.count("\n") == 1
    assert "3 outdated results" in outcome.stderr
    assert json.loads(outcome.stdout)["value"] == 2
    trials = sorted(folder.name for folder in (tmp_path / "study.trials").iterdir())
    assert trials == [f"{trial:05d}" for trial in range(8)]


def test_a_comment_in_a_script_loses_nothing(study, tmp_path):
    write(tmp_path / "sim.sh", "echo 1")
    mixdice("run", study(SH, 4))
    before = rows(mixdice("export", study(SH)).stdout)
    write(tmp_path / "sim.sh", "# the solver\necho 1")
    assert summary("run", study(SH, 6))["outdated"] == 0
    assert rows(mixdice("export", study(SH)).stdout)[:4] == before


def test_a_version_in_the_toml_holds_for_every_view(study):
    mixdice("run", study('command = ["echo", "1"]'))
    path = study('command = ["echo", "1"]\nversion = "new mesh"', 8)
    assert summary("status", path)["best"] is None
    with warnings.catch_warnings(action="always"):
        assert summary("run", path)["outdated"] == 6


def test_a_broken_edit_changes_nothing(study, tmp_path):
    write(tmp_path / "sim.sh", "echo 1")
    before = summary("run", study(SH, 4))
    write(tmp_path / "sim.sh", "ecko 1")
    assert "ecko: not found" in refusal("run", study(SH, 99))
    write(tmp_path / "sim.sh", "echo 1")
    assert summary("run", study(SH, 4)) == before


@pytest.mark.parametrize("corrected", [[({"x": 5}, 4905)], [({"x": 6}, 4905)], []])
def test_a_correction_of_initial_holds(run, tmp_path, corrected):
    kept = [({"x": 1}, 2000)] * bool(corrected)
    run(new, 3, initial=[*kept, ({"x": 5}, 0.4905)])
    with pytest.warns(UserWarning, match="corrected or left out 1 result "):
        run(new, 6, initial=kept + corrected)
    for result in (
        run(new, 6, initial=kept + corrected),
        run(new, 6),
        md.Study.load(tmp_path / "run.db").result(),
    ):
        assert min(trial.value for trial in result.trials) >= 1000
        assert len(result.trials) == 6 + len(kept + corrected)


def test_a_correction_of_a_value_outside_the_space_holds(run):
    assert run(new, 1, initial=[({"x": 100.2}, 7)]).value == 7
    assert run(new, 1, initial=[({"x": 100.2}, 7)]).value == 7
    with pytest.warns(UserWarning, match="corrected"), pytest.warns(UserWarning, match="outside"):
        assert run(new, 1, initial=[({"x": 1002}, 7)]).value >= 1000


def test_points_to_try_take_back_no_result(run):
    run(new, 3, initial=[({"x": 5}, 7)])
    assert run(new, 6, initial=[{"x": 9}]).value == 7


def test_a_correction_reaches_a_study_that_is_open(tmp_path):
    options = {"storage": tmp_path / "run.db", "method": "random"}
    first = md.Study(LINE, initial=[({"x": 5}, 0.4905)], **options)
    trial = first.ask()
    with pytest.warns(UserWarning, match="corrected"):
        md.Study(LINE, initial=[({"x": 5}, 4905)], **options)
    first.tell(trial, 9000)
    assert first.result().value == 4905


@pytest.mark.parametrize("rule", ["x >= 3", lambda p: p["x"] >= 3])
def test_no_view_recommends_what_the_latest_rules_forbid(run, tmp_path, rule):
    path = tmp_path / "run.db"
    run(lambda p: p["x"], 3, initial=[{"x": 1}, {"x": 4}, {"x": 5}])
    md.Study(md.Space(LINE, [rule]), storage=path)
    assert md.Study.load(path).result().best == summary("status", path)["best"] == {"x": 4}
    md.Study(md.Space(LINE, [lambda p: True]), storage=path)
    assert md.Study.load(path).result().best == {"x": 1}
    with pytest.warns(UserWarning, match="cannot be checked"):
        md.Study.load(path).add({"x": 0}, 0)
    assert md.Study.load(path).result().best == {"x": 1}
    assert md.Study(LINE, storage=path).result().best == {"x": 0}


def test_status_goes_by_the_toml_as_it_is_now(study, tmp_path):
    objective = 'command = ["echo", "{x}"]\ninitial = [{ x = 1 }, { x = 4 }]\n'
    mixdice("run", study(objective, 2))
    before = (tmp_path / "study.db").read_bytes()
    outcome = mixdice("status", study(objective + 'require = ["x >= 3"]'), "--json")
    assert json.loads(outcome.stdout)["best"] == {"x": 4}
    assert "set aside: trial 0 (value 1), since it breaks 'x >= 3'" in outcome.stderr
    assert summary("status", study(objective + "[constraints]\nvalue = { min = 2 }"))["value"] == 4
    assert (tmp_path / "study.db").read_bytes() == before


def test_old_trial_folders_are_neither_lost_nor_mixed(study, tmp_path):
    mixdice("run", study('command = ["echo", "1"]', 4))
    (tmp_path / "study.db").unlink()
    assert "study.trials-old1" in mixdice("run", study('command = ["echo", "2"]', 2)).stderr
    for folder, printed in (("study.trials-old1", ["1\n"] * 4), ("study.trials", ["2\n"] * 2)):
        assert [x.read_text() for x in (tmp_path / folder).glob("*/stdout.txt")] == printed


@pytest.mark.parametrize(
    "source",
    [
        "class C:\n def __init__(s): s.k = @\ndef f(p): return C().k",
        "class A:\n def k(s): return @\nclass B(A):\n def k(s): super().k()\nf = lambda p: B",
        "def f(p): return f.k\nf.k = @",
        "class C: pass\nmany = [C() for _ in range(99)]\nmany[0].k = @\nf = lambda p: many",
        "from scipy.interpolate import CubicSpline as S\ns = S([0, 1], [0, @])\nf = lambda p: s",
        "from sklearn import pipeline, tree\nT = tree.DecisionTreeRegressor\n"
        "m = pipeline.Pipeline([('t', T())]).fit([[0], [1]], [0, @])\nf = lambda p: m",
    ],
    ids=["init", "super", "attribute", "many objects", "spline", "pipeline"],
)
def test_the_fingerprint_sees_into_classes_and_models(source, tmp_path):
    one, same, other = (Fingerprint(module(source.replace("@", k)), tmp_path) for k in "112")
    assert not same.differences(one.parts)
    assert other.differences(one.parts)


def test_a_file_is_found_whose_folder_is_named_elsewhere(tmp_path):
    write(tmp_path / "k.txt", "1")
    objective = module(f"HERE = {str(tmp_path)!r}\ndef f(p): return open(f'{{HERE}}/k.txt')")
    assert list(Fingerprint(objective, tmp_path / "run.db").files) == ["file k.txt"]


def test_a_constant_counts_in_a_dict_that_the_objective_adds_to(run):
    source = "C = {{'load': {}}}\ndef f(p):\n C.update(p)\n return C['load']"
    run(module(source.format(1)), 4)
    with changed():
        assert run(module(source.format(2)), 8).value == 2


def test_a_file_that_the_objective_writes_now_and_then_costs_no_calls(run, tmp_path):
    calls, log = [], tmp_path / "best.txt"

    def objective(p):
        return len(calls) % 4 == 2 and log.write_text(str(p))

    for budget in (4, 8, 12):
        run(counting(objective, calls), budget)
    assert len(calls) == 12


@pytest.mark.parametrize("edited_in", [1, 2, 3])
def test_an_edit_during_an_evaluation_and_its_undoing_leave_nothing_stale(run, tmp_path, edited_in):
    data, calls = write(tmp_path / "shift.json", "1000"), []

    def objective(p):
        if len(calls) == 4 + edited_in:
            write(data, "0")
        return p["x"] + json.loads(data.read_text())

    run(counting(objective, calls), 4)
    with changed():
        result = run(counting(objective, calls), 12)
    assert all(t.value <= 100 for t in result.trials if t.status == "complete")
    write(data, "1000")
    with pytest.warns(UserWarning, match="changed back"):
        assert run(counting(objective, calls), 12).value >= 1000


def test_runs_that_start_together_after_an_edit_go_on_together(run):
    run(old, 6)
    is_first = iter([True])

    def objective(p):
        if next(is_first, False):
            with changed():
                run(objective, 12)
        return new(p)

    result = run(objective, 16)
    assert (result.evaluations, result.outdated) == (16, 6)


def test_a_failure_that_was_told_is_not_run_again_after_an_edit(run, tmp_path):
    run(old, 4)
    md.Study.load(tmp_path / "run.db").add({"x": 1}, md.Failure("no licence"))
    with changed():
        assert run(new, 12).trials[4].error == "no licence"
