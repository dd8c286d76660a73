"""The six EDAs: their models, their loop, and what they tell the user."""

import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score

import mixdice as md
from mixdice.methods import BMDA, CVDICE, DICE, EDAM, MIMIC, UEDA, Compose
from mixdice.models.distributions.marginals import discretize, frequencies
from mixdice.models.distributions.onehot import OneHot
from mixdice.models.distributions.trees import greedy_chain, spanning_tree
from mixdice.problems import multary_qubo, sphere

LINKING = [
    DICE(),
    DICE(repair="nearest"),
    DICE(repair="weighted"),
    CVDICE(),
    CVDICE(repair="clip"),
    CVDICE(repair="nearest", sampling="poisson"),
    MIMIC(),
    MIMIC(structure="chain"),
    BMDA(),
    EDAM(),
]
LEVELS = np.array([3, 2, 5, 1, 4])


def markov_points(count=4000):
    """Column 0 follows column 4, and column 2 follows column 0."""
    rng = np.random.default_rng(0)
    points = rng.integers(LEVELS, size=(count, 5))
    for child, parent in ((0, 4), (2, 0)):
        copied = rng.random(count) < 0.8
        points[copied, child] = np.minimum(points[copied, parent], 2)
    return points


def moments(model, points):
    covariance = np.atleast_2d(np.cov(model.features(points).T, bias=True))
    return frequencies(points, points.max() + 1), covariance.astype(np.float32)


def resample(method, points, levels=LEVELS):
    model = method.model(levels)
    return model.sample(*moments(model, points), 40_000, np.random.default_rng(1))


@pytest.mark.parametrize("width", [0, 1, 2, 3, 4, 9])
def test_discretize_is_searchsorted(width):
    rng = np.random.default_rng(width)
    draws, cuts = rng.normal(size=(50, 3)), np.sort(rng.normal(size=(3, width)))
    expected = [np.searchsorted(row, column) for row, column in zip(cuts, draws.T)]
    assert (expected == discretize(draws, cuts).T).all()


def test_pair_scores_are_mutual_information_and_chi_squared():
    points, bits = markov_points(), OneHot(LEVELS)
    marginals, covariance = moments(MIMIC().model(LEVELS), points)
    information = bits.mutual_information(bits.chances(marginals), covariance)
    chi_squared = bits.chi_squared(bits.chances(marginals), covariance) * len(points)
    for i, j in itertools.combinations(range(5), 2):
        first, second = points[:, i], points[:, j]
        table = np.histogram2d(first, second, LEVELS[[i, j]])[0]
        assert information[i, j] == pytest.approx(mutual_info_score(first, second), abs=1e-5)
        assert chi_squared[i, j] == pytest.approx(chi2_contingency(table, False)[0], rel=1e-4)


def test_the_spanning_tree_is_scipys_and_parents_come_first():
    scores = np.random.default_rng(0).random((30, 30))
    scores += scores.T
    order, parents = spanning_tree(scores)
    assert scores[order[1:], parents[1:]].sum() == pytest.approx(
        -minimum_spanning_tree(-scores).sum()
    )
    assert all(parent in order[:at] for at, parent in enumerate(parents) if at)
    assert sorted(spanning_tree(np.zeros((4, 4)))[0]) == [0, 1, 2, 3]


def test_the_chain_goes_to_the_least_conditional_entropy():
    information = np.array([[0, 0.1, 0.6], [0.1, 0, 0], [0.6, 0, 0]])
    chain = greedy_chain(np.array([0.7, 0.8, 1.0]), information)
    assert chain.tolist() == [[0, 2, 1], [-1, 0, 2]]


@pytest.mark.parametrize("method", [*LINKING, UEDA()], ids=repr)
def test_samples_keep_the_marginals(method):
    points = markov_points()
    # Picking one bit of each group is approximate, as the paper says.
    tolerance = 0.06 if isinstance(method, CVDICE) else 0.01
    sampled = frequencies(resample(method, points), 5)
    assert sampled == pytest.approx(frequencies(points, 5), abs=tolerance)


