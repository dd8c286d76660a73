"""`minimize`, `maximize` and `optimize`."""

from collections.abc import Callable, Mapping
from typing import Any

from mixdice._util import keywords
from mixdice._util.arguments import positive_number, whole_number
from mixdice.engine.method import Method
from mixdice.errors import InputError
from mixdice.evaluators import choose_evaluator
from mixdice.space import Space, Variable
from mixdice.space.space import as_space
from mixdice.study.loop import MOST_AT_ONCE, Loop
from mixdice.study.progress import someone_is_watching
from mixdice.study.result import Result
from mixdice.study.stopping import Callback, StoppingRules
from mixdice.study.study import FilePath, Study
from mixdice.trials.goals import Bounds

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
    """Finds the best settings for named outputs, of which there may be several.

    Args:
        objective: A function that takes a dict of settings and returns a number or a dict of
            outputs. If it raises an exception, or returns None, NaN or a `Failure`, that trial
            has failed and the run goes on.
        space: A `Space`, or a dict of variables by name.
        budget: The number of evaluations; on a resumed study, the total over all runs. The only
            further calls check an edited objective, or repeat trials that failed through no
            fault of their settings. It may be left out if `max_time`, `target` or `callback`
            ends the run, or if a small space is to be searched whole.
        objectives: The outputs to optimize, as in `{"mass": "min", "stiffness": "max"}`. By
            default the output "value" is minimized.
        method: A method's name, or an object from `mixdice.methods`.
        seed: Any integer. Without one, a seed is drawn and given as `result.seed`. The global
            random generators are left alone.
        vectorized: If true, the objective takes a dict of arrays, batch axis first, and returns
            a value for each row.
        constraints: Lower and upper bounds on outputs, as in `{"stress": (None, 250)}`.
        noisy: If true, points may be repeated, the leaders are measured again, and `result.value`
            is an estimate. By default it is an estimate only if results of one point disagree,
            and with False never.
        repeats: If true, a known point is evaluated again whenever the method proposes it, as
            papers count. Otherwise it is answered from the history for free.
        initial: Points to try first, as dicts; or earlier results, as `(params, value)` pairs,
            `result.trials` or a data frame. Earlier results cost no budget.
        storage: The path of a study file, which is saved as the run goes and resumed if it exists.
        version: A name or number for the objective. A new one makes the file's results outdated,
            which is useful after a change that mixdice cannot see, such as one to a database.
        workers: The number of evaluations to run at once, each in a local process.
        executor: A `concurrent.futures.Executor` or a Dask client that runs the evaluations.
        batch: Evaluate in rounds of this size, so that a seed gives the same points for any
            number of workers.
        timeout: The seconds after which one evaluation is ended, and counts as failed.
        max_time: The seconds after which no further evaluation is started.
        target: The run stops at a feasible value this good. Under noise, the estimate must beat
            it by its standard error.
        callback: A function that gets each finished `Trial`. It stops the run by returning True;
            no other value does.
        progress: Whether to show a bar on standard error. By default there is one in a terminal
            or a notebook.

    Returns:
        A `Result`. An exception that ends the run, Ctrl-C included, carries the result so far as
        its attribute `result`.

    Raises:
        InputError: An argument cannot be used.
        StorageError: The study file cannot be read or written.
        Abort: The objective raised it. If every evaluation raises some other exception, the run
            ends with that.

    Example:
        >>> import mixdice as md
        >>> def beam(params):
        ...     return {"mass": 2 * params["plies"], "sag": 12 / params["plies"]}
        >>> objectives = {"mass": "min", "sag": "min"}
        >>> result = md.optimize(beam, {"plies": md.Integer(1, 3)}, 3, objectives)
        >>> [trial.params for trial in result.pareto]
        [{'plies': 1}, {'plies': 2}, {'plies': 3}]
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
    loop = Loop(study, evaluator, rules, timeout, vectorized, in_rounds=batch is not None)
    try:
        loop.to_the_end(someone_is_watching() if progress is None else progress)
    except BaseException as error:
        error.result = Result(study.store)  # type: ignore[attr-defined]
        raise
    result = study.result()
    result.stop_reason = rules.reason
    return result


@keywords.same_as(optimize, but="objectives")
def minimize(
    objective: Objective, space: SpaceLike, budget: int | None = None, **options: Any
) -> Result:
    """Finds the settings at which `objective(params)`, or its output "value", is lowest.

    Example:
        >>> import mixdice as md
        >>> result = md.minimize(lambda p: (p["n"] - 3) ** 2, {"n": md.Integer(1, 5)}, budget=5)
        >>> result.best, result.value
        ({'n': 3}, 0.0)
    """
    return optimize(objective, space, budget, objectives={"value": "min"}, **options)


@keywords.same_as(optimize, but="objectives")
def maximize(
    objective: Objective, space: SpaceLike, budget: int | None = None, **options: Any
) -> Result:
    """Finds the settings at which `objective(params)`, or its output "value", is highest.

    Example:
        >>> import mixdice as md
        >>> yields = {"water": 14.2, "ethanol": 38.3, "toluene": 11.4}
        >>> space = {"solvent": md.Categorical(list(yields))}
        >>> md.maximize(lambda p: yields[p["solvent"]], space, budget=3).best
        {'solvent': 'ethanol'}
    """
    return optimize(objective, space, budget, objectives={"value": "max"}, **options)
