"""`compare`: every method on every problem with every seed."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from mixdice._util.arguments import whole_number
from mixdice.comparison import entries, record
from mixdice.comparison.comparison import Comparison
from mixdice.comparison.entries import ProblemSource
from mixdice.comparison.record import Run
from mixdice.comparison.running import ExternalOptimizer, measure
from mixdice.engine.method import Method
from mixdice.errors import InputError, MixdiceError, nearest
from mixdice.evaluators import Evaluator, Job, choose_evaluator
from mixdice.problems import Problem
from mixdice.study.checks.fingerprint import Fingerprint
from mixdice.study.progress import console, someone_is_watching
from mixdice.study.study import FilePath
from mixdice.trials.goals import Failure, Goals

Contender = str | Method[Any] | ExternalOptimizer
Key = tuple[str, str, int]

# The options of `optimize` that leave a comparison fair.
_OPTIONS = ("batch", "initial", "noisy", "repeats")


def compare(
    methods: Iterable[Contender] | Mapping[str, Contender],
    problems: Iterable[ProblemSource] | Mapping[str, ProblemSource],
    budget: int,
    seeds: int | Iterable[int],
    *,
    tolerance: float | None = None,
    storage: FilePath | None = None,
    workers: int = 1,
    executor: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Runs each method on each problem with the same budget, once for each seed.

    Args:
        methods: A list, or a dict by label, of names, `Method` objects or outside optimizers. An
            outside optimizer is a function `run(objective, problem, budget, seed)`, whose
            objective ends it at the budget.
        problems: A list, or a dict by label, of `Problem` objects or of functions from a seed to
            one. With a function, all methods get the same instance for a seed.
        budget: The number of evaluations in each run.
        seeds: A list of seeds, or a count of them from 0. All runs of one seed start before those
            of the next, so an interrupted comparison is balanced.
        tolerance: A run that comes this near a known optimum stops, and all such runs count as
            equal.
        storage: A file that records each finished run. Runs found there are not repeated.
        workers: The number of local processes. Each takes whole runs, and the results are the same.
        executor: A `concurrent.futures.Executor` or a Dask client in place of local processes.
        progress: Whether to show a bar. By default there is one in a terminal or a notebook.
        **options: `batch`, `initial`, `noisy` or `repeats`, as in `optimize`.

    Returns:
        A `Comparison`.

    Raises:
        InputError: An argument cannot be used.
        Exception: An error in any run ends the comparison, and names the method, problem and seed.

    Example:
        >>> import mixdice as md
        >>> comparison = md.compare(["random", "umda"], [md.problems.max_sat(20)], 50, seeds=3)
        >>> list(comparison.medians().columns), len(comparison.runs)
        (['random', 'umda'], 6)
    """
    for name in options.keys() - set(_OPTIONS):
        raise InputError(f"compare has no option {name!r}. {nearest(name, _OPTIONS)}")
    if tolerance is not None and not (isinstance(tolerance, int | float) and tolerance >= 0):
        raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}.")
    seeds = entries.seed_list(seeds)
    plan = _Plan(
        entries.labelled_methods(methods),
        entries.labelled_problems(problems, seeds[0]),
        whole_number("budget", budget),
        tolerance,
        {name: x for name, x in options.items() if x is not None and x is not False},
    )
    keys = [(m, p, seed) for seed in seeds for p in plan.problems for m in plan.methods]
    evaluator = choose_evaluator(plan, whole_number("workers", workers), executor, None)
    runs = {} if storage is None else _stored(storage, plan, keys)
    codes = {} if storage is None else _codes(plan, Path(storage))
    missing = [key for key in keys if key not in runs]
    with evaluator, _bar(progress) as bar:
        task = bar.add_task("runs", total=len(keys), completed=len(runs))
        for run in _finished(evaluator, _edited(runs.values(), codes)):
            _check_repeat(run, runs[run.key], storage)
        for run in _finished(evaluator, missing):
            if storage is not None:
                run = replace(run, code=codes[run.method, run.problem])
                record.append(storage, [run])
            runs[run.key] = run
            bar.advance(task)
    evaluator.interrupts.raise_if_held()
    return Comparison(runs[key] for key in keys)


