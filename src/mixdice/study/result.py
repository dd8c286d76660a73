"""What a study has found: a view of its finished trials that later ones do not change."""

import html
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from mixdice._util.arrays import Array
from mixdice._util.blas import OneThread
from mixdice.engine import noise
from mixdice.space import Params, Space
from mixdice.space.tolerance import objection
from mixdice.store.base import Store
from mixdice.trials import reasons, scoring
from mixdice.trials.history import COMPLETE, FAILED, OUTDATED, STATUSES, History

if TYPE_CHECKING:
    import pandas

_MOST_SET_ASIDE = 10


@dataclass(frozen=True, eq=False)
class Trial:
    """One evaluation: its settings and, once it has finished, its result.

    Attributes:
        id: Its number in the study, from 0.
        params: The settings, as a dict by variable name.
        status: "pending", "complete", "failed", or "outdated" if the objective has since changed.
        value: The objective's value, or a dict of them if there are several. It is None if the
            trial is pending or has failed.
        outputs: Everything that the objective returned, as a dict by name.
        feasible: Whether it is complete, inside the space and within the constraints.
        error: Why it failed, or None.
        seconds: How long the evaluation took, or None if it was not timed.
        asked_by: While it is pending, the seed of its study, by which `tell` recognizes it.
    """

    id: int
    params: Params
    status: str = "pending"
    value: Any = None
    outputs: dict[str, Any] = field(default_factory=dict)
    feasible: bool = False
    error: str | None = None
    seconds: float | None = None
    asked_by: int | None = field(default=None, repr=False)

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
        value = None if row in history.errors else goals.value(outputs)
        timed = None if np.isnan(seconds) else seconds
        trials.append(
            Trial(row, params, STATUSES[status], value, outputs, ok, history.errors.get(row), timed)
        )
    return trials


