"""Under noise the recommendation has the best expected value, and that value is honest."""

import itertools
from itertools import islice

import numpy as np
import pytest

import mixdice as md
from mixdice.engine import noise
from mixdice.trials.goals import Goals
from mixdice.trials.history import History

pytestmark = pytest.mark.filterwarnings("ignore:.*evaluations failed")

LINE = {"x": md.Real(-1, 1)}
RISK = {"x": md.Real(-1, 1), "design": md.Categorical(["risky", "safe"])}


@pytest.fixture
def rng(pytestconfig):
    return np.random.default_rng([pytestconfig.option.salt, 1])


def run(objective, space, budget, seed=0, **options):
    return md.optimize(objective, space, budget, noisy=True, seed=seed, **options)


def sheet(space, rows, **options):
    study = md.Study(space, noisy=True, seed=0, **options)
    for params, outcome in rows:
        study.add(params, outcome)
    return study.result()


def on_line(*readings, **options):
    rows = [({"x": x}, value) for x, values in readings for value in values]
    return sheet(LINE, rows, **options)


def risky(rng, breakdown=300):
    def objective(params):
        value = 50 * params["x"] ** 2 + rng.normal(0, 3)
        if params["design"] == "safe":
            return value + 100
        return value + 90 + (breakdown if rng.random() < 0.1 else 0)

    return objective


@pytest.mark.parametrize(
    "options", [{}, {"method": "cmaes+umda"}, {"method": "random"}, {"batch": 25}], ids=str
)
def test_wild_readings_that_recur_with_a_setting_count_in_full(rng, options):
    result = run(risky(rng), RISK, 1000, **options)
    assert result.best["design"] == "safe"
    assert abs(result.best["x"]) < 0.15
    assert result.value == pytest.approx(100.2, abs=1.5)
    assert len(result.discounted) < 3


def test_a_risk_that_is_worth_taking_is_taken_at_its_full_price(rng):
    result = run(risky(rng, breakdown=40), RISK, 1000)
    assert result.best["design"] == "risky"
    assert result.value == pytest.approx(94, abs=2.5)


def test_a_risk_may_lie_in_a_range_of_a_number(rng):
    def objective(params):
        breaks = params["x"] > 0 and rng.random() < 0.1
        return 20 * (params["x"] - 0.4) ** 2 + rng.normal() + 200 * breaks

    def is_right(result):
        x = result.best["x"]  # from -0.6 to 0 it beats every risky setting
        return -0.6 < x <= 0 and result.value == pytest.approx(20 * (x - 0.4) ** 2, abs=1)

    # Rare events show an edge only roughly, so one run in many ends just beyond it.
    runs = (run(objective, LINE, 1000, seed) for seed in range(5))
    assert len(list(islice(filter(is_right, runs), 3))) == 3


def test_a_setting_that_fails_now_and_then_is_not_the_best(rng):
    result = run(risky(rng, breakdown=np.nan), RISK, 1000)
    assert result.best["design"] == "safe"
    assert abs(result.best["x"]) < 0.15


def test_failures_that_strike_anywhere_count_against_no_setting(rng):
    objective = risky(rng, breakdown=0)
    result = run(
        lambda p: None if rng.random() < 0.1 else objective(p), RISK, 400, method="dice-cma"
    )
    assert result.best["design"] == "risky"
    assert result.value == pytest.approx(90.3, abs=2)


@pytest.mark.parametrize("beyond", [np.nan, 1e300, 1e4])
def test_a_cliff_beside_the_optimum_is_no_risk_to_it(rng, beyond):
    def truth(p):
        return 10 * ((p["x"] - 0.2) ** 2 + (p["y"] - 0.1) ** 2)

    def objective(p):
        return beyond if p["x"] + p["y"] > 0.5 else truth(p) + rng.normal(0, 0.3)

    result = run(objective, LINE | {"y": md.Real(-1, 1)}, 400, method="dice-cma")
    assert truth(result.best) < 0.3
    assert result.value == pytest.approx(truth(result.best), abs=0.3)
    assert len(result.discounted) < 12  # of some 90 readings beyond the cliff


