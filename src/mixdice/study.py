"""Ask and tell."""

import os
from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from mixdice import keywords
from mixdice.errors import InputError, SpaceExhausted, counted, warn, whole_number
from mixdice.goals import Bounds, Goals
from mixdice.history import ADDED, History
from mixdice.initial import Initial, outside_message
from mixdice.keeper import Keeper
from mixdice.methods import as_method
from mixdice.protocol import Method
from mixdice.result import Result, Trial, finished_trials
from mixdice.settings import Settings, as_seed
from mixdice.space import Params, Space, Variable
from mixdice.space.encoding import Encoded, encode
from mixdice.space.space import as_space

if TYPE_CHECKING:
    from mixdice.store import FileKeeper

FilePath = str | os.PathLike[str]
MAX_ASKED_VALUES = 100_000_000


class Study:
    """A search whose loop you run yourself. Threads may share one, and processes its file.

    Give `direction` for one objective, named "value", or `objectives` for named ones. `budget` and
    `batch` (how many trials are out at a time) only guide the method. With `repeats`, which
    `noisy` implies, a known point may be asked for again.
    """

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
            self._use(Keeper(settings), None)
        else:
            from mixdice.store import FileKeeper

            file = FileKeeper.open(storage, settings)
            self._use(file, file)
            if version is not None:
                file.use_version(str(version))
        if earlier is not None:
            self._start_from(earlier)

    @classmethod
    def load(cls, path: FilePath) -> "Study":
        """Opens a study file with the space and options that it was last used with."""
        from mixdice.store import FileKeeper

        return cls.of_file(FileKeeper.load(path))

    @classmethod
    def of_file(cls, file: "FileKeeper") -> "Study":
        study = cls.__new__(cls)
        study._use(file, file)
        return study

    def _use(self, keeper: Keeper, file: "FileKeeper | None") -> None:
        self.keeper, self.file = keeper, file
        self.given: dict[int, str] = {}  # the trials that this `initial` added, with their names

    @property
    def space(self) -> Space:
        return self.keeper.settings.space

    @property
    def seed(self) -> int:
        return self.keeper.settings.seed

    @property
    def budget(self) -> int | None:
        return self.keeper.settings.budget

    @property
    def history(self) -> History:
        return self.keeper.search.history

    @property
    def pending(self) -> list[Trial]:
        """The trials that were asked for and not yet told."""
        with self.keeper.reading():
            return self._pending_trials(sorted(self.history.pending))

    @overload
    def ask(self) -> Trial: ...
    @overload
    def ask(self, count: int) -> list[Trial]: ...
    def ask(self, count: int | None = None) -> Trial | list[Trial]:
        """`count` new trials, or fewer if a finite space runs out. Without a count, one trial."""
        wanted = 1 if count is None else whole_number("count", count, least=0)
        if wanted * len(self.space.layout) > MAX_ASKED_VALUES:
            raise InputError(
                f"One ask gives at most {MAX_ASKED_VALUES:,} values (trials × variables)."
            )
        with self.keeper.changing():
            trials = self._pending_trials(self.keeper.take(wanted, fill=True))
        if count is None and not trials:
            raise SpaceExhausted("Every point of the space has been asked for.")
        return trials[0] if count is None else trials

    def tell(self, trial: Trial | int, outcome: Any) -> None:
        """Gives a trial its result: a number or a dict of outputs. None or NaN marks a failure."""
        row = trial.id if isinstance(trial, Trial) else trial
        if isinstance(trial, Trial) and trial.asked_by not in (None, self.seed):
            raise InputError(f"Trial {row} is from another study. To record it here, use add.")
        reading = self.keeper.settings.goals.read(outcome)
        with self.keeper.changing():
            if not isinstance(row, Integral) or not 0 <= row < len(self.history):
                raise InputError(
                    f"This study has no trial {row!r}. For a point of your own, use add."
                )
            if row not in self.history.pending:
                raise InputError(f"Trial {row} already has a result. For another, use add.")
            if not self.keeper.awaits_tell(int(row)):
                raise InputError(f"Trial {row} is being evaluated by a run on the same file.")
            self.history.finish(int(row), reading)

    def add(self, params: Params, outcome: Any) -> Trial:
        """Records a result that was never asked for. A pending trial at that point gets it."""
        reading = self.keeper.settings.goals.read(outcome)
        encoded = encode(self.space, [params])
        with self.keeper.changing():
            history = self.history
            row = history.index.get(self.space.keys(encoded.points)[0], -1)
            if not self.keeper.awaits_tell(row) or not encoded.exact[0]:
                row = self._append(params, encoded)
            history.finish(row, reading)
            return finished_trials(history, np.array([row]))[0]

    def add_pending(self, params: Params) -> Trial:
        """Records a point of your own that is being evaluated, to be told later."""
        encoded = encode(self.space, [params])
        with self.keeper.changing():
            return self._pending_trials([self._append(params, encoded)])[0]

    def result(self) -> Result:
        with self.keeper.reading():
            return self.keeper.result()

    def _pending_trials(self, rows: list[int]) -> list[Trial]:
        params, seed = self.history.params(rows), self.seed
        return [Trial(row, point, asked_by=seed) for row, point in zip(rows, params)]

    def _append(self, params: Params, encoded: Encoded) -> int:
        (row,) = self.history.append_given([params], encoded, ADDED)
        self.keeper.search.notice([row])
        if not self.keeper.knows_rules:
            self.history.inside[row] = False
            warn(
                f"Trial {row} cannot be checked against the callable in require, and is not "
                "recommended until the study is opened with Study(space, ..., storage=path)."
            )
        return row

    def _start_from(self, initial: Initial) -> None:
        with self.keeper.changing():
            taken_back = initial.taken_back(self.history)
            if taken_back and self.file:
                self.file.withdraw(taken_back)
            self.given = initial.give_to(self.keeper.search)
        if taken_back:
            warn(
                f"`initial` has corrected or left out {counted(len(taken_back), 'result')} of an "
                "earlier run, which will no longer count."
            )
        if message := outside_message(self.history, self.given):
            warn(message)
