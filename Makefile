PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test lint refresh benchmark install

lab: install  ## FLAGS go to JupyterLab, as in: make lab FLAGS=--no-browser
	$(BIN)/tfdata-kit lab $(FLAGS)

test: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadscope

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

refresh: install  ## every notebook, or those in NOTEBOOKS
	$(BIN)/python tools/refresh.py $(NOTEBOOKS)

benchmark: install  ## every topic, or those in TOPICS
	$(BIN)/python -m benchmarks $(TOPICS)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[beam,dev]'
	touch $@
