import inspect
import io
import pickle
import pydoc
import random
import subprocess
import sys
import threading
import time

import numpy as np
import pandas
import pytest

import mixdice as md

PLANE = {"x": md.Real(-5, 10), "y": md.Real(-5, 10)}
RANDOM = {"method": "random", "seed": 0}


def bowl(params):
    return (params["x"] - 1) ** 2 + (params["y"] - 2) ** 2


def values(result):
    return [trial.value for trial in result.trials]


def test_seeds_repeat_runs_and_leave_global_generators_alone():
    before = random.getstate(), repr(np.random.get_state())  # noqa: NPY002
    unseeded = md.minimize(bowl, PLANE, 5, method="random")
    runs = [
        md.minimize(bowl, PLANE, 5, method="random", seed=s) for s in (unseeded.seed, 0, 0, -1, 1)
    ]
    assert values(runs[0]) == values(unseeded)
    assert values(runs[1]) == values(runs[2]) != values(runs[3]) != values(runs[4])
    assert before == (random.getstate(), repr(np.random.get_state()))  # noqa: NPY002


def test_every_interface_gives_the_same_run():
    options = {"method": "cmaes", "seed": 0, "budget": 50}
    expected = values(md.minimize(bowl, PLANE, **options))
    assert values(md.minimize(bowl, PLANE, vectorized=True, **options)) == pytest.approx(expected)
    assert [-x for x in values(md.maximize(lambda p: -bowl(p), PLANE, **options))] == expected
    study = md.Study(PLANE, **options)
    for _ in range(50):
        trial = study.ask()
        study.tell(trial, bowl(trial.params))
    assert values(study.result()) == expected


def test_stopping_rules():
    result = md.minimize(bowl, PLANE, 1000, target=3, **RANDOM)
    assert result.stop_reason == "target"
    assert values(result)[-1] <= 3 < min(values(result)[:-1], default=np.inf)
    assert md.maximize(bowl, PLANE, 1000, target=100, **RANDOM).value >= 100
    result = md.minimize(bowl, PLANE, 1000, callback=lambda trial: trial.id == 6, **RANDOM)
    assert (result.stop_reason, result.evaluations) == ("callback", 7)
    result = md.minimize(lambda p: time.sleep(0.01) or 1, PLANE, max_time=0.03, **RANDOM)
    assert result.stop_reason == "max_time"
    assert md.minimize(bowl, PLANE, 1e2, **RANDOM).stop_reason == "budget"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": 0}, "budget"),
        ({"budget": None}, "never end"),
        ({"method": "cma-es"}, "Did you mean 'cmaes'"),
        ({"seed": 1.5}, "seed"),
        ({"workers": 0}, "workers"),
        ({"timeout": -1}, "timeout"),
        ({"target": "low"}, "target"),
        ({"executor": 3}, "executor"),
        ({"constraints": {"stress": 250}}, "stress"),
        ({"constraints": {"stress": (3, 1)}}, "stress"),
        ({"initial": [{"x": 99, "y": 0}]}, "'x' outside"),
        ({"initial": [({"x": 1}, 2)]}, "'y'.*missing"),
        ({"initial": [{"xx": 1}]}, "Did you mean 'x'"),
        ({"n_trials": 3}, r"minimize\(\) has no keyword 'n_trials'. Did you mean 'budget'"),
        ({"sead": 3}, "Did you mean 'seed'"),
        ({"initial": [({"x": 1, "y": 1, "z": 1}, 2)]}, "'z' is not a variable"),
    ],
)
def test_bad_options_are_refused_before_any_call(options, cause):
    with pytest.raises(md.InputError, match=cause):
        md.minimize(lambda params: pytest.fail("called"), PLANE, **{"budget": 5, **options})


