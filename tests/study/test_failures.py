"""A failure counts against a setting only if the setting caused it."""

import os
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import psutil
import pytest

import mixdice as md
from tests.cli_support import mixdice, refusal, rows, summary, write

PLANE = {"x": md.Real(0, 1), "y": md.Real(0, 1)}
LABELS = {"m": md.Categorical(list("abcdefgh"))}
VARIABLES = '\n[variables]\nx = { type = "real", low = 0, high = 1 }\n'

pytestmark = pytest.mark.filterwarnings("ignore:.*If that is a bug")


def bowl(p):
    return (p["x"] - 0.05) ** 2 + (p["y"] - 0.6) ** 2


def rank(p):
    return "abcdefgh".index(p["m"])


def raising(error):
    raise error


class Server:
    """An objective whose calls fail while it is down. The fingerprint cannot see that."""

    def __init__(self, down, error=None):
        numbers = count(1)
        self.error = error or OSError("licence server down")
        self.is_down = (down(self.note(next(numbers))) for _ in count())

    def note(self, number):
        self.calls = number
        return number

    def __call__(self, p):
        if next(self.is_down):
            return self.error if self.error is np.nan else raising(self.error)
        return bowl(p)


@pytest.fixture
def run(tmp_path):
    def minimize(objective, space, budget, **options):
        options = {"seed": 0, "method": "random", "storage": tmp_path / "run.db"} | options
        return md.minimize(objective, space, budget, **options)

    return minimize


def test_a_bug_stops_a_resumed_run_and_costs_nothing(run):
    run(bowl, PLANE, 10)
    with pytest.raises(NameError, match="bwol") as caught:
        run(lambda p: bwol(p), PLANE, 20)  # noqa: F821
    assert (caught.value.result.evaluations, caught.value.result.failures) == (10, 0)
    assert run(bowl, PLANE, 20).trials == run(bowl, PLANE, 20, storage=None).trials


@pytest.mark.parametrize("budget", [3, 100])
@pytest.mark.parametrize("error", [NameError("a"), ZeroDivisionError("b")])
def test_a_bug_in_the_first_run_costs_nothing_once_it_is_mended(run, budget, error):
    with pytest.raises(type(error)):
        run(lambda p: raising(error), PLANE, budget)
    result = run(bowl, PLANE, budget)
    assert (result.evaluations, result.failures) == (budget, 0)


@pytest.mark.parametrize("bug", [lambda p: p["mm"], lambda p: 1 / 0, lambda p: None])
def test_labels_that_a_bug_failed_are_tried_again(run, bug):
    first = run(lambda p: bug(p) if rank(p) < 5 else rank(p), LABELS, 20, initial=[{"m": "h"}])
    result = run(rank, LABELS, 20)
    assert (result.best, result.failures) == ({"m": "a"}, 0)
    assert result.evaluations == first.evaluations <= 9  # five crashes in a row cause one repeat
    assert {t.params["m"] for t in first.trials if t.error} == set("abcde")


def test_a_used_up_space_is_tried_again_even_if_no_change_shows(run, monkeypatch):
    def objective(p):
        return 1 / 0 if rank(p) < 3 and os.environ.get("MIXDICE_TEST_BUG") else rank(p)

    monkeypatch.setenv("MIXDICE_TEST_BUG", "1")
    assert run(objective, LABELS, 20).failures == 3
    monkeypatch.delenv("MIXDICE_TEST_BUG")
    assert run(objective, LABELS, 20).best == {"m": "a"}


def test_mending_a_bug_leaves_the_real_failures_alone(run):
    def objective(p):
        return md.Failure(f"no mesh at {p['x']}") if p["x"] > 0.7 else bowl(p)

    first = run(lambda p: p["z"] if p["x"] < 0.3 else objective(p), PLANE, 60)
    calls = []
    result = run(lambda p: calls.append(p) or objective(p), PLANE, 60)
    assert [t.status == "failed" for t in result.trials] == [
        t.params["x"] > 0.7 for t in result.trials
    ]
    assert len(calls) <= first.failures - result.failures + 6


