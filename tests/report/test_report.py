import base64
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import mixdice as md
from mixdice.report import plots
from mixdice.report.influence import influence

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")

PLANE = {"x": md.Real(-1, 1), "y": md.Real(-1, 1)}


def run(objective, space, budget, objectives=None, method="random", **options):
    return md.optimize(objective, space, budget, objectives, method=method, seed=0, **options)


def told(outcomes, space=PLANE, **options):
    study = md.Study(space, method="random", seed=0, **options)
    for trial, outcome in zip(study.ask(len(outcomes)), outcomes):
        study.tell(trial, outcome)
    return study.result()


def shares(found):
    return np.array([share for _, share in sorted(found.total.items())])


def line(figure, name):
    return next(x for x in figure.axes[0].lines if x.get_label() == name).get_xydata()


class Page(HTMLParser):
    """A written report: its tags, its words, and the words of its pictures."""

    def __init__(self, result, folder, **options):
        super().__init__()
        self.tags, self.words, self.drawn, self.pictures = set(), "", [], []
        self.feed(md.write_report(result, folder / "report.html", **options).read_text("utf-8"))
        self.words = " ".join(self.words.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        assert "href" not in dict(attrs)
        if source := dict(attrs).get("src"):
            assert source.startswith("data:image/svg+xml;base64,")
            self.pictures.append(dict(attrs)["alt"])
            self.drawn += ElementTree.fromstring(base64.b64decode(source.split(",")[1])).itertext()

    def handle_data(self, data):
        self.words += f" {data}"


def test_ishigami_has_its_published_indices():
    def ishigami(p):
        x, y, z = p["x"].T
        return np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2

    found = influence(run(ishigami, {"x": md.Real(-np.pi, np.pi, size=3)}, 400, vectorized=True))
    assert found.alone == pytest.approx({0: 0.314, 1: 0.442, 2: 0}, abs=0.02)
    assert found.pairs == pytest.approx({(0, 2): 0.244}, abs=0.02)


def test_a_converged_search_gives_the_shares_of_the_whole_space():
    weights, centre = np.array([1, 4, 0, 2, 8.0]), np.array([0.5, -0.3, 0, 0.1, 0.2])
    space = {"x": md.Real(-1, 1, size=5)}
    result = run(
        lambda p: (p["x"] - centre) ** 2 @ weights, space, 4000, None, "cmaes", vectorized=True
    )
    variances = weights**2 * (4 / 45 + 4 * centre**2 / 3)
    found = influence(result)
    assert result.value < 1e-12
    assert shares(found) == pytest.approx(variances / variances.sum(), abs=0.03)
    assert not found.pairs


@pytest.mark.parametrize("bad", [1e300, -1e308, -np.inf, np.nan, 1e9])
def test_penalties_and_failures_are_left_out(bad):
    rng = np.random.default_rng(0)
    found = influence(run(lambda p: bad if rng.random() < 0.4 else 2 * p["x"] + p["y"], PLANE, 100))
    assert shares(found) == pytest.approx([0.8, 0.2], abs=0.01)


def test_a_few_wild_values_do_not_hide_the_rest():
    rng = np.random.default_rng(0)
    found = influence(run(lambda p: p["x"] + 300 * (rng.random() < 0.02), PLANE, 400))
    assert shares(found)[0] > 0.25 > 0.05 > shares(found)[1]


def test_a_hidden_chain_of_bits_is_mapped():
    chain = np.random.default_rng(0).permutation(30)

    def walls(p):
        return (np.diff(p["x"][:, chain]) != 0).sum(axis=1)

    result = run(walls, {"x": md.Binary(size=30)}, 800, vectorized=True)
    links = {tuple(sorted(pair)) for pair in zip(chain[:-1].tolist(), chain[1:].tolist())}
    assert influence(result).pairs.keys() == links
    cells = plots.dependencies(result).axes[0].collections[0].get_array()
    assert set(map(tuple, np.argwhere(np.triu(cells.filled(0))).tolist())) == links


def test_labels_conditions_and_log_scales():
    worth = np.random.default_rng(0).normal(size=94)
    space = {
        "element": md.Categorical(range(94)),
        "coated": md.Binary(),
        "depth": md.Real(-1, 1, when={"coated": 1}),
        "rate": md.Real(1e-4, 1, log=True),
    }
    result = run(
        lambda p: worth[p["element"]] + 3 * p.get("depth", 0) + np.log10(p["rate"]), space, 800
    )
    variances = np.array([worth.var(), 0, 1.5, 4 / 3])
    found = influence(result)
    assert shares(found) == pytest.approx(variances / variances.sum(), abs=0.02)
    assert not found.pairs
    rate = found.curves[3]
    assert rate.values == pytest.approx(np.log10(rate.points) + worth.mean(), abs=0.1)
    panels = {axes.get_title().split()[0]: axes for axes in plots.effects(result).axes}
    ticks = [int(tick.get_text()) for tick in panels["element"].get_xticklabels()]
    assert (ticks[0], ticks[-1]) == (worth.argmin(), worth.argmax())
    assert panels["rate"].get_xscale() == "log"


@pytest.mark.parametrize(("size", "budget"), [(3, 12), (3, 40), (200, 20), (20, 300)])
def test_pure_noise_is_never_explained(size, budget):
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(size=budget)
        found = influence(told(noise, {"x": md.Real(0, 1, size=size)}))
        assert found.doubt.startswith("Too little data")
        assert not found.total


def test_any_measured_output_can_be_explained():
    result = run(
        lambda p: {"value": p["x"], "load": p["y"]}, PLANE, 30, constraints={"load": (0, 1)}
    )
    assert plots.importance(result, "load").axes[0].get_yticklabels()[0].get_text() == "y"
    with pytest.raises(md.InputError, match="Did you mean 'load'"):
        plots.effects(result, "laod")


def test_convergence_follows_only_feasible_trials_inside_the_space():
    study = md.Study(PLANE, "max", constraints={"load": (None, 1)}, method="random")
    for x, value, load in [
        (0, 1, 0),
        (0.1, 9, 2),
        (5, 8, 0),
        (0.2, None, 0),
        (0.3, 3, 0),
        (1, 2, 0),
    ]:
        study.add({"x": x, "y": 0}, {"value": value, "load": load})
    assert line(plots.convergence(study.result()), "best so far").tolist() == [
        [0, 1],
        [4, 3],
        [5, 3],
    ]


def test_a_penalty_does_not_flatten_the_convergence_plot():
    figure = plots.convergence(told([1e300, 5, 4, 1e300, 3, 2, 6, 1]))
    assert figure.axes[0].get_ylim()[1] < 10
    assert line(figure, "off the scale")[:, 0].tolist() == [0, 3]


def test_the_early_trials_of_a_converged_search_are_no_penalties():
    values = np.geomspace(100, 1e-9, 200) - 7
    assert line(plots.convergence(told(values)), "trial")[:, 1].tolist() == values.tolist()


def test_the_front_is_drawn():
    outcomes = [{"a": a, "b": b} for a, b in [(1, 1), (2, 3), (3, 2), (4, 4)]]
    figure = plots.pareto(told(outcomes, objectives={"a": "min", "b": "max"}))
    assert set(map(tuple, line(figure, "front"))) == {(1, 1), (2, 3), (4, 4)}
    assert line(figure, "most balanced").tolist() == [[2, 3]]
    with pytest.raises(md.InputError, match="several objectives"):
        plots.pareto(told([1]))


def test_failures_are_counted_by_reason(tmp_path):
    reasons = ["diverged at step 12", "no licence", "diverged at step 7"]
    result = told([*map(md.Failure, reasons)])
    assert [bar.get_width() for bar in plots.failures(result).axes[0].patches] == [2, 1]
    words = Page(result, tmp_path).words
    assert "Every trial failed" in words
    assert "2 0 diverged at step 12 1 1 no licence" in words


@pytest.mark.parametrize(
    ("outcomes", "options", "words"),
    [
        ([], {}, "No trial has finished"),
        ([0], {}, "needs 10 trials with a result, and there are 1"),
        ([7] * 12, {}, "all gave the same value"),
        ([1e308, -1e308, -np.inf, 1e-320, *range(12)], {}, "value (min) -inf"),
        ([1e300, 0, *np.geomspace(1e-300, 1e3, 12)], {}, "value (min) 0"),
        ([*range(20)], {"noisy": True}, "(min, estimated)"),
        (
            [{"value": 1, "c": x} for x in (5, 3, 4)],
            {"constraints": {"c": (0, 2)}},
            "Trial 1, below",
        ),
    ],
)
def test_unusual_studies(tmp_path, outcomes, options, words):
    result = told(outcomes, {"x": md.Real(0, 1)}, **options)
    assert words in Page(result, tmp_path).words


@pytest.mark.parametrize("name", sorted(set(plots.__all__)))
def test_plots_of_nothing_say_so(name):
    figure = getattr(plots, name)(told([], objectives={"a": "min", "b": "min"}))
    assert re.match("No trial|Too little", figure.texts[0].get_text())


@pytest.mark.parametrize("count", [2, 3, 5])
def test_several_objectives(tmp_path, count):
    names = "abcde"[:count]
    outcomes = [dict(zip(names, row)) for row in np.random.default_rng(0).random((6, count))]
    result = told(outcomes, {"x": md.Real(0, 1)}, objectives=dict.fromkeys(names, "max"))
    page = Page(result, tmp_path)
    assert f"beats in every objective: {len(result.pareto)}." in page.words
    assert "The Pareto front" in page.pictures


def test_every_level_of_an_ordinal_is_drawn_and_no_line_beyond_the_trials():
    study = md.Study({"size": md.Ordinal(range(0, 300, 10)), "x": md.Real(0, 9)}, method="random")
    for at in range(90):
        study.add({"size": at // 3 * 10, "x": 3 + at % 3}, at)
    size, x = plots.effects(study.result()).axes
    assert len(size.collections[0].get_segments()) == 30
    assert x.lines[1].get_xdata()[[0, -1]] == pytest.approx([3, 5], abs=0.05)


def test_a_variable_that_was_never_switched_on(tmp_path):
    space = {"x": md.Real(0, 1), "on": md.Binary(), "extra": md.Real(0, 1, when={"on": 1})}
    result = run(lambda p: p["x"], md.Space(space, "on == 0"), 20)
    assert "Effects of the variables" in Page(result, tmp_path).pictures
    assert shares(influence(result)) == pytest.approx([1, 0, 0], abs=0.01)


def test_trials_outside_the_space_are_mentioned_and_never_best(tmp_path):
    space = {"x": md.Real(0, 1), "kind": md.Categorical(["a", "b"])}
    earlier = [({"x": 9, "kind": "a"}, -5), ({"x": 0.5, "kind": "gone"}, -6)]
    with pytest.warns(UserWarning, match="outside"):
        result = run(lambda p: 1 + p["x"], space, 15, initial=earlier)
    words = Page(result, tmp_path).words
    assert "never recommended: 2" in words
    assert f"value (min) {result.value:.6g}" in words
    assert influence(result).alone[0] > 0.99


def test_users_text_stays_text(tmp_path):
    tag, money, other = "<script>&", r"$5 \frac $6", "_温度\x07"
    space = {tag: md.Categorical([money, other]), money: md.Real(0, 1)}

    def objective(p):
        if p[money] > 0.8:
            raise ValueError("<iframe>{{ 7 * 7 }}")
        return {money + tag: p[money] * (1 + 2 * (p[tag] == other)), "<video>": "<audio>"}

    page = Page(run(objective, space, 60, {money + tag: "min"}), tmp_path, title="</title><script>")
    assert not page.tags & {"script", "iframe", "video", "audio"}
    assert all(x in page.words for x in ("</title><script>", "<iframe>{{ 7 * 7 }}", "<audio>"))
    assert {tag, money, "_温度"} <= {text.strip() for text in page.drawn}
    assert "Map of dependencies" in page.pictures


def test_a_failed_write_leaves_the_old_report(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = md.write_report(told([]), tmp_path / "report.html")
    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match=r"report\.html.*No space"):
        md.write_report(told([]), path, title="Another")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_figure_displays_in_a_notebook_without_pyplot():
    code = """
import sys, mixdice as md
result = md.minimize(lambda p: p["x"], {"x": md.Real(0, 1)}, 5, method="random")
assert md.plots.convergence(result)._repr_png_().startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_one_noisy_reading_has_no_standard_error(tmp_path):
    assert "The standard error is unknown" in Page(told([1.0], noisy=True), tmp_path).words
