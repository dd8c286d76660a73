import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import mixdice as md
from mixdice.store import database, serialization

SPACE = {"x": md.Real(-5, 10), "n": md.Integer(0, 20), "m": md.Categorical(["a", "b", "c"])}
OPTIONS = {"method": "cmaes+umda", "seed": 0}
PRELUDE = """
import os, signal, sys, time
import mixdice as md
SPACE = {"x": md.Real(-5, 10), "n": md.Integer(0, 20), "m": md.Categorical(["a", "b", "c"])}
OPTIONS = {"method": "cmaes+umda", "seed": 0, "storage": sys.argv[1]}
def cost(p): return (p["x"] - 1) ** 2 + abs(p["n"] - 7) + (p["m"] != "b")
"""


def cost(p):
    return (p["x"] - 1) ** 2 + abs(p["n"] - 7) + (p["m"] != "b")


def history(result):
    return [(trial.id, trial.params, trial.value) for trial in result.trials]


def start(code, path):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), str(path)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my run #1?.db"


def test_stopping_after_each_evaluation_changes_nothing(path):
    for budget in range(1, 31):
        result = md.minimize(cost, SPACE, budget, storage=path, **OPTIONS)
    assert history(result) == history(md.minimize(cost, SPACE, 30, **OPTIONS))
    again = md.minimize(cost, SPACE, 30, storage=path, callback=pytest.fail, **OPTIONS)
    assert again.evaluations == 30
    assert [file.name for file in path.parent.iterdir()] == [path.name]


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
@pytest.mark.parametrize("batch", [None, 4])
def test_a_killed_run_keeps_slow_results_and_redoes_the_unfinished_point(path, how, batch):
    md.Study(SPACE, budget=40, storage=path, **OPTIONS)  # the file keeps what `--salt` draws
    process = start(
        f"""
        calls = []
        def slow(p):
            calls.append(p)
            if len(calls) == 14:
                os.kill(os.getpid(), signal.{how})
            time.sleep(0.05 * (len(calls) > 11))
            return cost(p)
        md.minimize(slow, SPACE, 40, batch={batch}, **OPTIONS)
        """,
        path,
    )
    process.communicate()
    assert process.returncode == -getattr(signal, how)
    assert md.Study.load(path).result().evaluations == 13
    resumed = md.minimize(cost, SPACE, 40, storage=path, batch=batch, **OPTIONS)
    assert history(resumed) == history(md.minimize(cost, SPACE, 40, batch=batch, **OPTIONS))
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_fast_results_are_saved_while_a_later_evaluation_hangs(path):
    def objective(params):
        calls.append(params)
        deadline = time.monotonic() + 20
        while len(calls) == 6 and md.Study.load(path).result().evaluations < 5:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return 1.0

    calls = []
    assert md.minimize(objective, SPACE, 6, storage=path, **OPTIONS).failures == 0


def test_a_changed_callable_holds_for_the_points_already_drawn(path):
    md.minimize(cost, md.Space(SPACE, lambda p: p["x"] < 9), 1, storage=path, **OPTIONS)
    result = md.minimize(cost, md.Space(SPACE, lambda p: p["x"] < -4), 20, storage=path, **OPTIONS)
    assert all(trial.params["x"] < -4 for trial in result.trials[1:])


def test_a_failure_may_give_an_exception_as_its_reason(path):
    study = md.Study(SPACE, storage=path, **OPTIONS)
    study.tell(study.ask(), md.Failure(ValueError("no mesh")))
    assert md.Study.load(path).result().trials[0].error == "no mesh"


def test_trials_with_numpy_extras_are_equal_after_loading(path):
    result = md.minimize(lambda p: {"value": 1, "e": np.cos(p["x"])}, SPACE, 2, storage=path)
    assert md.Study.load(path).result().trials == result.trials


def test_a_constraint_on_text_is_refused_without_calling_the_file_damaged(path):
    md.minimize(lambda p: {"value": 1, "mesh": "fine"}, SPACE, 1, storage=path, **OPTIONS)
    with pytest.raises(md.StorageError, match="'mesh' of its trials is not a number"):
        md.Study(SPACE, constraints={"mesh": (0, 1)}, storage=path)


def test_sqlites_name_for_memory_makes_no_file():
    with pytest.raises(md.InputError, match="path of a file"):
        md.Study(SPACE, storage=":memory:")


def test_a_result_is_not_told_to_the_study_that_took_the_files_place(path):
    old = md.Study(SPACE, storage=path, method="random", seed=0)
    trial = old.ask()
    path.unlink()
    new = md.Study(SPACE, storage=path, method="random", seed=1)
    new.ask()
    with pytest.raises(md.StorageError, match="replaced by another study"):
        old.tell(trial, 5.0)
    assert new.result().evaluations == 0


