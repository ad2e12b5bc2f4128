PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
NPM_PARTS := clients/opencode vscode-extension
NPM_READY := $(NPM_PARTS:%=%/node_modules/ready)
EDITORS := .editors-under-test
PEERS := .peers-under-test
WINE_TESTS ?= $(addprefix tests/,windows workspace worktree daemon exchange lsp editors)

.PHONY: demo test faults wine endurance e2e lint lint-clients format vsix soak bench

demo: $(READY)
	@$(BIN)/python docs/demo.py

test: lint
	$(BIN)/pytest -n auto -m "not (e2e or faults or endurance or windows)"

faults: $(READY)
	$(BIN)/pytest -n auto -m "faults and not endurance"

wine: $(READY)
	tests/windows/wine.sh -m "not (e2e or faults or endurance)" $(WINE_TESTS)

e2e: $(READY) $(EDITORS)/ready vsix
	$(BIN)/pytest -m e2e

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

lint-clients: $(NPM_READY) $(EDITORS)/ready
	for part in $(NPM_PARTS); do (cd $$part && npm run --silent check) || exit; done
	cd clients/neovim && luacheck --quiet . && ../../$(EDITORS)/newest/bin/stylua --check .

format: $(READY) $(NPM_READY) $(EDITORS)/ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	for part in $(NPM_PARTS); do (cd $$part && npm run --silent format) || exit; done
	$(EDITORS)/newest/bin/stylua --search-parent-directories clients/neovim

vsix: vscode-extension/node_modules/ready
	cd vscode-extension && npm run --silent package

soak: $(READY)
	HYPOTHESIS_PROFILE=soak $(BIN)/pytest -n auto tests/properties

endurance: $(READY)
	HYPOTHESIS_PROFILE=soak $(BIN)/pytest -n auto -m "faults or endurance"

bench: $(READY) $(PEERS)/ready
	PATH="$(CURDIR)/$(PEERS)/bin:$$PATH" $(BIN)/python -m tests.benchmarks $(BENCH)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

%/node_modules/ready: %/package.json
	cd $* && npm install --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error
	touch $@

$(EDITORS)/ready:
	micromamba create -q -y -c conda-forge -p $(CURDIR)/$(EDITORS)/oldest nvim=0.10.4
	micromamba create -q -y -c conda-forge -p $(CURDIR)/$(EDITORS)/newest nvim=0.12 code-server=4.114 stylua=2
	touch $@

$(PEERS)/ready: | $(READY)
	micromamba create -q -y -c conda-forge -p $(CURDIR)/$(PEERS) git=2.56 jujutsu=0.40
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	touch $@
