"""What a check is: a generator that names trials to evaluate again, and is sent the outcomes."""

from collections.abc import Callable, Generator
from typing import NamedTuple, NoReturn, TypeVar

from mixdice.errors import MixdiceError
from mixdice.evaluators import Job
from mixdice.trials.goals import Observation


class Attempt(NamedTuple):
    """One more evaluation of a trial's point. It is in no record until a check puts it there."""

    job: Job
    reading: Observation
    seconds: float
    exception: BaseException | None

    @property
    def row(self) -> int:
        return self.job.rows[0]


T = TypeVar("T")
Check = Generator[list[int], list[Attempt], T]
# Records an attempt as the result of its own trial if that is pending, or else as a new trial:
# if the budget has room for one, or in any case if the second argument says that it is needed.
Record = Callable[[Attempt, bool], None]


def stop(note: str, reason: str | None, exception: BaseException | None) -> NoReturn:
    """Ends the run with the objective's own exception, if it raised one."""
    if exception is None:
        raise MixdiceError(f"{note} The cause: {reason}")
    exception.add_note(note)
    raise exception