@dataclass(frozen=True)
class _Plan:
    """To an evaluator it is an objective, from a run's key to the `Run`."""

    methods: dict[str, Method[Any] | ExternalOptimizer]
    problems: dict[str, ProblemSource]
    budget: int
    tolerance: float | None
    options: dict[str, Any]

    def setup(self, label: str) -> str:
        method = self.methods[label]
        if not isinstance(method, Method):
            return "noisy" if self.options.get("noisy") else ""
        options = (f"{name}={value!r}" for name, value in sorted(self.options.items()))
        return " ".join([repr(method), *options])

    def __call__(self, params: Mapping[str, Key]) -> Run:
        method, label, seed = params["run"]
        problem = entries.instance(self.problems[label], seed)
        goals = Goals(problem.objectives)
        optimum = _optimum(problem)
        target = None
        if optimum is not None and self.tolerance is not None and not self.options.get("noisy"):
            target = optimum + goals.signs[0] * self.tolerance
        return Run(
            method,
            label,
            seed,
            family=entries.family(problem),
            dimension=len(problem.space.layout),
            directions=list(goals.objectives.values()),
            budget=self.budget,
            optimum=optimum,
            tolerance=self.tolerance,
            instance=None if problem is self.problems[label] else seed,
            setup=self.setup(method),
            **measure(self.methods[method], problem, self.budget, seed, target, self.options),
        )


def _optimum(problem: Problem) -> float | None:
    if problem.optimum is None or len(problem.objectives) > 1 or not math.isfinite(problem.optimum):
        return None
    return float(problem.optimum)


def _finished(evaluator: Evaluator, keys: list[Key]) -> Iterator[Run]:
    """The runs as they finish. After a failure, those under way still do."""
    jobs = (Job([number], {"run": key}) for number, key in enumerate(keys))
    errors: list[BaseException] = []
    while True:
        if not errors:
            evaluator.submit(list(islice(jobs, max(0, evaluator.width - len(evaluator)))))
        if not len(evaluator):
            break
        for job, outcome, _ in evaluator.collect():
            if isinstance(outcome, Failure):
                errors.append(_located(outcome, job.params["run"]))
            else:
                yield outcome
    if errors:
        raise errors[0]


def _located(failure: Failure, key: Key) -> BaseException:
    place = "While running {!r} on {!r}, seed {}".format(*key)
    error = failure.exception or MixdiceError(failure.reason)
    if isinstance(error, MixdiceError):
        return type(error)(f"{place}: {error}")
    error.add_note(f"{place}.")
    return error


def _stored(storage: FilePath, plan: _Plan, keys: list[Key]) -> dict[Key, Run]:
    if not Path(storage).exists():
        record.append(storage, [])  # a path that cannot be written fails before the first run
    wanted = set(keys)
    runs = [run for run in record.read(storage) if run.problem in plan.problems]
    for run in runs:
        asked: dict[str, Any] = {"budget": plan.budget, "tolerance": plan.tolerance}
        if run.method in plan.methods:
            asked["setup"] = plan.setup(run.method)
        for name, value in asked.items():
            if getattr(run, name) != value:
                raise InputError(
                    f"{storage} has {run.method!r} on {run.problem!r} with the {name} "
                    f"{getattr(run, name)!r}, not {value!r}. Use another file or label."
                )
    return {run.key: run for run in runs if run.key in wanted}


def _codes(plan: _Plan, storage: Path) -> dict[tuple[str, str], str]:
    methods, problems = (
        {label: Fingerprint(x, storage).of_constants()[:8] for label, x in labelled.items()}
        for labelled in (plan.methods, plan.problems)
    )
    return {(m, p): methods[m] + problems[p] for m in methods for p in problems}


def _edited(runs: Iterable[Run], codes: dict[tuple[str, str], str]) -> list[Key]:
    """A run to repeat for each method and problem whose code has changed since it was recorded."""
    recorded = [(run, run.code == codes[run.method, run.problem]) for run in runs if run.code]
    doubted = {run.key[:2]: run.key for run, same in recorded if not same}
    return [doubted[pair] for pair in doubted.keys() - {run.key[:2] for run, x in recorded if x}]


def _check_repeat(run: Run, recorded: Run, storage: FilePath | None) -> None:
    now, then = (np.ravel(x.values[-1:] or x.front) for x in (run, recorded))
    if now.shape != then.shape or not np.allclose(now, then, rtol=1e-9, atol=0):
        raise InputError(
            f"The code of {run.method!r} or of {run.problem!r} has changed, and seed {run.seed} "
            f"no longer ends as {storage} has it. Use another file or label."
        )


def _bar(show: bool | None) -> Any:
    from rich import progress

    return progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeElapsedColumn(),
        console=console(),
        disable=not (someone_is_watching() if show is None else show),
        refresh_per_second=1,
        redirect_stdout=False,
        redirect_stderr=False,
    )