def test_a_penalty_that_covers_most_settings_blurs_none_of_the_others(rng):
    readings = [(x, [1e4 + x]) for x in np.linspace(0.01, 1, 90)]
    readings += [(x, 10 * (x + 0.3) ** 2 + rng.normal(0, 0.3, 1)) for x in np.linspace(-1, 0, 60)]
    result = on_line(*readings)
    truth = 10 * (result.best["x"] + 0.3) ** 2
    assert truth < 0.3
    assert result.value == pytest.approx(truth, abs=0.3)


def test_repeats_of_a_penalty_do_not_show_that_there_is_no_noise(rng):
    study = md.Study(LINE, noisy=True, seed=0, method="random")
    for _ in range(12):
        study.add({"x": 1}, 1e4)
    for _ in range(80):
        trial = study.ask()
        study.tell(trial, trial.params["x"] ** 2 + rng.normal(0, 0.3))
    assert study.result().value_error > 0.01


def test_the_value_is_unbiased_and_its_error_is_honest(rng):
    scores = []
    for seed in range(30):
        result = run(
            lambda p: 100 + 100 * p["x"] ** 2 + rng.normal(0, 15), LINE, 60, seed, method="cmaes"
        )
        scores.append((result.value - 100 - 100 * result.best["x"] ** 2) / result.value_error)
    assert abs(np.mean(scores)) < 0.65
    assert 0.5 < np.std(scores) < 1.4  # 0.82 in the long run, and 30 runs show it to 0.11


def test_a_long_run_states_its_value_closely(rng):
    result = run(lambda p: 100 + 100 * p["x"] ** 2 + rng.normal(0, 15), LINE, 1000)
    assert result.value_error < 2
    assert abs(result.value - 100 - 100 * result.best["x"] ** 2) < 3.5 * result.value_error


def test_final_repeats_count_when_they_are_unlucky_too():
    history = History(md.Space(LINE), Goals({"value": "min"}))
    scatter = np.tile([-1.0, 1.0], 10)
    points = np.repeat([-0.5, 0.5], 20)[:, None]
    history.finish_batch(list(history.append(points)), np.r_[scatter, scatter + 0.2][:, None], 0.0)
    found = noise.recommend(history, history.finished())
    assert points[found.rows[0]] == 0.5
    assert found.measured[0, 0] == pytest.approx(0.2, abs=0.02)
    # The last rows of a sheet were not chosen for being the best.
    assert on_line((-0.5, scatter), (0.5, scatter + 0.2)).best == {"x": -0.5}


@pytest.mark.parametrize(("reading", "value", "named"), [(10, 0.1, []), (100, 0, [100])])
def test_among_many_repeats_a_long_tail_counts_and_a_slip_does_not(reading, value, named):
    scatter = np.linspace(-1.7, 1.7, 99)
    result = on_line((0, [*scatter, reading]), (1, scatter[::7] + 5))
    assert result.value == pytest.approx(value, abs=0.02)
    assert [trial.value for trial in result.discounted] == named


def test_the_best_of_equal_settings_is_not_credited_with_its_luck(rng):
    space = {"kind": md.Categorical(range(15))}
    rows = [{"kind": kind} for kind in range(15)] * 3
    values = [sheet(space, zip(rows, rng.normal(size=45))).value for _ in range(20)]
    assert np.mean(values) > -0.6  # the best mean of three is -1


