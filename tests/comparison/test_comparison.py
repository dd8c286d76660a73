import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import mixdice as md
from mixdice.cli import main
from mixdice.comparison import Comparison, Run, compare, from_coco, from_ioh, record
from mixdice.comparison.significance import holm, signed_rank
from mixdice.problems import Problem

LINE = md.Space({"x": md.Real(-10, 10)})


def bowl(seed=0, size=2):
    centre = np.random.default_rng(seed).uniform(-1, 1, size)
    space = md.Space({"x": md.Real(-2, 2, size=size)})
    return Problem(
        f"bowl-{size}", space, lambda p: ((p["x"] - centre) ** 2).sum(1) + seed, optimum=seed
    )


def line(direction="min", **fields):
    return Problem("line", LINE, lambda p: p["x"], {"value": direction}, **fields)


def scripted(*xs):
    def script(objective, problem, budget, seed):
        for x in xs:
            objective({"x": x})

    return script


def run(method, seed, curve, problem="p", **fields):
    fixed = {"family": "p", "dimension": 1, "directions": ["min"], "budget": 100}
    fixed |= {"evaluations": 100, "seconds": 1.0, "at": list(curve), "values": [*curve.values()]}
    return Run(method, problem, seed, **fixed | fields)


def ending_at(finals, **fields):
    return Comparison(
        run(method, seed, {1: float(value)}, **fields)
        for method, values in finals.items()
        for seed, value in enumerate(values)
    )


def curves(comparison):
    return [(x.key, x.at, x.values) for x in comparison.runs]


def test_a_curve_is_the_running_best_of_the_same_search():
    for recorded in compare(["random"], [bowl], 50, [3, 4]).runs:
        problem = bowl(recorded.seed)
        result = md.minimize(problem, problem.space, 50, method="random", seed=recorded.seed)
        values = [trial.value for trial in result.trials]
        records = [(i + 1, x) for i, x in enumerate(values) if x < min(values[:i], default=np.inf)]
        assert list(zip(recorded.at, recorded.values)) == records
        assert (recorded.evaluations, recorded.optimum) == (50, recorded.seed)


def test_an_outside_optimizer_is_ended_at_the_budget_even_if_it_catches_errors():
    def stubborn(objective, problem, budget, seed):
        for x in range(-10, 10):
            try:
                objective({"x": x})
            except Exception:
                continue

    def in_batches(objective, problem, budget, seed):
        for start in range(-10, 10, 4):
            objective({"x": np.arange(start, start + 4)})

    for recorded in compare([stubborn, in_batches], [line("max")], 6, 1).runs:
        assert (recorded.at, recorded.values) == ([1, 2, 3, 4, 5, 6], [-10, -9, -8, -7, -6, -5])


def test_only_feasible_results_count():
    def outputs(p):
        return {"value": np.where(p["x"] == 3, np.nan, p["x"]), "load": -p["x"]}

    space = md.Space(LINE.variables, require="x != 1")
    problem = Problem("p", space, outputs, constraints={"load": (None, 0)})
    (recorded,) = compare([scripted(-5, 3, 4, 1, 2, -1)], [problem], 10, 1).runs
    assert (recorded.at, recorded.values, recorded.evaluations) == ([3, 5], [4, 2], 6)


def test_an_outside_optimizer_cannot_win_from_outside_the_space():
    with pytest.raises(md.InputError, match="'x' is outside the space"):
        compare([scripted(0, -11)], [line()], 10, 1)


def test_tolerance_ends_a_run_and_makes_all_solutions_equal():
    methods = {"a": scripted(0, -9.5, -10), "b": scripted(-9.9), "c": "random"}
    comparison = compare(methods, [line(optimum=-10)], 100_000, 1, tolerance=1)
    assert [x.evaluations for x in comparison.runs[:2]] == [2, 1]
    assert comparison.runs[2].evaluations < 100_000
    assert (comparison.medians() == 1).all(axis=None)


def test_a_noisy_run_is_judged_without_its_luck():
    rng = np.random.default_rng(0)
    noise = Problem("noise", LINE, lambda p: rng.normal(size=len(p["x"])))
    comparison = compare(["random", scripted(*np.linspace(0, 1, 99))], [noise], 99, 3, noisy=True)
    assert comparison.to_pandas()["final"].abs().max() < 0.7  # the luckiest draw is near -2.5


def test_the_objective_is_not_charged_to_the_optimizer():
    def burn():
        end = time.process_time() + 0.05
        while time.process_time() < end:
            pass

    def busy(objective, problem, budget, seed):
        burn()

    slow = Problem("slow", LINE, lambda p: burn() or p["x"])
    idle, working = compare([scripted(1, 2, 3), busy], [slow], 5, 1).runs
    assert idle.seconds < 0.05 <= working.seconds


