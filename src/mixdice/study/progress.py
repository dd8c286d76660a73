"""A live line with the count and the best so far."""

import sys
from time import monotonic
from typing import Any, Self

import numpy as np

from mixdice.engine.settings import Settings
from mixdice.trials import scoring
from mixdice.trials.history import FAILED, History


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def someone_is_watching() -> bool:
    return _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


def console() -> Any:
    """Where a bar is drawn."""
    from rich.console import Console

    # rich's own way of drawing in a notebook needs ipywidgets.
    return Console(stderr=True, force_jupyter=False, force_terminal=_in_notebook() or None)


class ProgressLine:
    def __init__(self, settings: Settings, history: History) -> None:
        from rich import progress

        self._history, self._drawn_at = history, 0.0
        self._best = "best single" if settings.noisy else "best"
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=console(),
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=settings.budget)

    def __enter__(self) -> Self:
        self._bar.start()
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._draw()
        self._bar.stop()

    def update(self) -> None:
        # Drawing reads the whole history, so a long one is drawn less often.
        if monotonic() - self._drawn_at > 0.1 + 1e-6 * len(self._history):
            self._draw()

    def _draw(self) -> None:
        history, rows = self._history, self._history.finished()
        failed = np.count_nonzero(history.status[rows] == FAILED)
        rows = rows[history.inside[rows]]
        front = rows[scoring.front(history.scores(rows))]
        if not len(front):
            text = "no feasible result yet"
        elif len(history.goals.objectives) > 1:
            text = f"{len(front)} on the front"
        else:
            text = f"{self._best} {history.goals.names[0]} {history.measured[front[0], 0]:.6g}"
        text += f", {failed} failed" if failed else ""
        self._bar.update(self._task, completed=history.evaluations, description=text, refresh=True)
        self._drawn_at = monotonic()
