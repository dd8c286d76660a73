"""An external program as an objective."""

import json
import pickle
import sys

import numpy as np
import pytest

import mixdice as md
from mixdice.evaluators.command.output import OutputReader, Unreadable
from mixdice.evaluators.command.placeholders import Placeholders
from mixdice.evaluators.command.program import Command

AWKWARD = """it's "a b"; $(touch x) {x}"""
SPACE = md.Space(
    {
        "x": md.Real(-1, 1),
        "label": md.Categorical([AWKWARD, "steel"]),
        "coated": md.Binary(when={"label": ["steel"]}),
        "ribs": md.Binary(size=2),
    }
)
PARAMS = {"x": 0.25, "label": AWKWARD, "ribs": np.array([1, 0])}


def command(folder, code, *arguments, **options):
    program = [sys.executable, "-IS", "-c", code, *arguments]
    return Command(program, SPACE, ["value"], here=folder, trials=folder / "trials", **options)


def read(folder, text, names=("value",), patterns=None, whole_file=False):
    (folder / "out").write_bytes(text.encode() if isinstance(text, str) else text)
    return OutputReader(names, patterns or {}, whole_file).read(folder / "out")


def test_values_arrive_as_arguments_on_stdin_and_in_templates(tmp_path):
    code = (
        "import json, sys\n"
        "print(json.dumps(dict(value=1, argv=sys.argv[1:], stdin=json.load(sys.stdin))))"
    )
    templates = {"in/deck": "X={x:6.3f}\r\n\udcb5 {label}"}
    objective = command(tmp_path, code, "{label}", "--x={x}", "{trial}", templates=templates)
    outputs = pickle.loads(pickle.dumps(objective))(PARAMS, 7)
    assert outputs["argv"] == [AWKWARD, "--x=0.25", "7"]
    assert outputs["stdin"] == {"x": 0.25, "label": AWKWARD, "ribs": [1, 0]}
    folder = tmp_path / "trials" / "00007"
    assert (folder / "in" / "deck").read_bytes() == b"X= 0.250\r\n\xb5 " + AWKWARD.encode()
    assert json.loads((folder / "stdout.txt").read_text()) == outputs


def test_a_template_can_be_standard_input(tmp_path):
    objective = command(tmp_path, "print(input())", templates={"deck": "{x}\n"}, stdin="deck")
    assert objective(PARAMS, 0) == {"value": 0.25}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["{ribs}", "r={ribs}", "{ribs[1]}"], ["1", "0", "r=1 0", "0"]),
        (["--coated", "{coated}", "--x", "{x}"], ["--x", "-0.00001"]),
        (["--coated={coated}", "go"], ["go"]),
        (["go", "{coated}", "end"], ["go", "", "end"]),
        (['{"a": {ribs[0]}}', "{{x}}", "${HOME}"], ['{"a": 1}', "{x}", "${HOME}"]),
        (["{{1, 2}}", "{ print $1 }"], ["{{1, 2}}", "{ print $1 }"]),
    ],
)
def test_arguments(arguments, expected):
    placeholders = Placeholders(SPACE, [])
    for argument in arguments:
        placeholders.check(argument, "command")
    assert placeholders.arguments(arguments, {"x": -1e-5, "ribs": [1, 0]}) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"templates": {"deck": "{lable}"}}, "Did you mean 'label'"),
        ({"templates": {"deck": "{ribs[2]}"}}, "no such element"),
        ({"templates": {"../deck": ""}}, "in the trial's folder"),
        ({"output": "/tmp/result.json"}, "in the trial's folder"),
        ({"stdin": "deck"}, "one of the templates"),
        ({"patterns": {"value": "("}}, "no regular expression"),
        ({"patterns": {"valu": "x"}}, "none for 'value'"),
    ],
)
def test_mistakes_are_refused_before_any_trial(tmp_path, options, message):
    with pytest.raises(md.InputError, match=message):
        command(tmp_path, "", **options)


