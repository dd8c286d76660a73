"""An output replaces only an earlier output of its own kind that holds nothing new."""

import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from openpyxl.comments import Comment

import mixdice as md
from mixdice.comparison import compare
from mixdice.problems import max_sat
from tests.cli_support import mixdice, refusal, rows, summary, write

STUDY = 'method = "random"\n[variables]\nx = { type = "real", low = 0, high = 1 }\n'
SHEET = "x,value\n0.1,\n0.2,failed: leak\n0.3,5\n"


@pytest.fixture
def study(tmp_path):
    return write(tmp_path / "study.toml", STUDY)


@pytest.fixture
def sheet(tmp_path):
    return write(tmp_path / "sheet.csv", SHEET)


def assert_kept(path, *command):
    before = path.read_bytes()
    assert "Choose another name" in refusal(*command)
    assert path.read_bytes() == before


@pytest.mark.parametrize("command", ["export", "report", "suggest"])
@pytest.mark.parametrize(
    "content", [STUDY, "print(1)\n", SHEET, b"\xff\0\1", b"PK\3\4", "<!doctype html><p>Mine", "\n"]
)
def test_no_command_replaces_another_file(study, sheet, tmp_path, command, content):
    out = write(tmp_path / "other", content)
    assert_kept(out, command, study, sheet, "-o", out)


@pytest.mark.parametrize("name", ["all.csv", "all.tsv", "all.xlsx"])
def test_an_export_follows_its_study(study, sheet, tmp_path, name):
    out = write(tmp_path / name, "")
    for text in (SHEET, SHEET, SHEET + "0.4,1\n", "x,value\n0.1,failed\n0.2,7\n0.3,5\n0.4,1\n"):
        mixdice("export", study, write(sheet, text), "-o", out)
    assert summary("status", study, out)["results"] == 4
    assert_kept(out, "export", study, write(sheet, SHEET), "-o", out)
    assert_kept(out, "suggest", study, sheet, "-o", out)


def test_an_export_may_gain_a_column(tmp_path):
    made = md.Study({"x": md.Real(0, 1)}, method="random", storage=tmp_path / "a.db")
    for outcome in (1, {"value": 2, "mesh": "fine"}):
        trial = made.ask()
        mixdice("export", tmp_path / "a.db", "-o", tmp_path / "a.csv")
        made.tell(trial, outcome)
        mixdice("export", tmp_path / "a.db", "-o", tmp_path / "a.csv")
    assert [row["mesh"] for row in rows((tmp_path / "a.csv").read_text())] == ["", "fine"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + "0.9,1,,,,,\n",
        lambda text: text + "checked by Ann\n",
        lambda text: text.replace("0.1,,", "0.1,4,"),
        lambda text: text.replace("0.1,,", "0.1,failed,"),
        lambda text: text.replace("0.2,failed", "0.2,4"),
        lambda text: text.replace("5.0", "5.5"),
        lambda text: text.replace("leak", "leak at the valve"),
        lambda text: text.replace("complete", "doubtful"),
        lambda text: text.replace("true,,", "true,,,cloudy"),
        lambda text: text.replace("seconds", "seconds,notes"),
    ],
)
def test_an_export_that_was_added_to_stays(study, sheet, tmp_path, edit):
    mixdice("export", study, sheet, "-o", out := tmp_path / "all.csv")
    assert_kept(write(out, edit(out.read_text())), "export", study, sheet, "-o", out)


@pytest.mark.parametrize("command", ["export", "suggest"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda book: book.create_sheet("notes"),
        lambda book: book.active.cell(2, 2, 4),
        lambda book: book.active.cell(2, 9, '=""'),
        lambda book: setattr(book.active["A2"], "comment", Comment("cloudy", "Ann")),
    ],
)
def test_a_workbook_that_was_added_to_stays(study, sheet, tmp_path, command, edit):
    for _ in range(2):
        mixdice(command, study, sheet, "-o", out := tmp_path / "out.xlsx")
    edit(book := openpyxl.load_workbook(out))
    book.save(out)
    assert_kept(out, command, study, sheet, "-o", out)


