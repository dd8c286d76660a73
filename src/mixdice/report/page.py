"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
import io
import os
import re
import warnings
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from mixdice import __version__
from mixdice._util import files
from mixdice.report import plots
from mixdice.report.influence import influence
from mixdice.report.text import shorten, show
from mixdice.report.variable_plots import NO_PAIRS
from mixdice.study.result import Result, failure_reasons, finished_trials
from mixdice.trials.history import COMPLETE

_MOST_ROWS = 30
_MOST_ANALYSED = 3
# The browser draws the text, in any script; the same result gives the same file.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "mixdice", "text.color": "#39424e"}
_START = b"<!doctype html>"
# Older reports end without the checksum.
_END = re.compile(
    rb"<footer>mixdice [^<]+</footer>\s*</main>\s*</body>\s*</html>(\n<!-- sha256 \w+ -->)?\s*\Z"
)


def write_report(
    result: Result, path: str | os.PathLike[str], title: str = "Optimization report"
) -> Path:
    """Writes a report as one HTML file, which has no script or link and can be read offline.

    Args:
        result: What a run or `Study.result` returned.
        path: The file to write. No file is replaced but an empty one, or an earlier report that
            nobody has edited.
        title: The heading of the page.

    Returns:
        The path of the report.

    Example:
        >>> import mixdice as md
        >>> result = md.minimize(lambda p: p["x"] ** 2, {"x": md.Real(-1, 1)}, 5, method="random")
        >>> md.write_report(result, "report.html", title="A parabola").name
        'report.html'
    """
    path = Path(path)
    files.check_output(path, "a report", _is_report)
    page = _render(result, title).encode(errors="replace").replace(b"\r\n", b"\n")
    files.replace(path, page + _checksum(page))
    return path


def _checksum(page: bytes) -> bytes:
    return f"\n<!-- sha256 {hashlib.sha256(page).hexdigest()} -->".encode()


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        if not file.read(100).lstrip().startswith(_START):
            return False
    page = path.read_bytes().replace(b"\r\n", b"\n")  # git may have changed its line ends
    end = _END.search(page)
    return end is not None and end[1] in (None, _checksum(page[: end.start(1)]))


def _render(result: Result, title: str) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"show": show, "shorten": shorten, "picture": _picture}
    environment.filters["number"] = "{:,}".format
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        return template.render(title=title, version=__version__, plots=plots, **_facts(result))


def _facts(result: Result) -> dict[str, Any]:
    history, rows = result.history, result.rows
    complete = history.status[rows] == COMPLETE
    front = result.front[0]
    listed = front[np.linspace(0, len(front) - 1, min(len(front), _MOST_ROWS)).astype(int)]
    return {
        "result": result,
        "goals": history.goals,
        "complete": int(complete.sum()),
        "feasible": int(history.feasible(rows).sum()),
        "outside": int((~history.inside[rows]).sum()),
        "pending": len(history.pending),
        "trial": result.best_trial or (result.nearest_miss and result.nearest_miss[0]),
        "front_size": len(front),
        "front": finished_trials(history, listed),
        "influences": [influence(result, x) for x in list(result.objectives)[:_MOST_ANALYSED]],
        "reasons": failure_reasons(result),
        "most_rows": _MOST_ROWS,
        "no_pairs": NO_PAIRS,
        "isnan": np.isnan,
    }


def _picture(figure: Figure) -> str:
    """A data address. As an image, an SVG can neither run a script nor fetch anything."""
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=200, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
