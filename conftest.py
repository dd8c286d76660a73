"""Runs the Python examples of the README and the docs, each page in an empty folder."""

import signal

import pytest
from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser, SkipParser

# A shell starts background jobs with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def empty_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("docs"))
        yield


pytest_collect_file = Sybil(
    [PythonCodeBlockParser(), SkipParser()], patterns=["*.md"], fixtures=["empty_folder"]
).pytest()
