"""Whether a noisy study's value and error are honest, and how good its recommendation is.

python -m benchmarks.tracks.noise record [--peer NGOpt]  # runs the peers: slow, and resumable
python -m benchmarks.tracks.noise report [--budget 60] [--runs kept.jsonl]
python -m benchmarks.tracks.noise tune                   # other problems, on other instances
"""

import argparse
import itertools
import json
import time
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import REPORTING, TUNING
from benchmarks.peers.noise import PEERS
from benchmarks.runner import RECORDED
from benchmarks.suites.noise import OPTIMUM, REPORTED, TUNED
from mixdice.space.encoding import encode

PEERS_RUNS = RECORDED / "noise-peers.jsonl"
BUDGETS = (60, 1000)
OURS = "mixdice"
SOLVED = 1e-3  # a smaller regret counts as this, so that no ratio is 0


def run_peer(peer, budget, problem, name, seed):
    rng = np.random.default_rng([seed, 1])
    best = peer(lambda x: float(problem.measure(x[None], rng)[0]), problem.space, budget, seed)
    return {"regret": float(problem.regret(best[None])[0])}


def run_ours(budget, problem, name, seed):
    # Each problem has its own stream of noise, or their errors would not be independent.
    space, rng = problem.space, np.random.default_rng([seed, budget, zlib.crc32(name.encode())])

    def objective(params):
        return problem.measure(encode(space, [params]).points, rng)[0]

    result = md.minimize(objective, space, budget, noisy=True, seed=seed)
    regret = float(problem.regret(encode(space, [result.best]).points)[0])
    return {"regret": regret, "miss": result.value - OPTIMUM - regret, "error": result.value_error}


def runs_of(runners, problems, instances, seeds, path):
    """`runners` are by method and budget. Runs that the file has are not made again."""
    lines = path.read_text().splitlines() if path and path.exists() else []
    runs = list(map(json.loads, lines))
    done = {(run["seed"], run["problem"], (run["method"], run["budget"])) for run in runs}
    for seed, name, (method, budget) in itertools.product(range(seeds), problems, runners):
        if (seed, name, (method, budget)) in done:
            continue
        problem, start = problems[name](instances[seed % len(instances)]), time.process_time()
        run = {"method": method, "problem": name, "seed": seed, "budget": budget}
        run |= runners[method, budget](budget, problem, name, seed)
        runs.append(run | {"seconds": round(time.process_time() - start, 2)})
        if path:
            with path.open("a") as file:
                print(json.dumps(runs[-1]), file=file)
    return pd.DataFrame(runs)


def record(arguments):
    runners = {
        (method, budget): partial(run_peer, peer)
        for method, (peer, budget) in PEERS.items()
        if arguments.peer in (None, method)
    }
    runs_of(runners, REPORTED, REPORTING, arguments.seeds, PEERS_RUNS)


def report(arguments):
    ours, peers = _ours(arguments, REPORTED, REPORTING), pd.read_json(PEERS_RUNS, lines=True)
    _show(pd.concat([ours, peers[peers["budget"].isin(ours["budget"])]]))


def tune(arguments):
    _show(_ours(arguments, TUNED, TUNING))


def _ours(arguments, problems, instances):
    runners = {(OURS, budget): run_ours for budget in BUDGETS if arguments.budget in (None, budget)}
    return runs_of(runners, problems, instances, arguments.seeds, arguments.runs)


def _show(runs):
    for budget, part in runs.groupby("budget"):
        table = part.pivot_table("regret", "problem", "method", sort=False).clip(lower=SOLVED)
        table.loc["all"] = np.exp(np.log(table).mean())
        for peer in table.columns.drop(OURS):
            table[f"÷ {peer}"] = table[OURS] / table[peer]
        ours = part[part["method"] == OURS]
        groups = {**dict(list(ours.groupby("problem"))), "all": ours}
        table = table.join(pd.DataFrame({name: _honesty(x) for name, x in groups.items()}).T)
        seconds = part.groupby("method")["seconds"].agg(["count", "mean"])
        print(f"{budget} evaluations", table.to_string(), seconds, sep="\n", end="\n\n")


def _honesty(runs):
    """The bias is in standard errors: each problem's mean miss over its mean error."""
    means = runs.groupby("problem")[["miss", "error"]].mean()
    covered = abs(runs["miss"]) <= 1.96 * runs["error"]
    return {"bias": (means["miss"] / means["error"]).mean(), "covered": covered.mean()}


COMMANDS = {x.__name__: x for x in (record, report, tune)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--budget", type=int, choices=BUDGETS)
    parser.add_argument("--peer", choices=PEERS)
    parser.add_argument("--runs", type=Path, help="keeps our runs, to resume them")
    pd.set_option("display.precision", 3)
    arguments = parser.parse_args()
    COMMANDS[arguments.command](arguments)