@pytest.mark.parametrize("error", [None, RuntimeError("no answer"), np.nan])
@pytest.mark.parametrize("options", [{}, {"method": "auto"}, {"batch": 4}])
def test_an_outage_stops_the_run_with_its_cause_and_it_resumes_whole(run, error, options):
    over = []
    server = Server(lambda call: call > 3 and not over, error)
    with pytest.raises(Exception, match=r"licence server|no answer|nan") as caught:
        run(server, PLANE, 400, **options)
    assert server.calls <= 20
    assert (caught.value.result.evaluations, caught.value.result.failures) == (3, 0)
    over.append(True)
    result = run(server, PLANE, 400, **options)
    assert (result.failures, result.stop_reason, result.history.pending) == (0, "budget", set())


@pytest.mark.parametrize("options", [{"workers": 2}, {"vectorized": True, "method": "cmaes"}])
def test_an_outage_stops_workers_and_batches(run, tmp_path, options):
    def objective(p):
        return raising(OSError("no disk")) if (tmp_path / "down").exists() else bowl(p)

    with pytest.raises(OSError, match="no disk") as caught:
        run(objective, PLANE, 1000, callback=lambda _: (tmp_path / "down").touch(), **options)
    assert caught.value.result.failures == 0
    assert caught.value.result.evaluations < 20


@pytest.mark.parametrize(
    ("down", "error"), [({7}, None), ({7, 8, 30}, None), (range(7, 13), RuntimeError("no answer"))]
)
def test_an_outage_that_passes_costs_no_budget(run, down, error):
    result = run(Server(lambda call: call in down, error), PLANE, 50, storage=None)
    assert result.trials == run(bowl, PLANE, 50, storage=None).trials


def test_an_outage_at_the_end_of_the_budget_is_made_good_by_the_next_run(run):
    server = Server(lambda call: 7 < call <= 10)
    assert run(server, PLANE, 10).failures == 3
    assert run(server, PLANE, 10).failures == 0


@pytest.mark.parametrize("error", [RuntimeError("diverged"), FileNotFoundError("no result")])
@pytest.mark.parametrize("method", ["auto", "random"])
def test_a_space_that_really_fails_on_nine_tenths_still_runs_within_its_budget(method, error):
    for seed in range(3):
        calls = []
        result = md.minimize(
            lambda p, calls=calls: calls.append(p) or (bowl(p) if p["x"] < 0.1 else raising(error)),
            PLANE,
            1000,
            method=method,
            seed=seed,
        )
        assert len(result.trials) == result.evaluations == 1000 >= len(calls)
        assert len({tuple(p.values()) for p in calls}) > 990
        assert result.value < 0.02


def test_a_raised_timeout_retries_what_timed_out(run):
    def objective(p):
        time.sleep(0.6 * (p["m"] == "a"))
        return rank(p)

    assert run(objective, LABELS, 8, timeout=0.3).best == {"m": "b"}
    assert run(objective, LABELS, 8, timeout=0.3).failures == 1
    assert run(objective, LABELS, 8, timeout=60).best == {"m": "a"}


@pytest.mark.parametrize(
    ("bug", "reason"),
    [(lambda p: p["xx"], "KeyError: 'xx'"), (lambda p: None, "the objective returned None")],
)
def test_one_warning_names_the_commonest_reason(bug, reason):
    with pytest.warns(UserWarning, match=f"3 evaluations failed, 3 with: {reason}") as said:
        result = md.minimize(lambda p: bug(p) if rank(p) < 3 else 1, LABELS, 8, method="random")
    assert [warning.filename for warning in said] == [__file__]
    assert {trial.error for trial in result.trials} == {None, reason}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_worker_that_a_signal_ends_runs_its_trial_again(tmp_path, capfd, number):
    def objective(p):
        if p["m"] == "b" or (p["m"] == "a" and not (tmp_path / "once").exists()):
            (tmp_path / ("once" if p["m"] == "a" else "always")).touch()
            os.kill(os.getpid(), number)
            time.sleep(60)
        return rank(p)

    result = md.minimize(objective, LABELS, 8, method="random", workers=2)
    assert (result.best, result.failures) == ({"m": "a"}, 1)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("trap", ["", "trap 'echo Aborted >&2; exit 1' INT TERM\n"])