@pytest.mark.parametrize("method", [MIMIC(), BMDA()], ids=repr)
def test_a_tree_keeps_the_joint_distribution_of_its_edges(method):
    def joint(points, pair):
        return np.histogram2d(*points[:, pair].T, LEVELS[pair])[0] / len(points)

    points = markov_points()
    sample = resample(method, points)
    for pair in ([0, 4], [0, 2]):
        assert joint(sample, pair) == pytest.approx(joint(points, pair), abs=0.01)


def test_dice_keeps_every_correlation_also_with_many_levels():
    normals = np.random.default_rng(0).normal(size=(5000, 3)) @ np.triu(np.ones((3, 3)))
    levels = np.array([200, 2, 7])
    points = np.clip(np.rint(normals * [30, 1, 1] + [100, 0, 3]), 0, levels - 1).astype(int)
    sample = resample(DICE(), points, levels)
    assert np.corrcoef(sample.T) == pytest.approx(np.corrcoef(points.T), abs=0.02)


def test_only_cv_dice_sees_a_dependence_without_correlation():
    first = np.arange(3000) % 3
    points, levels = np.stack([first, first == 1], axis=1), np.array([3, 2])
    agreement = {}
    for method in (DICE(), CVDICE()):
        sample = resample(method, points, levels)
        agreement[method.name] = np.mean((sample[:, 0] == 1) == sample[:, 1])
    assert agreement["dice"] < 0.6 < 0.85 < agreement["cv-dice"]


def test_cv_dice_by_default_keeps_weak_dependences_as_the_nearest_matrix_does():
    rng = np.random.default_rng(0)
    points = rng.integers(4, size=(20_000, 2))
    copied = rng.random(len(points)) < 0.2
    points[copied, 1] = points[copied, 0]

    def agreement(**options):
        return np.equal(*resample(CVDICE(**options), points, np.array([4, 4])).T).mean()

    assert agreement() == pytest.approx(agreement(repair="nearest"), abs=0.01)
    assert agreement() > agreement(repair="clip") + 0.03


def test_cv_dice_clips_in_a_composition():
    def points(**options):
        problem, method = sphere(2, 0, 4), Compose("cmaes", CVDICE(**options))
        result = md.minimize(problem, problem.space, 200, method=method, seed=0, vectorized=True)
        return result.to_pandas()["value"].tolist()

    assert points() == points(repair="clip") != points(repair="shift")


@pytest.mark.parametrize("method", LINKING, ids=repr)
def test_constant_and_identical_columns_give_a_valid_model(method):
    column = np.arange(60) % 2
    points = np.stack([column, column, 0 * column + 4, 0 * column, 0 * column + 1], axis=1)
    sample = resample(method, points)
    assert (sample[:, 2:] == [4, 0, 1]).all()
    assert sample[:, :2].max() == 1
    assert np.mean(sample[:, 0] == sample[:, 1]) > (0.55 if isinstance(method, EDAM) else 0.95)


def test_the_state_holds_the_moments_of_the_decayed_histograms():
    space = {"x": md.Integer(0, 3, size=3)}
    method = DICE(population=40, selection=0.25, decay=0.6)
    study = md.Study(space, method=method, seed=0, repeats=True)
    histogram = np.full((4, 4, 4), 1 / 64)
    for _ in range(3):
        trials = study.ask(40)
        values = np.random.default_rng(trials[0].id).random(40)
        selected = np.zeros((4, 4, 4))
        for trial, value in zip(trials, values):
            study.tell(trial, value)
            selected[tuple(trial.params["x"])] += (value <= np.sort(values)[9]) / 10
        histogram = 0.6 * histogram + 0.4 * selected
    model = study.result().model
    covariance = np.cov(np.indices((4, 4, 4)).reshape(3, -1), aweights=histogram.ravel())
    correlation = covariance[0, 2] / np.sqrt(covariance[0, 0] * covariance[2, 2])
    assert list(model.marginals["x[1]"].values()) == pytest.approx(histogram.sum(axis=(0, 2)))
    assert model.dependencies["x[0]"]["x[2]"] == pytest.approx(correlation, abs=1e-5)


