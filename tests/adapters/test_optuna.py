import importlib
import pickle
import sys
from collections import Counter

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

import mixdice as md
from mixdice.adapters.optuna import MixdiceSampler
from mixdice.adapters.optuna_space import StudyShape

optuna.logging.set_verbosity(optuna.logging.ERROR)
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def new_study(method="cmaes", seed=0, constraints_func=None, **options):
    sampler = MixdiceSampler(seed=seed, method=method, constraints_func=constraints_func)
    return optuna.create_study(sampler=sampler, **options)


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 1) ** 2 + (trial.suggest_float("y", -5, 5) + 2) ** 2


def grid(trial):
    return trial.suggest_int("i", 0, 4) + len(str(trial.suggest_categorical("c", [None, "a", 2.5])))


def distinct(study):
    return len({repr(sorted(trial.params.items())) for trial in study.trials})


def ours(study):
    return study.sampler._mirror._study


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_the_default_solves_a_mixed_problem(direction, sign):
    def objective(trial):
        rate = trial.suggest_float("rate", 1e-5, 1, log=True)
        width = trial.suggest_int("width", 10, 50, step=5)
        kind = trial.suggest_categorical("kind", ["a", None, 3])
        return sign * ((np.log10(rate) + 3) ** 2 + ((width - 35) / 10) ** 2 + (kind is not None))

    study = new_study("auto", direction=direction)
    study.optimize(objective, 30)
    assert abs(study.best_value) < 0.05


def test_a_seed_fixes_the_trials():
    studies = [new_study(seed=seed) for seed in (0, 0, 1)]
    for study in studies:
        study.optimize(bowl, 12)
    first, second, other = ([trial.params for trial in study.trials] for study in studies)
    assert first == second != other


def test_a_finite_space_is_covered_before_anything_is_repeated():
    study = new_study("random")
    study.optimize(grid, 15)
    assert distinct(study) == 15
    study.optimize(grid, 3)
    assert len(study.get_trials(states=[TrialState.COMPLETE])) == 18


def test_conditions_are_learned():
    def objective(trial):
        if trial.suggest_categorical("model", ["line", "net"]) == "line":
            return trial.suggest_float("ridge", 0, 1)
        layers = trial.suggest_int("layers", 1, 3)
        return sum(trial.suggest_float(f"units{at}", 0, 1) for at in range(layers))

    study = new_study("random")
    study.optimize(objective, 60)
    assert StudyShape.of(study.trials).conditions == {
        "ridge": {"model": [0]},
        "layers": {"model": [1]},
        "units0": {"model": [1]},
        "units1": {"layers": [2, 3]},
        "units2": {"layers": [3]},
    }
    assert ours(study).space.variables["units2"].when == {"layers": [3]}


def test_a_parameter_that_appears_later_is_searched():
    study = new_study()
    study.optimize(lambda trial: 10 + trial.suggest_float("x", -5, 5) ** 2, 10)
    study.optimize(bowl, 150)
    assert study.best_value < 1e-3


def test_a_range_that_follows_another_parameter_is_searched():
    def objective(trial):
        x = trial.suggest_float("x", 1, 10)
        return (x - 3) ** 2 + (trial.suggest_float("y", x, 2 * x) - 4) ** 2

    studies = [new_study(seed=seed) for seed in range(3)]
    for study in studies:
        study.optimize(objective, 170)
    assert np.median([study.best_value for study in studies]) < 0.01


def test_an_edited_range_is_taken_up():
    study = new_study()
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 10)
    study.optimize(lambda trial: abs(trial.suggest_float("x", 20, 30) - 22) - 1, 80)
    assert study.best_params["x"] == pytest.approx(22, abs=0.01)


def test_a_seed_sized_integer_is_drawn_at_random():
    study = new_study()
    study.optimize(lambda trial: bowl(trial) + 0 * trial.suggest_int("seed", 0, 2**62), 5)
    assert len({trial.params["seed"] for trial in study.trials}) == 5


@pytest.mark.parametrize("error", [RuntimeError, optuna.TrialPruned])
def test_failed_and_pruned_regions_are_left(error):
    def objective(trial):
        if trial.suggest_float("x", -5, 5) < 0:
            raise error
        return bowl(trial)

    latest = []
    for seed in range(3):
        study = new_study(seed=seed)
        study.optimize(objective, 70, catch=[RuntimeError])
        latest += study.trials[-40:]
    # At random, 60 of these would be complete.
    assert Counter(trial.state for trial in latest)[TrialState.COMPLETE] >= 85


