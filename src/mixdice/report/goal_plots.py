"""Plots of the outcomes: convergence, the Pareto front and failures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.report import canvas
from mixdice.report.canvas import BLUE, INK, ORANGE, PALE, RED, SAND
from mixdice.report.text import label, show
from mixdice.study.result import Result, failure_reasons
from mixdice.trials.goals import LARGEST
from mixdice.trials.history import FAILED


def convergence(result: Result) -> Figure:
    """Plots each objective by trial, with the best feasible value so far.

    A noisy study gets a running median instead, since its best reading is luck. A penalty such
    as 1e300 is marked "off the scale".

    Args:
        result: What a run or `Study.result` returned.

    Returns:
        A matplotlib figure.

    Example:
        >>> import mixdice as md
        >>> result = md.minimize(lambda p: p["x"] ** 2, {"x": md.Real(-1, 1)}, 20, method="random")
        >>> md.plots.convergence(result).savefig("convergence.png")
    """
    if result.failures == len(result.rows):
        return canvas.message("No trial has a result.")
    count = len(result.objectives)
    figure, grid = canvas.panels(count, height=3.4 if count == 1 else 2.2, sharex=True)
    for at, axes in enumerate(grid):
        _draw_convergence(axes, result, at)
    grid[-1].set_xlabel("trial")
    grid[-1].xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    grid[-1].xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    canvas.legend(figure, grid[0])
    return figure


def pareto(result: Result) -> Figure:
    """Plots the front: a scatter for two objectives, coloured for three, parallel axes for more.

    Args:
        result: What a run or `Study.result` returned.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: The study has only one objective.
    """
    names = [_with_direction(result, name) for name in result.objectives]
    if len(names) == 1:
        raise InputError("A Pareto front needs several objectives. Use plots.convergence.")
    if result.best is None:
        return canvas.message("No trial is feasible, so there is no front.")
    front = canvas.thin(result.front[1][:, : len(names)])
    balanced = np.array([list(result.value.values())])
    figure, (axes,) = canvas.panels(height=4.4)
    if len(names) > 3:
        _draw_parallel(axes, np.r_[front, balanced], names)
    else:
        rows = canvas.thin(result.rows[result.history.feasible(result.rows)])
        others = result.history.measured[rows, : len(names)]
        _draw_front(axes, others, np.r_[front, balanced], names)
    canvas.legend(figure, axes)
    return figure


def failures(result: Result) -> Figure:
    """Plots how many trials failed, for the ten commonest reasons.

    Reasons that differ only in their numbers count together.

    Args:
        result: What a run or `Study.result` returned.

    Returns:
        A matplotlib figure.
    """
    reasons = failure_reasons(result)[:10]
    if not reasons:
        return canvas.message("No trial failed.")
    figure, (axes,) = canvas.panels(height=0.8 + 0.3 * len(reasons))
    bars = axes.barh(range(len(reasons)), [len(rows) for _, rows in reasons], 0.65, color=RED)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3, fontsize=9, color=INK)
    axes.set_yticks(range(len(reasons)), [label(reason, 60) for reason, _ in reasons])
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.set_xlabel("failed trials")
    axes.invert_yaxis()
    return figure


def _draw_convergence(axes: Axes, result: Result, at: int) -> None:
    history, rows, ok = result.history, result.rows, result.history.feasible(result.rows)
    name, sign = history.goals.names[at], history.goals.signs[at]
    failed = history.status[rows] == FAILED
    exact = np.where(failed, np.nan, history.measured[rows, at])
    values = _choose_scale(axes, exact, np.sort(sign * exact[ok])[:1] * sign)
    true = values == exact
    for group, color, kind in ((~ok & true, SAND, "infeasible"), (ok & true, PALE, "trial")):
        shown = canvas.thin(np.flatnonzero(group), 1500 // len(result.objectives))
        canvas.dots(axes, rows[shown], values[shown], color, kind, 5 if len(rows) < 200 else 3.5)
    if len(shown := canvas.thin(np.flatnonzero(~true & ~failed), 300)):
        axes.plot(rows[shown], values[shown], "x", color=INK, ms=4, label="off the scale")
    if failed.any():
        marks = canvas.thin(rows[failed], 300)
        edge = axes.get_xaxis_transform()
        axes.plot(marks, marks * 0 + 0.985, "|", color=RED, ms=5, transform=edge, label="failed")
    axes.set_ylabel(_with_direction(result, name))
    axes.grid(axis="y", color="#eceef1")
    if ok.any():
        (_draw_median if result.noisy else _draw_best)(axes, result, at, rows[ok], values[ok])


def _draw_best(axes: Axes, result: Result, at: int, rows: Array, values: Array) -> None:
    sign = result.history.goals.signs[at]
    best = sign * np.minimum.accumulate(sign * values)
    steps = np.r_[0, canvas.thin(np.flatnonzero(np.diff(best))[::-1] + 1)[::-1]]
    x, y = np.r_[rows[steps], result.rows[-1]], np.r_[best[steps], best[-1]]
    axes.step(x, y, where="post", color=BLUE, lw=2, label="best so far")


def _draw_median(axes: Axes, result: Result, at: int, rows: Array, values: Array) -> None:
    """Under noise the best single draw is luck, and would promise too much."""
    parts = np.array_split(np.arange(len(rows)), int(np.sqrt(len(rows))))
    medians = np.array([(rows[part].mean(), np.median(values[part])) for part in parts])
    axes.plot(*medians.T, color=BLUE, lw=2, label="running median")
    if result.best is not None:
        estimate = list(result.value.values())[at] if len(result.objectives) > 1 else result.value
        axes.axhline(estimate, color=ORANGE, ls="--", label="estimate at the best settings")


def _choose_scale(axes: Axes, values: Array, best: Array) -> Array:
    """Sets a linear or logarithmic y axis, and returns the values as it can show them."""
    roomy = canvas.tame(values, best, jump=1e4)
    if not canvas.suits_log_scale(roomy):
        return canvas.tame(values, best)
    if (roomy == 0).any():
        least = max(roomy[roomy > 0].min(), np.nanmax(roomy) * 1e-40)
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(least)))
        axes.yaxis.get_major_locator().set_params(numticks=8)  # type: ignore[call-arg]
    else:
        axes.set_yscale("log")
    return roomy


def _draw_front(axes: Axes, others: Array, front: Array, names: list[str]) -> None:
    """The last row of `front` is its most balanced trial."""
    columns = [canvas.tame(np.r_[a, b], b) for a, b in zip(others.T, front.T)]
    x, y, *shade = (column[len(others) :] for column in columns)
    canvas.dots(axes, columns[0][: len(others)], columns[1][: len(others)], "#d3d7dc", "dominated")
    if shade:
        marks = axes.scatter(x, y, 22, shade[0], cmap="viridis", lw=0, zorder=3, label="front")
        axes.figure.colorbar(marks, label=names[2]).ax.spines[:].set_visible(False)
    else:
        canvas.dots(axes, x, y, BLUE, "front", size=5)
    ring = {"mfc": "none", "mec": ORANGE, "mew": 2, "ms": 12, "zorder": 4}
    axes.plot(x[-1], y[-1], "o", label="most balanced", **ring)  # type: ignore[arg-type]
    axes.set(xlabel=names[0], ylabel=names[1])


def _draw_parallel(axes: Axes, front: Array, names: list[str]) -> None:
    """The last row of `front` is its most balanced trial."""
    front = np.clip(front, -LARGEST, LARGEST)
    low, high = front.min(axis=0), front.max(axis=0)
    heights = (front - low) / np.where(high > low, high - low, 1)
    lines = axes.plot(canvas.thin(heights, 200).T, color=BLUE, alpha=0.25, lw=1)
    lines[0].set_label("front")
    axes.plot(heights[-1], color=ORANGE, lw=2.5, label="most balanced")
    for at, ends in enumerate(zip(low, high)):
        axes.plot([at, at], [0, 1], color=INK, lw=0.8)
        for height, end in zip((-0.05, 1.05), ends):
            axes.text(at, height, show(end, 4), ha="center", va="center", color=INK, size=9)
    axes.set_xticks(range(len(names)), names, rotation=30 * (len(names) > 6))
    axes.set(yticks=[], ylim=(-0.1, 1.1))
    axes.spines[:].set_visible(False)


def _with_direction(result: Result, name: str) -> str:
    return f"{label(name, 22)} ({result.objectives[name]})"
