"""A scikit-learn search that chooses its candidates with mixdice."""

import copy
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from mixdice.adapters import missing_extra
from mixdice.adapters.sklearn_space import translate
from mixdice.errors import InputError
from mixdice.methods import Method
from mixdice.space import Params, Space
from mixdice.study.study import Study
from mixdice.trials.goals import Failure

try:
    from joblib import effective_n_jobs
    from sklearn.model_selection._search import BaseSearchCV
    from sklearn.model_selection._validation import (
        _insert_error_scores,
        _warn_or_raise_about_fit_failures,
    )
    from sklearn.utils import check_random_state
    from sklearn.utils._param_validation import Interval
except ModuleNotFoundError as error:
    raise missing_extra("sklearn") from error

_ALL_FAILED = re.compile(
    r"\s*All the (?P<count>\d+) fits failed.*following error:\n(?P<trace>.*)", re.DOTALL
)

Fit = dict[str, Any]  # scikit-learn's record of one candidate on one split


class MixdiceSearchCV(BaseSearchCV):
    """A search like `RandomizedSearchCV` that chooses each candidate from the scores so far.

    After `fit` it has `cv_results_`, `best_params_`, `best_estimator_` and the other attributes of
    `RandomizedSearchCV`.

    Args:
        estimator: The estimator or pipeline to tune.
        space: A `mixdice.Space`; or a dict of variables, lists and scipy distributions; or a list
            of such dicts.
        param_distributions: The name that `RandomizedSearchCV` has for `space`. Give only one.
        n_iter: The number of candidates, or fewer if a finite space runs out. The first several
            only explore, so give it 30 or more.
        method: A method's name, or an object from `mixdice.methods`.
        batch: The number of candidates in each round. By default it is `n_jobs` divided by the
            number of splits, and at least 1. Set it to get the same candidates for any `n_jobs`.
        scoring: How to score a fit. Of several scorers, the search follows the one that `refit`
            names, or else the first.
        n_jobs: The number of fits to run at once.
        refit: Whether to fit the best candidate on all the data, or the scorer to choose it by.
        cv: The number of folds, or a splitter. All candidates get the same splits.
        verbose: How much scikit-learn prints.
        pre_dispatch: The number of fits that joblib queues ahead.
        random_state: The seed of the search.
        error_score: The score of a candidate that cannot be fitted, or "raise".
        return_train_score: Whether `cv_results_` also has the scores on the training data.

    Attributes:
        result_: After `fit`, the search as a `mixdice.Result`.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.svm import SVC
        >>> import mixdice as md
        >>> from mixdice.adapters.sklearn import MixdiceSearchCV
        >>> search = MixdiceSearchCV(SVC(), {"C": md.Real(0.01, 100, log=True)}, n_iter=3, cv=3)
        >>> list(search.fit(*load_iris(return_X_y=True)).best_params_)
        ['C']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearchCV._parameter_constraints,
        "space": [Space, dict, list, None],
        "param_distributions": [Space, dict, list, None],
        "n_iter": [Interval(Integral, 1, None, closed="left")],
        "method": [str, Method],
        "batch": [Interval(Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        space: Any = None,
        *,
        param_distributions: Any = None,
        n_iter: int = 10,
        method: str | Method[Any] = "auto",
        batch: int | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.space, self.n_iter, self.random_state = space, n_iter, random_state
        self.param_distributions, self.method, self.batch = param_distributions, method, batch
        super().__init__(
            estimator=estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def __sklearn_clone__(self) -> "MixdiceSearchCV":
        twin = super().__sklearn_clone__()
        # Copied entry by entry, a `when` would name an estimator that is no longer a choice.
        twin.space = copy.deepcopy(self.space)
        twin.param_distributions = copy.deepcopy(self.param_distributions)
        return twin

    def _run_search(
        self, evaluate_candidates: Callable[..., Any], *, callback_ctx: Any = None
    ) -> None:
        given = [x for x in (self.space, self.param_distributions) if x is not None]
        if len(given) != 1:
            raise InputError("Give either space or param_distributions, which mean the same.")
        space, parameters = translate(given[0])
        folds = self.cv if isinstance(self.cv, Integral) else getattr(self.cv, "n_splits", 5)
        width = self.batch or max(1, effective_n_jobs(self.n_jobs) // folds)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        study = Study(space, "max", budget=self.n_iter, method=self.method, seed=seed, batch=width)
        rounds = _CrossValidation(evaluate_candidates, self.cv)
        with self._task(callback_ctx, "search", math.ceil(self.n_iter / width)) as search:
            while trials := study.ask(min(width, self.n_iter - len(rounds.candidates))):
                with self._task(search, "round", None) as context:
                    by_trial = rounds.run([parameters(trial.params) for trial in trials], context)
                for trial, fits in zip(trials, by_trial):
                    study.tell(trial, self._outcome(fits))
        fits = rounds.all_fits(self.error_score)
        # `fit` takes `cv_results_` from the dict that its latest round returned.
        rounds.returned.clear()
        rounds.returned.update(super()._format_results(rounds.candidates, rounds.n_splits, fits))
        self.result_ = study.result()

    def _format_results(
        self, candidates: list[Params], n_splits: int, fits: list[Fit], more_results: Any = None
    ) -> dict[str, Any]:
        # Formatting all results after every round would take quadratic time.
        return {"fits": fits}

    @contextmanager
    def _task(self, parent: Any, name: str, parts: int | None) -> Iterator[Any]:
        """Tells scikit-learn's callbacks of a task, in the versions that have them."""
        if parent is None:
            yield None
            return
        context = parent.subcontext(name, max_subtasks=parts, sequential_subtasks=name == "search")
        yield context.call_on_fit_task_begin(estimator=self)
        context.call_on_fit_task_end(estimator=self)

    def _outcome(self, fits: list[Fit]) -> float | Failure:
        """The mean score by the scorer that `refit` names, or else by the first."""
        if errors := [fit["fit_error"] for fit in fits if fit["fit_error"]]:
            return Failure(errors[0].strip().splitlines()[-1])
        scores = [fit["test_scores"] for fit in fits]
        scores = [
            x.get(self.refit, next(iter(x.values()))) if isinstance(x, dict) else x for x in scores
        ]
        return float(np.mean(scores))


