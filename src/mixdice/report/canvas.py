"""The look that all plots share."""

import io
import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mixdice._util.arrays import Array
from mixdice.models.regression.transforms import ordinary
from mixdice.trials.goals import LARGEST

BLUE, PALE = "#2563b0", "#8fb6e3"
ORANGE, SAND, RED = "#e08214", "#f0cf9f", "#c0392b"
INK, GREY = "#39424e", "#b4b9c0"
BLUES = LinearSegmentedColormap.from_list("blues", ["#dce9f7", BLUE, "#12305a"])
WIDTH = 9.0
_MOST_DOTS = 1200


class Plot(Figure):
    """A figure that a notebook displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def panels(
    count: int = 1, *, height: float, across: int = 1, width: float = WIDTH, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes in rows of this height."""
    across = min(across, count)
    down = math.ceil(count / across)
    figure = Plot(figsize=(width, height * down), layout=ConstrainedLayoutEngine(h_pad=0.07))
    grid = list(figure.subplots(down, across, squeeze=False, **options).flat)
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=9)
    return figure, grid[:count]


def message(text: str) -> Figure:
    """A figure that says why there is nothing to draw."""
    figure = Plot(figsize=(WIDTH, 1.0))
    figure.text(0.5, 0.5, textwrap.fill(text, 90), ha="center", va="center", color=INK)
    return figure


def legend(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    if handles:
        figure.legend(handles, names, loc="outside upper right", ncols=6, frameon=False, fontsize=9)


def thin(rows: Array, most: int = _MOST_DOTS) -> Array:
    """At most so many, evenly spaced."""
    return rows[:: max(1, math.ceil(len(rows) / most))]


def dots(axes: Axes, x: Array, y: Array, color: str, name: str = "", size: float = 3.5) -> None:
    if len(x):
        axes.plot(x, y, "o", markersize=size, markeredgewidth=0, color=color, label=name)


def tame(values: Array, needed: Array | None = None, jump: float = 100) -> Array:
    """Values that an axis can show: a penalty is put just past the rest, unless `needed`."""
    shown = values[ordinary(values, jump)]
    if needed is not None:
        shown = np.r_[shown, needed[np.isfinite(needed)]]
    shown = np.clip(shown, -LARGEST, LARGEST)
    margin = 0.08 * (np.ptp(shown) or abs(shown[0]) or 1)
    return np.clip(values, shown.min() - margin, shown.max() + margin)


def suits_log_scale(values: Array) -> bool:
    """Whether none is negative and they span many powers of ten."""
    positive = values[values > 0]
    if not len(positive) or (values < 0).any() or positive.max() > 1e200:
        return False
    return bool(positive.max() / 1000 > positive.min())