def test_fronts_are_measured_by_hypervolume():
    def outputs(p):
        return {"a": p["x"], "b": p["x"]}

    problem = Problem("p", LINE, outputs, {"a": "min", "b": "max"})
    comparison = compare({"ends": scripted(0, 2), "all": scripted(0, 1, 2)}, [problem], 9, 1)
    # Scaled, the ends are (0, 1) and (1, 0), and the reference point is (1.1, 1.1).
    assert comparison.medians().loc["p"].tolist() == pytest.approx([0.21, 0.21 + 0.25])
    assert comparison.wins().loc["all", "ends"] == 1
    with pytest.raises(md.InputError, match="one objective"):
        comparison.speedups("all")


@pytest.mark.parametrize("kept", [0, 1, 5, 40, -2, -1])
def test_a_record_cut_in_mid_line_resumes(tmp_path, kept):
    path, seen = tmp_path / "runs.jsonl", []

    def watched(objective, problem, budget, seed):
        seen.append(seed)
        objective({"x": seed})

    whole = compare([watched], [line()], 5, 3, storage=path)
    first, second, _ = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + second[:kept])
    seen.clear()
    assert curves(compare([watched], [line()], 5, 3, storage=path)) == curves(whole)
    assert seen == ([2] if kept == -1 else [1, 2])
    assert curves(Comparison.load(path)) == curves(whole)


def test_a_cut_may_fall_anywhere_in_a_line(tmp_path):
    whole = msgspec.json.encode(run('κ "{x}", {y},', 0, {1: -1.5e-30, 2: -2.0}))
    path = tmp_path / "runs.jsonl"
    path.write_bytes(b"\n".join([*(whole[:end] for end in range(len(whole))), b"  ", whole]))
    assert len(record.read(path)) == 1


@pytest.mark.parametrize("edit", [(b"-2.0", b"NaN"), (b"}", b"},"), (b'"seed":', b'"seed"')])
def test_a_mistake_in_a_whole_line_is_not_taken_for_a_cut(tmp_path, edit):
    whole = msgspec.json.encode(run("a", 0, {1: -2.0}))
    path = tmp_path / "runs.jsonl"
    path.write_bytes(whole + b"\n" + whole.replace(*edit))
    with pytest.raises(md.StorageError, match="line 2"):
        Comparison.load(path)


def test_a_failure_names_its_run_and_keeps_the_earlier_ones(tmp_path):
    def fragile(objective, problem, budget, seed):
        objective({"x": 1 / (1 - seed)})

    with pytest.raises(ZeroDivisionError) as caught:
        compare(["random", fragile], [line()], 5, 3, storage=tmp_path / "runs")
    assert "'fragile' on 'line', seed 1" in caught.value.__notes__[-1]
    assert [x.seed for x in Comparison.load(tmp_path / "runs").runs] == [0, 0, 1]


@pytest.mark.parametrize("change", [{"budget": 6}, {"repeats": True}, {"tolerance": 0.1}])
def test_a_record_refuses_other_settings(tmp_path, change):
    settings = {"budget": 5, "seeds": 1, "storage": tmp_path / "runs"}
    compare(["random"], [bowl], **settings)
    with pytest.raises(md.InputError, match="Use another file or label"):
        compare(["random"], [bowl], **settings | change)


@pytest.mark.parametrize("text", ["x,y\n1,2\n", '{"method": 3}\n'])
def test_another_file_is_left_alone(tmp_path, text):
    path = tmp_path / "notes"
    path.write_text(text)
    with pytest.raises(md.StorageError, match="not a record of a comparison"):
        compare(["random"], [bowl], 5, 1, storage=path)
    with pytest.raises(md.StorageError, match="exists"):
        ending_at({"a": [1]}).save(path)
    assert path.read_text() == text


def test_a_thinned_record_dates_results_early_by_at_most_its_resolution(tmp_path):
    Comparison([run("a", 0, {at: -at for at in range(1, 101)})]).save(tmp_path / "thin", 0.2)
    (thin,) = Comparison.load(tmp_path / "thin").runs
    assert thin.values[-1] == -100
    assert len(thin.at) < 25
    assert all(at <= -value <= 1.2 * at for at, value in zip(thin.at, thin.values))


def test_merging_prefers_the_later_run_and_refuses_unequal_budgets():
    merged = ending_at({"a": [1], "b": [2]}) + ending_at({"b": [3]})
    assert merged.medians().to_numpy().tolist() == [[1, 3]]
    with pytest.raises(md.InputError, match="differ in budget"):
        merged + ending_at({"c": [1]}, budget=50)


def test_workers_and_executors_give_the_same_runs():
    alone = curves(compare(["random"], [bowl], 20, 4))
    assert curves(compare(["random"], [bowl], 20, 4, workers=2)) == alone
    with ThreadPoolExecutor(2) as pool:
        assert curves(compare(["random"], [bowl], 20, 4, executor=pool)) == alone


