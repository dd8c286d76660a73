"""Sheets as people save them are read right, or refused with the cause."""

import datetime
import io
import zipfile

import openpyxl
import pytest

import mixdice as md
from mixdice.sheets import table
from mixdice.sheets.sheet import Sheet, SheetOptions
from mixdice.trials.goals import Goals
from tests.cli_support import write

SPACE = {
    "temp": md.Real(0, 100),
    "runs": md.Integer(1, 5000),
    "solvent": md.Categorical(["water", "éther"]),
}
CLEAN = "temp,runs,solvent,yield\n25.5,10,water,41.25\n80,1200,éther,-3.5\n0.125,3,water,\n"
RECORDS = [
    ({"temp": 25.5, "runs": 10, "solvent": "water"}, {"yield": 41.25}),
    ({"temp": 80, "runs": 1200, "solvent": "éther"}, {"yield": -3.5}),
    ({"temp": 0.125, "runs": 3, "solvent": "water"}, None),
]
GRID = [[*SPACE, "yield"], *([*p.values(), y and y["yield"]] for p, y in RECORDS)]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
NOTED = CLEAN.replace("\n", ",\n").replace("yield,", "yield,note")


@pytest.fixture
def read(tmp_path):
    def read(content, space=SPACE, name="sheet.csv", outputs=("yield",), **options):
        goals = Goals(dict.fromkeys(outputs, "max"))
        path = write(tmp_path / name, content)
        sheet = Sheet(path, md.Space(space), goals, SheetOptions(**options))
        return [record[1:] for record in sheet.records]

    return read