def test_a_result_whose_file_has_gone_is_in_the_error(path):
    with pytest.raises(md.StorageError, match="no study file") as caught:
        md.minimize(lambda p: path.unlink() or 7.0, SPACE, 5, storage=path, **OPTIONS)
    assert caught.value.result.value == 7.0


@pytest.mark.parametrize("labels", [[1, "a"], [1, (1, 2)]])
def test_an_array_of_mixed_labels_outside_the_space_comes_back_when_it_widens(path, labels):
    parts = md.Categorical(labels, size=2)
    md.Study({"x": md.Real(0, 1), "parts": parts}, storage=path).add({"x": 2, "parts": labels}, 1)
    wider = md.Study({"x": md.Real(0, 3), "parts": parts}, storage=path)
    assert wider.result().best["parts"].tolist() == labels


def test_asking_after_loading_overlaps_with_nothing(path):
    grid = {"a": md.Integer(1, 3), "b": md.Integer(1, 3)}
    study = md.Study(grid, "max", budget=9, seed=0, storage=path, method="random")
    first = study.ask(4)
    study.tell(first[2], 1.0)
    study.tell(first[0], None)
    loaded = md.Study.load(path)
    assert loaded.pending == [first[1], first[3]]
    assert len({repr(trial.params) for trial in first + loaded.ask(4)}) == 8
    loaded.tell(first[1], 2.0)
    assert study.result().value == 2.0


def test_everything_told_comes_back(path):
    labels = [None, True, 1, "1", 2.5, (1,), (1, ("a", None)), [1], {"depth": 3}, "é\ud800"]
    space = {"x": md.Categorical(labels), "v": md.Real(0, 1, size=2, when={"x": [(1,), None]})}
    study = md.Study(space, method="random", seed=2**70, storage=path)
    outcomes = [-np.inf, md.Failure("bad \ud800"), {"value": 0.1, "log": [1, "a"]}, 1e300, np.nan]
    for at, trial in enumerate(study.ask(40)):
        study.tell(trial, outcomes[at % 5])
    study.add({"x": None, "v": np.array([0.5, 7.0])}, 3)
    loaded = md.Study.load(path)
    assert loaded.seed == 2**70
    assert len(loaded.result().trials) == 41
    for old, new in zip(study.result().trials, loaded.result().trials):
        assert repr(old.params["x"]) == repr(new.params["x"])
        assert np.array_equal(old.params.get("v"), new.params.get("v"))
        assert (old.status, old.outputs, old.feasible) == (new.status, new.outputs, new.feasible)
        assert new.error == (old.error and old.error.replace("\ud800", "?"))


def test_what_cannot_be_stored_is_refused_before_any_evaluation(path):
    with pytest.raises(md.InputError, match=r"'x'.*cannot be saved"):
        md.minimize(pytest.fail, {"x": md.Categorical([len, max])}, 5, storage=path)
    assert not path.exists()


def test_initial_is_not_recorded_twice_on_resume(path):
    point = {"x": 1.0, "n": 7, "m": "b"}
    initial = [(point, 0.0), (point, 0.0), point | {"n": 8}]
    for budget in (3, 6):
        result = md.minimize(cost, SPACE, budget, initial=initial, storage=path, **OPTIONS)
    assert history(result) == history(md.minimize(cost, SPACE, 6, initial=initial, **OPTIONS))
    assert len(result.trials) == 8


@pytest.mark.parametrize(
    "code",
    [
        "md.minimize(lambda p: print(p) or time.sleep(0.01) or 1, SPACE, 60, **OPTIONS)",
        """
        study = md.Study(SPACE, **OPTIONS)
        for _ in range(30):
            trial = study.ask()
            print(trial.params)
            study.tell(trial, 1)
        """,
    ],
    ids=["minimize", "ask"],
)
def test_two_processes_share_one_file(path, code):
    outputs = [process.communicate() for process in [start(code, path), start(code, path)]]
    assert [errors for _, errors in outputs] == ["", ""]
    called = [line for out, _ in outputs for line in out.splitlines() if line.startswith("{")]
    saved = [repr(trial.params) for trial in md.Study.load(path).result().trials]
    assert sorted(called) == sorted(saved)
    assert len(set(saved)) == 60


