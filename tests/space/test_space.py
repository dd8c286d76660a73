import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixdice as md
from mixdice.space.encoding import encode


def sample(space, count=200):
    return [trial.params for trial in md.Study(space, method="random", seed=0).ask(count)]


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        (md.Real(0, 1, log=True), "log scale"),
        (md.Real(2, 1), "above high"),
        (md.Real(float("nan"), 1), "finite"),
        (md.Real(0, float("inf")), "finite"),
        (md.Real("0", 1), "finite number"),
        (md.Real(0, 1, step=0), "step"),
        (md.Real(0, 1, step=1e-30), "levels"),
        (md.Integer(0, 2.5), "whole number"),
        (md.Integer(0, 10**20), "2\\^52"),
        (md.Categorical([]), "no choices"),
        (md.Categorical(["a", "b", "a"]), "twice"),
        (md.Categorical("abc"), "list"),
        (md.Categorical({"a", "b"}), "list"),
        (md.Ordinal(range(10**9)), "Integer"),
        (md.Binary(size=0), "size"),
        (md.Binary(when={"nobody": [1]}), "no such variable"),
        (md.Binary(when={"material": ["steal"]}), "steel"),
        ((0, 1), "expected a Real"),
    ],
)
def test_a_bad_variable_is_refused_by_name(variable, cause):
    with pytest.raises(ValueError, match=f"'width'.*{cause}"):
        md.Space({"material": md.Categorical(["steel", "wood"]), "width": variable})


def test_a_space_past_the_limit_is_refused():
    with pytest.raises(md.InputError, match="limit"):
        md.Space({"x": md.Binary(size=10**10)})


def test_conditions_may_not_form_a_circle():
    with pytest.raises(md.InputError, match="circle"):
        md.Space({"a": md.Binary(when={"b": 1}), "b": md.Binary(when={"a": 1})})


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    low=st.floats(1e-9, 1e6),
    width=st.floats(0, 1e6),
    log=st.booleans(),
    step=st.none() | st.sampled_from([1e-3, 0.1, 0.25, 1 / 3, 7]),
)
def test_values_stay_within_bounds_and_encode_back(low, width, log, step):
    space = md.Space({"x": md.Real(low, low + width, log=log, step=step)})
    points = space.layout.from_unit(np.array([[-1], [0], [0.3], [1 - 1e-16], [1], [1e9]]))
    params = space.decode(points)
    assert all(low <= point["x"] <= low + width for point in params)
    encoded = encode(space, params)
    assert encoded.exact.all()
    np.testing.assert_array_equal(encoded.points, points)


def test_steps_give_the_numbers_that_people_type():
    values = {point["x"] for point in sample({"x": md.Real(0, 0.75, step=0.1)})}
    assert values == {0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7}
    assert {point["n"] for point in sample({"n": md.Integer(-4, 9, step=4)})} == {-4, 0, 4, 8}


@pytest.mark.parametrize("kind", [md.Real, md.Integer])
def test_a_log_scale_spreads_over_decades(kind):
    values = [point["x"] for point in sample({"x": kind(1000, 10**9, log=True)}, 3000)]
    counts, _ = np.histogram(np.log10(values), bins=6, range=(3, 9))
    assert counts.min() > 400


def test_the_objective_gets_the_very_labels():
    labels = [None, True, 1, "1", 2.5, (1,), (1, 2), object(), {"depth": 3}]
    for vectorized in (False, True):
        seen = []

        def objective(params, seen=seen, vectorized=vectorized):
            seen.extend(params["x"] if vectorized else [params["x"]])
            return np.zeros(len(params["x"])) if vectorized else 0

        result = md.minimize(
            objective, {"x": md.Categorical(labels)}, 20, method="random", vectorized=vectorized
        )
        assert sorted(map(id, seen)) == sorted(map(id, labels))
        assert list(map(id, result.to_pandas()["x"])) == list(map(id, seen))


def test_labels_that_are_integers_are_never_indices():
    result = md.minimize(lambda p: -p["x"], {"x": md.Categorical([10, 2, 0])}, 3, method="random")
    assert result.best == {"x": 10}
    assert sorted(result.to_pandas()["x"]) == [0, 2, 10]


def test_size_gives_arrays_with_the_batch_axis_first():
    space = md.Space(
        {"r": md.Real(0, 1, size=2), "c": md.Categorical(["a", "b"], size=3), "n": md.Integer(1, 3)}
    )
    points = space.layout.sample(5, np.random.default_rng(0))
    arrays = space.decode_arrays(points)
    assert [array.shape for array in arrays.values()] == [(5, 2), (5, 3), (5,)]
    for row, params in enumerate(space.decode(points)):
        assert all(np.array_equal(params[name], arrays[name][row]) for name in arrays)


def test_a_variable_that_is_switched_off_is_absent_and_tells_no_points_apart():
    space = {
        "layers": md.Integer(1, 2, when={"coated": 1}),
        "material": md.Categorical(["steel", "wood"]),
        "coated": md.Binary(when={"material": ["steel"]}),
    }
    assert sorted(sample(space), key=repr) == [
        {"layers": 1, "material": "steel", "coated": 1},
        {"layers": 2, "material": "steel", "coated": 1},
        {"material": "steel", "coated": 0},
        {"material": "wood"},
    ]


GRID = {"a": md.Integer(-2, 3), "b": md.Real(0, 1, step=0.25), "m": md.Categorical(["x", "y"])}