def test_lone_wild_readings_are_discounted_and_named(rng):
    space, truths, named, wrongly = {"x": md.Real(0, 1, size=3)}, [], [], 0

    def truth(params):
        return ((params["x"] - [0.3, 0.7, 0.4]) ** 2).sum()

    def objective(params):
        wild = rng.choice([-3, 3]) * (rng.random() < 0.1)
        return {"value": truth(params) + rng.normal(0, 0.02) + wild, "wild": bool(wild)}

    for seed in range(3):
        result = run(objective, space, 60, seed)
        truths.append(truth(result.best))
        named += [trial in result.discounted for trial in result.trials if trial.outputs["wild"]]
        wrongly += sum(not trial.outputs["wild"] for trial in result.discounted)
    assert np.median(truths) < 0.03
    assert np.mean(named) > 0.4
    assert wrongly <= 2


@pytest.mark.parametrize("slip", [10, 0.1, -1])
def test_a_slip_in_a_sheet_of_triplicates_changes_nothing_and_is_named(rng, slip):
    space = {"heat": md.Real(20, 100), "solvent": md.Categorical(list("abc"))}
    rows = [
        [{"heat": heat, "solvent": name}, top - (heat - 60) ** 2 / 50 + rng.normal(0, 1.5)]
        for heat, (name, top), _ in itertools.product(
            range(20, 101, 20), zip("abc", (64, 80, 70)), range(3)
        )
    ]
    clean = sheet(space, rows, direction="max")
    rows[1][1] *= slip
    result = sheet(space, rows, direction="max")
    assert result.best == clean.best == {"heat": 60, "solvent": "b"}
    assert result.value == pytest.approx(clean.value, abs=0.5)
    assert [trial.id for trial in result.discounted] == [1]
    assert not clean.discounted


@pytest.mark.parametrize("sign", [1, -1])
def test_the_luckier_of_two_readings_that_disagree_is_not_believed(sign):
    others = [(x, [sign * (40 - 30 * (x - 0.4) ** 2)]) for x in np.linspace(-1, 1, 11)]
    direction = "max" if sign > 0 else "min"
    result = on_line(*others, (-0.55, [sign * 99.98, sign * 12]), direction=direction)
    assert result.best["x"] == pytest.approx(0.4)
    assert sign * result.value == pytest.approx(40, abs=1)
    assert [abs(trial.value) for trial in result.discounted] == [99.98]


@pytest.mark.parametrize(("direction", "best"), [("max", 0.9), ("min", -0.4)])
def test_among_few_points_a_pair_that_disagrees_hides_no_other(direction, best):
    readings = (0.1, [50]), (0.9, [70]), (-0.4, [41]), (-0.8, [55]), (0.4, [99.98, 12])
    assert on_line(*readings, direction=direction).best == {"x": best}


def test_where_wild_readings_are_common_two_at_one_point_are_no_discovery(rng):
    spikes = {2: 9, 7: -9, 12: 9, 17: -9}
    readings = [
        (x, x * x + rng.normal(0, 0.1, 4) + [spikes.get(at, 0), 0, 0, 0])
        for at, x in enumerate(np.linspace(-1, 1, 21))
    ]
    assert abs(on_line(*readings, (0.75, [-8.4, -8.5])).best["x"]) < 0.25


def test_one_lucky_repeat_does_not_win():
    result = on_line((-0.5, [10, 11, -5, 12, 10]), (0.5, [1, 1.1, 0.9]))
    assert result.best == {"x": 0.5}
    assert result.value == pytest.approx(1, abs=0.3)
    assert [trial.value for trial in result.discounted] == [-5]


@pytest.mark.parametrize("bad", [[310, 305], [None]])
def test_a_point_that_breaks_down_loses_to_a_steady_one(bad):
    steady = [10.2, 9.7, 10.1, 9.9, 10.4, 9.6, 10.0, 10.3]
    result = on_line((-0.5, steady + bad), (0.5, np.add(steady, 5)))
    assert result.best == {"x": 0.5}
    assert not result.discounted


def test_a_rounded_duplicate_is_no_noise():
    result = on_line((0.1, [0.4905, 0.490512]), (0.2, [0.490499]), (0.3, [7.0]), (0.21, [0.6]))
    assert (result.best, result.value, result.value_error) == ({"x": 0.2}, 0.490499, 0)