def test_the_space_can_be_widened_and_narrowed(path):
    before = md.minimize(cost, SPACE, 40, storage=path, **OPTIONS)
    changed = {
        "m": md.Categorical(["d", "c", "b"]),
        "x": md.Real(2, 20),
        "n": md.Integer(0, 40),
        "grain": md.Binary(when={"m": ["d"]}),
    }
    after = md.minimize(cost, changed, 70, storage=path, **OPTIONS)
    assert history(after)[:40] == history(before)
    new = [trial.params for trial in after.trials[40:]]
    assert all(params["x"] >= 2 and params["m"] != "a" for params in [*new, after.best])
    assert new[0]["m"] == "d"
    assert history(md.Study.load(path).result()) == history(after)
    back = md.Study(SPACE, storage=path, **OPTIONS).result()
    assert history(back) == history(after)
    assert back.value <= before.value


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"space": SPACE | {"extra": md.Real(0, 1)}}, "no value for the variable 'extra'"),
        ({"space": {"x": SPACE["x"], "m": SPACE["m"]}}, "variable 'n'"),
        ({"space": SPACE | {"m": md.Real(0, 1)}}, "'m' changed its kind"),
        ({"space": SPACE | {"x": md.Categorical(["low"])}}, "'x' held numbers"),
        ({"space": SPACE | {"x": md.Real(0, 1, size=2)}}, "size"),
        ({"direction": "max"}, "objectives"),
        ({"constraints": {"stress": (None, 1)}}, "no output 'stress'"),
    ],
)
def test_a_change_that_cannot_be_reconciled_leaves_the_file_untouched(path, change, cause):
    md.minimize(cost, SPACE, 10, storage=path, **OPTIONS)
    before = path.read_bytes()
    with pytest.raises(md.StorageError, match=cause):
        md.Study(**{"space": SPACE, "storage": path, **OPTIONS, **change})
    assert path.read_bytes() == before


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: path.write_text("x,y\n1,2\n" * 50), "not a mixdice study"),
        (lambda path: path.write_text("x"), "not a mixdice study"),
        (lambda path: path.unlink() or run_sql(path, "CREATE TABLE t (x)"), "not a mixdice study"),
        (lambda path: run_sql(path, "PRAGMA user_version = 99"), "newer"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "damaged"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size)),
            "damaged",
        ),
        (lambda path: run_sql(path, "DELETE FROM trials WHERE id = 5"), "damaged"),
        (lambda path: run_sql(path, "UPDATE trials SET point = x'00' WHERE id = 5"), "damaged"),
        (lambda path: run_sql(path, "UPDATE trials SET outputs = '{' WHERE id = 5"), "damaged"),
    ],
)
def test_a_foreign_damaged_or_newer_file_is_refused_untouched(path, harm, cause):
    md.minimize(cost, SPACE, 100, storage=path, **OPTIONS)
    harm(path)
    before = path.read_bytes()
    with pytest.raises(md.StorageError, match=cause):
        md.minimize(cost, SPACE, 200, storage=path, **OPTIONS)
    with pytest.raises(md.StorageError, match=cause):
        md.Study.load(path)
    assert path.read_bytes() == before


def test_a_missing_file_or_folder_is_named(path):
    with pytest.raises(md.StorageError, match="no study file"):
        md.Study.load(path)
    with pytest.raises(md.StorageError, match="no folder"):
        md.Study(SPACE, storage=path / "run.db")
    assert not path.exists()