@pytest.mark.parametrize(
    ("outcome", "vectorized", "cause"),
    [
        ("1.5", False, "Expected a number.*str '1.5'"),
        ([1, 2], False, "Expected a number.*list"),
        ({"cost": 1}, False, "'value' is missing.*cost"),
        (np.zeros(3), True, r"Expected 5 values.*shape \(3,\)"),
        (1.0, True, "Expected 5 values.*1.0"),
        (["a"] * 5, True, "Expected a number.*str"),
    ],
)
def test_a_malformed_result_says_what_was_expected(outcome, vectorized, cause):
    with pytest.raises(md.InputError, match=cause):
        md.minimize(lambda params: outcome, PLANE, 5, vectorized=vectorized, **RANDOM)


def test_odd_but_valid_results():
    outcomes = iter([np.array([3.0]), np.float32(2), None, np.inf, True, -1e305, -np.inf, 1e300])
    with pytest.warns(UserWarning, match="returned None"):
        result = md.minimize(lambda params: next(outcomes), PLANE, 8, **RANDOM)
    assert values(result) == [3, 2, None, None, 1, -1e305, -np.inf, 1e300]
    assert (result.value, result.failures) == (-np.inf, 2)


@pytest.mark.parametrize("vectorized", [False, True])
def test_extra_outputs_are_recorded(vectorized):
    def objective(params):
        return {"value": bowl(params), "x": params["x"] * 2, "solver": "fast"}

    frame = md.minimize(objective, PLANE, 5, vectorized=vectorized, **RANDOM).to_pandas()
    assert list(frame["x_"]) == list(frame["x"] * 2)
    assert list(frame["solver"]) == ["fast"] * 5


@pytest.mark.parametrize("workers", [1, 2])
def test_an_objective_that_always_raises_stops_early_with_its_own_traceback(workers):
    def broken_model(params):
        return 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        md.minimize(broken_model, PLANE, 1000, workers=workers, **RANDOM)
    assert caught.value.result.evaluations <= 21
    assert "broken_model" in str(caught.getrepr(style="native"))


def test_earlier_results_do_not_hide_a_broken_objective():
    with pytest.raises(KeyError) as caught:
        md.minimize(lambda params: params["z"], PLANE, 1000, initial=[({"x": 0, "y": 0}, 5.0)])
    assert caught.value.result.evaluations == 5


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_masked_value_is_a_failure(vectorized):
    def objective(params):
        return np.ma.sqrt(params["x"]) + 1

    result = md.minimize(objective, PLANE, 20, vectorized=vectorized, **RANDOM)
    failed = [trial.status == "failed" for trial in result.trials]
    assert any(failed)
    assert failed == [trial.params["x"] < 0 for trial in result.trials]


def test_an_array_that_the_objective_reuses_is_recorded_as_it_was():
    buffer = np.zeros(1)

    def objective(params):
        buffer[0] = params["x"]
        return {"value": 0, "curve": buffer}

    for trial in md.minimize(objective, PLANE, 3, **RANDOM).trials:
        assert trial.outputs["curve"][0] == trial.params["x"]


def test_a_vectorized_extra_may_be_a_series():
    def objective(params):
        return {"value": bowl(params), "copy": pandas.Series(params["x"])}

    for trial in md.minimize(objective, PLANE, 3, vectorized=True, **RANDOM).trials:
        assert trial.outputs["copy"] == trial.params["x"]


def test_a_trial_of_another_study_is_not_taken_for_ours_of_that_id():
    ours, other = (md.Study(PLANE, method="random", seed=seed) for seed in (0, 1))
    ours.ask()
    with pytest.raises(md.InputError, match="another study"):
        ours.tell(other.ask(), 1.0)
    assert len(ours.pending) == 1


def test_a_callback_that_logs_does_not_stop_the_run():
    log = io.StringIO()
    result = md.minimize(bowl, PLANE, 5, callback=lambda trial: log.write(str(trial)), **RANDOM)
    assert result.evaluations == 5


