PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint bench proof constraints

run: .venv/installed  ## Serve this folder, with a demo model
	@exec $(BIN)/svmserve serve --demo

test: .venv/installed-dev build/clients/installed
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

proof: .venv/installed-dev  ## The long form of the proofs: kills, alias moves, soak and fuzzing
	$(BIN)/pytest tests/proofs --full -s $(ARGS)

bench: .venv/installed  ## Fit and predict beside the peers; docs/speed.md says where the data goes
	$(INSTALL) '.[bench]'
	$(BIN)/python -m benchmarks.fit_predict $(ARGS)

constraints:  ## Pin the newest versions of every dependency
	rm -rf build/pins && $(PYTHON) -m venv build/pins
	build/pins/bin/pip install --quiet '.[dev]'
	build/pins/bin/pip freeze --exclude svmserve > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed

build/clients/installed: tests/service/protocols/real_clients.txt
	$(PYTHON) -m venv --clear build/clients
	build/clients/bin/pip install --quiet --no-compile --requirement $<
	touch $@
