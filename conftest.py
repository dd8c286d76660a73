"""Runs the Python examples of the README, the docs and the docstrings, in empty folders.

Also adds `--salt`, which shows whether a test passes only by the luck of its seed.
"""

import dataclasses
import signal

import pytest
from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser, SkipParser

from mixdice.engine.settings import Settings

# A shell starts background jobs with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--salt", type=int, default=0, help="give every search another random stream")


@pytest.fixture(scope="session", autouse=True)
def salted_searches(pytestconfig):
    generator = Settings.generator

    def salted(settings, trials):
        seed = settings.seed + (pytestconfig.option.salt << 64)
        return generator(dataclasses.replace(settings, seed=seed), trials)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Settings, "generator", salted)
        yield


@pytest.fixture(scope="module")
def empty_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("docs"))
        yield


@pytest.fixture(autouse=True)
def empty_folder_for_doctests(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


pytest_collect_file = Sybil(
    [PythonCodeBlockParser(), SkipParser()], patterns=["*.md"], fixtures=["empty_folder"]
).pytest()