def test_a_mutant_differs_from_a_member_in_one_variable():
    space = {"x": md.Integer(0, 3, size=30), "fixed": md.Integer(1, 1, size=30)}
    method = UEDA(population=20, mutation=1)
    result = md.minimize(lambda p: p["x"].sum(), space, 40, method=method, seed=0)
    points = np.array([trial.params["x"] for trial in result.trials])
    one_apart = (points[:20, None] != points[20:]).sum(axis=2) == 1
    assert (one_apart.sum(axis=0) == 1).all()
    assert (one_apart.sum(axis=1) == 1).all()


@pytest.mark.parametrize("method", LINKING, ids=repr)
def test_the_model_is_told_by_name_and_label(method):
    space = {
        "bolt": md.Ordinal(["M4", "M6", "M8"]),
        "ribs": md.Binary(size=20),
        "plies": md.Integer(10, 30, step=10),
        "odd": md.Categorical([True, 1, [2]]),
    }

    def cost(p):
        return 2 * (p["bolt"] != "M6") + 2 * (p["plies"] != 30) + (p["ribs"][2] != p["ribs"][7])

    model = md.minimize(cost, space, 2400, method=method, seed=0).model
    assert model.marginals["bolt"]["M6"] > 0.7
    assert model.marginals["plies"][30] > 0.7
    assert list(model.marginals["odd"]) == ["True", "1", "[2]"]
    assert next(iter(model.dependencies["ribs[2]"])) == "ribs[7]"
    assert "ribs[2]" not in model.dependencies["ribs[2]"]


def test_a_part_of_a_composition_tells_its_own_variables():
    space = {"x": md.Real(0, 1), "c": md.Categorical(list("abc")), "b": md.Binary()}
    result = md.minimize(
        lambda p: p["x"] + (p["c"] != "b"), space, 150, method="cmaes+ueda", seed=0
    )
    model = result.model["discrete"]
    assert model.marginals["c"]["b"] > 0.6
    assert model.dependencies == {"c": {}, "b": {}}


def test_dice_beats_the_univariate_model_on_a_quadratic():
    problem = multary_qubo(30, seed=0)

    def best(method, seed):
        options = {"method": method, "seed": seed, "vectorized": True, "repeats": True}
        return md.maximize(problem, problem.space, 10_000, **options).value

    dice, ueda = (np.mean([best(name, seed) for seed in range(5)]) for name in ("dice", "ueda"))
    assert dice > 1.3 * ueda


@pytest.mark.parametrize(
    ("method", "variable", "message"),
    [
        ("dice", md.Real(0, 1), r"reals.*'cmaes\+dice'"),
        ("ueda", md.Integer(0, 10**12), "every level.*'auto'"),
        ("dice", md.Binary(size=20_000), "GB.*'ueda'"),
        ("cv-dice", md.Integer(0, 99, size=1000), "GB.*'ueda'"),
        ("edam", md.Integer(0, 2000, size=2), "GB.*'ueda'"),
        ("ueda", md.Integer(0, 9000, size=90_000), "GB.*'anneal'"),
    ],
)
def test_what_does_not_fit_is_refused_at_the_start(method, variable, message):
    with pytest.raises(md.InputError, match=message):
        md.Study({"x": variable}, method=method)


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        (DICE, "population", 1),
        (DICE, "selection", 0),
        (DICE, "decay", 1),
        (DICE, "mutation", "half"),
        (DICE, "repair", "newton"),
        (CVDICE, "sampling", None),
        (MIMIC, "structure", "forest"),
        (EDAM, "trees", 0),
    ],
)
def test_a_bad_option_is_named(kind, option, value):
    with pytest.raises(md.InputError, match=option):
        kind(**{option: value})
