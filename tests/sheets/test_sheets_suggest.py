"""`mixdice suggest`, and what it does to files."""

import json
import os
import re
import subprocess
import sys
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from mixdice.cli.commands import suggest
from tests.cli_support import mixdice, refusal, rows, summary, write

STUDY = """
seed = 1
method = "random"
[objectives]
yield = "max"
[variables]
dose = { type = "real", low = -0.3, high = 0.3, step = 0.1 }
solvent = { type = "categorical", choices = ["water", "éther"] }
"""
ALL = {(dose / 10, solvent) for dose in range(-3, 4) for solvent in ("water", "éther")}
CLEAN = "dose,solvent,yield\n0.1,water,5\n0.2,water,failed\n0.3,water,\n"


@pytest.fixture
def study(tmp_path):
    return write(tmp_path / "study.toml", STUDY)


@pytest.fixture
def sheet(tmp_path):
    return write(tmp_path / "sheet.csv", CLEAN)


def points(table):
    return [(float(row["dose"]), row["solvent"]) for row in table]


def test_a_batch_is_repeatable_new_and_leaves_the_sheet_alone(study, sheet):
    first = mixdice("suggest", study, sheet, "-n", 20)
    assert first.stdout == mixdice("suggest", study, sheet, "-n", 20).stdout
    assert sorted(points(rows(first.stdout))) == sorted(ALL - set(points(rows(CLEAN))))
    assert "1 complete, 1 failed, 1 pending (row 4). The space is exhausted" in first.stderr
    assert sheet.read_text() == CLEAN
    assert sorted(path.name for path in sheet.parent.iterdir()) == ["sheet.csv", "study.toml"]


def test_a_noisy_study_does_not_repeat_a_pending_point(study, sheet):
    write(study, "noisy = true" + STUDY)
    batch = points(rows(mixdice("suggest", study, sheet, "-n", 100).stdout))
    assert len(batch) == 100
    assert (0.3, "water") not in batch


def test_values_rounded_in_the_sheet_are_not_suggested_again(study, sheet):
    write(study, STUDY.replace(", step = 0.1", ""))
    sheet.unlink()
    [(dose, solvent)] = points(rows(mixdice("suggest", study, sheet).stdout))
    write(sheet, f"dose,solvent,yield\n{dose:.4f},{solvent},\n")
    assert abs(points(rows(mixdice("suggest", study, sheet).stdout))[0][0] - dose) > 1e-4


def test_old_rows_outside_are_mentioned_and_never_best(study, sheet):
    write(sheet, CLEAN + "0.9,water,99\n-2,water,\n")
    assert "never recommended: rows 5, 6" in mixdice("suggest", study, sheet).stderr
    status = summary("status", study, sheet)
    assert (status["value"], status["results"], status["pending"]) == (5, 3, 2)


def test_a_retired_label_is_kept_and_no_longer_suggested(study, sheet):
    write(study, "require = [\"solvent != 'water'\"]" + STUDY)
    outcome = mixdice("suggest", study, sheet, "-n", 7)
    assert {row["solvent"] for row in rows(outcome.stdout)} == {"éther"}
    assert "never recommended: rows 2, 3, 4" in outcome.stderr


