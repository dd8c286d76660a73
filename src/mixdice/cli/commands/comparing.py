"""What `mixdice compare` reads from its arguments, and what it prints."""

import io
import json
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from mixdice import problems as built_in
from mixdice._util import files
from mixdice._util.arguments import check_choice
from mixdice.cli.objective import Function
from mixdice.comparison import Comparison, compare, from_coco, from_ioh
from mixdice.errors import InputError, nearest
from mixdice.problems import Problem

_FAMILIES: dict[str, Callable[..., Problem]] = built_in.DICE_DOMAINS | built_in.TALK_FUNCTIONS
_DESIGNS = {
    "pressure-vessel": built_in.pressure_vessel,
    "speed-reducer": built_in.speed_reducer,
    "cantilever": built_in.cantilever,
}
_PLOTS = ("dimension", "convergence", "runtimes")
_SOFTWARE = "mixdice compare"


def run_comparison(
    records: Sequence[Path],
    methods: Sequence[str],
    problems: Sequence[str],
    plots: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    if bool(methods) != bool(problems) or not (methods or records):
        raise click.UsageError("Give methods and problems, as in -m dice -m anneal -p max-sat:50.")
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
        _check_plots(plots)
    comparison = Comparison.load(*records)
    if methods:
        contenders = {text: Function(Path.cwd(), text) if ":" in text else text for text in methods}
        comparison += compare(contenders, {text: _problem(text) for text in problems}, **options)
    _show(comparison, as_json)
    if plots:
        _save_plots(comparison, plots)


def _show(comparison: Comparison, as_json: bool) -> None:
    table, wins = comparison.table(), comparison.wins(0.05)
    if as_json:
        parts = {
            "table": table.to_json(orient="records", double_precision=15),
            "wins": wins.to_json(orient="index"),
        }
        click.echo(json.dumps({name: json.loads(part) for name, part in parts.items()}))
        return
    table["best"] = table["best"].map({True: "*", False: ""})
    table["µs"] = table.pop("overhead") * 1e6
    click.echo(table.to_string(index=False, na_rep="", float_format="{:.5g}".format))
    click.echo("\np: against the best (*), after Holm's correction. µs: the method's own, a point.")
    click.echo(f"\nProblems on which the row beats the column with p < 0.05:\n{wins.to_string()}")


def _check_plots(folder: Path) -> None:
    """Before the runs, which may take hours."""
    chunk = f"tEXtSoftware\0{_SOFTWARE}".encode()  # as PNG stores it
    for name in _PLOTS:
        files.check_output(folder / f"{name}.png", "a plot", lambda x: chunk in x.read_bytes())


def _save_plots(comparison: Comparison, folder: Path) -> None:
    _check_plots(folder)
    names = _PLOTS if comparison.has_curves else _PLOTS[:1]
    for name in names:
        figure = getattr(comparison, f"plot_{name}")()
        figure.savefig(picture := io.BytesIO(), format="png", metadata={"Software": _SOFTWARE})
        files.replace(folder / f"{name}.png", picture.getvalue())
    click.echo(f"Wrote {', '.join(f'{name}.png' for name in names)} in {folder}.", err=True)


def _problem(text: str) -> Problem | Callable[[int], Problem]:
    name, _, rest = text.partition(":")
    words = [word.strip() for word in rest.split(",")] if rest else []
    if text.rpartition(":")[0].endswith(".py"):
        return Function(Path.cwd(), text)
    if name in _DESIGNS and not words:
        return _DESIGNS[name]()
    if name in _SUITES and len(words) == 3:
        return partial(_SUITES[name], words[0], *_sizes(text, words[1:]))
    if name in _FAMILIES and 1 <= len(words) <= (3 if name in built_in.TALK_FUNCTIONS else 1):
        return partial(_generate, _FAMILIES[name], _sizes(text, words))
    if name in (names := [*_FAMILIES, *_DESIGNS, *_SUITES]):
        raise InputError(f"{text!r} has the wrong number of sizes. See mixdice compare --help.")
    raise InputError(f"There is no problem {name!r}. {nearest(name, names)}")


def _sizes(text: str, words: Sequence[str]) -> list[int]:
    if not all(word.isdecimal() for word in words):
        raise InputError(f"The sizes in {text!r} must be whole numbers.")
    return list(map(int, words))


def _generate(family: Callable[..., Problem], sizes: Sequence[int], seed: int) -> Problem:
    return family(*sizes, seed=seed)


def _coco(suite: str, function: int, dimension: int, seed: int) -> Problem:
    _need("cocoex", "coco-experiment")
    import cocoex

    check_choice("The COCO suite", suite, cocoex.known_suite_names)
    instances = cocoex.Suite(suite, f"instances:{seed + 1}", "")
    try:
        problem = instances.get_problem_by_function_dimension_instance(
            function, dimension, seed + 1
        )
    except cocoex.exceptions.NoSuchProblemException:
        raise InputError(f"{suite} has no function {function} in {dimension} dimensions.") from None
    return from_coco(problem)


def _ioh(kind: str, function: int, dimension: int, seed: int) -> Problem:
    _need("ioh", "ioh")
    import ioh

    if kind.upper() not in (classes := ioh.ProblemClass.__members__):
        raise InputError(f"IOH has no class {kind!r}. {nearest(kind, classes)}")
    try:
        problem = ioh.get_problem(function, seed + 1, dimension, classes[kind.upper()])
    except ValueError as error:
        raise InputError(f"IOH has no problem {kind},{function},{dimension}: {error}") from None
    return from_ioh(problem)


def _need(module: str, package: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"This problem needs {module}: pip install {package}")


_SUITES = {"coco": _coco, "ioh": _ioh}
