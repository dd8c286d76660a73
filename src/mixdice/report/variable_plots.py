"""Plots of what the variables do: importance, effects and dependencies.

`output` is an objective or a constrained output; by default, the first objective.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from mixdice._util.arrays import Array
from mixdice.report import canvas
from mixdice.report.canvas import BLUE, INK, ORANGE, PALE
from mixdice.report.influence import Influence, influence
from mixdice.report.text import label, values_of, variable_of
from mixdice.space import Space
from mixdice.space.labels import Labelled
from mixdice.study.result import Result

_MOST_BARS, _MOST_PANELS, _MOST_MAPPED = 15, 12, 40
NO_PAIRS = "No pair of variables was found to act together."
_MOST_LABELS = 8


def importance(result: Result, output: str | None = None) -> Figure:
    """Plots the share of the output's variance that each variable explains, alone and in pairs.

    It shows the 15 most important variables. Each element of an array counts as a variable.

    Args:
        result: What a run or `Study.result` returned.
        output: An objective or a constrained output. By default, the first objective.

    Returns:
        A matplotlib figure.
    """
    found = influence(result, output)
    if found.doubt:
        return canvas.message(found.doubt)
    total, names = found.total, result.space.column_names
    columns = list(total)[:_MOST_BARS]
    figure, (axes,) = canvas.panels(height=1.0 + 0.25 * len(columns))
    places = range(len(columns))
    bars = axes.barh(places, [total[column] for column in columns], 0.7, color=PALE)
    axes.barh(places, [found.alone[column] for column in columns], 0.7, color=BLUE, label="alone")
    if found.pairs:
        bars.set_label("with another variable")
        canvas.legend(figure, axes)
    axes.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=9, color=INK)
    axes.set_yticks(places, [label(names[column]) for column in columns])
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    rest = f" (the first {len(columns)} of {len(total):,} variables)" * (len(total) > len(columns))
    rough = ", roughly" * found.rough
    axes.set_xlabel(f"share of the variance of {label(found.output)}{rough}{rest}")
    axes.set_ylim(len(columns) - 0.4, -0.6)
    axes.margins(x=0.08)
    return figure


def effects(result: Result, output: str | None = None) -> Figure:
    """Plots the output against each of the 12 most important variables, averaged over the others.

    Of many labels, it shows the lowest, the highest and the best trial's. With too little data
    for a model, it shows the trials as they are.

    Args:
        result: What a run or `Study.result` returned.
        output: An objective or a constrained output. By default, the first objective.

    Returns:
        A matplotlib figure.
    """
    found = influence(result, output)
    if not len(found.rows):
        return canvas.message("No trial has a result.")
    columns = list(found.total or range(len(result.space.layout)))[:_MOST_PANELS]
    space, names = result.space, result.space.column_names
    across = 4 if len(columns) > 9 or len(columns) in (4, 7, 8) else 3
    figure, grid = canvas.panels(len(columns), height=2.3, across=across, sharey=True)
    for column, axes in zip(columns, grid):
        draw = _draw_labels if isinstance(variable_of(space, column), Labelled) else _draw_numbers
        draw(axes, space, column, _effect(result, found, column))
        axes.set_title(label(names[column], 24), size=10, color=INK)
    for axes in grid[::across]:
        axes.set_ylabel(label(found.output, 22))
    if found.doubt:
        which = f" The first {len(columns)} variables." * (len(result.space.layout) > len(columns))
        figure.suptitle(
            f"Trials only: there is no reliable model of them.{which}", size=9, color=INK
        )
    return figure


def dependencies(result: Result, output: str | None = None) -> Figure:
    """Plots a map of the pairs in which one variable's effect depends on the other's value.

    It shows up to 40 variables.

    Args:
        result: What a run or `Study.result` returned.
        output: An objective or a constrained output. By default, the first objective.

    Returns:
        A matplotlib figure.
    """
    found = influence(result, output)
    if not found.pairs:
        return canvas.message(found.doubt or NO_PAIRS)
    strongest = sorted(found.pairs, key=lambda pair: -found.pairs[pair])
    ranked = [column for pair in strongest for column in pair]
    if len(found.alone) <= _MOST_PANELS:
        ranked += found.alone
    columns = sorted(list(dict.fromkeys(ranked))[:_MOST_MAPPED])
    shares = np.array([[found.pairs.get((i, j), 0.0) for j in columns] for i in columns])
    shares = np.ma.masked_equal(shares + shares.T, 0)
    side = min(2.0 + 0.25 * len(columns), 7.5)
    figure, (axes,) = canvas.panels(height=side, width=side + 1.2)
    cells = axes.pcolormesh(
        shares, cmap=canvas.BLUES.with_extremes(bad="#f3f5f7"), vmin=0, edgecolors="white", lw=1
    )
    cells.set_rasterized(True)  # far smaller than a path for each cell
    names = result.space.column_names
    ticks = np.arange(len(columns)) + 0.5, [label(names[column], 20) for column in columns]
    axes.set_xticks(*ticks, rotation=45 if len(columns) <= 20 else 90, ha="right", va="center")
    axes.set_yticks(*ticks)
    axes.tick_params(length=0, labelsize=9 if len(columns) <= 20 else 7.5)
    for text in axes.get_xticklabels():
        text.set_rotation_mode("anchor")
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    if not set(ranked) <= set(columns):
        axes.set_title(f"the {len(columns)} variables in the strongest pairs", size=9, color=INK)
    bar = figure.colorbar(cells, format=StrMethodFormatter("{x:.1%}"), shrink=0.8)
    bar.set_label(f"share of the variance of {label(found.output, 16)}", size=9)
    bar.ax.tick_params(labelsize=9, length=0)
    bar.ax.spines[:].set_visible(False)
    return figure


class _Effect(NamedTuple):
    """One panel's contents, with the column's entries as points."""

    seen: Array
    values: Array
    grid: Array
    line: Array | None
    best: Array  # one entry, or none


def _effect(result: Result, found: Influence, column: int) -> _Effect:
    history, curve = result.history, found.curves.get(column)

    def entries(rows: Any) -> tuple[Array, Array]:
        points = history.points[rows].astype(float)
        active = result.space.conditions.mask(points)[:, column]
        return points[active, column], active

    shown = canvas.thin(np.arange(len(found.rows)), 200)
    seen, active = entries(found.rows[shown])
    best = entries([result.best_trial.id] if result.best_trial else [])[0]
    if curve is not None:
        return _Effect(seen, curve.trials[shown][active], curve.points, curve.values, best)
    values = canvas.tame(history.measured[found.rows, history.goals.names.index(found.output)])
    return _Effect(seen, values[shown][active], np.unique(seen), None, best)


def _draw_numbers(axes: Axes, space: Space, column: int, effect: _Effect) -> None:
    seen, grid, best = (
        values_of(space, column, x) for x in (effect.seen, effect.grid, effect.best)
    )
    canvas.dots(axes, seen, effect.values, PALE)
    if effect.line is not None:
        axes.plot(grid, effect.line, color=BLUE, lw=2.2)
    _mark(axes, best)
    if space.layout.log[column] and len(seen):
        axes.set_xscale("log")
        if np.ptp(np.log10(axes.get_xlim())) > 1:
            axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        whole = grid.dtype.kind == "i"
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=whole, steps=[1, 2, 5, 10]))


def _draw_labels(axes: Axes, space: Space, column: int, effect: _Effect) -> None:
    kept = _labels_to_show(effect) if space.layout.nominal[column] else np.arange(len(effect.grid))
    levels, places = effect.grid[kept], np.arange(len(kept))
    trial, place = np.nonzero(effect.seen[:, None] == levels)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(place))
    canvas.dots(axes, place + jitter, effect.values[trial], PALE)
    if effect.line is not None:
        axes.hlines(effect.line[kept], places - 0.35, places + 0.35, color=BLUE, lw=2.2, zorder=3)
    _mark(axes, places[np.isin(levels, effect.best)])
    ticks = canvas.thin(places, _MOST_LABELS + 1)
    names = [label(name, 14) for name in values_of(space, column, levels[ticks]).tolist()]
    if max(map(len, names), default=0) * len(names) > 24:
        axes.set_xticks(ticks, names, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(ticks, names)
    axes.set_xlim(-0.6, len(kept) - 0.4)
    if len(kept) < len(effect.grid):
        axes.set_xlabel(f"{len(kept)} of {len(effect.grid):,} labels tried", size=9, color=INK)


def _mark(axes: Axes, places: Array) -> None:
    for place in places.tolist():
        axes.axvline(place, color=ORANGE, lw=1.2, ls="--", zorder=1)


def _labels_to_show(effect: _Effect) -> Array:
    """Places on the grid: of many labels, the lowest, the highest and the best trial's."""
    places = np.arange(len(effect.grid))
    if len(places) <= _MOST_LABELS:
        return places
    if effect.line is not None:
        places = np.argsort(effect.line)
    ends = np.r_[places[: _MOST_LABELS // 2], places[-_MOST_LABELS // 2 :]]
    return places[np.isin(places, ends) | np.isin(effect.grid[places], effect.best)]