def test_dask_gives_the_same_runs():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, **local) as client:
        spread = compare(["random"], [bowl], 20, 3, executor=client)
    assert curves(spread) == curves(compare(["random"], [bowl], 20, 3))


def test_the_bar_counts_runs(capsys):
    compare(["random"], [bowl], 5, 3, progress=True)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": []}, "no methods"),
        ({"methods": ["randm"]}, "Did you mean 'random'"),
        ({"methods": ["random", "random"]}, "Two methods are called"),
        ({"methods": [md.methods.Random]}, "an instance"),
        ({"problems": [LINE]}, "Expected a Problem"),
        ({"budget": 0}, "budget"),
        ({"seeds": [1, 1]}, "different integers"),
        ({"tolerance": -1}, "tolerance"),
        ({"repeat": True}, "Did you mean 'repeats'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(md.InputError, match=message):
        compare(**{"methods": ["random"], "problems": [bowl], "budget": 5, "seeds": 1} | arguments)


@pytest.mark.parametrize(("size", "digits"), [(5, 9), (11, 9), (30, 9), (7, 0), (9, 0)])
def test_the_signed_rank_test_agrees_with_scipy(size, digits):
    rng = np.random.default_rng(size)
    first, second = rng.normal([[0], [1]], 2, (2, size)).round(digits)
    lead, p = signed_rank(first, second)
    gaps = (second - first)[first != second]
    expected = stats.wilcoxon(gaps, method="exact" if digits else stats.PermutationMethod())
    assert p == pytest.approx(expected.pvalue)
    assert abs(lead) == len(gaps) * (len(gaps) + 1) / 2 - 2 * expected.statistic


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_tables_and_wins():
    low, noise = np.random.default_rng(0).normal(size=(2, 10))
    finals = {"low": low, "high": low + 1, "near": low + noise / 100}
    comparison = ending_at(finals, directions=["max"])
    table = comparison.table().set_index("method")
    for method, values in finals.items():
        expected = [values.mean(), stats.sem(values), np.median(values), 0.01]
        assert table.loc[method, ["mean", "se", "median", "overhead"]].tolist() == pytest.approx(
            expected
        )
    assert table["best"].tolist() == [False, True, False]
    assert table.loc["low", "p"] == pytest.approx(3 * 2 / 2**10)
    assert comparison.wins(0.05).to_numpy().tolist() == [[0, 0, 0], [1, 0, 1], [0, 0, 0]]
    assert comparison.wins().to_numpy().sum() == 3


def test_a_run_without_a_result_is_the_worst():
    empty = Comparison(run(method, seed, {}) for method in "bc" for seed in range(8))
    comparison = ending_at({"a": range(8)}) + empty
    assert comparison.table()["median"].tolist() == [3.5, np.inf, np.inf]
    assert comparison.wins(0.05).sum(axis=1).tolist() == [2, 0, 0]
    assert comparison.speedups("a").loc["p", "b"] == 400
    assert comparison.plot_convergence().axes and comparison.plot_runtimes().axes


def test_speedups_by_hand():
    recorded = {
        "ours": [{5: 2, 20: 1}, {10: 2, 30: 1}, {15: 2}],
        "weak": [{40: 2}, {80: 2}, {10: 3}],
        "strong": [{60: 1}, {90: 1}, {10: 0}],
    }
    runs = [run(m, seed, x) for m, curves in recorded.items() for seed, x in enumerate(curves)]
    runs += [run("ours", 0, {1: 9}, "q"), run("weak", 0, {50: 1}, "q"), run("weak", 1, {1: 0}, "q")]
    table = Comparison(runs).speedups("ours")
    assert table.loc["p"].to_dict() == {"weak": 8, "strong": 2, "best peer": 2}
    assert table.loc["q", "weak"] == 50 / 400
    assert table.loc["geometric mean"].tolist() == pytest.approx([1, 2, 0.5])


@pytest.mark.parametrize("known", [True, False])
def test_speedups_ignore_the_offset_of_each_instance(known):
    runs = [
        run(method, seed, {1: offset + 5, at: offset + 0.1}, instance=seed)
        for method, at in {"ours": 10, "peer": 30}.items()
        for seed, offset in enumerate([1000.3, -77.7, 0.0])
    ]
    if known:
        runs = [msgspec.structs.replace(x, optimum=x.values[0] - 5) for x in runs]
    assert Comparison(runs).speedups("ours").loc["p", "peer"] == 3


def test_plots_show_the_numbers():
    odd = "$\\oops_{$"
    problems = [bowl(size=2), bowl(size=4)]
    comparison = compare({odd: "random"}, problems, 30, 3)
    finals = comparison.to_pandas().groupby("dimension")["final"]
    figures = comparison.plot_convergence(), comparison.plot_dimension(), comparison.plot_runtimes()
    ends = [axes.lines[0].get_ydata()[-1] for axes in figures[0].axes]
    assert ends == pytest.approx(finals.median().tolist())
    (sizes,) = figures[1].axes
    assert sizes.lines[0].get_xydata() == pytest.approx(np.array([*finals.mean().items()]))
    shares = figures[2].axes[0].lines[0].get_ydata()
    assert 0 < shares[0] < shares[-1] < 1
    assert not comparison.plot_dimension(odd).axes[0].lines[0].get_ydata().any()
    figures[1].savefig(io.BytesIO(), format="svg")


def test_the_band_of_two_runs_spans_both():
    (axes,) = ending_at({"a": [1, 3]}).plot_convergence().axes
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1]) == {1, 3}


