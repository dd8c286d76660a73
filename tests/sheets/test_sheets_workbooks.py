"""Formulas, percentages, merged cells and damage: what a workbook has beyond its values."""

import io
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter

from mixdice import InputError, Real, Space
from mixdice.sheets.sheet import Sheet, SheetOptions
from mixdice.trials.goals import Goals
from tests.cli_support import mixdice, refusal, summary, write

STUDY = """
method = "random"
seed = 0
[objectives]
cost = "min"
[variables]
x = { type = "real", low = 0, high = 1 }
"""


@pytest.fixture
def study(tmp_path):
    return write(tmp_path / "study.toml", STUDY)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def saved(path, grid, change=lambda sheet: None):
    """Text that ends in % becomes a number in that format, as when it is typed."""
    book = openpyxl.Workbook()
    for row in grid:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if str(cell.value).endswith("%")):
        cell.value, cell.number_format = float(f"{cell.value[:-1]}e-2"), "0.0%"
    change(book.active)
    book.save(path)
    return path


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def with_formulas(path, mode="auto", calc_pr=None):
    """With `calc_pr` in place of XlsxWriter's own, it is as a spreadsheet saves it."""
    with xlsxwriter.Workbook(path) as book:
        book.set_calc_mode(mode)
        data, totals, more, apart = map(book.add_worksheet, ["it's", "totals", "more", "apart"])
        data.write_row("A1", ["x", "cost"])
        data.write_column("A2", [0.5, 0.25])
        data.write("B2", 3)
        data.write("B3", "=A3*4-1")
        data.write_formula("D2", "=COUNT(A2:A99)", None, 2)
        totals.write_formula("A1", "=COUNT('it''s'!A:A)", None, 2)
        more.write_formula("A1", "=totals!A1*2", None, 4)
        apart.write_formula("A1", "=1+1", None, 2)
    if calc_pr is not None:
        before = parts(path)
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in before.items():
                archive.writestr(name, re.sub("<calcPr[^>]*>", calc_pr, text))
    return path


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_a_placeholder_for_a_formula_is_not_a_result(study, path, mode):
    message = refusal("status", study, with_formulas(path, mode))
    assert re.search("row 3, column 'cost': .* has calculated. Open .* recalculate", message)


def test_a_placeholder_is_still_known_after_an_append(study, path):
    write(study, STUDY.replace("cost", "2"))
    with xlsxwriter.Workbook(path) as book:
        book.set_calc_mode("manual")
        data, other = book.add_worksheet(), book.add_worksheet()
        data.write_row("A1", ["x", "2"])
        other.write_row("A1", ["x", "cost"])
        other.write_row("A2", [0.5, "=A2*2"])
    mixdice("suggest", study, path, "--append")
    assert "has calculated" in refusal("status", write(study, STUDY), path)


@pytest.mark.parametrize("calc_pr", ['<calcPr calcId="191029"/>', ""])
def test_after_an_append_formulas_are_recalculated_and_a_real_zero_reads(study, path, calc_pr):
    with_formulas(path, calc_pr=calc_pr)
    for pending in range(3):
        status = summary("status", study, path)
        assert (status["value"], status["pending"]) == (0, pending)
        mixdice("suggest", study, path, "--append")
    assert len(re.findall('<calcPr[^>]* fullCalcOnLoad="1"', parts(path)["xl/workbook.xml"])) == 1
    formulas, values = (openpyxl.load_workbook(path, data_only=x) for x in (False, True))
    assert (formulas["it's"]["D2"].value, values["it's"]["D2"].value) == ("=COUNT(A2:A99)", None)
    assert [values[name]["A1"].value for name in ("totals", "more", "apart")] == [None, None, 2]


@pytest.mark.parametrize(
    ("change", "cells", "expected"),
    [
        (("", ""), [["0.5", "11.4%"], ["0.25", "105%"]], (0.5, 0.114)),
        (("", ""), [["11.4%", "11.4%"], ["0.8", "0.3"]], (0.114, 0.114)),
        (("high = 1", "high = 1.5"), [["80%", "2"]], (0.8, 2)),
        (("high = 1", "high = 100"), [["11.4%", "2"]], "0.114 or 11.4, .* the bound 100"),
        (("high = 1", "high = 0.8"), [["0.5%", "2"]], "0.005 or 0.5, .* the bound 0.8"),
        (("", ""), [["0.5", "11.4%"], ["0.2", "9"]], "0.114 or 11.4, .* also holds 9"),
        (("[var", "[constraints]\ncost = { max = 20 }\n[var"), [["0.5", "11.4%"]], "bound 20"),
    ],
)
def test_a_percentage_has_one_reading(study, path, change, cells, expected):
    write(study, STUDY.replace(*change))
    grid = [["x", "cost"], *([x if "%" in x else float(x) for x in row] for row in cells)]
    text = "\n".join(map(",".join, [["x", "cost"], *cells]))
    german = text.replace(",", ";").replace(".", ",").replace("%", "\u00a0%")
    sheets = [write(path.with_name(f"{at}.csv"), x) for at, x in enumerate([text, german])]
    for sheet in (saved(path, grid), *sheets):
        if isinstance(expected, str):
            assert re.search(f"row 2, .* may mean .*{expected}", refusal("status", study, sheet))
        else:
            status = summary("status", study, sheet)
            assert (status["best"]["x"], status["value"]) == expected


