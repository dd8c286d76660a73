"""Sphinx's settings for `make docs`.

The site's source is the whole repository, so that a relative link means the same there as in a
clone. The README is its first page, and NAVIGATION lists the others.
"""

import shutil
from importlib.metadata import version as installed_version
from pathlib import Path
from posixpath import normpath

project = "mixdice"
release = installed_version("mixdice")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
highlight_language = "text"

default_role = "code"
autodoc_member_order = "bysource"
# Annotations would name classes by the private modules that define them.
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"mixdice {release}"
html_copy_source = False
html_show_copyright = False

# A page that is not listed here fails the build.
NAVIGATION = {
    "Learn": ["first-steps", "spaces", "objectives", "results", "ask-and-tell", "resuming"],
    "Guides": ["simulator", "laboratory", "noise", "going-on", "parallel", "optuna", "sklearn"],
    "Methods": [
        "methods",
        "auto",
        "bayes",
        "dice-cma",
        "discrete",
        "dice",
        "composition",
        "comparing",
        "own-method",
    ],
    "Reference": ["reference", "api/*", "command-line", "study-file"],
    "Measurements": ["benchmarks", "benchmarks/*", "reproductions"],
    "The project": ["architecture", "../CONTRIBUTING", "../CHANGELOG"],
}


def add_navigation(app, name, source):
    if name == root_doc:
        for caption, pages in NAVIGATION.items():
            entries = "\n".join(normpath(f"docs/{page}") for page in pages)
            source[0] += (
                f"\n```{{toctree}}\n:caption: {caption}\n:hidden:\n:glob:\n{entries}\n```\n"
            )


def add_index(app, error):
    """A web server looks for index.html."""
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_index)
