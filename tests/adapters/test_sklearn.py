import pickle

import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import mixdice as md
from mixdice.adapters.sklearn import MixdiceSearchCV

X, y = load_iris(return_X_y=True)


class Bowl(BaseEstimator):
    """Scores best at a=0.01, b=3, and cannot be fitted with b below 0."""

    def __init__(self, a=1.0, b=0, c=None):
        self.a, self.b, self.c = a, b, c

    def fit(self, X, y):
        if self.b < 0:
            raise ValueError("b is negative")
        self.fitted_ = True
        return self

    def score(self, X, y):
        return -((np.log10(self.a) + 2) ** 2) - (self.b - 3) ** 2


def search(estimator, space, **options):
    return MixdiceSearchCV(
        estimator, space, **{"cv": 2, "method": "random", "random_state": 0} | options
    )


def by_params(results, key):
    return dict(zip(map(repr, (sorted(x.items()) for x in results["params"])), results[key]))


def tried(fitted, name):
    return [params[name] for params in fitted.cv_results_["params"]]


@parametrize_with_checks(
    [search(Ridge(), {"alpha": md.Real(0.1, 1)}, n_iter=2, error_score="raise")],
    expected_failed_checks=lambda _: {"check_supervised_y_2d": "as for RandomizedSearchCV"},
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_default_finds_the_best():
    space = md.Space({"a": md.Real(1e-6, 1e3, log=True), "b": md.Integer(0, 20)})
    fitted = MixdiceSearchCV(Bowl(), space, n_iter=25, cv=2, random_state=0).fit(X, y)
    assert fitted.best_score_ > -0.05
    assert pickle.loads(pickle.dumps(fitted)).result_.best == fitted.best_params_
    assert fitted.best_estimator_.b == 3
    assert len(fitted.cv_results_["params"]) == 25


@pytest.mark.filterwarnings("ignore:One or more of the")
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("error_score", [np.nan, -99])
@pytest.mark.parametrize(
    "scoring",
    [
        {"own": Bowl.score, "other": lambda model, X, y: model.a},
        lambda model, X, y: {"other": model.a, "own": model.score(X, y)},
    ],
)
def test_a_whole_grid_equals_grid_search_failures_included(batch, error_score, scoring):
    grid = {"a": [1.0, 0.1], "b": [-2, -1, 2]}
    options = {"scoring": scoring, "refit": "own", "error_score": error_score, "cv": 2}
    with pytest.warns(FitFailedWarning, match="b is negative"):
        ours = search(Bowl(), grid, batch=batch, return_train_score=True, **options).fit(X, y)
    with pytest.warns(FitFailedWarning):
        theirs = GridSearchCV(Bowl(), grid, return_train_score=True, **options).fit(X, y)
    assert ours.best_params_ == theirs.best_params_ == ours.result_.best
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key in (key for key in ours.cv_results_ if "_test_" in key or "_train_" in key):
        np.testing.assert_equal(
            by_params(ours.cv_results_, key), by_params(theirs.cv_results_, key)
        )
    assert {trial.error for trial in ours.result_.trials} == {None, "ValueError: b is negative"}


def test_it_raises_if_every_fit_fails_or_if_told_to():
    with pytest.raises(ValueError, match=r"(?s)All the 4 fits failed.*b is negative"):
        search(Bowl(), {"b": [-1, -2]}).fit(X, y)
    with pytest.raises(ValueError, match=r"^b is negative"):
        search(Bowl(), {"b": [-1, 1]}, error_score="raise").fit(X, y)


def test_every_candidate_gets_the_same_splits_from_a_shuffling_splitter():
    space = {"quantile": md.Real(0, 1)}  # which the default strategy ignores
    fitted = search(DummyRegressor(), space, cv=KFold(3, shuffle=True), n_iter=4).fit(X, y)
    assert len(set(fitted.cv_results_["split0_test_score"])) == 1


def test_splits_may_come_from_a_generator():
    fitted = search(Bowl(), {"b": [1, 2]}, cv=KFold(3).split(X)).fit(X, y)
    assert fitted.cv_results_["split2_test_score"].max() == -5


def test_callbacks_hear_of_the_fits():
    callback = pytest.importorskip("sklearn.callback")
    ended = []

    class Listener(callback.FitCallback):
        def setup(self, estimator, context):
            pass

        teardown = on_fit_task_begin = setup

        def on_fit_task_end(self, estimator, context):
            ended.append(context.task_name)

    search(Bowl(), {"b": [1, 2]}).set_callbacks(Listener()).fit(X, y)
    assert ended[:7] == ["candidate-split-evaluation"] * 2 + ["round", *ended[:3], "search"]


def test_lists_and_distributions_give_their_own_values():
    space = {"a": stats.expon(scale=2), "b": stats.poisson(3), "c": [None, (1, 2), [3], "x", "x"]}
    fitted = search(Bowl(), space, n_iter=40).fit(X, y)
    assert stats.kstest(tried(fitted, "a"), space["a"].cdf).pvalue > 0.01
    assert {type(b) for b in tried(fitted, "b")} == {int}
    assert set(map(repr, tried(fitted, "c"))) == {"None", "(1, 2)", "[3]", "'x'"}
    space = {"a": stats.loguniform(1e-3, 10), "b": stats.randint(1, 4), "c": stats.uniform(2, 3)}
    assert search(Bowl(), space, n_iter=1).fit(X, y).result_.space.variables == {
        "a": md.Real(1e-3, 10, log=True),
        "b": md.Integer(1, 3),
        "c": md.Real(2, 5),
    }


@pytest.mark.parametrize("form", ["dicts", "when", "space"])
def test_estimators_as_choices_in_a_cloned_and_pickled_pipeline(form):
    line, tree = RidgeClassifier(), DecisionTreeClassifier(random_state=0)
    space = {
        "model": md.Categorical([line, tree]),
        "model__alpha": md.Ordinal([0.1, 10], when={"model": line}),
        "model__max_depth": md.Integer(1, 3, when={"model": tree}),
    }
    dicts = [
        {"model": [line], "model__alpha": [0.1, 10]},
        {"model": [tree], "model__max_depth": range(1, 4)},
    ]
    given = {"dicts": dicts, "when": space, "space": md.Space(space, "model__max_depth > 0")}[form]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", line)])
    fitted = pickle.loads(pickle.dumps(clone(search(pipeline, given)).fit(X, y)))
    grid = GridSearchCV(pipeline, dicts, cv=2).fit(X, y)
    scores = (sorted(each.cv_results_["mean_test_score"]) for each in (fitted, grid))
    assert next(scores) == next(scores)
    assert fitted.score(X, y) == grid.score(X, y)
    assert not hasattr(line, "coef_")


def test_jobs_do_not_change_a_search_with_a_batch():
    from joblib import parallel_config

    space, options = {"a": md.Real(1e-3, 1, log=True)}, {"batch": 2, "n_iter": 7, "method": "cmaes"}
    with parallel_config("threading"):
        runs = [search(Bowl(), space, n_jobs=jobs, **options).fit(X, y) for jobs in (1, 4)]
    assert tried(runs[0], "a") == tried(runs[1], "a")
    assert len(tried(runs[0], "a")) == 7


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        fitted = search(RidgeClassifier(), {"alpha": [1]}, cv=GroupKFold(3)).fit(X, y, groups=y)
    assert fitted.best_score_ == 0  # each fold tests the one class that it has not seen


def test_without_refit_the_first_scorer_leads():
    scoring = {"first": lambda model, X, y: model.a, "second": lambda model, X, y: -model.a}
    fitted = search(Bowl(), {"a": [1, 2]}, scoring=scoring, refit=False).fit(X, y)
    assert fitted.result_.best == {"a": 2}
    assert not hasattr(fitted, "best_estimator_")


@pytest.mark.parametrize("space", [{"a": 3}, {"a": "abc"}, {"a": []}])
def test_a_bad_entry_is_named(space):
    with pytest.raises(md.InputError, match="'a'"):
        search(Bowl(), space).fit(X, y)


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        (stats.rv_discrete(values=([0.001, 0.01, 0.1], [0.2, 0.3, 0.5])), [0.001, 0.01, 0.1]),
        (stats.rv_discrete(values=([0.5, 1.0, 2.0], [0.9999, 0.0001, 0])), [0.5, 1.0]),
        (stats.rv_discrete(values=([1, 2], [0.5, 0.5]))(loc=0.5), [1.5, 2.5]),
        (stats.rv_discrete(name="uniform", values=([1, 10], [0.5, 0.5])), [1, 10]),
        (stats.randint(1, 3, loc=10), [11, 12]),
        ({"x", "y"}, ["x", "y"]),
    ],
)
def test_a_finite_distribution_gives_its_own_values(entry, values):
    fitted = search(Bowl(), {"c": entry}, n_iter=20).fit(X, y)
    assert set(map(repr, tried(fitted, "c"))) == set(map(repr, values))


@pytest.mark.parametrize(
    "entry",
    [
        stats.loguniform(1e-6, 1, loc=1),
        stats.loguniform(1e-6, 1, scale=10),
        stats.rv_histogram(([9, 1], [0, 1, 10]), density=False, name="uniform"),
    ],
)
def test_a_distribution_keeps_its_shape(entry):
    fitted = search(Bowl(), {"c": entry}, n_iter=40).fit(X, y)
    assert stats.kstest(tried(fitted, "c"), entry.cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    "entry", [stats.loguniform, stats.norm(0, -1), stats.uniform([0, 1], 1), {0: 1, 1: 5}]
)
def test_what_gives_no_single_values_is_refused(entry):
    with pytest.raises(md.InputError, match="Parameter 'c'"):
        search(Bowl(), {"c": entry}).fit(X, y)


def test_the_space_may_be_given_as_param_distributions():
    named = MixdiceSearchCV(Bowl(), param_distributions={"b": [1, 3]}, cv=2)
    assert clone(named).fit(X, y).best_params_ == {"b": 3}
    for wrong in (MixdiceSearchCV(Bowl()), named.set_params(space={"b": [1]})):
        with pytest.raises(md.InputError, match="either space or param_distributions"):
            wrong.fit(X, y)
