PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest

.PHONY: demo test test-slow test-lowest lint docs bench

demo: .venv/has-base
	$(BIN)/coldspin solve examples/torus.mc --time-limit 1

test: .venv/has-dev
	$(BIN)/pytest -q --numprocesses=auto --maxprocesses=4 -m "not slow"

test-slow: .venv/has-dev
	$(BIN)/pytest -q --numprocesses=auto --maxprocesses=4 -m slow

test-lowest: $(LOWEST)/pins.txt
	$(LOWEST)/bin/coldspin solve examples/torus.mc --time-limit 1
	$(LOWEST)/bin/python .ci/smoke.py
	NUMBA_CACHE_DIR=$(LOWEST)/kernels $(LOWEST)/bin/coldspin compile

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-dev
	$(BIN)/mkdocs build --strict --quiet

bench: .venv/has-bench
	$(BIN)/python -m benchmarks "$(or $(DATA),$(error Name a folder: make bench DATA=path))" --write

.venv/has-base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(LOWEST)/pins.txt: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py > $@.new
	$(LOWEST)/bin/python -m pip install --quiet --constraint $@.new --editable ".[all]"
	mv $@.new $@

.venv/has-%: .venv/has-base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
