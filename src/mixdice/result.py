"""What a study has found: a view of its finished trials that later ones do not change."""

import html
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from mixdice import noise, ranking
from mixdice.blas import OneThread
from mixdice.history import COMPLETE, FAILED, STATUSES, History
from mixdice.models.arrays import Array
from mixdice.space import Params, Space

if TYPE_CHECKING:
    import pandas

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Trial:
    """One evaluation. `value` is the objective's, or a dict of them if there are several."""

    id: int
    params: Params
    status: str = "pending"
    value: Any = None
    outputs: dict[str, Any] = field(default_factory=dict)
    feasible: bool = False  # complete, inside the space and within the constraints
    error: str | None = None
    seconds: float | None = None
    asked_by: int | None = field(default=None, repr=False)  # the study's seed, while pending

    def __eq__(self, other: object) -> bool:
        """Equal whatever time they took. Compared as text, since params may hold arrays."""
        with np.printoptions(floatmode="unique", threshold=sys.maxsize):
            return isinstance(other, Trial) and self._untimed() == other._untimed()

    def _untimed(self) -> str:
        return repr(replace(self, seconds=None))

    def __hash__(self) -> int:
        return self.id


class Trials(Sequence[Trial]):
    """Finished trials, built as they are read."""

    def __init__(self, history: History, rows: Array) -> None:
        self._history, self._rows = history, rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, at: int) -> Trial: ...
    @overload
    def __getitem__(self, at: slice) -> list[Trial]: ...
    def __getitem__(self, at: int | slice) -> Trial | list[Trial]:
        trials = finished_trials(self._history, np.atleast_1d(self._rows[at]))
        return trials if isinstance(at, slice) else trials[0]

    def __iter__(self) -> Iterator[Trial]:
        for start in range(0, len(self), 1000):
            yield from self[start : start + 1000]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self)} trials>"


def finished_trials(history: History, rows: Array) -> list[Trial]:
    goals, trials = history.goals, []
    feasible = history.feasible(rows)
    for row, params, ok in zip(rows.tolist(), history.params(rows), feasible.tolist()):
        status, seconds = history.status.item(row), history.seconds.item(row)
        outputs = history.outputs(row)
        value = goals.value(outputs) if status == COMPLETE else None
        timed = None if np.isnan(seconds) else seconds
        trials.append(
            Trial(row, params, STATUSES[status], value, outputs, ok, history.errors.get(row), timed)
        )
    return trials


class Result:
    """The best settings, the front and every finished trial.

    `best` and `value` are None if no trial is feasible. With several objectives they describe the
    most balanced trial of the front. In a noisy study `value` is an estimate, not one observation.
    """

    def __init__(
        self,
        history: History,
        *,
        method: str,
        seed: int,
        noisy: bool,
        describe: Callable[[], Any],
        stop_reason: str | None = None,
    ) -> None:
        self.history, self.rows = history, history.finished()
        self.method, self.seed, self.noisy, self.stop_reason = method, seed, noisy, stop_reason
        self.evaluations = history.evaluations
        self.trials = Trials(history, self.rows)
        self._describe = describe

    @property
    def space(self) -> Space:
        return self.history.space

    @property
    def objectives(self) -> dict[str, str]:
        return self.history.goals.objectives

    @property
    def failures(self) -> int:
        return int(np.count_nonzero(self.history.status[self.rows] == FAILED))

    @cached_property
    def pareto(self) -> list[Trial]:
        """The feasible trials that no other beats, ordered by the first objective."""
        return finished_trials(self.history, self.front[0])

    @cached_property
    def best_trial(self) -> Trial | None:
        return (
            None if self._balanced is None else Trials(self.history, self.front[0])[self._balanced]
        )

    @property
    def best(self) -> Params | None:
        return None if self.best_trial is None else self.best_trial.params

    @property
    def value(self) -> Any:
        return self._of_best(self.front[1])

    @property
    def value_error(self) -> Any:
        """The standard error of a noisy `value`, in the same form; otherwise None."""
        return self._of_best(self._recommendation.errors) if self.noisy else None

    @property
    def discounted(self) -> list[Trial]:
        """The trials whose lone wild readings were left out of a noisy recommendation."""
        return finished_trials(self.history, self._recommendation.discounted) if self.noisy else []

    def _of_best(self, outputs: Array) -> Any:
        if self._balanced is None:
            return None
        goals = self.history.goals
        return goals.value(dict(zip(goals.names, outputs[self._balanced].tolist())))

    @cached_property
    def model(self) -> Any:
        """What the method has learned, by variable name; None if it keeps no model."""
        with OneThread():
            return self._describe()

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each finished trial, indexed by its id."""
        from mixdice.frames import to_frame

        return to_frame(self.history, self.rows)

    def __repr__(self) -> str:
        return (
            f"Result({', '.join(f'{name}={value!r}' for name, value in self._summary().items())})"
        )

    def _repr_html_(self) -> str:
        summary = self._summary()
        best = summary.pop("best") or {}
        tables = (
            "".join(
                f"<tr><th>{html.escape(name)}</th><td>{html.escape(str(value))}</td></tr>"
                for name, value in entries.items()
            )
            for entries in (summary, best)
        )
        return "<table>{}</table><table><caption>Best settings</caption>{}</table>".format(*tables)

    def _summary(self) -> dict[str, Any]:
        names = ("best", "value", "evaluations", "failures", "stop_reason", "method", "seed")
        summary = {name: getattr(self, name) for name in names}
        if self.best is None:
            summary["note"] = "no feasible result"
        elif len(self.objectives) > 1:
            summary["pareto"] = f"{len(self.front[0])} trials"
        return summary

    @cached_property
    def front(self) -> tuple[Array, Array]:
        """The front's rows, and what their outputs are believed to be."""
        if self.noisy:
            return self._recommendation.rows, self._recommendation.measured
        history = self.history
        rows = self.rows[history.inside[self.rows]]
        measured, scores = history.measured[rows], history.scores(rows)
        # Methods see -inf as a large number; the answer must tell them apart.
        scores[:, 1:] = measured[:, : len(self.objectives)] * history.goals.signs
        front = ranking.front(scores)
        front = front[np.argsort(scores[front, 1])]
        return rows[front], measured[front]

    @cached_property
    def _recommendation(self) -> noise.Recommendation:
        with OneThread():
            return noise.recommend(self.history, self.rows)

    @cached_property
    def _balanced(self) -> int | None:
        """The place on the front nearest the ideal point, each objective scaled to its range."""
        if not len(self.front[0]):
            return None
        signs = self.history.goals.signs
        values = np.clip(self.front[1][:, : len(signs)] * signs, -1e300, 1e300)
        span = np.ptp(values, axis=0)
        return int((((values - values.min(axis=0)) / np.where(span, span, 1)) ** 2).sum(1).argmin())


def failure_reasons(result: Result) -> list[tuple[str, list[int]]]:
    """Reasons and their trials, the commonest first. Those that differ only in numbers are one."""
    errors = result.history.errors
    groups = defaultdict(list)
    for row in result.rows.tolist():
        if row in errors:
            groups[_NUMBER.sub("0", errors[row][:300])].append(row)
    return [(errors[rows[0]], rows) for rows in sorted(groups.values(), key=len, reverse=True)]