class _SameSplits:
    """Gives every round the splits of the first, even if the splitter shuffles."""

    def __init__(self, splitter: Any) -> None:
        self._splitter = splitter
        self._splits: list[Any] = []

    def split(self, *data: Any, **metadata: Any) -> list[Any]:
        self._splits = self._splits or list(self._splitter.split(*data, **metadata))
        return self._splits


class _CrossValidation:
    """Cross-validates candidates a few at a time, as if they had all been given at once."""

    def __init__(self, evaluate: Callable[..., Any], cv: Any) -> None:
        self._evaluate = partial(evaluate, cv=_SameSplits(cv) if hasattr(cv, "split") else None)
        self._fits: list[Fit] = []
        self.candidates: list[Params] = []
        self.returned: dict[str, Any] = {"fits": []}

    @property
    def n_splits(self) -> int:
        return len(self._fits) // len(self.candidates)

    def run(self, candidates: list[Params], context: Any) -> list[list[Fit]]:
        """Each candidate's fits."""
        options = {} if context is None else {"callback_ctx": context}
        before = len(self.returned["fits"])
        try:
            self.returned = self._evaluate(candidates, **options)
            fits = self.returned["fits"][before:]
        except ValueError as error:
            # scikit-learn gives up when all fits of one call fail, but other rounds may work.
            if not (failed := _ALL_FAILED.match(str(error))):
                raise
            fits = [{"fit_error": failed["trace"]}] * int(failed["count"])
        self.candidates += candidates
        self._fits += fits
        return [fits[at : at + self.n_splits] for at in range(0, len(fits), self.n_splits)]

    def all_fits(self, error_score: Any) -> list[Fit]:
        """With `error_score` in the rounds that failed. Warns of those, or raises if all did."""
        if any("test_scores" not in fit for fit in self._fits):
            _warn_or_raise_about_fit_failures(self._fits, error_score)
        keys = self.returned["fits"][0]
        blank = {key: error_score if key.endswith("_scores") else 0 for key in keys}
        fits = [blank | fit for fit in self._fits]
        _insert_error_scores(fits, error_score)
        return fits
