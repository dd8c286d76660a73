"""Plots of what the variables do: importance, effects and dependencies.

`output` is an objective or a constrained output; by default, the first objective.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from mixdice.models.arrays import Array
from mixdice.report import canvas
from mixdice.report.canvas import BLUE, INK, ORANGE, PALE
from mixdice.report.influence import Influence, influence
from mixdice.report.text import label, values_of, variable_of
from mixdice.result import Result
from mixdice.space.variables import Labelled

MOST_BARS, MOST_PANELS, MOST_MAPPED = 20, 12, 40
NO_PAIRS = "No pair of variables was found to act together."
_MOST_LABELS = 10


def importance(result: Result, output: str | None = None) -> Figure:
    """The share of the output's variance that each variable explains, alone and in pairs."""
    found = influence(result, output)
    if found.doubt:
        return canvas.message(found.doubt)
    total, names = found.total, result.space.column_names
    columns = list(total)[:MOST_BARS]
    figure, (axes,) = canvas.panels(height=1.0 + 0.25 * len(columns))
    places = range(len(columns))
    bars = axes.barh(places, [total[column] for column in columns], 0.7, color=PALE)
    axes.barh(places, [found.alone[column] for column in columns], 0.7, color=BLUE, label="alone")
    if found.pairs:
        bars.set_label("with another variable")
        canvas.legend(figure, axes)
    axes.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=9, color=INK)
    axes.set_yticks(places, [label(names[column]) for column in columns])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    rest = f" (the first {len(columns)} of {len(total):,} variables)" * (len(total) > len(columns))
    axes.set_xlabel(f"share of the variance of {label(found.output)}{rest}")
    axes.set_ylim(len(columns) - 0.4, -0.6)
    axes.margins(x=0.08)
    return figure


def effects(result: Result, output: str | None = None) -> Figure:
    """The output against each of the most important variables, averaged over the others.

    With too little data for that, it shows the trials as they are.
    """
    found = influence(result, output)
    if not len(found.rows):
        return canvas.message("No trial has a result.")
    columns = list(found.total or range(len(result.space.layout)))[:MOST_PANELS]
    across = 4 if len(columns) > 9 or len(columns) in (4, 7, 8) else 3
    figure, grid = canvas.panels(len(columns), height=2.3, across=across, sharey=True)
    for column, axes in zip(columns, grid):
        _draw_effect(axes, result, found, column)
    for axes in grid[::across]:
        axes.set_ylabel(label(found.output, 22))
    if found.doubt:
        figure.suptitle("Trials only: there is no reliable model of them.", size=9, color=INK)
    return figure


def dependencies(result: Result, output: str | None = None) -> Figure:
    """A map of the pairs of variables in which one's effect depends on the other's value."""
    found = influence(result, output)
    if not found.pairs:
        return canvas.message(found.doubt or NO_PAIRS)
    strongest = sorted(found.pairs, key=lambda pair: -found.pairs[pair])
    ranked = [column for pair in strongest for column in pair]
    if len(found.alone) <= MOST_PANELS:
        ranked += found.alone
    columns = sorted(list(dict.fromkeys(ranked))[:MOST_MAPPED])
    shares = np.array([[found.pairs.get((i, j), 0.0) for j in columns] for i in columns])
    shares = np.ma.masked_equal(shares + shares.T, 0)
    side = min(2.4 + 0.3 * len(columns), 7.5)
    figure, (axes,) = canvas.panels(height=side, width=side + 1.2)
    cells = axes.pcolormesh(
        shares, cmap=canvas.BLUES.with_extremes(bad="#f3f5f7"), vmin=0, edgecolors="white", lw=1
    )
    names = result.space.column_names
    ticks = np.arange(len(columns)) + 0.5, [label(names[column], 20) for column in columns]
    axes.set_xticks(*ticks, rotation=45 if len(columns) <= 20 else 90, ha="right", va="center")
    axes.set_yticks(*ticks)
    axes.tick_params(length=0, labelsize=9 if len(columns) <= 20 else 7.5)
    for text in axes.get_xticklabels():
        text.set_rotation_mode("anchor")
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    bar = figure.colorbar(cells, format=PercentFormatter(1), shrink=0.8)
    bar.set_label(f"share of the variance of {label(found.output, 16)}", size=9)
    bar.ax.tick_params(labelsize=9, length=0)
    bar.ax.spines[:].set_visible(False)
    return figure


def _draw_effect(axes: Axes, result: Result, found: Influence, column: int) -> None:
    history, space = result.history, result.space
    curve = found.curves.get(column)
    shown = canvas.thin(np.arange(len(found.rows)), 250)
    points = history.points[found.rows[shown]].astype(float)
    if curve is None:
        values = canvas.tame(history.measured[found.rows, history.goals.names.index(found.output)])
    else:
        values = curve.trials
    active = space.conditions.mask(points)[:, column]
    seen, values = points[active, column], values[shown][active]
    best = history.points[[result.best_trial.id] if result.best_trial else []].astype(float)
    best = best[space.conditions.mask(best)[:, column], column]
    grid, line = (np.unique(seen), None) if curve is None else (curve.points, curve.values)
    title = label(space.column_names[column], 24)
    if isinstance(variable_of(space, column), Labelled):
        kept = _levels_to_show(grid, line, best, nominal=space.layout.nominal[column])
        title += f" ({len(kept)} of {len(grid)})" * (len(kept) < len(grid))
        names = [label(name, 12) for name in values_of(space, column, grid[kept]).tolist()]
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(kept)), names, **(slanted if len("  ".join(names)) > 24 else {}))
        axes.set_xlim(-0.6, len(kept) - 0.4)
        trial, place = np.nonzero(seen[:, None] == grid[kept])
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(place))
        canvas.dots(axes, place + jitter, values[trial], PALE, markersize=3.5)
        if line is not None:
            places = np.arange(len(kept))
            axes.hlines(line[kept], places - 0.35, places + 0.35, color=BLUE, lw=2.2, zorder=3)
        best = np.flatnonzero(np.isin(grid[kept], best))
    else:
        canvas.dots(axes, values_of(space, column, seen), values, PALE, markersize=3.5)
        if line is not None:
            axes.plot(values_of(space, column, grid), line, color=BLUE, lw=2.2)
        best = values_of(space, column, best)
        if space.layout.log[column] and len(seen):
            axes.set_xscale("log")
            if np.ptp(np.log10(axes.get_xlim())) > 1:
                axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=best.dtype.kind == "i"))
    for place in best:
        axes.axvline(place, color=ORANGE, lw=1.2, ls="--", zorder=1)
    axes.set_title(title, size=10, color=INK)


def _levels_to_show(grid: Array, line: Array | None, best: Array, *, nominal: bool) -> Array:
    """Places on the grid: all of a few labels; of many, the extremes or an even choice."""
    places = np.arange(len(grid))
    if len(grid) <= _MOST_LABELS:
        return places
    if nominal and line is not None:
        places = np.argsort(line)
        kept = np.r_[places[: _MOST_LABELS // 2], places[-_MOST_LABELS // 2 :]]
    else:
        kept = canvas.thin(places, _MOST_LABELS)
    return places[np.isin(places, kept) | np.isin(grid[places], best)]
