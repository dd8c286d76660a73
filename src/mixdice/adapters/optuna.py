"""An Optuna sampler that searches with mixdice."""

import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from mixdice._util.arguments import whole_number
from mixdice.adapters import missing_extra
from mixdice.adapters.optuna_outcomes import Outcomes
from mixdice.adapters.optuna_recommendation import Recommendation, recommend
from mixdice.adapters.optuna_space import StudyShape
from mixdice.engine.settings import as_seed
from mixdice.methods import Method, as_method
from mixdice.space import Params
from mixdice.study.result import Trial
from mixdice.study.study import Study

try:
    import optuna
    from optuna.distributions import BaseDistribution
    from optuna.samplers._base import _process_constraints_after_trial
    from optuna.trial import FrozenTrial, TrialState
except ModuleNotFoundError as error:
    raise missing_extra("optuna") from error

_MOST_SINGLE_READS = 8
_GROWTH_BETWEEN_REVIEWS = 1.2
_MOST_REPLACED = 3


class MixdiceSampler(optuna.samplers.BaseSampler):
    """An Optuna sampler that chooses its trials with mixdice.

    Args:
        seed: Fixes the trials of a study that runs one at a time.
        budget: The number of trials that the study will have in all. Optuna does not tell a
            sampler `n_trials`, and "auto" chooses by it. Past the budget, the study goes on as if
            none were given.
        method: A method's name, or an object from `mixdice.methods`.
        noisy: If true, good points are measured again, and `recommend` judges by expected values.
        constraints_func: As in Optuna's samplers, it gives a finished trial's constraints, each
            met at 0 or less. Constraints from `trial.set_constraint` need no option.

    Example:
        >>> import optuna
        >>> from mixdice.adapters.optuna import MixdiceSampler
        >>> study = optuna.create_study(sampler=MixdiceSampler(seed=0, budget=5))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -1, 1) ** 2, n_trials=5)
        >>> list(study.best_params)
        ['x']
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        budget: int | None = None,
        method: str | Method[Any] = "auto",
        noisy: bool = False,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self.seed, self.method, self.noisy = as_seed(seed), as_method(method), noisy
        self.budget = None if budget is None else whole_number("budget", budget)
        self._constraints_func = constraints_func
        self._mutex = threading.Lock()
        self._mirror: _Mirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_mutex": None, "_mirror": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"_mutex": threading.Lock()}

    def recommend(self, study: optuna.Study) -> Recommendation | None:
        """Recommends one of a study's complete trials.

        With `noisy`, it is the one with the best expected value, whereas `study.best_trial` is
        the luckiest reading.

        Args:
            study: An Optuna study, which any sampler may have run.

        Returns:
            A `Recommendation`, or None if no trial is feasible.
        """
        return recommend(study, noisy=self.noisy)

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        # A trial's values are chosen together all the same, at its first suggestion. They are
        # handed over one by one, because only then is a parameter's present range known.
        return {}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {x: self.sample_independent(study, trial, x, search_space[x]) for x in search_space}

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        with self._mutex:
            if self._mirror is None or not self._mirror.follows(study, trial):
                self._mirror = _Mirror(self, study)
            shape, params = self._mirror.proposal(trial)
        value = shape.write(params, param_name, param_distribution)
        if value is not None:
            return param_distribution.to_external_repr(value)
        fallback = optuna.samplers.RandomSampler(_derive(self.seed, trial.number, param_name))
        return fallback.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        state: TrialState,
        values: Sequence[float] | None,
    ) -> None:
        if self._constraints_func is not None:
            _process_constraints_after_trial(self._constraints_func, study, trial, state)


class _Mirror:
    """Keeps a `Study` in step with Optuna's storage, which is the only record."""

    def __init__(self, sampler: MixdiceSampler, study: optuna.Study) -> None:
        self._sampler = sampler
        self._storage, self._id = study._storage, study._study_id
        self._outcomes = Outcomes(study.directions)
        self._finished: list[FrozenTrial] = []
        # By trial number:
        self._count = 0
        self._open: set[int] = set()
        self._proposals: dict[int, tuple[StudyShape, Params]] = {}
        self._pending: dict[int, Trial] = {}

        self._study: Study | None = None
        self._shape = StudyShape({}, {})
        self._replaced: list[Trial] = []  # proposals that gave way to enqueued values
        self._reviewed_at = 0

    def follows(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        # A study that was deleted leaves its id to the next, whose trials count from 0 again.
        unfinished = trial.number >= self._count or trial.number in self._open
        return study._storage is self._storage and study._study_id == self._id and unfinished

    def proposal(self, trial: FrozenTrial) -> tuple[StudyShape, Params]:
        """Values for a trial; none before any has finished, or once a finite space is used up."""
        if trial.number not in self._proposals:
            self._catch_up(trial.number)
            params = {}
            for ours in [] if self._study is None else self._next(self._study, trial):
                self._pending[trial.number], params = ours, ours.params
            self._proposals[trial.number] = self._shape, params
        return self._proposals[trial.number]

    def _next(self, study: Study, trial: FrozenTrial) -> list[Trial]:
        """The method still waits for a replaced proposal, so the next free trial runs it."""
        while self._replaced and not _has_own_values(trial):
            if (ours := self._replaced.pop(0)).id in study.history.pending:
                return [ours]
        return study.ask(1)

    def _catch_up(self, number: int) -> None:
        self._open.update(range(self._count, number + 1))
        self._count = max(self._count, number + 1)
        trials = self._fetch(sorted(self._open - {number}))
        news = [trial for trial in trials if trial.state.is_finished()]
        for trial in news:
            self._open.remove(trial.number)
            self._proposals.pop(trial.number, None)
        self._finished += news
        if self._review(news):
            self._start(number)
            news = self._finished
        if self._study is None:
            return
        for trial in news:
            self._record(self._study, trial)
        for trial in trials:
            if trial.state == TrialState.RUNNING and trial.number not in self._pending:
                params = self._shape.read(trial)
                if params.keys() == self._shape.active(params):
                    self._pending[trial.number] = self._study.add_pending(params)

    def _fetch(self, numbers: list[int]) -> list[FrozenTrial]:
        storage = self._storage
        if len(numbers) > _MOST_SINGLE_READS:
            trials = storage.get_all_trials(self._id, deepcopy=False)
            return [trials[number] for number in numbers]
        ids = (storage.get_trial_id_from_study_id_trial_number(self._id, x) for x in numbers)
        return list(map(storage.get_trial, ids))

    def _review(self, news: list[FrozenTrial]) -> bool:
        """Brings the shape and constraints up to date. Whether the study must start again."""
        before, count = self._shape, len(self._finished)
        # A parameter that goes unused does no harm, so finding its condition can wait.
        due = count > self._reviewed_at * _GROWTH_BETWEEN_REVIEWS
        if due or not all(map(self._shape.covers, news)):
            self._shape, self._reviewed_at = StudyShape.of(self._finished), count
        changed = self._outcomes.learn(news) or before != self._shape
        if self._study is None:
            return bool(self._shape.distributions)
        outgrown = self._study.budget is not None and count >= self._study.budget
        # Many old proposals are not worth a trial each.
        return changed or outgrown or len(self._replaced) >= _MOST_REPLACED

    def _start(self, number: int) -> None:
        sampler = self._sampler
        self._study, self._pending, self._replaced = None, {}, []
        self._study = Study(
            self._shape.space(),
            objectives=self._outcomes.objectives,
            constraints=self._outcomes.constraints,
            budget=sampler.budget if len(self._finished) < (sampler.budget or 0) else None,
            method=sampler.method,
            # Neither a resumed study nor another process with this seed repeats our points.
            seed=_derive(sampler.seed, number),
            noisy=sampler.noisy,
        )

    def _record(self, study: Study, trial: FrozenTrial) -> None:
        outcome = self._outcomes.of(trial)
        ours, params = self._pending.pop(trial.number, None), self._shape.read(trial)
        # A twin may have answered for our point.
        if ours and ours.id in study.history.pending:
            if not _has_own_values(trial) or ours.params == params:
                study.tell(ours, outcome)
                return
            self._replaced.append(ours)
        if params:
            study.add(self._shape.completed(params, trial.number), outcome)


def _has_own_values(trial: FrozenTrial) -> bool:
    """Whether it was enqueued, or takes up a trial whose process died."""
    return "fixed_params" in trial.system_attrs or "retry_history" in trial.system_attrs


def _derive(*parts: Any) -> int:
    return zlib.crc32(repr(parts).encode())