@pytest.mark.parametrize("old", [{"metal": "tin", "plies": 1}, {"metal": "zinc", "plies": 9}])
def test_a_switch_outside_the_space_switches_nothing_on(old):
    space = {
        "metal": md.Categorical(["steel", "zinc"]),
        "plies": md.Integer(1, 3),
        "coated": md.Binary(when={"metal": ["steel"]}),
        "glue": md.Real(0, 1, when={"plies": [3]}),
    }
    with pytest.warns(UserWarning, match="outside the space"):
        assert md.Study(space, initial=[(old, 1.0)]).result().trials[0].params == old


@pytest.mark.parametrize("workers", [1, 2])
def test_abort_ends_the_run_and_keeps_its_results(workers):
    def objective(params):
        if params["x"] > 9:
            raise md.Abort("no licence")
        return 1.0

    with pytest.raises(md.Abort, match="no licence") as caught:
        md.minimize(objective, PLANE, 1000, workers=workers, **RANDOM)
    assert caught.value.result.evaluations > 0


def test_a_measured_constraint_holds_in_every_view():
    def objective(params):
        return {"value": params["x"], "x_measured": params["x"]}

    result = md.minimize(objective, PLANE, 50, constraints={"x_measured": (5, None)}, **RANDOM)
    frame = result.to_pandas()
    assert result.value == result.best["x"] == result.pareto[0].value == frame[frame.x >= 5].x.min()
    assert list(frame.feasible) == list(frame.x >= 5)
    result = md.minimize(
        objective, PLANE, 50, constraints={"x_measured": (50, None)}, target=9, **RANDOM
    )
    assert (result.best, result.value, result.pareto, result.stop_reason) == (
        None,
        None,
        [],
        "budget",
    )
    assert "no feasible result" in repr(result)


def test_the_front_is_what_brute_force_finds():
    def objective(params):
        return {"near": bowl(params), "x": params["x"]}

    result = md.optimize(objective, PLANE, 200, objectives={"near": "min", "x": "max"}, **RANDOM)
    pairs = [(trial.value["near"], trial.value["x"]) for trial in result.trials]
    front = [(a, b) for a, b in pairs if not any(c < a and d > b for c, d in pairs)]
    assert [tuple(trial.value.values()) for trial in result.pareto] == sorted(front)
    assert result.best_trial in result.pareto[1:-1]


def test_a_finite_space_is_used_up_without_a_repeat():
    grid = {"a": md.Integer(1, 3), "b": md.Integer(1, 4), "c": md.Integer(1, 5)}
    result = md.minimize(lambda params: sum(params.values()), grid, 60, seed=0)
    assert len({tuple(trial.params.values()) for trial in result.trials}) == 60
    result = md.minimize(lambda params: params["bits"].sum(), {"bits": md.Binary(size=2)}, 50)
    assert (result.evaluations, result.stop_reason) == (4, "space exhausted")
    study = md.Study({"bit": md.Binary()})
    assert len(study.ask(5)) == 2
    with pytest.raises(md.SpaceExhausted):
        study.ask()


def test_tell_refuses_what_it_cannot_use_and_loses_nothing():
    study = md.Study(PLANE, **RANDOM)
    first, second = study.ask(2)
    with pytest.raises(md.InputError, match="number"):
        study.tell(first, "high")
    study.tell(first.id, 1.0)
    early = study.result()
    with pytest.raises(md.InputError, match="already"):
        study.tell(first, 0.0)
    with pytest.raises(md.InputError, match="no trial"):
        study.tell(7, 0.0)
    assert study.add(second.params, 0.5).id == second.id
    assert (study.pending, study.result().value, early.value) == ([], 0.5, 1.0)


def test_a_result_outside_the_space_is_kept_and_never_recommended():
    study = md.Study(md.Space(PLANE, require=["x < y"]), **RANDOM)
    for params, value in (({"x": -9, "y": 0}, 0), ({"x": 2, "y": 1}, 1), ({"x": 0.3, "y": 1}, 2)):
        study.add(params, value)
    assert study.result().best == {"x": 0.3, "y": 1}
    assert list(study.result().to_pandas()["x"]) == [-9, 2, 0.3]


