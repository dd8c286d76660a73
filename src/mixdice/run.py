"""`minimize`, `maximize` and `optimize`."""

from collections.abc import Callable, Mapping
from typing import Any

from mixdice import keywords
from mixdice.errors import InputError, positive_number, whole_number
from mixdice.evaluators import choose_evaluator
from mixdice.goals import Bounds
from mixdice.loop import MOST_AT_ONCE, Loop
from mixdice.progress import someone_is_watching
from mixdice.protocol import Method
from mixdice.result import Result
from mixdice.space import Space, Variable
from mixdice.space.space import as_space
from mixdice.stopping import Callback, StoppingRules
from mixdice.study import FilePath, Study

Objective = Callable[..., Any]
SpaceLike = Space | Mapping[str, Variable]


@keywords.checked
def optimize(
    objective: Objective,
    space: SpaceLike,
    budget: int | None = None,
    objectives: Mapping[str, str] | None = None,
    *,
    method: str | Method[Any] = "auto",
    seed: int | None = None,
    vectorized: bool = False,
    constraints: Mapping[str, Bounds] | None = None,
    noisy: bool | None = None,
    repeats: bool = False,
    initial: Any = None,
    storage: FilePath | None = None,
    version: str | int | None = None,
    workers: int = 1,
    executor: Any = None,
    batch: int | None = None,
    timeout: float | None = None,
    max_time: float | None = None,
    target: float | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> Result:
    """Calls `objective(params)`, which returns a number or a dict of outputs, up to `budget` times.

    objectives: The outputs to optimize, as in {"mass": "min", "stiffness": "max"}.
    method: A name, or an object from `mixdice.methods`.
    seed: Any integer. Without one, a seed is drawn and reported in the result.
    vectorized: The objective takes a dict of arrays, batch axis first, and returns a value a row.
    constraints: Bounds on outputs, as in {"stress": (None, 250)}.
    noisy: Points may be repeated, and the best is judged on more than one draw. By default
        that is so only where results of one point disagree, and with False never.
    repeats: Evaluate a known point again when the method proposes it, as papers count.
    initial: Points to try first, or earlier results: (params, value) pairs or a data frame.
    storage: A study file, saved as the run goes and resumed if it exists.
    version: Any new name makes the file's results outdated, as after a change to a database.
    workers, executor: Local processes; or a `concurrent.futures.Executor` or Dask client.
    batch: Evaluate in rounds of this size, the same for any number of workers.
    timeout, max_time, target: Seconds for one evaluation; for all; a value good enough.
    callback: Gets each finished `Trial`, and stops the run by returning True.
    progress: Whether to show a bar; by default, in a terminal or notebook.

    An exception that ends the run, Ctrl-C included, carries the result so far as `.result`.
    """
    space, objectives = as_space(space), {"value": "min"} if objectives is None else objectives
    rules = StoppingRules(target, max_time, callback, len(objectives))
    endless = all(rule is None for rule in (budget, max_time, target, callback))
    if endless and (noisy or repeats or space.layout.combinations > MOST_AT_ONCE):
        raise InputError("The run would never end. Give a budget, or max_time, target or callback.")
    timeout = None if timeout is None else positive_number("timeout", timeout)
    evaluator = choose_evaluator(objective, whole_number("workers", workers), executor, timeout)
    study = Study(
        space,
        objectives=objectives,
        constraints=constraints,
        budget=budget,
        method=method,
        seed=seed,
        noisy=noisy,
        repeats=repeats,
        batch=evaluator.width if batch is None else batch,
        initial=initial,
        storage=storage,
        version=version,
    )
    loop = Loop(study, evaluator, rules, vectorized, in_rounds=batch is not None)
    try:
        loop.to_the_end(timeout, someone_is_watching() if progress is None else progress)
    except BaseException as error:
        error.result = study.keeper.result()  # type: ignore[attr-defined]
        raise
    result = study.result()
    result.stop_reason = rules.reason
    return result


@keywords.same_as(optimize, but="objectives")
def minimize(
    objective: Objective, space: SpaceLike, budget: int | None = None, **options: Any
) -> Result:
    """Finds the settings at which `objective(params)` is lowest, in up to `budget` calls."""
    return optimize(objective, space, budget, objectives={"value": "min"}, **options)


@keywords.same_as(optimize, but="objectives")
def maximize(
    objective: Objective, space: SpaceLike, budget: int | None = None, **options: Any
) -> Result:
    """Finds the settings at which `objective(params)` is highest, in up to `budget` calls."""
    return optimize(objective, space, budget, objectives={"value": "max"}, **options)