@pytest.mark.parametrize(
    "rule",
    [
        "a * b <= 1",
        "0 < a + b < 2",
        "a != 1 and not b > 0.5",
        "m == 'x' or a >= 2",
        "m not in ['y'] or a in (0, 1)",
        "(a if m == 'x' else -a) > max(b, 0.5)",
        "abs(a) ** 2 % 2 == 1",
        "(a > 0) + (b > 0) + (m == 'x') == 2",
        "sum([a, b]) <= max([1, a])",
    ],
)
def test_an_expression_allows_what_python_does(rule):
    grid = itertools.product(range(-2, 4), [0, 0.25, 0.5, 0.75, 1], "xy")
    expected = {values for values in grid if eval(rule, dict(zip(GRID, values)))}
    assert {tuple(point.values()) for point in sample(md.Space(GRID, [rule]))} == expected


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("aa < 1", "Did you mean 'a'"),
        ("a = 1", "=="),
        ("a + b", "compares nothing"),
        ("m != 'X'", "Did you mean 'x'"),
        ("m < 'y'", "text"),
        ("a ^ 2 < 1", r"\*\*"),
        ("a.real > 0", "cannot be evaluated"),
        ("sum(a) > 0", "with a size"),
        ("a[0] > 0", "with a size"),
        ("[1, 2][a] > 0", "index must be a number"),
        ("log(a, 2) > 0", "takes 1 value"),
        ("open('x') == 1", "not a variable"),
        (3, "expression or a callable"),
    ],
)
def test_a_bad_requirement_is_explained(rule, cause):
    with pytest.raises(md.InputError, match=cause):
        md.Space(GRID, require=[rule])


@pytest.mark.parametrize("rule", ["sum(x) == 10", lambda params: params["x"].sum() == 10])
def test_six_integers_sum_to_ten(rule):
    points = sample(md.Space({"x": md.Integer(1, 5, size=6)}, require=[rule]))
    assert {point["x"].sum() for point in points} == {10}
    assert len(points) == 126  # all there are: C(9, 5)


def test_narrow_requirements_are_met_with_varied_points():
    variables = {"bits": md.Binary(size=200), "x": md.Real(0, 1, size=12)}
    points = sample(md.Space(variables, require=["sum(bits) == 5", "sum(x) <= 1"]), 20)
    assert all(point["bits"].sum() == 5 and point["x"].sum() <= 1 for point in points)
    assert len({point["bits"].tobytes() for point in points}) == 20


def test_shares_with_a_step_add_up_as_the_user_means():
    shares = {name: md.Real(0, 1, step=0.1) for name in "abc"}
    assert len(sample(md.Space(shares, require="a + b + c == 1"))) == 66


@pytest.mark.parametrize("rule", ["sum(x) == 1", "sum(x) - 1 == 0", "sum(x ** 2) ** 0.5 == 1"])
def test_reals_can_be_required_to_meet_an_equality(rule):
    points = sample(md.Space({"x": md.Real(0, 1, size=5)}, require=rule), 100)
    power = 2 if "**" in rule else 1
    assert [(point["x"] ** power).sum() for point in points] == pytest.approx([1] * 100, abs=1e-12)
    assert np.std([point["x"] for point in points], axis=0).min() > 0.1


def test_random_search_is_uniform_within_a_requirement():
    points = sample(md.Space({"x": md.Real(0, 1, size=2)}, require="sum(x) <= 1"), 2000)
    assert np.mean([point["x"].sum() for point in points]) == pytest.approx(2 / 3, abs=0.02)


def test_an_impossible_requirement_is_refused():
    with pytest.raises(md.InputError, match="No point was found"):
        md.Study(md.Space({"x": md.Integer(1, 5, size=6)}, require=["sum(x) == 31"]))


@pytest.mark.parametrize(
    "rule",
    [
        "sum(x * [2, 3, 4]) <= 5",
        "x[-1] > x[0]",
        "all(x[1:] >= x[:-1])",
        "all(x <= [0, 1, 1])",
        "sqrt(dose) * sum(x) <= 1",
        "shape != (1, 2)",
        "shape in [(1, 2), (3,)]",
    ],
)
def test_expressions_take_lists_slices_and_any_labels(rule):
    doses, shapes = [0.5, 1, 2], [(1, 2), (2, 1), (3,)]
    space = {"x": md.Binary(size=3), "dose": md.Ordinal(doses), "shape": md.Categorical(shapes)}
    expected = {
        (x, dose, shape)
        for x, dose, shape in itertools.product(itertools.product([0, 1], repeat=3), doses, shapes)
        if eval(rule, {"x": np.array(x), "dose": dose, "shape": shape, "sqrt": np.sqrt})
    }
    points = sample(md.Space(space, rule))
    assert {(tuple(p["x"]), p["dose"], p["shape"]) for p in points} == expected


def test_bounds_may_be_numpys_small_numbers():
    space = {"x": md.Real(np.float32(0), np.float32(1)), "n": md.Integer(*np.int8([-100, 100]))}
    assert md.Study(space).add({"x": 0.5, "n": 50}, 1.0).feasible


def test_a_rule_about_an_absent_variable_does_not_apply():
    variables = {"on": md.Binary(), "n": md.Integer(1, 3, when={"on": [1]})}
    points = sample(md.Space(variables, require=["n * on >= 3"]))
    assert sorted(points, key=len) == [{"on": 0}, {"on": 1, "n": 3}]


def test_an_absent_variable_lifts_only_its_own_part_of_a_rule():
    variables = {"on": md.Binary(), "n": md.Integer(1, 3, when={"on": [1]}), "a": md.Binary()}
    points = sample(md.Space(variables, require=["a and n == 3"]))
    assert sorted(points, key=len) == [{"on": 0, "a": 1}, {"on": 1, "n": 3, "a": 1}]


def test_a_space_survives_pickling():
    space = md.Space(GRID, require=["a < b"])
    assert sample(pickle.loads(pickle.dumps(space))) == sample(space)