def test_initial_points_come_first_and_earlier_results_are_free():
    earlier = md.minimize(bowl, PLANE, 10, **RANDOM)
    for known in (earlier.to_pandas(), [(trial.params, trial.value) for trial in earlier.trials]):
        result = md.minimize(bowl, PLANE, 5, initial=known, **RANDOM)
        assert (result.evaluations, len(set(values(result)))) == (5, 15)
    result = md.minimize(bowl, PLANE, 5, initial=[{"x": 1, "y": 2}] * 2, **RANDOM)
    assert values(result).count(0) == 1 == values(result).index(0) + 1


def test_a_data_frame_carries_every_kind_of_variable_back():
    space = {
        "kind": md.Categorical([None, "a", (1, 2)]),
        "ribs": md.Integer(0, 3, size=2, when={"kind": ["a"]}),
        "shape": md.Categorical(["x", "y"], size=2),
    }
    study = md.Study(space, **RANDOM)
    for trial in study.ask(20):
        study.tell(trial, trial.id or None)
    study.add({"kind": "a", "ribs": [9, 0], "shape": ["x", "x"]}, -1)
    frame = study.result().to_pandas()
    assert list(frame)[:6] == ["kind", "ribs[0]", "ribs[1]", "shape[0]", "shape[1]", "value"]
    with pytest.warns(UserWarning, match="1 of the initial results lie outside"):
        again = md.Study(space, initial=frame).result()
    assert again.to_pandas().equals(frame)


def test_an_added_result_that_beats_all_moves_a_converged_search():
    study = md.Study(PLANE, method="cmaes", seed=0)
    for _ in range(200):
        trial = study.ask()
        study.tell(trial, bowl(trial.params))
    study.add({"x": 9, "y": -4}, -100)
    assert np.median([trial.params["x"] for trial in study.ask(20)]) > 6


def test_under_noise_the_recommendation_beats_the_luckiest_draw():
    recommended, luckiest = [], []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        result = md.minimize(
            lambda params, rng=rng: bowl(params) + rng.normal(0, 10),
            PLANE,
            60,
            noisy=True,
            method="random",
            seed=seed,
        )
        recommended.append(bowl(result.best))
        luckiest.append(bowl(min(result.trials, key=lambda trial: trial.value).params))
    assert np.median(recommended) < np.median(luckiest)
    assert len({repr(trial.params) for trial in result.trials}) < 60