def test_a_percent_sign_that_is_only_text_in_the_format_scales_nothing(study, path):
    def literal(sheet):
        sheet["B2"].number_format = '0.0"%"'

    saved(path, [["x", "cost"], [0.5, 11.4], [0.2, 5000]], literal)
    assert summary("status", study, path)["value"] == 11.4


def test_a_merged_setting_holds_for_each_of_its_rows(study, path):
    saved(
        path, [["x", "cost"], [0.5, 3], [None, 3], [], [0.2, 9]], lambda x: x.merge_cells("A2:A4")
    )
    status = summary("status", study, path)
    assert (status["best"], status["results"], status["pending"]) == ({"x": 0.5}, 3, 0)


@pytest.mark.parametrize("cells", ["B2:B3", "A3:B3"])
def test_a_merged_result_is_not_taken_for_pending(study, path, cells):
    saved(path, [["x", "cost"], [0.5, 3], [0.2]], lambda x: x.merge_cells(cells))
    assert "row 3, column 'cost': it is merged" in refusal("status", study, path)


def test_totals_are_recalculated_after_an_append(study, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["run", "x", "cost"], [1, 0.5, 3], ["Total (all)"]]):
            sheet.write_row(at, 0, row)
        sheet.write_formula("B3", "=B2+SUM(B4:B99)", None, 0.5)
        for column, value in enumerate(["text", True, "#N/A"], 3):
            sheet.write_formula(1, column, "=B4", None, value)
    mixdice("suggest", study, path, "--append")
    assert openpyxl.load_workbook(path, data_only=True).active["B3"].value is None
    assert summary("status", study, path)["results"] == 1


def test_a_table_takes_in_the_new_rows(study, path):
    with xlsxwriter.Workbook(path) as book:
        columns = [{"header": "x"}, {"header": "cost"}]
        book.add_worksheet().add_table("B2:C3", {"columns": columns, "data": [[0.5, 3]]})
    mixdice("suggest", study, path, "-n", 2, "--append")
    [table] = openpyxl.load_workbook(path).active.tables.values()
    assert table.ref == table.autoFilter.ref == "B2:C5"


def test_new_rows_are_not_hidden_in_merged_cells(study, path):
    saved(path, [["x", "cost"], [0.5, 3]], lambda x: x.merge_cells("A2:A4"))
    assert "merged cells A2:A4" in refusal("suggest", study, path, "--append")


def test_a_row_that_may_be_a_mean_or_an_experiment_is_named(study, tmp_path):
    sheet = write(tmp_path / "a.csv", "run,x,cost\n1,0.5,3\n2,0.1,5\nTotal,0.6,8\n")
    assert "units, totals or outdated: row 4" in mixdice("suggest", study, sheet).stderr
    write(sheet, sheet.read_text() + "Min,0.1,3\n")
    assert "row 5 starts with 'Min'" in refusal("status", study, sheet)


@pytest.mark.parametrize(
    ("name", "header", "message"),
    [
        ("notes", [], None),
        ("notes", ["x", "cost"], "both have the study's columns"),
        ("Sheet", [], "worksheet 'Sheet': it spans .* XFD20000"),
    ],
)
def test_a_stray_far_cell_matters_only_on_the_studys_worksheet(study, path, name, header, message):
    def stray(sheet):
        sheet.parent.create_sheet("notes").append(header)
        sheet.parent[name]["XFD20000"] = "stray"

    saved(path, [["x", "cost"], [0.5, 3]], stray)
    if message:
        assert re.search(message, refusal("status", study, path))
    else:
        mixdice("suggest", study, path, "--append")
        assert summary("status", study, path)["pending"] == 1


def test_a_damaged_workbook_is_refused_or_read_rightly(path):
    data = saved(path, [["x", "cost"], [0.5, 3]]).read_bytes()
    refused = 0
    for at in range(0, len(data), 13):
        write(path, data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        try:
            sheet = Sheet(path, Space({"x": Real(0, 1)}), Goals({"cost": "min"}), SheetOptions())
            assert sheet.records == [(2, {"x": 0.5}, {"cost": 3})]
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > len(data) / 26


def test_broken_xml_is_damage(study, path):
    before = parts(saved(path, [["x", "cost"], [0.5, 3]]))
    for broken in ("xl/workbook.xml", "xl/styles.xml", "xl/worksheets/sheet1.xml"):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name, text in before.items():
                archive.writestr(name, text[: -100 if name == broken else None])
        assert "damaged" in refusal("suggest", study, write(path, file.getvalue()), "--append")
