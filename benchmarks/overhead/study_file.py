"""The study file: random kills, CPU time beside Optuna's SQLite storage, and reopening.

python -m benchmarks.overhead.study_file [kills] [saving] [reopen]
"""

import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

import mixdice as md
from benchmarks.overhead import asked_for, cpu_seconds

SPACE = (
    {f"r{i}": md.Real(-1, 1) for i in range(10)}
    | {f"n{i}": md.Integer(-5, 5) for i in range(10)}
    | {f"c{i}": md.Categorical([0, 3, 1, 2]) for i in range(10)}
)
KILLED = {
    "cmaes+umda": (SPACE, 300),
    "pccmsaes+ea": (SPACE, 300),
    "dice-cma": (SPACE, 300),
    "portfolio": ({name: x for name, x in SPACE.items() if name[0] == "c"}, 300),
    "bayes": (dict(list(SPACE.items())[::6]), 30),
}


def cost(params):
    return sum((value - 0.3) ** 2 for value in params.values())


def uneven_cost(params):
    """Mostly fast, so that kills land in commits and proposals as well as in evaluations."""
    if random.random() < 0.03:
        time.sleep(0.05)
    return cost(params)


def run(method, seed, objective=cost, storage=None):
    space, budget = KILLED[method]
    result = md.minimize(objective, space, budget, method=method, seed=seed, storage=storage)
    return [(trial.params, trial.value) for trial in result.trials]


def victim(*arguments):
    sys.stderr = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run(*arguments)


def kills(folder, runs=100):
    exact = damaged = signals = 0
    for seed in range(runs):
        method = list(KILLED)[seed % len(KILLED)]
        expected, hits = run(method, seed), 0
        while not hits:  # a run that ends before its signal shows nothing
            path = folder / f"{seed}-{time.monotonic_ns()}.db"
            for how in random.choices([signal.SIGKILL, signal.SIGINT], [3, 1], k=2):
                arguments = method, seed, uneven_cost, path
                process = multiprocessing.get_context("fork").Process(target=victim, args=arguments)
                process.start()
                time.sleep(random.uniform(0.005, 0.35))
                os.kill(process.pid, how)
                process.join()
                hits += process.exitcode != 0
        signals += hits
        try:
            exact += run(method, seed, storage=path) == expected
        except md.StorageError:
            damaged += 1
    print(f"{runs} runs, {signals} kills: {damaged} damaged, {exact} resumed exactly")


def cpu_per_trial(step, trials):
    return sum(cpu_seconds(step) for _ in range(trials)) / trials


def saving(folder):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    peer = optuna.create_study(
        storage=f"sqlite:///{folder}/optuna.db", sampler=optuna.samplers.RandomSampler(0)
    )

    def peer_step():
        trial = peer.ask()
        params = {f"r{i}": trial.suggest_float(f"r{i}", -1, 1) for i in range(10)}
        params |= {f"n{i}": trial.suggest_int(f"n{i}", -5, 5) for i in range(10)}
        params |= {f"c{i}": trial.suggest_categorical(f"c{i}", [0, 3, 1, 2]) for i in range(10)}
        peer.tell(trial, cost(params))

    theirs = cpu_per_trial(peer_step, 60)
    print(f"Optuna, random sampler: {theirs * 1e3:.1f} ms a trial")
    options = {"method": "cmaes+umda", "seed": 0, "storage": folder / "cost.db"}
    done = 0
    for size in (100, 100_000):
        fast = cpu_seconds(md.minimize, cost, SPACE, size, **options) / (size - done)
        study = md.Study(SPACE, **options)
        study.tell(study.ask(), 1e9)  # the first ask indexes the known points

        def step(study=study):
            trial = study.ask()
            study.tell(trial, cost(trial.params))

        slow, done = cpu_per_trial(step, 200), size + 201
        print(
            f"at {size:,} trials: {slow * 1e3:.2f} ms (1/{theirs / slow:.0f}) with each ask and "
            f"tell committed, {fast * 1e3:.3f} ms (1/{theirs / fast:.0f}) with a fast objective"
        )


def reopen(folder):
    path = folder / "million.db"
    md.minimize(cost, SPACE, 1_000_000, method="random", vectorized=True, storage=path)
    start = time.process_time()
    study = md.Study.load(path)
    study.result().best  # noqa: B018
    opened = time.process_time() - start
    study.ask()
    print(
        f"a million trials of 30 variables, {path.stat().st_size / 1e6:.0f} MB: best after "
        f"{opened:.1f} s, next trial after {time.process_time() - start:.1f} s"
    )


if __name__ == "__main__":
    for part in asked_for(kills, saving, reopen):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