def test_hyperband_shows_the_sampler_every_bracket():
    def objective(trial):
        for step in range(9):
            trial.report(bowl(trial), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return bowl(trial)

    study = new_study(pruner=optuna.pruners.HyperbandPruner(1, 9), study_name="brackets")
    study.optimize(objective, 30)
    assert len(ours(study).result().trials) == 29


def test_enqueued_and_added_trials_count_with_their_own_values():
    study = new_study()
    study.optimize(bowl, 5)
    study.enqueue_trial({"x": 1.0})
    study.enqueue_trial({"x": 1.0, "y": -2.0})
    study.optimize(bowl, 2)
    like = study.trials[0].distributions
    study.add_trial(optuna.create_trial(params={"x": 0, "y": 0}, distributions=like, value=5))
    study.optimize(bowl, 1)
    known = [(trial.params, trial.value) for trial in ours(study).result().trials]
    assert known == [(trial.params, trial.value) for trial in study.trials[:-1]]


@pytest.mark.parametrize("by_function", [True, False])
def test_constraints(by_function):
    if not by_function and not hasattr(optuna.Trial, "set_constraint"):
        pytest.skip("needs Optuna 5")

    def objective(trial):
        if not by_function:
            trial.set_constraint("x", 2 - trial.suggest_float("x", -5, 5))
        return bowl(trial)

    study = new_study(constraints_func=(lambda x: [2 - x.params["x"]]) if by_function else None)
    study.optimize(objective, 200)
    assert 2 <= study.best_params["x"] < 2.2
    assert np.median([trial.params["x"] for trial in study.trials[-30:]]) > 1.8


def test_several_objectives_keep_their_directions():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return x + y, x - y

    study = new_study("auto", directions=["minimize", "maximize"])
    study.optimize(objective, 25)
    assert np.median([trial.params["y"] for trial in study.trials[-10:]]) < 0.1


def test_threads_get_distinct_points_and_lose_no_result():
    study = new_study()
    study.optimize(bowl, 60, n_jobs=4)
    study.optimize(bowl, 1)
    assert distinct(study) == 61
    known = sorted(trial.value for trial in ours(study).result().trials)
    assert known == sorted(trial.value for trial in study.trials[:-1])


def test_a_resumed_study_goes_on_from_its_storage(tmp_path):
    where = {"storage": f"sqlite:///{tmp_path}/optuna.db", "study_name": "s"}
    new_study("random", **where).optimize(grid, 10)
    resumed = new_study("random", load_if_exists=True, **where)
    resumed.optimize(grid, 5)
    assert distinct(resumed) == 15


def test_two_samplers_with_one_seed_share_a_study():
    where = {"storage": optuna.storages.InMemoryStorage(), "study_name": "s"}
    studies = [new_study("random", load_if_exists=True, **where) for _ in range(2)]
    studies[0].optimize(grid, 1)
    for _ in range(7):
        running = [(study, trial := study.ask(), grid(trial)) for study in studies]
        for study, trial, value in running:
            study.tell(trial, value)
    assert distinct(studies[0]) == 15


def test_a_sampler_can_be_pickled_and_given_another_study():
    study = new_study("random")
    study.optimize(grid, 8)
    copy = pickle.loads(pickle.dumps(study))
    copy.optimize(grid, 7)
    assert distinct(copy) == 15
    other = optuna.create_study(sampler=study.sampler)
    other.optimize(bowl, 3)
    assert list(ours(other).space.variables) == ["x", "y"]


def test_the_method_changes_once_the_budget_is_spent():
    study = optuna.create_study(sampler=MixdiceSampler(seed=0, budget=5))
    study.optimize(bowl, 5)
    assert ours(study).budget == 5
    study.optimize(bowl, 1)
    assert ours(study).budget is None


def test_a_result_from_outside_at_a_running_point_is_not_lost():
    study = new_study("random")
    study.optimize(grid, 2)
    grid(running := study.ask())
    study.enqueue_trial(running.params)
    study.optimize(grid, 2)
    study.tell(running, 0)
    study.optimize(grid, 1)
    assert len(ours(study).result().trials) == 5


def test_a_method_that_does_not_suit_keeps_saying_so():
    study = new_study("anneal")
    study.optimize(bowl, 1)
    for _ in range(2):
        with pytest.raises(md.InputError, match="anneal"):
            study.optimize(bowl, 1)


def test_bad_options_are_refused_at_once():
    with pytest.raises(md.InputError, match="Did you mean 'bayes'"):
        MixdiceSampler(method="baye")


@pytest.mark.parametrize(
    ("extra", "needed"), [("optuna", "optuna"), ("sklearn", "sklearn.model_selection._search")]
)
def test_a_missing_extra_names_its_command(monkeypatch, extra, needed):
    monkeypatch.delitem(sys.modules, f"mixdice.adapters.{extra}", raising=False)
    monkeypatch.setitem(sys.modules, needed, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        importlib.import_module(f"mixdice.adapters.{extra}")


def stop_at(trial, value, step=0):
    trial.report(value, step)
    raise optuna.TrialPruned


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_pruned_trial_counts_as_it_stood_among_the_complete_ones(direction, sign):
    def objective(trial, early, end=None):
        bowl(trial)
        trial.report(sign * early, 0)
        if end is None:
            raise optuna.TrialPruned
        return sign * end

    study = new_study(direction=direction)
    for values in [(6,), (1, 10), (2, 20), (3, 30), (4,), (0,), (np.nan,), (1, 10)]:
        study.optimize(lambda trial, values=values: objective(trial, *values), 1)
    known = [trial.value and sign * trial.value for trial in ours(study).result().trials]
    assert known == [15, 10, 20, 30, 40, 20, None]
    assert study.sampler.recommend(study).value == sign * 10


def test_pruned_trials_lead_the_way_to_one_that_completes():
    def objective(trial):
        return value if (value := bowl(trial)) < 1e-3 else stop_at(trial, value)

    study = new_study()
    study.optimize(objective, 200)
    assert study.get_trials(states=[TrialState.COMPLETE])


def test_a_pruned_trial_without_its_constraints_is_not_taken_for_feasible():
    study = new_study()
    study.optimize(bowl, 1)
    like = {"params": study.trials[0].params, "distributions": study.trials[0].distributions}
    infeasible = {"system_attrs": {"constraints": [1.0]}, "intermediate_values": {0: 1.0}}
    study.add_trial(optuna.create_trial(value=1, **like, **infeasible))
    study.optimize(lambda trial: stop_at(trial, bowl(trial)), 2)
    assert ours(study).result().trials[-1].status == "failed"


@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_proposal_that_gave_way_to_enqueued_values_does_not_stay_pending(count):
    study = new_study()
    study.optimize(bowl, 3)
    for _ in range(count):
        study.enqueue_trial({"x": 1.0})
    study.optimize(bowl, count + 3)
    assert [trial.params for trial in ours(study).pending] == [study.trials[-1].params]
    assert distinct(study) == count + 6


def test_enqueued_values_leave_no_gap_in_a_finite_space():
    study = new_study("random")
    study.optimize(grid, 1)
    study.enqueue_trial({"i": study.trials[0].params["i"]})
    study.optimize(grid, 15)
    assert distinct(study) == 15


def test_under_noise_the_recommendation_is_not_the_luckiest_draw():
    rng = np.random.default_rng(0)
    kinds = {"kind": optuna.distributions.CategoricalDistribution(["steady", "wide"])}
    study = optuna.create_study(sampler=MixdiceSampler(noisy=True))
    assert study.sampler.recommend(study) is None
    for kind, mean, spread in [("steady", 10, 1), ("wide", 14, 4)] * 40:
        value = rng.normal(mean, spread)
        study.add_trial(
            optuna.create_trial(params={"kind": kind}, distributions=kinds, value=value)
        )
    best = study.sampler.recommend(study)
    assert study.best_params == {"kind": "wide"}
    assert best.params == best.trial.params == {"kind": "steady"}
    assert abs(best.value - 10) < 4 * best.value_error < 3


def test_without_noise_the_recommendation_is_one_of_optunas_best():
    study = new_study("random", directions=["minimize", "maximize"])
    study.optimize(lambda trial: (grid(trial), trial.params["i"]), 12)
    best = study.sampler.recommend(study)
    assert best.trial in study.best_trials
    assert (best.value, best.value_error) == (best.trial.values, None)
