PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
PLUGIN := clients/opencode

.PHONY: demo test e2e lint format soak bench

demo: $(READY)
	@$(BIN)/python docs/demo.py

test: lint
	$(BIN)/pytest -n auto -m "not e2e"

e2e: $(READY)
	$(BIN)/pytest -m e2e

lint: $(READY) $(PLUGIN)/node_modules/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports
	npm --prefix $(PLUGIN) run --silent check

format: $(READY) $(PLUGIN)/node_modules/ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	npm --prefix $(PLUGIN) run --silent format

soak: $(READY)
	HYPOTHESIS_PROFILE=soak $(BIN)/pytest -n auto tests/properties

bench: $(READY)
	$(BIN)/python -m tests.benchmarks $(BENCH)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

%/node_modules/ready: %/package.json
	npm --prefix $* install --ignore-scripts --no-audit --no-fund --no-package-lock
	touch $@