def test_threads_may_share_a_study():
    study = md.Study(PLANE, method="cmaes", seed=0)

    def work():
        for _ in range(100):
            trial = study.ask()
            study.tell(trial, bowl(trial.params))

    threads = [threading.Thread(target=work) for _ in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert values(study.result()) == [bowl(trial.params) for trial in study.result().trials]
    assert study.result().evaluations == 400


def test_a_result_can_be_pickled_and_shown_in_a_notebook():
    result = md.minimize(lambda params: 1, {"<b>": md.Categorical(["<i>"])}, 1, **RANDOM)
    assert pickle.loads(pickle.dumps(result)).best == {"<b>": "<i>"}
    assert "&lt;i&gt;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_progress_shows_the_best_only_when_asked(capsys):
    md.minimize(bowl, PLANE, 5, **RANDOM)
    assert capsys.readouterr() == ("", "")
    result = md.minimize(bowl, PLANE, 5, progress=True, **RANDOM)
    assert f"{result.value:.6g}" in capsys.readouterr().err


def test_a_plain_run_imports_nothing_heavy():
    code = """import sys, mixdice as md
md.minimize(lambda p: 0, {"x": md.Real(0, 1)}, 3, method="random")
print(*{"scipy", "pandas", "matplotlib", "rich", "numba", "sqlite3"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


@pytest.mark.parametrize(
    ("initial", "best"),
    [
        ([(1, 10), (1, 11), (1, -5), (1, 12), (1, 10), (2, 1), (2, 1.1), (2, 0.9)], 2),
        ([(1, 99.98), (1, 12), (2, 20), (3, 21), (4, 30)], None),
    ],
)
def test_results_that_disagree_are_noise_wherever_they_come_from(initial, best):
    space = {"n": md.Categorical([1, 2, 3, 4])}
    given = [({"n": n}, value) for n, value in initial]
    study = md.Study(space, initial=given[:1])
    for params, value in given[1:]:
        study.add(params, value)
    for result in (study.result(), md.Study(space, initial=given).result()):
        assert result.noisy
        assert result.best != {"n": 1}
        assert best in (None, result.best["n"])
        assert result.value_error > 0
    assert md.Study(space, initial=given, noisy=False).result().best == {"n": 1}


def test_repeats_that_agree_are_no_noise():
    result = md.minimize(lambda p: p["n"], {"n": md.Integer(0, 3)}, 30, repeats=True, **RANDOM)
    assert (result.noisy, result.value, result.value_error) == (False, 0, None)


def test_one_lucky_draw_does_not_reach_a_noisy_target():
    rng = np.random.default_rng(0)

    def run(target):
        return md.minimize(
            lambda p: 10 + p["n"] + rng.normal(0, 2),
            {"n": md.Binary()},
            300,
            noisy=True,
            target=target,
            **RANDOM,
        )

    assert min(values(missed := run(7))) < 7
    assert (missed.stop_reason, run(13).stop_reason) == ("budget", "target")


def test_with_nothing_feasible_the_nearest_miss_is_named():
    def objective(params):
        return {"value": params["x"], "stress": 400 - params["x"]}

    result = md.minimize(objective, PLANE, 20, constraints={"stress": (0, 250)}, **RANDOM)
    trial, broken = result.nearest_miss
    assert trial.value == max(values(result))
    assert broken == f"stress is {400 - trial.value:.6g}, above its limit of 250"
    assert broken in repr(result)


def test_a_given_result_within_measuring_error_counts_and_a_better_one_outside_is_named():
    shares = {name: md.Real(0, 60) for name in "abc"}
    space = md.Space(shares | {"rate": md.Real(1e-3, 2.5, log=True)}, "a + b + c == 100")
    weighed = {"a": 43.1, "b": 53.95, "c": 3.02, "rate": 2.508}
    initial = [(weighed, 2), (weighed | {"rate": 0}, 1), (weighed | {"c": 9}, 3)]
    with pytest.warns(UserWarning, match=r"initial\[1\]: rate is 0, below its lower bound"):
        result = md.Study(space, initial=initial).result()
    assert (result.best, result.value) == (weighed, 2)
    assert [(trial.value, why[:9]) for trial, why in result.set_aside] == [(1, "rate is 0")]


@pytest.mark.parametrize("require", [None, "x + y + z == 3", lambda p: p["y"] > 8])
def test_an_initial_point_may_leave_variables_out(require):
    variables = PLANE | {
        "z": md.Real(0, 1),
        "metal": md.Categorical(["tin", "zinc", "steel"]),
        "coated": md.Binary(when={"metal": ["steel"]}),
    }
    space = md.Space(variables, require)
    first = md.Study(space, initial=[{"x": 0.001, "coated": 1}], **RANDOM).ask().params
    assert (first["x"], first["coated"], first["metal"]) == (0.001, 1, "steel")
    assert md.Study(space, initial=[(first, 1)]).result().best == first
    with pytest.raises(md.InputError, match="breaks a requirement"):
        md.Study(md.Space(PLANE, "x + y > 14"), initial=[{"x": 0}])


@pytest.mark.parametrize("function", [md.minimize, md.maximize])
def test_help_shows_every_keyword(function):
    shown = pydoc.render_doc(function)
    for name in inspect.signature(md.optimize).parameters.keys() - {"objectives"}:
        assert f"{name}: " in shown
    assert "objectives" not in shown
    assert "**options" not in shown
