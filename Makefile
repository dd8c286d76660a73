PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test lint docs reproduce reproduce-short reproduce-quick

demo: $(VENV)/.installed
	$(BIN)/python examples/dice.py
	rm -rf examples/demo/study.db examples/demo/study.trials
	$(BIN)/mixdice run examples/demo/study.toml
	$(BIN)/mixdice report examples/demo/study.toml --out report.html

test: lint docs
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning is an error, and a broken link or anchor is a warning.
docs: $(VENV)/.installed-docs
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
	@echo "Open build/site/index.html"

reproduce: $(VENV)/.installed
	$(BIN)/python -m benchmarks.reproduce

reproduce-short: $(VENV)/.installed
	$(BIN)/python -m benchmarks.reproduce --short

reproduce-quick: $(VENV)/.installed
	$(BIN)/python -m benchmarks.reproduce --quick

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[docs]"
	touch $@ $(VENV)/.installed

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ $(VENV)/.installed $(VENV)/.installed-docs
