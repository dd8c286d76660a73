"""Spaces as users write them: long sums, any names, and input that is too large."""

import errno
import itertools
import pickle

import numpy as np
import pytest
from numba import types
from numba.core.caching import IndexDataCacheFile

import mixdice as md
from mixdice.models.interactions.factors import compiled
from mixdice.problems import Problem
from mixdice.space.encoding import encode
from mixdice.space.tolerance import objection, within_error


def obeys(space, params):
    return not space.rule_violation(encode(space, [params]).points)[0]


def test_a_sum_of_500_elements_is_kept_to():
    rule = " + ".join(f"b[{at}]" for at in range(500)) + " <= 250"
    space = pickle.loads(pickle.dumps(md.Space({"b": md.Binary(size=500)}, rule)))
    assert all(x.params["b"].sum() <= 250 for x in md.Study(space, method="random", seed=0).ask(8))
    assert objection(space, {"b": [1] * 500}).endswith("b[499] <= 250' by 250")


@pytest.mark.parametrize("form", ["{} <= 9000", "x > 0 and 9000 >= abs(({}))", "[{}][0] <= 9e+3"])
def test_a_sum_may_fill_an_expression(form):
    space = md.Space({"x": md.Real(0, 2)}, form.format("+".join("x" * 9000)))
    rows = [{"x": 1}, {"x": 1.001}, {"x": 1.1}]
    assert [obeys(space, row) for row in rows] == [True, False, False]
    assert within_error(space, rows, encode(space, rows)).tolist() == [True, True, False]


@pytest.mark.parametrize("seed", range(5))
def test_a_long_sum_means_what_it_does_in_python(seed):
    rng = np.random.default_rng(seed)
    terms = ["x", "-x ** 2", "n // 2", "2e-1 * -n", "(x > 0)", "n % 3", "max(x - 1, -n)", "1. / x"]
    text = "x" + "".join(rng.choice([" + ", "-"]) + rng.choice(terms) for _ in range(60))
    value = eval(text, row := {"x": 0.3, "n": 5})
    del row["__builtins__"]
    rule = f"{value!r} <= {text} <= {value!r} if n else 0"
    assert obeys(md.Space({"x": md.Real(0.1, 1), "n": md.Integer(0, 9)}, rule), row)


@pytest.mark.parametrize(
    "rule",
    [
        "-" * 10_000 + "x < 1",
        "-" * 1500 + "x < 1",
        "x > 0 and " + "-" * 1500 + "x < 1",
        "not " * 4000 + "x",
        "x*" * 9000 + "x < 1",
        "(" * 5000 + "x" + ")" * 5000 + " < 1",
    ],
    ids=len,
)
def test_deep_nesting_is_refused_in_a_short_message(rule):
    with pytest.raises(md.InputError, match="nested") as caught:
        md.Space({"x": md.Real(0, 1)}, rule)
    assert len(str(caught.value)) < 300


@pytest.mark.parametrize(
    "variable",
    [
        md.Binary(when={"a": range(10**10)}),
        md.Binary(when={"a": range(10**30)}),
        md.Ordinal(range(10**30)),
        md.Categorical(itertools.count()),
    ],
)
def test_an_endless_list_is_refused(variable):
    with pytest.raises(md.InputError, match=r"Variable 'b'.*00,000"):
        md.Space({"a": md.Integer(0, 10**12), "b": variable})


@pytest.mark.parametrize(
    "name", ["opt.lr", "flow rate", "n-layers", "lambda", "T (°C)", "2theta", "w[0]", "µ", "x.max"]
)
@pytest.mark.parametrize("quote", ["", "`"])
def test_any_name_works_in_a_rule(name, quote):
    variables = {name: md.Real(0, 9), "x": md.Real(0, 9), "kind": md.Categorical([name, "other"])}
    space = md.Space(variables, f"{quote}{name}{quote}*2 <= x and kind == '{name}'")
    assert [obeys(space, {name: at, "x": 4, "kind": name}) for at in (2, 3)] == [True, False]


def test_backticks_tell_a_name_from_what_python_reads():
    variables = dict.fromkeys(["a", "b", "a-b", "in", "2"], md.Integer(0, 9))
    space = md.Space(variables, "a-b == 2 and `a-b` == 7 and `in` in [`2`]")
    assert obeys(space, {"a": 3, "b": 1, "a-b": 7, "in": 5, "2": 5})


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("opt.lrr < 1", "'opt.lrr' is not a variable. Did you mean 'opt.lr'"),
        ("`flow rat` < 1", "Did you mean 'flow rate'"),
        ("flow  rate <= 1", "backticks"),
        ("'flow rate' != 1", "Write `flow rate`"),
    ],
)
def test_a_misspelt_name_is_explained(rule, words):
    with pytest.raises(md.InputError, match=words):
        md.Space(dict.fromkeys(["opt.lr", "flow rate"], md.Real(0, 1)), rule)


def test_a_dict_is_the_space_of_a_problem():
    space = {"depth": md.Integer(0, 3, when={"x": 3}), "x": md.Integer(0, 3)}
    problem = Problem("line", space, lambda params: params["x"] + 1)
    assert md.minimize(problem, problem.space, 7, method="random").value == 1


@pytest.mark.parametrize("signature", [[], [(types.int64,)]])
@pytest.mark.parametrize(
    ("step", "error"),
    [("save", OSError(errno.ENOSPC, "full")), ("load", PermissionError()), ("load", EOFError())],
)
def test_compiled_code_runs_without_its_cache(monkeypatch, signature, step, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(IndexDataCacheFile, "load", lambda *_: None)
    monkeypatch.setattr(IndexDataCacheFile, step, fail)
    assert compiled(*signature)(lambda x: x + 1)(1) == 2
