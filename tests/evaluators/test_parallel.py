import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pytest

import mixdice as md

SPACE = {"x": md.Real(-5, 10), "m": md.Categorical(["a", "b", "c"])}
LEVELS = {"n": md.Integer(0, 7)}
RANDOM = {"method": "random", "seed": 0}
SLEEPER = [sys.executable, "-c", "import time; time.sleep(60)"]


def history(result):
    return [(trial.id, trial.params, trial.value) for trial in result.trials]


def errors(result):
    return {trial.params["n"]: trial.error for trial in result.trials if trial.error}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_all_gone(folder, count):
    pids = [int(file.name) for file in folder.iterdir()]
    assert len(pids) == count
    wait_until(lambda: all(map(is_gone, pids)))


def test_rounds_give_one_history_for_any_workers():
    def objective(params):
        time.sleep(random.random() / 200)
        return (params["x"] - 1) ** 2 + (params["m"] != "b")

    def run(**where):
        return history(
            md.minimize(objective, SPACE, 42, method="cmaes+ea", seed=0, batch=4, **where)
        )

    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert run() == run(workers=2) == run(executor=threads) == run(executor=pool)


def test_a_slow_trial_does_not_hold_back_the_others():
    others_done = threading.Semaphore(0)
    first = iter([True])

    def objective(params):
        if next(first, False):
            assert all(others_done.acquire(timeout=20) for _ in range(30))
        others_done.release()
        return params["x"]

    with ThreadPoolExecutor(2) as threads:
        result = md.minimize(objective, SPACE, 40, method="cmaes+umda", executor=threads)
    assert (result.evaluations, result.failures) == (40, 0)


def test_a_vectorized_objective_is_split_among_workers():
    def objective(params):
        return {"value": params["x"], "pid": np.full(len(params["x"]), os.getpid())}

    frame = md.minimize(objective, SPACE, 150, vectorized=True, workers=2, **RANDOM).to_pandas()
    assert list(frame.value) == list(frame.x)
    assert (len(frame), frame.pid.nunique()) == (150, 2)


def test_workers_draw_different_noise():
    np.random.seed(0)  # noqa: NPY002
    result = md.minimize(lambda params: np.random.rand(), SPACE, 8, workers=2, **RANDOM)  # noqa: NPY002
    assert len({trial.value for trial in result.trials}) == 8


@pytest.mark.parametrize("workers", [1, 2])
def test_a_dead_or_hung_worker_costs_one_trial_and_leaves_no_child(tmp_path, workers):
    def objective(params):
        if params["n"] in (2, 5):
            child = subprocess.Popen(SLEEPER, start_new_session=params["n"] == 5)
            (tmp_path / str(child.pid)).touch()
            os.kill(os.getpid(), signal.SIGKILL) if params["n"] == 2 else time.sleep(60)
        return params["n"]

    result = md.minimize(objective, LEVELS, 8, workers=workers, timeout=1, **RANDOM)
    assert result.evaluations == 8
    assert errors(result) == {
        2: "the worker died, killed by signal 9 (Killed)",
        5: "timeout: no result after 1 s",
    }
    assert_all_gone(tmp_path, 2)


SCRIPT = """
import multiprocessing, os, pathlib, signal, subprocess, sys, time
import mixdice as md

def hang(params):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    for pid in (os.getpid(), child.pid):
        pathlib.Path(sys.argv[2], str(pid)).touch()
    time.sleep(60)

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    md.minimize(lambda params: hang(params), {"x": md.Real(0, 1)}, 9, workers=2, method="random")
"""


@pytest.mark.parametrize(
    ("start_method", "how"),
    [("fork", "SIGINT"), ("fork", "SIGKILL"), ("spawn", "SIGTERM"), ("forkserver", "SIGKILL")],
)
def test_no_process_outlives_the_run(tmp_path, start_method, how):
    script, pids = tmp_path / "script.py", tmp_path / "pids"
    script.write_text(SCRIPT)
    pids.mkdir()
    run = subprocess.Popen([sys.executable, script, start_method, pids], stderr=subprocess.DEVNULL)
    wait_until(lambda: len(list(pids.iterdir())) == 4)
    run.send_signal(getattr(signal, how))
    run.wait(30)
    assert_all_gone(pids, 4)


def test_a_spawned_script_without_a_main_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        SCRIPT.replace('__name__ == "__main__"', "True").replace("[1])", "[1], True)")
    )
    run = subprocess.run([sys.executable, script, "spawn"], capture_output=True, text=True)
    assert "A worker could not start" in run.stderr


def test_a_broken_pool_stops_the_run_and_leaves_its_trials_to_be_resumed(tmp_path):
    options = {"storage": tmp_path / "run.db", **RANDOM}
    pool = ProcessPoolExecutor(2, get_context("spawn"))
    with pool, pytest.raises(md.MixdiceError, match="executor has stopped"):
        md.minimize(
            lambda p: os._exit(1) if p["n"] == 3 else 1, LEVELS, 8, executor=pool, **options
        )
    result = md.minimize(lambda params: 1, LEVELS, 8, **options)
    assert (result.evaluations, result.failures) == (8, 0)


def test_dask_survives_a_killed_worker_and_a_hung_trial(tmp_path):
    from distributed import Client, LocalCluster

    def objective(params):
        with (tmp_path / "calls").open("a") as calls:
            calls.write(f"{params['n']}\n")
        if params["n"] == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return params["n"]

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )
    with cluster, Client(cluster) as client:
        result = md.minimize(objective, LEVELS, 8, executor=client, **RANDOM)
        assert sorted((tmp_path / "calls").read_text().split()) == list("01234567")
        assert list(errors(result)) == [2]
        assert "worker died" in errors(result)[2]
        hung = md.minimize(
            lambda p: time.sleep(60 * p["n"]) or 0,
            {"n": md.Binary()},
            2,
            executor=client,
            timeout=1,
            **RANDOM,
        )
        assert errors(hung) == {1: "timeout: no result after 1 s"}