def test_a_signal_that_reaches_the_programs_first_fails_no_trial(tmp_path, number, trap):
    script = (
        'if [ $1 -ge 2 -a ! -e "$2/go" ]; then echo $$ > p; mv p "$2/$1.pid"; sleep 60 & wait; fi'
    )
    write(tmp_path / "sim.sh", f"{trap}{script}\necho $1\n")
    command = 'command = ["sh", "sim.sh", "{trial}", "{here}"]'
    path = write(
        tmp_path / "study.toml", f'budget = 6\nworkers = 2\nmethod = "random"\n{command}{VARIABLES}'
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "mixdice", "run", path], stderr=subprocess.PIPE, text=True
    )

    def started():
        while len(files := list(tmp_path.glob("*.pid"))) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        return [(file, psutil.Process(int(file.read_text()))) for file in files]

    for file, program in started():
        file.unlink()
        program.send_signal(number)
    started()
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    assert summary("status", path)["failures"] == 0
    (tmp_path / "go").touch()
    mixdice("run", path)
    assert [float(row["value"]) for row in rows(mixdice("export", path).stdout)] == [*range(6)]


def test_a_programs_last_lines_and_its_folder_are_shown(tmp_path):
    script = 'if [ $1 = $2 ]; then echo "ERROR: no mesh" >&2; echo "see the manual" >&2; exit 3; fi'
    write(tmp_path / "sim.sh", script + "\necho 1")
    for name, failing, show in (("some", "1", mixdice), ("all", '"{trial}"', refusal)):
        command = f'command = ["sh", "sim.sh", "{{trial}}", {failing}]'
        path = write(tmp_path / f"{name}.toml", f"budget = 2\n{command}{VARIABLES}")
        shown = getattr(outcome := show("run", path), "stdout", outcome)
        assert "ERROR: no mesh" in shown
        assert f"{name}.trials/00001" in shown


def test_a_run_looks_everywhere_before_it_gives_up():
    def edge(p):
        return bowl(p) if p["x"] < 0.1 else raising(RuntimeError("diverged"))

    for seed in range(10):
        assert md.minimize(edge, PLANE, 1000, seed=seed, target=9).stop_reason == "target"


@pytest.mark.parametrize("fail", [lambda: None, lambda: [][0], lambda: 1 / 0])
def test_a_plain_resume_does_not_try_failures_again(run, fail):
    calls = []

    def objective(p):
        calls.append(p)
        return fail() if len(calls) > 2 else bowl(p)

    for budget in (4, 8, 10):
        run(objective, PLANE, budget)
    assert len(calls) == 10


def test_an_interrupted_check_of_a_mended_bug_is_made_again(run):
    run(lambda p: 1 / 0 if rank(p) < 3 else rank(p), LABELS, 8)
    is_first = iter([True])

    def mended(p):
        return raising(KeyboardInterrupt) if rank(p) < 3 and next(is_first, False) else rank(p)

    with pytest.raises(KeyboardInterrupt):
        run(mended, LABELS, 8)
    assert run(mended, LABELS, 8).failures == 0


def test_a_run_that_stops_just_before_a_repeat_makes_it_when_it_resumes(run):
    def server():
        return Server(lambda call: 1 < call < 7 or call == 8, RuntimeError("diverged"))

    objective = server()
    run(objective, PLANE, 12, batch=1, callback=lambda trial: trial.id == 6)
    resumed = run(objective, PLANE, 12, batch=1)
    assert resumed.trials == run(server(), PLANE, 12, batch=1, storage=None).trials
