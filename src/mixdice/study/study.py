"""Ask and tell."""

import os
from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from mixdice._util import keywords
from mixdice._util.arguments import whole_number
from mixdice.engine.method import Method
from mixdice.engine.settings import Settings, as_seed
from mixdice.errors import InputError, SpaceExhausted, counted, warn
from mixdice.methods import as_method
from mixdice.space import Params, Space, Variable
from mixdice.space.encoding import Encoded, encode
from mixdice.space.space import as_space
from mixdice.store.base import Store
from mixdice.study.initial import Initial, outside_message
from mixdice.study.result import Result, Trial, finished_trials
from mixdice.trials.goals import Bounds, Goals
from mixdice.trials.history import ADDED, History

if TYPE_CHECKING:
    from mixdice.store.sqlite import SQLiteStore

FilePath = str | os.PathLike[str]
MAX_ASKED_VALUES = 100_000_000


class Study:
    """A search whose loop you run yourself: ask for settings, try them, and tell the result.

    Threads may share a study, and processes may share its file.

    Args:
        space: A `Space`, or a dict of variables by name.
        direction: "min" (the default) or "max", for a single objective named "value".
        objectives: Named objectives in place of `direction`, as in `{"mass": "min"}`.
        constraints: Lower and upper bounds on outputs, as in `{"stress": (None, 250)}`.
        budget: How many trials you plan in all. It guides the method, and never stops `ask`.
        method: A method's name, or an object from `mixdice.methods`.
        seed: Any integer. Without one, a seed is drawn.
        noisy: If true, points may be repeated, and the result's `value` is an estimate. By
            default it is an estimate only if results of one point disagree, and with False never.
        repeats: If true, `ask` may give a known point again.
        batch: How many trials you plan to have under way at a time. It only guides the method.
        initial: Points to try first, as dicts; or earlier results, as `(params, value)` pairs,
            `result.trials` or a data frame.
        storage: The path of a study file, which is saved at each call and resumed if it exists.
        version: A name or number for the objective. A new one makes the file's results outdated.

    Raises:
        InputError: An argument cannot be used.
        StorageError: The study file cannot be read or written.

    Example:
        >>> import mixdice as md
        >>> study = md.Study({"n": md.Integer(1, 5)}, direction="min")
        >>> for trial in study.ask(5):
        ...     study.tell(trial, (trial.params["n"] - 3) ** 2)
        >>> study.result().best
        {'n': 3}
    """

    file: "SQLiteStore | None" = None
    given: Mapping[int, str] = {}  # the trials that this `initial` added, with their names

    @keywords.checked
    def __init__(
        self,
        space: Space | Mapping[str, Variable],
        direction: str | None = None,
        *,
        objectives: Mapping[str, str] | None = None,
        constraints: Mapping[str, Bounds] | None = None,
        budget: int | None = None,
        method: str | Method[Any] = "auto",
        seed: int | None = None,
        noisy: bool | None = None,
        repeats: bool = False,
        batch: int | None = None,
        initial: Any = None,
        storage: FilePath | None = None,
        version: str | int | None = None,
    ) -> None:
        if direction is not None and objectives is not None:
            raise InputError("Give direction or objectives, not both.")
        settings = Settings(
            as_space(space),
            Goals({"value": direction or "min"} if objectives is None else objectives, constraints),
            as_method(method),
            as_seed(seed),
            None if budget is None else whole_number("budget", budget),
            1 if batch is None else whole_number("batch", batch),
            None if noisy is None else bool(noisy),
            bool(noisy or repeats),
        )
        earlier = None if initial is None else Initial(initial, settings.space, settings.goals)
        if storage is None:
            self.store = Store(settings)
        else:
            from mixdice.store.sqlite import SQLiteStore

            self.store = self.file = SQLiteStore.open(storage, settings)
            if version is not None:
                self.file.use_version(str(version))
        if earlier is not None:
            self._start_from(earlier)

    @classmethod
    def load(cls, path: FilePath) -> "Study":
        """Opens a study file with the space and options that it was last used with.

        Args:
            path: A file that was given as `storage`, or that `mixdice run` wrote.

        Raises:
            StorageError: The file is missing, damaged, of a newer format or not a study file.

        Example:
            >>> import mixdice as md
            >>> trial = md.Study({"x": md.Real(0, 1)}, storage="lab.db").ask()
            >>> md.Study.load("lab.db").pending[0].params == trial.params
            True
        """
        from mixdice.store.sqlite import SQLiteStore

        return cls.of_file(SQLiteStore.load(path))

    @classmethod
    def of_file(cls, file: "SQLiteStore") -> "Study":
        """Wraps a study file that is already open.

        Args:
            file: The open file.

        :meta private:
        """
        study = cls.__new__(cls)
        study.store = study.file = file
        return study

    @property
    def space(self) -> Space:
        """The `Space` that is searched."""
        return self.store.settings.space

    @property
    def seed(self) -> int:
        """The seed that was given or drawn, or that the study file was made with."""
        return self.store.settings.seed

    @property
    def budget(self) -> int | None:
        """The number of trials that the method plans for, or None."""
        return self.store.settings.budget

    @property
    def history(self) -> History:
        """All trials, as columns.

        :meta private:
        """
        return self.store.search.history

    @property
    def pending(self) -> list[Trial]:
        """The trials that were asked for and not yet told."""
        with self.store.reading():
            return self._pending_trials(sorted(self.history.pending))

    @overload
    def ask(self) -> Trial: ...
    @overload
    def ask(self, count: int) -> list[Trial]: ...
    def ask(self, count: int | None = None) -> Trial | list[Trial]:
        """Suggests settings to try. The trials stay pending until they are told.

        Args:
            count: How many trials to suggest.

        Returns:
            Without `count`, one `Trial`. Otherwise a list of them, which is shorter than `count`
            if a finite space runs out.

        Raises:
            SpaceExhausted: No count was given, and every point has been asked for.
        """
        wanted = 1 if count is None else whole_number("count", count, least=0)
        if wanted * len(self.space.layout) > MAX_ASKED_VALUES:
            raise InputError(
                f"One ask gives at most {MAX_ASKED_VALUES:,} values (trials × variables)."
            )
        with self.store.changing():
            rows = self.store.take(wanted, fill=True)
            if 0 < len(rows) < wanted:  # what a run left comes by itself
                rows += self.store.take(wanted - len(rows), fill=True)
            trials = self._pending_trials(rows)
        if count is None and not trials:
            raise SpaceExhausted("Every point of the space has been asked for.")
        return trials[0] if count is None else trials

    def tell(self, trial: Trial | int, outcome: Any) -> None:
        """Gives a pending trial its result. Trials may be told in any order, at any time, once.

        The result is for the point that was asked. If you ran other settings, use `add`.

        Args:
            trial: A trial from `ask`, `add_pending` or `pending`, or its id.
            outcome: A number or a dict of outputs. None, NaN or a `Failure` marks a failure.

        Raises:
            InputError: The trial is not pending in this study, or the outcome cannot be read.
        """
        row = trial.id if isinstance(trial, Trial) else trial
        if isinstance(trial, Trial) and trial.asked_by not in (None, self.seed):
            raise InputError(f"Trial {row} is from another study. To record it here, use add.")
        reading = self.store.settings.goals.read(outcome)
        with self.store.changing():
            if not isinstance(row, Integral) or not 0 <= row < len(self.history):
                raise InputError(
                    f"This study has no trial {row!r}. For a point of your own, use add."
                )
            if row not in self.history.pending:
                raise InputError(f"Trial {row} already has a result. For another, use add.")
            if not self.store.awaits_tell(int(row)):
                raise InputError(f"Trial {row} is being evaluated by a run on the same file.")
            self.history.finish(int(row), reading)

    def add(self, params: Params, outcome: Any) -> Trial:
        """Records a result that was never asked for. A pending trial at that point gets it.

        Args:
            params: The settings. If they lie outside the space by more than measuring error, the
                result is kept but never recommended.
            outcome: A number or a dict of outputs. None, NaN or a `Failure` marks a failure.

        Returns:
            The finished `Trial`.

        Example:
            >>> import mixdice as md
            >>> study = md.Study({"x": md.Real(0, 10)})
            >>> study.add({"x": 2.5}, 7.0).status
            'complete'
        """
        reading = self.store.settings.goals.read(outcome)
        encoded = encode(self.space, [params])
        with self.store.changing():
            history = self.history
            row = history.index.get(self.space.keys(encoded.points)[0], -1)
            if not self.store.awaits_tell(row) or not encoded.exact[0]:
                row = self._append(params, encoded)
            history.finish(row, reading)
            return finished_trials(history, np.array([row]))[0]

    def add_pending(self, params: Params) -> Trial:
        """Records settings of your own that are being evaluated, for the search to allow for.

        Args:
            params: The settings.

        Returns:
            A pending `Trial`, to be told later.
        """
        encoded = encode(self.space, [params])
        with self.store.changing():
            return self._pending_trials([self._append(params, encoded)])[0]

    def result(self) -> Result:
        """Returns the `Result` as of now. Later trials do not change it."""
        with self.store.reading():
            return Result(self.store)

    def _pending_trials(self, rows: list[int]) -> list[Trial]:
        params, seed = self.history.params(rows), self.seed
        return [Trial(row, point, asked_by=seed) for row, point in zip(rows, params)]

    def _append(self, params: Params, encoded: Encoded) -> int:
        (row,) = self.history.append_given([params], encoded, ADDED)
        self.store.search.notice([row])
        if not self.store.knows_rules:
            self.history.inside[row] = False
            warn(
                f"Trial {row} cannot be checked against the callable in require, and is not "
                "recommended until the study is opened with Study(space, ..., storage=path)."
            )
        return row

    def _start_from(self, initial: Initial) -> None:
        with self.store.changing():
            taken_back = initial.taken_back(self.history)
            if taken_back and self.file:
                self.file.withdraw(taken_back)
            self.given = initial.give_to(self.store.search)
        if taken_back:
            warn(
                f"`initial` has corrected or left out {counted(len(taken_back), 'result')} of an "
                "earlier run, which will no longer count."
            )
        if message := outside_message(self.history, self.given):
            warn(message)
