PYTHON ?= python3
VENV ?= .venv
SITE ?= site
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin

.PHONY: run test lint docs

run: $(VENV)/.installed
	$(BIN)/cyquest run $(ARGS)

test: $(VENV)/.installed-dev lint
	$(BIN)/pytest -n 2 $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/mkdocs build --site-dir $(SITE)

# torch goes first, so that TORCH can name the CPU build; see the README.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