def test_a_batch_is_replaced_until_it_has_a_result(study, sheet, tmp_path):
    for text in (SHEET, SHEET.replace(",", ";").replace("value", "Value;note")):
        mixdice("suggest", study, write(sheet, text), "-o", out := tmp_path / "next.csv")
    assert_kept(out, "export", study, sheet, "-o", out)
    write(out, out.read_text().replace(";;", ";3;"))
    assert_kept(out, "suggest", study, sheet, "-o", out, "--append")
    assert sheet.read_text() == text


@pytest.mark.filterwarnings("ignore:The objective.s version")
@pytest.mark.parametrize("name", ["all.csv", "all.xlsx"])
def test_an_outdated_result_is_shown_and_not_read_back(study, tmp_path, name):
    path, out, space = tmp_path / "a.db", tmp_path / name, {"x": md.Real(0, 1)}
    for version, value in (("1", -2.0), ("2", 5)):
        made = md.Study(space, method="random", storage=path, version=version)
        made.tell(made.ask(), value)
        mixdice("export", path, "-o", out)
    assert name == "all.xlsx" or rows(out.read_text())[0]["value"] == "outdated: -2.0"
    status = summary("status", study, out)
    assert (status["value"], status["results"], status["pending"]) == (5, 1, 0)


def test_a_report_replaces_only_an_unedited_report(study, sheet, tmp_path):
    out = write(tmp_path / "sheet.html", "<!doctype html><p>Mine")
    assert_kept(out, "report", study, sheet)
    result = md.Study({"x": md.Real(0, 1)}, storage=tmp_path / "run.db").result()
    with pytest.raises(md.StorageError, match="not a report"):
        md.write_report(result, tmp_path / "run.db")
    out.unlink()
    page = md.write_report(result, out).read_text("utf-8")
    without_checksum = page.rpartition("\n")[0]
    for earlier in (page, page.replace("\n", "\r\n"), without_checksum):
        md.write_report(result, write(out, earlier))
    for edited in (page.replace("</h1>", "</h1>Ask Ann"), page + "Ask Ann"):
        assert_kept(write(out, edited), "report", study, sheet)


def test_compare_replaces_only_its_own_plots_and_runs(tmp_path):
    few, more = (compare(["random"], {"a": max_sat(5, seed=0)}, 5, seeds) for seeds in (1, 2))
    few.save(path := tmp_path / "runs.jsonl")
    (more + few).save(path)
    with pytest.raises(md.StorageError, match="exists"):
        few.save(path)
    for _ in range(2):
        mixdice("compare", path, "--plots", tmp_path)
    few.plot_runtimes().savefig(mine := tmp_path / "runtimes.png")
    assert_kept(mine, "compare", path, "--plots", tmp_path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_under_standard_output_is_named(study, sheet, unbuffered):
    with Path("/dev/full").open("wb") as full:
        ended = subprocess.run(
            [sys.executable, "-m", "mixdice", "export", study, sheet],
            stdout=full,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )
    [line] = ended.stderr.splitlines()
    assert (ended.returncode, b"No space left on device. Make room" in line) == (1, True)


@pytest.mark.parametrize(
    ("name", "failing"), [("all.csv", "os.fsync"), ("all.xlsx", "openpyxl.Workbook.save")]
)
def test_a_full_disk_leaves_the_earlier_export(study, sheet, tmp_path, monkeypatch, name, failing):
    def full(*_):
        raise OSError(28, "No space left on device")

    mixdice("export", study, sheet, "-o", out := tmp_path / name)
    before = out.read_bytes()
    monkeypatch.setattr(failing, full)
    assert "No space left on device. Make room" in refusal("export", study, sheet, "-o", out)
    assert out.read_bytes() == before
