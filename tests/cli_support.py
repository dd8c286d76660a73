"""What the tests of the command line share."""

import csv
import io
import json

from click.testing import CliRunner

from mixdice.cli import main


def mixdice(*arguments):
    """Runs a command that must succeed."""
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome


def refusal(*arguments):
    """The message of a command that must fail, without a traceback and without other output."""
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (outcome.exit_code, outcome.stdout) == (1, ""), outcome.output
    return outcome.stderr


def summary(*arguments):
    return json.loads(mixdice(*arguments, "--json").stdout)


def rows(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))


def write(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path
