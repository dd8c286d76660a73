"""The letters after a number in a program's output."""

import pytest

from mixdice.evaluators.command.output import OutputReader, Unreadable
from tests.cli_support import write

SPICE, SI = r"f = (?P<spice>\S+)", r"f = (?P<si>\S+) *\w*"
GENERAL = ["f =", r"f = ([\d.]+)", r"f = (\S+)", r"f = ([\d.]+)\w*"]


@pytest.fixture
def read(tmp_path):
    def read(pattern, *texts):
        reader = OutputReader(["f"], {"f": pattern}, whole_file=False)
        return [reader.read(write(tmp_path / "out", f"f = {x}\nend\n"))["f"] for x in texts]

    return read


@pytest.mark.parametrize("pattern", GENERAL)
def test_a_scale_factor_scales(read, pattern):
    texts = "19.9093k", "2.6353u", "2.6353µ", "1meg", "1MEG", "4n", "0p", "7"
    assert read(pattern, *texts) == [19909.3, 2.6353e-6, 2.6353e-6, 1e6, 1e6, 4e-9, 0, 7]


@pytest.mark.parametrize("unit", ["kg", "ms", "%", " m", " k", "N", "m/s", "m2", "g", " passed"])
def test_a_unit_is_dropped(read, unit):
    assert read("f =", f"12.5{unit}") == read(r"f = ([\d.]+)", f"12.5{unit}") == [12.5]


@pytest.mark.parametrize("pattern", GENERAL[:2])
@pytest.mark.parametrize(
    ("text", "suffix"), [("5m", "m"), ("300K", "K"), ("1M", "M"), ("4k7", "k")]
)
def test_a_suffix_that_may_be_either_is_named(read, pattern, text, suffix):
    with pytest.raises(Unreadable, match=f"whose '{suffix}' may be a scale factor or a unit"):
        read(pattern, text)


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        (r"f = (\S+)m", "5m", 5),
        (r"f = ([\d.]+)(?=k)", "5k", 5),
        (r"f = ([\d.]+)[kmu]?", "5k", 5000),
        (SPICE, "5M", 0.005),
        (SPICE, "5MegHz", 5e6),
        (SPICE, "5V", 5),
        (SI, "5MB", 5e6),
        (SI, "950 ms", 0.95),
        (SI, "5 m", 5),
    ],
)
def test_a_pattern_says_which_it_is(read, pattern, text, value):
    assert read(pattern, text) == [value]


@pytest.mark.parametrize("texts", [("950ms", "1.2s"), ("900 kB", "1.2 MB")])
def test_a_unit_that_changes_is_named(read, texts):
    with pytest.raises(Unreadable, match=r"is in '\w+', but was in '\w+' before"):
        read("f =", *texts)


def test_a_further_output_stays_text(tmp_path):
    reader = OutputReader(["f"], {"f": "f", "mesh": r"mesh (\S+)", "span": "span"}, False)
    path = write(tmp_path / "out", "f 1\nmesh 3D\nspan 5m\n")
    assert reader.read(path) == {"f": 1, "mesh": "3D", "span": "5m"}
