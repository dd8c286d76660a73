"""How busy 16 workers are kept when evaluations sleep 0.1 to 1 s.

python -m benchmarks.overhead.workers
"""

import random
import tempfile
import time

from distributed import Client, LocalCluster

import mixdice as md
from benchmarks.overhead.study_file import SPACE, cost

WORKERS, BUDGET = 16, 800


def sleeper(params):
    started = time.time()
    time.sleep(random.uniform(0.1, 1))
    return {"value": cost(params), "slept": time.time() - started}


def report(label, **options):
    start = time.time()
    frame = md.minimize(sleeper, SPACE, BUDGET, seed=0, **options).to_pandas()
    busy = frame["slept"].sum() / WORKERS / (time.time() - start)
    print(f"{label}: busy {busy:.1%} of the whole call, start and last stragglers included")


if __name__ == "__main__":
    cluster = LocalCluster(
        n_workers=4,
        threads_per_worker=WORKERS // 4,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with tempfile.TemporaryDirectory() as folder, cluster, Client(cluster) as client:
        for label, where in {"local": {"workers": WORKERS}, "Dask": {"executor": client}}.items():
            report(label, **where)
            report(f"{label}, study file", storage=f"{folder}/{label}.db", **where)