def workbook(**worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, grid in worksheets.items():
        sheet = book.create_sheet(name)
        for row in grid:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "short row, no last newline": CLEAN.removesuffix(",\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.replace("25.5", '"25,5"'),
    "sep line": "sep=;\n" + GERMAN,
    "titles and empty rows": "Screen 4, temp, and more\n\n" + GERMAN.replace("\n", "\n;;;\n \n"),
    "case and spaces": CLEAN.upper().replace(",", " , "),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "notes": NOTED.replace("41.25,", '41.25,"two\nlines, ""quoted"""') + ",,,,a remark\n",
    "other order": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("yield,", "yield"),
    "repeated header": CLEAN.replace("80,", "temp,runs,solvent,yield\n80,"),
    "other spellings": CLEAN.replace("1200", "1.2E+03").replace("-", "−").replace("80", "８０"),
    "grouped": GERMAN.replace("1200", "1.200,0"),
    "grouped by spaces": GERMAN.replace("1200", "1\u00a0200"),
    "units": CLEAN.replace("yield\n", "yield\n°C,1/min,[-],%\n"),
    "some units": CLEAN.replace("yield\n", "yield\nK,,,\n"),
    "totals": CLEAN + "Total,1213,,37.75\nMean:,404.3,,18.9\nMax,,,41.25\n",
    "totals named in another column": "id," + CLEAN.replace("\n", "\n,") + "\nSum,,,,37.75",
    "outdated": CLEAN.replace("80,", "1,1,benzene,outdated: 99\n80,"),
    "pending in words": CLEAN.replace("water,\n", "water,Pending\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_records(read, form):
    assert read(FORMS[form]) == RECORDS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("éther", "ehter"), r"row 3, column 'solvent': 'ehter' .* mean 'éther'"),
        (CLEAN.replace("yield", "yeild"), "no column 'yield'.* Is it 'yeild'"),
        (CLEAN.replace("yield", "yield,yield"), "columns 4 and 5 are both called 'yield'"),
        (CLEAN.replace("80,", ","), "row 3, column 'temp': the value is missing"),
        (CLEAN.replace("80,", "nan,"), "row 3, column 'temp': 'nan' is not a number"),
        (CLEAN.replace("80,", "1e999,"), "not a finite number"),
        (CLEAN.replace("1200", "2.5"), "not a whole number"),
        (CLEAN.replace("-3.5", "45 g"), "row 3, column 'yield': '45 g' is not a number"),
        (CLEAN.replace("-3.5", "-3,5"), "row 3 has 5 cells, and the header 4"),
        (NOTED.replace("-3.5", "-3,5"), "row 3 has 6 cells, and the header 5"),
        (NOTED.replace("41.25,", '41.25,"open'), "row 2 has a quote"),
        (NOTED.replace("5,\n", '5,"\n'), "row 2 has a quote"),
        (CLEAN.replace("25.5,10", "25 K,10 runs"), "row 2, column 'temp': '25 K' is not a number"),
        (CLEAN.replace("25.5,10,water,41.25", ",,wter,"), "row 2, column 'temp'"),
        (CLEAN + ",,,37.75\n", "row 5, .* start it with Total"),
        (CLEAN + "max,3,,5\n", "row 5, column 'temp': 'max' is not a number"),
        (CLEAN.encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.replace("é", "e").encode("utf-16-le"), "--encoding"),
        (CLEAN.partition("\n")[2], "no column 'temp'"),
    ],
)
def test_doubtful_content_is_refused_with_its_place(read, content, message):
    with pytest.raises(md.InputError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding_can_be_named(read, encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding) == RECORDS


@pytest.mark.parametrize(
    ("content", "decimal", "value"),
    [
        ("x,yield\n1,1.234", None, 1.234),
        ("x;yield\n1;1,234", None, 1.234),
        ("x;yield\n0.5;1.234", None, 1.234),
        ("x;yield\n2.000,5;1.234", None, 1234),
        ("x;yield\n1;1.234", None, None),
        ("x;yield\n0,5;1.234", None, None),
        ('x,yield\n0.5,"1,234"', None, None),
        ("x\tyield\n1\t1,234", None, None),
        ("x;yield\n1;1.234", ".", 1.234),
        ("x;yield\n1;1.234", ",", 1234),
    ],
)
def test_three_digits_after_a_mark_are_never_guessed(read, content, decimal, value):
    space = {"x": md.Real(0, 1)}
    if value is None:
        with pytest.raises(md.InputError, match=r"row 2.* may mean 1.234 or 1234.*--decimal"):
            read(content, space)
    else:
        assert read(content, space, decimal=decimal)[0][1] == {"yield": value}


def test_failed_and_partly_measured_rows(read):
    content = "x,a,b\n1,FAILED,\n2,3,failed: leak\n3,4,\n"
    outcomes = [x for _, x in read(content, {"x": md.Real(0, 9)}, outputs="ab")]
    assert outcomes == [md.Failure("FAILED"), md.Failure("failed: leak"), None]


def test_arrays_conditions_and_names_that_differ_in_case(read):
    space = {
        "t": md.Real(0, 9, when={"T": ["on"]}),
        "T": md.Categorical(["on", "off"]),
        "ribs": md.Binary(size=2),
    }
    content = "Ribs[1],ribs[0],T,t,yield\n1,0,on,2,\nno,TRUE,off,,\n1.0,1,off,n/a,\n"
    assert [params for params, _ in read(content, space)] == [
        {"T": "on", "t": 2, "ribs": [0, 1]},
        {"T": "off", "ribs": [1, 0]},
        {"T": "off", "ribs": [1, 1]},
    ]


@pytest.mark.parametrize(
    ("labels", "cell", "label"),
    [
        ([10, 2, 0], "2", 2),
        ([10, 2, 0], 0.0, 0),
        ([0.5, 1], "0,50", 0.5),
        ([1, 1000], "1.000", 1),
        ([True, False], "FALSE", False),
        ([True, False], True, True),
        (["007", "010"], 7, "007"),
        (["1.1", "1.10"], "1.10", "1.10"),
        (["Co", "CO"], "CO", "CO"),
        (["", "NA", "None"], "", ""),
        (["2024-01-05", "2024-05-01"], datetime.date(2024, 5, 1), "2024-05-01"),
        (["08:00", "14:30"], datetime.time(8), "08:00"),
        (["+", "-"], "'-", "-"),
    ],
)
def test_labels_come_back_as_themselves(read, labels, cell, label):
    content = workbook(data=[["x", "yield"], [cell, 1]])
    [(params, _)] = read(content, {"x": md.Categorical(labels)}, "sheet.xlsx")
    assert repr(params["x"]) == repr(label)


@pytest.mark.parametrize(
    ("labels", "cell", "message"),
    [
        (["1.1", "1.10"], 1.1, "may mean '1.1' or '1.10'"),
        (["Co", "CO"], "co", "may mean 'Co' or 'CO'"),
        (["1/2", "3/4"], datetime.date(2025, 1, 2), "took it for a date"),
        ([1, "1"], "1", "look the same"),
    ],
)
def test_a_label_that_could_be_another_is_refused(read, labels, cell, message):
    with pytest.raises(md.InputError, match=message):
        read(workbook(data=[["x", "yield"], [cell, 1]]), {"x": md.Categorical(labels)}, "a.xlsx")


def test_the_worksheet_is_the_one_with_the_columns(read):
    offset = [["Screen"], [], *([None, *row] for row in GRID)]
    assert read(workbook(notes=[["temp"]], empty=[], data=offset), name="a.XLSX") == RECORDS
    both = workbook(old=GRID[:2], new=GRID)
    assert read(both, name="a.xlsx", worksheet="new") == RECORDS
    with pytest.raises(md.InputError, match=r"'old' and 'new' .* --worksheet"):
        read(both, name="a.xlsx")


@pytest.mark.parametrize(("cell", "message"), [("#DIV/0!", "#DIV/0!"), ("=1+1", "calculated")])
def test_a_formula_without_a_value_is_not_taken_for_pending(read, cell, message):
    with pytest.raises(md.InputError, match=f"row 5, column 'yield'.*{message}"):
        read(workbook(data=[*GRID, [1, 1, "water", cell]]), name="a.xlsx")


def test_what_is_no_workbook_is_refused(read):
    with zipfile.ZipFile(other := io.BytesIO(), "w") as archive:
        archive.writestr("readme", "")
    for content in (CLEAN, workbook(data=GRID)[:-100], other.getvalue()):
        with pytest.raises(md.InputError, match="not an xlsx workbook"):
            read(content, name="a.xlsx")


def test_limits(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["XFD20000"] = "stray"
    book.save(file := io.BytesIO())
    for content in (file.getvalue(), CLEAN + "\n" * table.MAX_ROWS):
        with pytest.raises(md.InputError, match="The limit is"):
            read(content)
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(table.MAX_MEGABYTES * 10**6 + 1)
    with pytest.raises(md.InputError, match="larger than the limit"):
        Sheet(tmp_path / "huge.csv", md.Space(SPACE), Goals({"y": "min"}), SheetOptions())


def test_a_switch_outside_its_bounds_switches_nothing_on(read):
    space = {"plies": md.Integer(1, 3), "glue": md.Real(0, 1, when={"plies": [3]})}
    assert read("plies,glue,yield\n9,,1\n", space) == [({"plies": 9}, {"yield": 1})]