@pytest.mark.parametrize("again", [1 + 1e-12, 8.0])
def test_a_long_run_with_one_repeat_keeps_its_best(rng, again):
    history = History(md.Space(LINE), Goals({"value": "min"}))
    points = rng.uniform(-1, 1, (100_000, 1))
    points[-1] = points[0] = 0.9
    values = 1 + points**2
    values[-1] *= again
    history.finish_batch(list(history.append(points)), values, 0.0)
    found = noise.recommend(history, history.finished())
    assert found.measured[0, 0] == pytest.approx(values.min(), abs=1e-3)
    assert abs(points[found.rows[0], 0]) < 0.02


@pytest.mark.parametrize(
    ("readings", "best", "value"),
    [
        ([], None, None),
        ([(0, [None])], None, None),
        ([(0, [3])], 0, 3),
        ([(0, [3, 5])], 0, 4),
        ([(0, [3]), (1, [5])], 0, 3),
        ([(0, [1e300, 1e300]), (1, [1e300])], 0, 1e300),
        ([(0, [1e300, 1e300]), (0.5, [np.inf]), (1, [3, 3.2])], 1, 3.1),
        ([(0, [-np.inf, -np.inf]), (1, [3, 3.2]), (0.5, [4, 4.2])], 0, -np.inf),
        ([(0, [5, -1e300, 5.1, 4.9]), (1, [3, 3.2, 3.1])], 1, 3.1),
        ([(0, [1e-200, 2e-200]), (1, [8e-200, 9e-200])], 0, 1.5e-200),
    ],
)
def test_few_and_extreme_readings(readings, best, value):
    result = on_line(*readings)
    assert (result.best and result.best["x"]) == best
    assert result.value == (value and pytest.approx(value, rel=0.25, abs=0))


def test_a_noisy_bound_is_kept_by_the_expected_value(rng):
    def objective(params):
        return {"value": params["x"] + rng.normal(0, 0.1), "load": rng.normal(1 - params["x"], 0.1)}

    result = run(objective, LINE, 400, constraints={"load": (None, 0.8)}, method="dice-cma")
    assert 0.18 < result.best["x"] < 0.3


def test_a_front_holds_no_risky_design(rng):
    objective = risky(rng)
    result = run(
        lambda p: {"cost": objective(p), "reach": p["x"] + rng.normal(0, 0.02)},
        RISK,
        600,
        objectives={"cost": "min", "reach": "max"},
    )
    designs = [trial.params["design"] for trial in result.pareto]
    assert designs.count("safe") > max(5, 0.8 * len(designs))
    assert set(result.value_error) == {"cost", "reach"}


def test_ask_and_tell_in_a_discrete_space_without_a_budget(rng):
    space = RISK | {"x": md.Ordinal([-1, -0.5, 0, 0.5, 1]), "bits": md.Binary(size=4)}
    study, objective = md.Study(space, noisy=True, seed=0, method="umda"), risky(rng)
    for _ in range(100):
        for trial in study.ask(8):
            study.tell(trial, objective(trial.params) + 5 * trial.params["bits"].sum())
    best = study.result().best
    assert (best["design"], best["x"], best["bits"].sum()) == ("safe", 0, 0)


@pytest.mark.parametrize("method", ["bayes", "dice-cma"])
def test_a_resumed_run_is_the_uninterrupted_one(tmp_path, method):
    def objective(params):
        luck = np.random.default_rng(len(calls))
        calls.append(params)
        return params["x"] ** 2 + luck.normal(0, 0.1) + 9 * (len(calls) == 12)

    calls = []
    whole, calls = run(objective, LINE, 40, method=method), []
    options = {"method": method, "storage": tmp_path / "run.db"}
    for stop in (21, 37, 41):
        resumed = run(objective, LINE, 40, callback=lambda x, n=stop: x.id + 1 == n, **options)
    assert resumed.trials == whole.trials