def test_problems_with_one_name_are_told_apart_by_size():
    problems = [replace(bowl(size=size), name="bowl") for size in (2, 3)]
    assert compare("random", problems, 3, 1).problems == ["bowl d=2", "bowl d=3"]


def test_an_ioh_problem():
    ioh = pytest.importorskip("ioh")
    problem = from_ioh(ioh.get_problem("OneMax", 1, 4, ioh.ProblemClass.PBO))
    (recorded,) = compare(["random"], [problem], 100, 1).runs
    assert (recorded.values[-1], recorded.optimum, recorded.evaluations) == (4, 4, 16)


@pytest.mark.parametrize("function", range(1, 25))
def test_the_optimum_of_a_mixed_coco_problem(function, tmp_path, monkeypatch):
    cocoex = pytest.importorskip("cocoex")
    monkeypatch.chdir(tmp_path)
    suite = cocoex.Suite("bbob-mixint", "instances:3", f"dimensions:5 function_indices:{function}")
    theirs = suite.get_problem(0)
    theirs._best_parameter("print")
    best, problem = np.loadtxt("._bbob_problem_best_parameter.txt"), from_coco(theirs)
    assert problem.space.layout.discrete.tolist() == [True] * 4 + [False]
    params = {name: best[columns] for name, columns in problem.space.columns.items()}
    assert problem(params) == pytest.approx(problem.optimum, abs=1e-6)


def test_a_coco_problem_keeps_its_integers_and_constraints():
    pytest.importorskip("cocoex")

    class Mock(SimpleNamespace):
        def __call__(self, x):
            return x @ [1, 10, 100]

        def constraint(self, x):
            return np.array([2 - x[1]])

    counts = {"number_of_integer_variables": 2, "number_of_objectives": 1}
    theirs = Mock(suite=b"toy", id_function=1, id_instance=1, dimension=3, **counts)
    theirs.lower_bounds, theirs.upper_bounds = np.zeros(3), np.array([1.0, 3.0, 3.0])
    theirs.number_of_constraints = 1
    problem = from_coco(theirs)
    assert list(map(type, problem.space.variables.values())) == [md.Binary, md.Integer, md.Real]
    assert problem({"x0": [1], "x1": [3], "x2": [0.5]}) == {"value": 81, "g1": -1}
    assert problem.constraints == {"g1": (None, 0)}


def command(*arguments):
    return CliRunner().invoke(main, ["compare", *arguments])


def test_the_command_runs_records_and_reads_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rivals.py").write_text(
        "import mixdice as md\n"
        "def zeros(objective, problem, budget, seed):\n"
        "    objective({'x': [0] * 8})\n"
        "def small(seed):\n"
        "    return md.problems.max_sat(8, seed)\n"
    )
    methods, problems = "-m random -m rivals.py:zeros", "-p max-sat:8 -p rivals.py:small"
    ran = command(*f"{methods} {problems} -b 40 -s 7 --storage runs --plots out".split())
    assert ran.exit_code == 0, ran.output
    assert len(list((tmp_path / "out").glob("*.png"))) == 3
    shown = json.loads(command("runs", "--json").stdout)
    zeros = [md.problems.max_sat(8, seed)({"x": [0] * 8}) for seed in range(7)]
    assert [row["median"] for row in shown["table"][1::2]] == [np.median(zeros)] * 2
    assert shown["wins"]["random"]["rivals.py:zeros"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m random", "Give methods and problems"),
        ("-m random -p maxsat:9", "Did you mean 'max-sat'"),
        ("-m random -p max-sat", "wrong number of sizes"),
        ("-m random -p sphere:2,x", "whole numbers"),
        ("-m dice -p sphere:2", "on 'sphere:2', seed 0: The method"),
    ],
)
def test_the_command_explains_mistakes(arguments, message):
    ran = command(*arguments.split())
    assert ran.exit_code and message in ran.output