def test_files_beside_the_study_are_found_but_never_taken_for_the_trials_own(tmp_path):
    for name in ("mesh.dat", "deck", "result.json"):
        (tmp_path / name).write_text("1")
    (tmp_path / "run").mkdir()
    own = {"templates": {"deck": ""}, "output": "result.json"}
    objective = command(tmp_path, "", "mesh.dat", "./deck", "result.json", "run", "run/", **own)
    expected = [str(tmp_path / "mesh.dat"), "./deck", "result.json", "run", f"{tmp_path}/run/"]
    assert objective.arguments[4:] == expected
    assert command(tmp_path, "", "-o", "mesh.dat").arguments[-1] == "mesh.dat"


def test_an_interrupted_attempts_result_is_not_reused(tmp_path):
    writer = command(tmp_path, "open('r.json', 'w').write('4')", output="r.json")
    assert writer(PARAMS, 0) == {"value": 4}
    assert "the program wrote no r.json" in command(tmp_path, "", output="r.json")(PARAMS, 0).reason


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("print(1); raise SystemExit('mesh error')", "exit status 1: mesh error"),
        ("import os; os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("print(1); print('done')", "got 'done'"),
        ("", "got nothing"),
    ],
)
def test_a_bad_trial_fails_with_its_reason(tmp_path, code, reason):
    assert reason in command(tmp_path, code)(PARAMS, 0).reason


@pytest.mark.parametrize("program", ["./nothing-here", "data.txt"])
def test_a_program_that_cannot_start_aborts(tmp_path, program):
    (tmp_path / "data.txt").write_text("not executable")
    with pytest.raises(md.Abort, match=program):
        Command([program], SPACE, ["value"], here=tmp_path, trials=tmp_path / "t")(PARAMS, 0)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("step 1\n 1.5D+03 \r\n\n", 1500),
        ("-.25d-1", -0.025),
        ("0.15+101", 1.5e100),
        ("10%\r99%\r7", 7),
        (b"\xff\xfe log\n3", 3),
        ('\ufeff{"value": 1.5D+03}', 1500),
        ('{"value": "2D0"}', 2),
        ("-Infinity", -np.inf),
    ],
)
def test_last_line(tmp_path, text, value):
    assert read(tmp_path, text) == {"value": value}


def test_a_json_file_may_span_lines_and_keeps_its_text(tmp_path):
    text = '{\n "value": 2,\n "mesh": "3D1"\n}\n'
    assert read(tmp_path, text, whole_file=True) == {"value": 2, "mesh": "3D1"}


@pytest.mark.parametrize("pattern", ["MASS", r"MASS =\s*(\S+)", r"MASS = ([\d.]+)", "MASS =(.*)$"])
def test_a_pattern_reads_the_whole_of_the_last_number(tmp_path, pattern):
    log = "MASS = 9\r\nMASS = 1.5D+03\r\nEND\r\n"
    assert read(tmp_path, log, patterns={"value": pattern}) == {"value": 1500}


@pytest.mark.parametrize(
    "log",
    ["mass = 5\nmass2 = 9\n", "mass 5\nbiomass 9\nmass_in: 8", "dry_mass = 5", "mass 9\nmass5.0\n"],
)
def test_a_bare_name_is_not_taken_for_part_of_another(tmp_path, log):
    assert read(tmp_path, log, patterns={"value": "mass"}) == {"value": 5}


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("3", {"names": ["mass", "stress"]}, "no 'stress'"),
        ('{"Value": 1}', {}, "Did you mean 'Value'"),
        ('{"value": [1, 2]}', {}, "not a number"),
        ("1 2", {}, "got '1 2'"),
        ("END", {"patterns": {"value": "MASS"}}, "found nothing"),
        ("MASS 1\nMASS ******", {"patterns": {"value": "MASS"}}, r"not a number: '\*"),
        ("MASS 1,5", {"patterns": {"value": "MASS"}}, "not a number: '1,5'"),
    ],
)
def test_unreadable_output(tmp_path, text, options, reason):
    with pytest.raises(Unreadable, match=reason):
        read(tmp_path, text, **options)
