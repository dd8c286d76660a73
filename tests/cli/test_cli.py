"""study.toml, and the commands that run a study and show it."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import mixdice as md
from tests.cli_support import mixdice, refusal, rows, summary, write

VARIABLES = """
[variables]
x = { type = "real", low = -1, high = 1 }
metal = { type = "categorical", choices = ["steel", "=cmd()"] }
coated = { type = "binary", when = { metal = ["steel"] } }
ribs = { type = "integer", low = -3, high = 3, size = 2 }
"""
MODEL = """
import os

def cost(p):
    return p["x"] ** 2

def several(p):
    if p["x"] > 0.6:
        raise ValueError("=melted")
    return {"mass": p["x"], "stiffness": p["x"] ** 3, "note": "@home"}

def chatty(p):
    print("working")
    os.write(1, b"still working")
    return p["x"]

def broken(p):
    return p["y"]
"""
START = 'budget = 8\nmethod = "random"\nfunction = "model.py:cost"\n'


@pytest.fixture
def study(tmp_path):
    write(tmp_path / "model.py", MODEL)
    return lambda text=START, more=VARIABLES: write(tmp_path / "study.toml", text + more)


def start(*arguments):
    command = [sys.executable, "-m", "mixdice", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_help_does_not_load_numpy():
    code = "import sys, mixdice.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_init_writes_a_study_that_runs_and_never_overwrites(tmp_path):
    mixdice("init", tmp_path / "new")
    path = tmp_path / "new" / "study.toml"
    write(path, path.read_text().replace("budget = 40", "budget = 6"))
    result = summary("run", path)
    assert (result["evaluations"], result["failures"]) == (6, 0)
    assert "already exists" in refusal("init", tmp_path / "new")
    assert "budget = 6" in path.read_text()


def test_run_gives_the_librarys_result(study):
    result = summary("run", study(START + "seed = 3\n"))
    space = md.Study.load(study().with_suffix(".db")).space
    expected = md.minimize(lambda p: p["x"] ** 2, space, 8, method="random", seed=3)
    assert (result["value"], result["stop_reason"]) == (expected.value, "budget")
    assert result["best"] == expected.best | {"ribs": expected.best["ribs"].tolist()}


def test_a_study_without_a_seed_resumes(study):
    path = study()
    first = summary("run", path)
    before = rows(mixdice("export", path).stdout)
    assert summary("run", path) == first
    longer = summary("run", study(START.replace("8", "12")))
    assert (longer["evaluations"], longer["seed"]) == (12, first["seed"])
    assert rows(mixdice("export", path).stdout)[:8] == before


def test_several_objectives_constraints_and_failures_reach_every_view(study, tmp_path):
    goals = '[objectives]\nmass = "min"\nstiffness = "max"\n[constraints]\nmass = { min = -0.5 }\n'
    path = study(START.replace("cost", "several").replace("8", "30") + "seed = 0\n" + goals)
    printed = mixdice("run", path).stdout
    assert "Pareto front" in printed
    assert "ValueError: =melted" in printed
    status = summary("status", tmp_path / "study.db")
    mixdice("export", path, "--out", tmp_path / "all.csv")
    table = rows((tmp_path / "all.csv").read_text())
    assert status["failures"] == sum(float(row["x"]) > 0.6 for row in table) > 0
    assert len(status["pareto"]) == sum(-0.5 <= float(row["x"]) <= 0.6 for row in table)
    assert {row["metal"] for row in table} == {"steel", "'=cmd()"}
    assert {row["note"] for row in table} == {"'@home", ""}
    assert all((row["coated"] == "") == (row["metal"] != "steel") for row in table)
    mixdice("export", path, "--out", tmp_path / "all.xlsx")
    for sheet in ("all.csv", "all.xlsx"):
        again = summary("status", path, tmp_path / sheet)
        assert (again["best"], again["failures"]) == (status["best"], status["failures"])


def test_export_of_a_study_made_in_python_has_its_pending_trials(tmp_path):
    space = {"shape": md.Categorical([None, (1, 2)])}
    study = md.Study(space, method="random", storage=tmp_path / "made.db")
    study.add({"shape": None}, -2.5)
    study.ask()
    table = rows(mixdice("export", tmp_path / "made.db").stdout)
    assert [(row["shape"], row["value"], row["status"]) for row in table] == [
        ("None", "-2.5", "complete"),
        ("(1, 2)", "", "pending"),
    ]


def test_initial_is_points_or_a_sheet(study, tmp_path):
    only_x = '[variables]\nx = { type = "real", low = -1, high = 1 }'
    assert summary("run", study(START + "initial = [{ x = 0 }]\n", only_x))["value"] == 0
    write(tmp_path / "old.csv", "x,value\n0.5,-1\n0.125,\n")
    path = study(START + 'initial = "old.csv"\nstorage = "other.db"\n', only_x)
    for _ in range(2):
        result = summary("run", path)
        assert (result["value"], result["evaluations"], result["results"]) == (-1, 8, 9)
    assert rows(mixdice("export", path).stdout)[1]["x"] == "0.125"


def test_json_is_alone_on_standard_output(study):
    process = start("run", study(START.replace("cost", "chatty") + "workers = 2\n"), "--json")
    stdout, stderr = process.communicate()
    assert json.loads(stdout)["evaluations"] == 8
    assert "still working" in stderr


def test_a_function_that_always_raises_shows_its_own_error(study):
    with pytest.raises(KeyError, match="'y'"):
        mixdice("run", study(START.replace("cost", "broken")))


@pytest.mark.parametrize(
    ("ending", "more"), [(signal.SIGINT, ""), (signal.SIGTERM, "timeout=60\n")]
)
def test_an_interrupted_run_ends_its_program_and_resumes(study, tmp_path, ending, more):
    script = 'if [ $1 = 3 -a ! -e "$2/pid" ]; then sleep 60 & echo $! > p; mv p "$2/pid"; wait; fi'
    write(tmp_path / "slow.sh", script + "\necho $1\n")
    command = 'command = ["sh", "slow.sh", "{trial}", "{here}"]\n'
    path = study(f'budget = 5\nmethod = "random"\n{more}{command}')
    process = start("run", path)
    while not (tmp_path / "pid").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    sleeper = psutil.Process(int((tmp_path / "pid").read_text()))
    while (status := summary("status", path))["evaluations"] < 3:
        time.sleep(0.2)
    assert status["value"] == 0
    os.kill(process.pid, ending)
    _, stderr = process.communicate()
    assert process.returncode == 130
    assert "To resume: mixdice run" in stderr
    assert "Traceback" not in stderr
    assert not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE
    mixdice("run", path)
    assert [float(row["value"]) for row in rows(mixdice("export", path).stdout)] == [0, 1, 2, 3, 4]


def test_a_program_that_always_fails_stops_the_run_early(study):
    path = study('budget = 99\nmethod = "random"\ncommand = ["echo", "no licence"]\n')
    message = refusal("run", path)
    assert "got 'no licence'" in message
    assert f"Its files are in {path.parent / 'study.trials' / '00019'}" in message
    assert summary("status", path)["evaluations"] == 20


def test_a_failure_names_its_folder_from_the_current_one(study, tmp_path, monkeypatch):
    study('budget = 2\nmethod = "random"\nstorage = "a/b.db"\ncommand = ["false"]\n')
    (tmp_path / "a").mkdir()
    monkeypatch.chdir(tmp_path)
    assert "Its files are in a/b.trials/00001\n" in refusal("run")
    assert "Its files are in a/b.trials/00000\n" in mixdice("status").stdout
    (tmp_path / "a").rename(tmp_path / "moved")
    assert "Its files are in moved/b.trials/00000\n" in mixdice("status", "moved/b.db").stdout
    monkeypatch.chdir(tmp_path / "moved")
    assert "Its files are in b.trials/00000\n" in mixdice("status", "b.db").stdout


def test_status_shows_no_empty_reason_and_no_nan(study, tmp_path):
    path = study("noisy = true\n", '[variables]\nx = { type = "real", low = 0, high = 9 }')
    sheet = write(tmp_path / "s.csv", "x,value\n1,failed\n2,Failed\n3,failed: dry\n4,7\n")
    shown = mixdice("status", path, sheet).stdout
    assert shown.startswith("4 results, 3 failed.\n  1 x failed: dry\n\n")
    assert "(standard error unknown, with one reading)" in shown


def test_a_missing_program_stops_the_run_and_spends_nothing(study):
    path = study('budget = 5\nworkers = 2\nmethod = "random"\ncommand = ["./simulate"]\n')
    assert "Cannot run the program './simulate'" in refusal("run", path)
    assert summary("status", path)["evaluations"] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("budget", "budjet", "no key 'budjet'. Did you mean 'budget'?"),
        ("budget = 8", 'budget = "8"', "budget cannot be '8'. Expected number."),
        ("budget = 8", "budget = 8 8", "line 1"),
        ("budget = 8", "", "never end"),
        ("low = -1", "lo = -1", "no key 'variables.x.lo'. Did you mean 'low'?"),
        ("low = -1,", "", "'variables.x.low' is missing"),
        ("low = -1", "low = 2", "Variable 'x': low (2) is above high"),
        ("low = -1", 'log = "no", low = 1', "variables.x.log cannot be 'no'"),
        ('"real"', '"reel"', "Did you mean 'real'?"),
        ("choices", "levels", "no key 'variables.metal.levels'"),
        ('"=cmd()"', "2024-01-05", "variables.metal.choices cannot be"),
        ("size = 2 }", "size = 2 }\nseed = 1", "seed is under [variables]. Move it above"),
        ("[variables]", '[objectives]\nmass = "low"\n[variables]', "objectives.mass: 'low'"),
        ("[variables]", "[constraints]\ns = { maxi = 1 }\n[variables]", "Did you mean 'max'?"),
        ("[variables]", "[constraints]\ns = 250\n[variables]", "as in { max = 250 }"),
        ("[variables]", 'require = ["xx < 1"]\n[variables]', "Did you mean 'x'?"),
        ('"random"', '"randon"', "Did you mean 'random'?"),
        ('"random"', '{ name = "umda", populaton = 9 }', "Did you mean 'population'?"),
        (":cost", ":cots", "Did you mean 'cost'?"),
        ("model.py", "other.py", "there is no file"),
        ('function = "model.py:cost"', "", "say what to run"),
        ('function = "model.py:cost"', 'command = "sim {x}"', "in a [list]"),
        ('function = "model.py:cost"', 'command = ["sim", "{metall}"]', "Did you mean 'metal'?"),
        ("budget = 8", 'command = ["sim"]', "command cannot be used with function"),
    ],
)
def test_a_mistake_in_the_file_is_named(study, old, new, message):
    path = study((START + VARIABLES).replace(old, new), "")
    assert message in refusal("run", path)
    assert not path.with_suffix(".db").exists()


def test_a_file_saved_on_windows_is_read(study):
    path = study("\ufeff" + (START + VARIABLES).replace("\n", "\r\n"), "")
    assert summary("run", path)["evaluations"] == 8
    assert "not UTF-8" in refusal("run", write(path, START.encode("utf-16")))


def test_views_need_a_study_and_never_overwrite_it(study, tmp_path):
    path = study()
    assert "mixdice run" in refusal("status", path)
    mixdice("run", path)
    for view in ("export", "report"):
        for name in ("study.toml", "study.db"):
            assert "would overwrite" in refusal(view, path, "--out", tmp_path / name)
        assert "nowhere" in refusal(view, path, "--out", tmp_path / "nowhere" / "out")


def test_a_sheets_rows_are_named_when_they_are_passed_over(study, tmp_path):
    variables = '[variables]\nx = { type = "real", low = 1, high = 2.5, log = true }\n'
    path = study('initial = "old.csv"\n[constraints]\nstress = { max = 250 }\n', variables)
    write(tmp_path / "old.csv", "x,value,stress\n2,12,200\n")
    sheet = write(tmp_path / "new.csv", "x,value,stress\n2.508,5,200\n0,1,200\n1.5,9,200\n")
    outcome = mixdice("status", path, sheet, "--json")
    assert json.loads(outcome.stdout)["best"] == {"x": 2.508}
    assert "In row 3, x is 0, below its lower bound 1" in outcome.stderr
    assert f"set aside: row 3 of {sheet} (value 1, stress 200)" in outcome.stderr
    write(sheet, "x,value,stress\n2,-99,200\n")
    assert summary("status", path, sheet)["value"] > -99
    write(tmp_path / "old.csv", "x,value,stress\n")
    printed = mixdice("status", path, write(sheet, "x,value,stress\n2,1,300\n1,2,260\n")).stdout
    assert "The nearest miss:\n  x  1.0\nstress is 260, above its limit of 250." in printed