def test_all_results_of_a_point_count(study, sheet):
    lucky, steady = "0,water,1\n0,water,10\n0,water,1\n", "0.3,éther,9\n0.3,éther,8\n0.3,éther,9\n"
    status = summary("status", study, write(sheet, "dose,solvent,yield\n" + lucky + steady))
    assert (status["best"]["dose"], status["results"]) == (0.3, 6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_output_and_append_keep_the_sheets_columns_and_dialect(study, sheet, encoding):
    before = "Screen\r\nNote; Yield ;SOLVENT;Dose\r\nok;5,5;éther;0,1".encode(encoding)
    options = [] if encoding == "utf-8-sig" else ["--encoding", encoding]
    printed = mixdice("suggest", study, write(sheet, before), "-n", 13, "--append", *options).stdout
    header, *batch = printed.splitlines()
    assert header == "Note;Yield ;SOLVENT;Dose"
    assert {";;water;-0,3", ";;éther;0,3"} <= set(batch)
    expected = "\r\n".join([before.decode(encoding), *batch, ""])
    assert sheet.read_bytes() == expected.encode(encoding)


@pytest.mark.parametrize("name", ["new.csv", "new.tsv", "new.xlsx"])
def test_awkward_labels_survive_a_new_sheet(study, tmp_path, name):
    labels = ["=1+1", "'tis", "+", "-5", -2.5, "@x", "\tx", 'a,"b";\rc', "007", "_x0041_", True]
    variable = f'"=x" = {{ type = "categorical", choices = {json.dumps(labels)} }}'
    write(study, f'method = "random"\n[variables]\n{variable}')
    path, delimiter = tmp_path / name, "\t" if name == "new.tsv" else ","
    printed = [mixdice("suggest", study, path, "-n", 4, "--append").stdout for _ in range(3)]
    cells = [row["'=x"] for text in printed for row in rows(text, delimiter)]
    assert len(cells) == len(set(cells)) == len(labels)
    assert {cell for cell in cells if cell[0] in "=+-@\t"} == {"-5", "-2.5"}
    assert summary("status", study, path)["pending"] == len(labels)
    if name == "new.xlsx":
        assert "f" not in {cell.data_type for cell in openpyxl.load_workbook(path).active["A"]}


def test_append_changes_nothing_else_in_a_workbook(study, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "=SUM(data!B:B)"
    data = book.create_sheet("data")
    for row in (["solvent", "yield", "dose"], ["water", 5, 0.1]):
        data.append(row)
    data["C3"].font = data["A9"].font = Font(bold=True)
    chart = BarChart()
    chart.add_data(Reference(data, 2, 2))
    data.add_chart(chart, "F2")
    book.save(path := tmp_path / "book.xlsx")

    def parts():
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    before = parts()
    batch = points(rows(mixdice("suggest", study, path, "-n", 9, "--append").stdout))
    assert {name for name, _ in parts().items() ^ before.items()} == {"xl/worksheets/sheet2.xml"}
    streamed = list(openpyxl.load_workbook(path, read_only=True)["data"].values)
    assert streamed[1:] == [("water", 5, 0.1), *((solvent, None, dose) for dose, solvent in batch)]
    assert openpyxl.load_workbook(path)["data"]["C3"].font.bold


def test_append_keeps_links_and_permissions(study, sheet, tmp_path):
    sheet.chmod(0o640)
    (link := tmp_path / "link.csv").symlink_to(sheet)
    mixdice("suggest", study, link, "--append")
    assert link.is_symlink()
    assert (len(rows(sheet.read_text())), sheet.stat().st_mode & 0o777) == (4, 0o640)


def test_a_failed_append_loses_nothing(study, sheet, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in refusal("suggest", study, sheet, "--append")
    assert sheet.read_text() == CLEAN
    assert len(list(sheet.parent.iterdir())) == 2


def test_a_sheet_saved_meanwhile_is_not_overwritten(study, sheet, monkeypatch):
    ask = suggest._ask
    monkeypatch.setattr(suggest, "_ask", lambda *given: write(sheet, CLEAN + "x") and ask(*given))
    assert "changed meanwhile" in refusal("suggest", study, sheet, "--append")
    assert sheet.read_text() == CLEAN + "x"


def test_out_is_never_the_sheet(study, sheet, tmp_path):
    (tmp_path / "alias.csv").hardlink_to(sheet)
    for out in (sheet, tmp_path / "alias.csv"):
        assert "--append" in refusal("suggest", study, sheet, "--out", out)
    assert "overwrite" in refusal("suggest", study, sheet, "--out", study)
    assert mixdice("suggest", study, sheet, "-n", 2, "--out", tmp_path / "next.tsv").stdout == ""
    assert len(points(rows((tmp_path / "next.tsv").read_text(), "\t"))) == 2
    assert sheet.read_text() == CLEAN


def test_appends_at_once_take_turns(study, sheet):
    command = [sys.executable, "-m", "mixdice", "suggest", study, sheet, "-n", "3", "--append"]
    in_ascii = os.environ | {"PYTHONIOENCODING": "ascii"}
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, env=in_ascii) for _ in range(3)]
    printed = [x for process in started for x in points(rows(process.communicate()[0].decode()))]
    assert len(set(printed)) == 9
    assert sorted(points(rows(sheet.read_text("utf-8")))[3:]) == sorted(printed)


@pytest.mark.parametrize("name", [".~lock.sheet.csv#", "~$sheet.csv"])
def test_a_sheet_that_is_open_is_read_but_not_added_to(study, sheet, name):
    write(sheet.with_name(name), "Ann")
    mixdice("suggest", study, sheet)
    message = refusal("suggest", study, sheet, "--append")
    assert ("Close it" in message, name in message, sheet.read_text()) == (True, True, CLEAN)


@pytest.mark.parametrize("start", ["", "noisy = true"])
def test_a_sheet_that_lists_every_setting_gets_a_batch_from_its_rows(study, sheet, start):
    write(study, start + STUDY)
    listed = sorted(ALL - set(points(rows(CLEAN))))
    text = CLEAN + "".join(f"{dose},{solvent},PENDING\n" for dose, solvent in listed)
    outcome = mixdice("suggest", study, write(sheet, text), "-n", 4, "--append")
    batch = points(rows(outcome.stdout))
    numbers = sorted({listed.index(point) + 5 for point in batch if point in listed})
    assert len(batch) == 4
    # Under noise a batch may repeat settings, so that it names fewer rows.
    named = re.search(r"marked pending: rows? (.*?)\.", outcome.stderr)
    assert (named[1] if named else "") == ", ".join(map(str, numbers))
    assert set(batch) <= ALL
    assert start or (len(numbers), sheet.read_text("utf-8")) == (4, text)


def test_pending_rows_are_running_while_other_settings_are_left(study, sheet):
    write(sheet, CLEAN + "0,water,PENDING\n")
    assert (0, "water") not in points(rows(mixdice("suggest", study, sheet, "-n", 20).stdout))


def test_a_sheet_with_every_setting_and_no_word_says_what_to_do(study, sheet):
    mixdice("suggest", study, sheet, "-n", 20, "--append")
    assert "write pending as the result" in refusal("suggest", study, sheet)
