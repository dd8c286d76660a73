"""A result in a few lines, for a person or for a script."""

import math
import re
from collections.abc import Mapping
from typing import Any

import click
import msgspec

from mixdice.cli.printing import from_here
from mixdice.study.result import Result, Trial, failure_reasons

_SHOWN_OF_FRONT, _SHOWN_REASONS, _SHOWN_WILD = 20, 3, 5
_SHOWN_LINES = 7  # of a reason
_NO_REASON = ("fail", "failed", "failure")  # a sheet's cell that says no more than the count


def show(result: Result, budget: int | None, as_json: bool) -> None:
    if as_json:
        click.echo(_json(result, budget))
    else:
        click.echo("\n".join([*_counts(result, budget), "", *_best(result)]))


def show_doubts(result: Result, names: Mapping[int, str]) -> None:
    """Says which results the recommendation passes over. Trials may have names, such as rows."""

    def described(trial: Trial) -> str:
        values = {name: trial.outputs.get(name) for name in result.history.goals.names}
        return f"{names.get(trial.id, f'trial {trial.id}')} ({_pairs(values)})"

    for trial, reason in result.set_aside[:_SHOWN_REASONS]:
        click.echo(
            f"Better, but set aside: {described(trial)}, since {printable(reason)}.", err=True
        )
    if wild := result.discounted:
        more = f" and {len(wild) - _SHOWN_WILD:,} more" if len(wild) > _SHOWN_WILD else ""
        listed = ", ".join(map(described, wild[:_SHOWN_WILD]))
        click.echo(f"Far from the other results, and so discounted: {listed}{more}.", err=True)


def _json(result: Result, budget: int | None) -> bytes:
    best, miss = result.best_trial, result.nearest_miss
    summary = {
        "best": result.best,
        "value": result.value,
        "value_error": result.value_error,
        "outputs": best and best.outputs,
        "trial": best and best.id,
        "pareto": [
            {"trial": trial.id, "params": trial.params, "outputs": trial.outputs}
            for trial in result.pareto
        ],
        "evaluations": result.evaluations,
        "results": len(result.trials),
        "failures": result.failures,
        "outdated": result.outdated,
        "discounted": [trial.id for trial in result.discounted],
        "nearest_miss": miss and {"params": miss[0].params, "outputs": miss[0].outputs},
        "pending": len(result.history.pending),
        "budget": budget,
        "stop_reason": result.stop_reason,
        "method": result.method,
        "seed": result.seed,
    }
    return msgspec.json.encode(summary, enc_hook=plain)


def plain(value: Any) -> Any:
    """numpy's numbers and arrays as Python's; any other object as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _counts(result: Result, budget: int | None) -> list[str]:
    earlier = len(result.trials) - result.evaluations
    counts = [f"{earlier} results"]
    if result.evaluations or not earlier:
        counts = [f"{result.evaluations}{f' of {budget}' if budget else ''} evaluations"]
        counts += [f"{earlier} earlier results"] if earlier else []
    pending = len(result.history.pending)
    others = {"failed": result.failures, "outdated": result.outdated, "pending": pending}
    line = ", ".join(counts + [f"{count} {word}" for word, count in others.items() if count])
    if result.stop_reason:
        line += f". Stopped: {result.stop_reason}. Method {result.method}, seed {result.seed}"
    lines = [f"{line}."]
    reasons = [x for x in failure_reasons(result) if x[0].lower() not in _NO_REASON]
    for reason, rows in reasons[:_SHOWN_REASONS]:
        parts = from_here(reason).split("\n")[:_SHOWN_LINES]
        first, *more = (f"{printable(part):.300}" for part in parts)
        lines += [f"  {len(rows)} x {first}", *(f"      {part}" for part in more)]
    return lines


def _best(result: Result) -> list[str]:
    best = result.best_trial
    if best is None:
        return ["There is no feasible result.", *_nearest_miss(result)]
    if len(result.objectives) > 1:
        lines, title, values = _front(result.pareto), "Most balanced settings", result.value
    else:
        lines, title, values = [], "Best settings", dict.fromkeys(result.objectives, result.value)
    # A sheet's rows have no trial numbers that their reader would know.
    title += f" (trial {best.id}):" if result.evaluations else ":"
    heading = "Result (objectives estimated from noisy results):" if result.noisy else "Result:"
    outputs = {name: _rounded(value) for name, value in (best.outputs | values).items()}
    if (errors := result.value_error) is not None:
        for name in result.objectives:
            error = errors[name] if isinstance(errors, dict) else errors
            size = "unknown, with one reading" if math.isnan(error) else f"{error:.2g}"
            outputs[name] += f" (standard error {size})"
    return [*lines, title, *_table(best.params), heading, *_table(outputs)]


def _nearest_miss(result: Result) -> list[str]:
    if result.nearest_miss is None:
        return []
    trial, broken = result.nearest_miss
    title = f"The nearest miss{f' (trial {trial.id})' * bool(result.evaluations)}:"
    return [title, *_table(trial.params), f"{printable(broken)}."]


def _front(front: list[Trial]) -> list[str]:
    shown = front[:: math.ceil(len(front) / _SHOWN_OF_FRONT)]
    some = f", {len(shown)} of them here" if len(shown) < len(front) else ""
    rows = [f"  {_pairs(trial.value)}  at  {_pairs(trial.params):.200}" for trial in shown]
    return [f"The Pareto front has {len(front)} trials{some}:", *rows, ""]


def _pairs(entries: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{printable(name)} {printable(_rounded(value))}" for name, value in entries.items()
    )


def _rounded(value: Any) -> Any:
    return f"{value:.6g}" if isinstance(value, float) else plain(value)


def _table(entries: Mapping[str, Any]) -> list[str]:
    width = max(len(str(name)) for name in entries)
    return [
        f"  {printable(name):{width}}  {printable(plain(value))}" for name, value in entries.items()
    ]


def printable(value: Any) -> str:
    """A program's output must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", click.unstyle(str(value)))
