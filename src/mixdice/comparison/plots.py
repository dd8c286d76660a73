"""A comparison as figures. A method has the same colour and dashes in every panel."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mixdice._util.arrays import Array
from mixdice.comparison.measures import Scores
from mixdice.errors import InputError

_MOST_PANELS = 120
_TARGETS = 21


def convergence(problems: Mapping[str, Scores], methods: list[str]) -> Figure:
    figure, panels = _panels(list(problems), methods, "evaluations")
    for axes, scores in zip(panels, problems.values()):
        grid = _grid(scores.budget)
        for method, curves in scores.curves.items():
            losses = np.array([curve.after(grid) for curve in curves.values()])
            # Quantiles that are runs' own values, since a run with no result yet is at infinity.
            low = scores.sign * np.quantile(losses, 0.25, axis=0, method="lower")
            middle, high = scores.sign * np.quantile(losses, [0.5, 0.75], axis=0, method="higher")
            style = _style(methods, method)
            axes.step(grid, middle, where="post", **style)
            axes.fill_between(grid, low, high, step="post", color=style["color"], alpha=0.15, lw=0)
        axes.set(xscale="log", ylabel=scores.measure)
        _scale(axes, scores)
    return figure


def dimension(problems: Mapping[str, Scores], methods: list[str], baseline: str | None) -> Figure:
    families: dict[str, list[Scores]] = {}
    for scores in sorted(problems.values(), key=lambda scores: scores.runs[0].dimension):
        families.setdefault(scores.runs[0].family, []).append(scores)
    figure, panels = _panels(list(families), methods, "variables")
    for axes, family in zip(panels, families.values()):
        for method in methods:
            points = [
                (scores.runs[0].dimension, *_mean_and_error(scores, method, baseline))
                for scores in family
                if method in scores.curves and baseline in (None, *scores.curves)
            ]
            if points:
                axes.errorbar(*np.transpose(points), marker=".", **_style(methods, method))
        measure = family[0].measure
        axes.set_ylabel(measure if baseline is None else f"minus {baseline}", parse_math=False)
        if baseline is None:
            _scale(axes, family[0])
    return figure


def runtimes(problems: Mapping[str, Scores], methods: list[str]) -> Figure:
    shared = [scores for scores in problems.values() if len(scores.curves) == len(methods)]
    needed: dict[str, list[float]] = {method: [] for method in methods}
    for scores in shared:
        seeds = scores.shared_seeds(methods)
        targets = _targets(scores, seeds)
        for method in methods:
            curves = scores.levelled(method, seeds)
            needed[method] += [curve.reaches(target) for curve in curves for target in targets]
    if not needed[methods[0]]:
        raise InputError("No problem has a feasible result and a seed that every method has run.")
    figure, (axes,) = _panels(["Targets reached"], methods, "evaluations")
    grid = _grid(max(scores.budget for scores in shared))
    for method, counts in needed.items():
        share = np.searchsorted(np.sort(counts), grid, "right") / len(counts)
        axes.step(grid, share, where="post", **_style(methods, method))
    axes.set(xscale="log", ylim=(0, 1), ylabel="share of runs × targets")
    return figure


def _targets(scores: Scores, seeds: list[int]) -> Array:
    """From a typical first result to the best of all runs; in even ratios if they are regrets."""
    curves = [x for method in scores.curves for x in scores.levelled(method, seeds) if len(x.at)]
    if not curves:
        return np.empty(0)
    easiest, hardest = np.median([x.losses[0] for x in curves]), min(x.final for x in curves)
    spaced = np.geomspace if scores.measure == "regret" and hardest > 0 else np.linspace
    return spaced(easiest, hardest, _TARGETS)


def _mean_and_error(scores: Scores, method: str, baseline: str | None) -> tuple[float, float]:
    seeds = scores.shared_seeds({method, baseline or method})
    values = scores.finals(method, seeds)
    against = np.zeros(len(seeds)) if baseline is None else scores.finals(baseline, seeds)
    if not seeds or not np.isfinite([values, against]).all():
        return math.nan, math.nan
    values = scores.sign * (values - against)
    return values.mean(), values.std(ddof=1) / len(seeds) ** 0.5 if len(seeds) > 1 else 0.0


def _scale(axes: Axes, scores: Scores) -> None:
    """Regrets go on a log scale, with a linear stretch if some are zero."""
    heights = np.concatenate([np.asarray(line.get_ydata(), dtype=float) for line in axes.lines])
    positive = heights[np.isfinite(heights) & (heights > 0)]
    if scores.measure != "regret" or not len(positive):
        return
    if (heights <= 0).any():
        axes.set_yscale("symlog", linthresh=positive.min())
    else:
        axes.set_yscale("log")


def _grid(budget: int) -> Array:
    return np.unique(np.geomspace(1, budget, 200).round())


def _style(methods: list[str], method: str) -> dict[str, Any]:
    place = methods.index(method)
    return {"color": f"C{place % 10}", "linestyle": ("-", "--", ":", "-.")[place // 10 % 4]}


def _panels(titles: Sequence[str], methods: list[str], xlabel: str) -> tuple[Figure, list[Axes]]:
    if len(titles) > _MOST_PANELS:
        raise InputError(f"A figure has at most {_MOST_PANELS} panels. Choose some with select.")
    columns = math.ceil(len(titles) ** 0.5)
    rows = math.ceil(len(titles) / columns)
    size = max(3.2 * columns, 4.5) + 1.8, max(2.4 * rows, 3.5)
    figure = Figure(size, layout="constrained")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for axes, title in zip(panels, titles):
        axes.set_title(title, parse_math=False, fontsize="medium")
    for axes in panels[-columns:]:
        axes.set_xlabel(xlabel)
    handles = [Line2D([], [], **_style(methods, method)) for method in methods]
    for text in figure.legend(handles, methods, loc="outside right upper").get_texts():
        text.set_parse_math(False)
    return figure, panels