class Result:
    """What a study has found: the best settings, the Pareto front and every finished trial.

    `minimize`, `maximize`, `optimize` and `Study.result` return one; you do not build it
    yourself. In a notebook it displays as a table.

    Attributes:
        trials: Every finished `Trial`, as a sequence in the order of their ids.
        evaluations: The number of finished trials, without the earlier results from `initial`.
        outdated: The number of trials whose results came from an earlier objective.
        stop_reason: Why the run ended: "budget", "target", "max_time", "callback" or
            "space exhausted". It is None in the result of a `Study`.
        method: The name of the method that ran. For `auto`, it is whichever of `bayes` and the
            method for large budgets chose more points.
        seed: The seed that repeats the run.

    Example:
        >>> import mixdice as md
        >>> result = md.minimize(lambda p: abs(p["n"] - 2), {"n": md.Integer(1, 4)}, budget=4)
        >>> result.best, result.value, result.evaluations
        ({'n': 2}, 0.0, 4)
        >>> sorted(trial.value for trial in result.trials)
        [0.0, 1.0, 1.0, 2.0]
    """

    def __init__(self, store: Store) -> None:
        search = store.search
        self.history = history = search.history.frozen()
        self.rows, outdated = history.finished(), history.with_status(OUTDATED)
        self._all_rows = history.with_status(COMPLETE, FAILED, OUTDATED)
        self.method, self.seed = search.leading.name, store.settings.seed
        self.stop_reason: str | None = None
        self.evaluations, self.outdated = history.evaluations, len(outdated)
        self.trials = Trials(history, self._all_rows)
        self._describe, self._noisy = search.describer(), store.settings.noisy

    @cached_property
    def noisy(self) -> bool:
        """Whether `value` is an estimate. By default it is, once results of one point disagree."""
        return self.history.has_disagreement(self.rows) if self._noisy is None else self._noisy

    @property
    def space(self) -> Space:
        """The `Space` that was searched."""
        return self.history.space

    @property
    def objectives(self) -> dict[str, str]:
        """The direction of each objective, "min" or "max", as a dict by name."""
        return self.history.goals.objectives

    @property
    def failures(self) -> int:
        """The number of trials that failed."""
        return int(np.count_nonzero(self.history.status[self.rows] == FAILED))

    @cached_property
    def pareto(self) -> list[Trial]:
        """The feasible trials that no other beats, ordered by the first objective."""
        return finished_trials(self.history, self.front[0])

    @cached_property
    def best_trial(self) -> Trial | None:
        """The recommended `Trial`, or None if no trial is feasible.

        With several objectives, it is the most balanced trial of the front: the one nearest to
        the best of every objective, when each is scaled to its range on the front.
        """
        at = self._balanced
        return None if at is None else Trials(self.history, self.front[0])[at]

    @property
    def best(self) -> Params | None:
        """The settings of `best_trial` as a dict, or None if no trial is feasible."""
        return None if self.best_trial is None else self.best_trial.params

    @property
    def value(self) -> Any:
        """The objective's value at `best`, or None if no trial is feasible.

        With several objectives it is a dict by name. In a noisy study it is an estimate of the
        expected value, and not one reading.
        """
        return self._of_best(self.front[1])

    @property
    def value_error(self) -> Any:
        """The standard error of a noisy `value`, in the same form; otherwise None."""
        return self._of_best(self._recommendation.errors) if self.noisy else None

    @property
    def discounted(self) -> list[Trial]:
        """The trials whose lone wild readings were left out of a noisy recommendation."""
        return finished_trials(self.history, self._recommendation.discounted) if self.noisy else []

    @cached_property
    def nearest_miss(self) -> tuple[Trial, str] | None:
        """If no trial is feasible, the closest one and a sentence on the bounds that it breaks.

        It is None if some trial is feasible, or if none is complete and inside the space.
        """
        history, rows = self.history, self._complete(inside=True)
        if self.best_trial is not None or not len(rows):
            return None
        (trial,) = finished_trials(history, rows[scoring.order(history.scores(rows))[:1]])
        return trial, history.goals.broken(trial.outputs) or "its repeats do not keep the bounds"

    @cached_property
    def set_aside(self) -> list[tuple[Trial, str]]:
        """Up to ten trials outside the space that beat the best, each paired with the reason."""
        history, rows, front = self.history, self._complete(inside=False), self.front[1]
        scores = history.scores(rows)
        unbeaten = scoring.feasible(scores)
        for best in history.goals.scores(front, np.zeros(len(front), dtype=bool)):
            unbeaten &= (scores < best).any(axis=1)
        best_first = rows[unbeaten][scoring.order(scores[unbeaten])[:_MOST_SET_ASIDE]]
        return [
            (trial, objection(self.space, trial.params) or "it breaks a callable in require")
            for trial in finished_trials(history, best_first)
        ]

    def _complete(self, *, inside: bool) -> Array:
        history, rows = self.history, self.rows
        return rows[(history.status[rows] == COMPLETE) & (history.inside[rows] == inside)]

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
        """Returns a data frame with one row for each finished trial, indexed by its id."""
        from mixdice.trials.frames import to_frame

        return to_frame(self.history, self._all_rows)

    def __repr__(self) -> str:
        entries = (f"{name}={value!r}" for name, value in self._summary().items())
        return f"Result({', '.join(entries)})"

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
        if self.value_error is not None:
            summary = {"best": None, "value": None, "value_error": self.value_error} | summary
        if self.outdated:
            summary["outdated"] = self.outdated
        if self.discounted:
            summary["discounted"] = f"trials {[trial.id for trial in self.discounted]}"
        if self.best is None:
            miss = self.nearest_miss
            nearest = f"; the nearest is trial {miss[0].id}, where {miss[1]}" if miss else ""
            summary["note"] = f"no feasible result{nearest}"
        elif len(self.objectives) > 1:
            summary["pareto"] = f"{len(self.front[0])} trials"
        return summary

    @cached_property
    def front(self) -> tuple[Array, Array]:
        """The front's rows, and what their outputs are believed to be.

        :meta private:
        """
        if self.noisy:
            return self._recommendation.rows, self._recommendation.measured
        history = self.history
        rows = self.rows[history.feasible(self.rows)]
        measured = history.measured[rows]
        # Methods see -inf as a large number; the answer must tell them apart.
        values = measured[:, : len(self.objectives)] * history.goals.signs
        front = scoring.front(scoring.of(values, np.empty(0)))
        front = front[np.argsort(values[front, 0])]
        return rows[front], measured[front]

    @cached_property
    def _recommendation(self) -> noise.Estimates:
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
    return reasons.grouped({row: errors[row] for row in result.rows.tolist() if row in errors})