def test_a_full_disk_gives_a_clear_error_and_a_valid_file(path):
    md.minimize(cost, SPACE, 50, storage=path, **OPTIONS)
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(sys.argv[1]) + 9000, -1))
        try:
            md.minimize(cost, SPACE, 1000, **OPTIONS)
        except md.StorageError as error:
            print(error, error.result.evaluations > 50)
        """
    out, errors = start(code, path).communicate()
    assert "disk full" in out, errors
    assert out.endswith("True\n")
    resumed = md.minimize(cost, SPACE, 400, storage=path, **OPTIONS)
    assert history(resumed)[:400] == history(md.minimize(cost, SPACE, 400, **OPTIONS))


def test_without_its_snapshot_a_study_goes_on_from_the_trials(path):
    first = md.minimize(cost, SPACE, 150, storage=path, **OPTIONS)
    run_sql(path, "UPDATE snapshot SET structure = 'damaged'")
    values = [
        trial.value for trial in md.minimize(cost, SPACE, 170, storage=path, **OPTIONS).trials
    ]
    assert np.median(values[150:]) < np.median(values[:20]) / 2
    assert min(values) <= first.value


@dataclass(frozen=True)
class Walk(md.methods.Method):
    def start(self, task, warm, rng):
        return {"at": rng.random(len(task.layout))}

    def propose(self, task, state, count, rng):
        steps = rng.normal(0, 0.1, (count, len(task.layout)))
        return md.methods.Proposal(task.layout.from_unit(state["at"] + steps))

    def update(self, task, state, results, rng):
        return {"at": task.layout.to_unit(results.points[results.order[0]])}


def test_a_method_of_your_own_resumes_exactly(path):
    for budget in (7, 20):
        result = md.minimize(cost, SPACE, budget, storage=path, method=Walk(), seed=0)
    assert history(result) == history(md.minimize(cost, SPACE, 20, method=Walk(), seed=0))
    loaded = start("print(md.Study.load(sys.argv[1]).result().evaluations)", path)
    assert loaded.communicate()[0] == "20\n"


def test_a_loaded_study_never_suggests_without_its_callable_requirement(path):
    space = md.Space(SPACE, require=[lambda params: params["n"] > 10])
    study = md.Study(space, storage=path, **OPTIONS)
    study.add({"x": 0, "n": 0, "m": "a"}, -1)
    trial = study.ask()
    loaded = md.Study.load(path)
    loaded.tell(trial, 5)
    assert loaded.result().value == study.result().value == 5
    with pytest.raises(md.InputError, match="callable in require"):
        loaded.ask()


def test_a_file_of_format_1_opens_whole_and_goes_on(path):
    data = Path(__file__).parents[1] / "data"
    shutil.copy(data / "format-1.db", path)
    study = md.Study.load(path)
    found = [[t.id, repr(t.params), t.status, t.outputs, t.error] for t in study.result().trials]
    assert found == json.loads((data / "format-1.json").read_text())
    assert len(study.pending) == 2
    study.tell(study.ask(), {"mass": -1, "stiffness": 1e9, "stress": 0})
    assert [trial.value["mass"] for trial in md.Study.load(path).result().pareto] == [-1]


@pytest.mark.parametrize("name", ["format-1-options", "format-2"])
def test_a_released_file_keeps_its_trials_and_its_methods_options(path, name):
    data = Path(__file__).parents[1] / "data"
    shutil.copy(data / f"{name}.db", path)
    before = path.read_bytes()
    method = md.methods.Compose(
        md.methods.CMAES(population=7), md.methods.DICE(population=10, repair="nearest")
    )
    expected = json.loads((data / f"{name}.json").read_text())

    def whole(study):
        assert study.store.settings.method == method
        return [[t.id, t.params, t.status, t.outputs, t.error] for t in study.result().trials]

    study = md.Study.load(path)
    assert whole(study) == expected
    assert path.read_bytes() == before
    study.tell(study.ask(), 99.0)
    assert run_sql(path, "PRAGMA user_version") == [(2,)]
    assert whole(md.Study.load(path))[:-1] == expected


def test_a_file_of_format_1_is_checked_against_the_objective_and_untouched_if_refused(path):
    shutil.copy(Path(__file__).parents[1] / "data" / "format-1-options.db", path)
    before = path.read_bytes()
    with pytest.raises(md.StorageError, match="objectives"):
        md.maximize(cost, SPACE, 30, storage=path)
    assert path.read_bytes() == before
    assert md.minimize(cost, SPACE, 25, storage=path, **OPTIONS).outdated == 0
    path.write_bytes(before)
    with pytest.warns(UserWarning, match="has changed"):
        assert md.minimize(lambda p: cost(p) + 99, SPACE, 25, storage=path, **OPTIONS).value >= 99


@pytest.mark.parametrize("name", [*md.methods.NAMES, "cmaes+cv-dice"])
def test_every_method_is_saved_by_a_name_that_no_move_changes(name):
    method = md.methods.as_method(name)
    text = json.dumps(serialization.encode(method))
    assert "mixdice" not in text
    assert serialization.decode(json.loads(text)) == method


def test_no_flipped_bit_changes_a_trial_in_silence(path):
    def contents():
        study = md.Study.load(path)
        trials = [(t, t.seconds) for t in study.result().trials]
        return trials, study.pending, study.seed, study.budget, repr(study.space)

    md.minimize(lambda p: cost(p) if p["n"] < 15 else np.nan, SPACE, 40, storage=path, **OPTIONS)
    whole, data, refused = contents(), path.read_bytes(), 0
    rng = np.random.default_rng(0)
    for at in rng.choice(np.flatnonzero(np.frombuffer(data, np.uint8)), 300):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << rng.integers(8)]) + data[at + 1 :])
        try:
            assert contents() == whole
        except md.StorageError:
            refused += 1
    assert refused > 50


def test_commits_are_flushed_to_outlast_a_power_cut(path):
    with closing(database.begin(path, write=True, create=True)) as db:
        settings = [db.execute(f"PRAGMA {x}").fetchone() for x in ("synchronous", "fullfsync")]
    assert settings == [(3,), (1,)]


def test_a_path_as_an_output_comes_back_as_its_text(path):
    md.minimize(lambda p: {"value": 1, "mesh": Path("a") / "b"}, SPACE, 1, storage=path, **OPTIONS)
    assert md.Study.load(path).result().best_trial.outputs["mesh"] == str(Path("a") / "b")
