# Needs Python 3.11 or newer, git and make. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test test-slow lint bench lock

run: .venv/base
	$(BIN)/twentyfold run

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ARGS="--data DIR --release TAG --python FILE --tb FILE"
bench: .venv/dev
	$(BIN)/python benchmarks/campaign.py $(ARGS)

# Needs uv. The lock files name no index, and plain pip installs them.
LOCK := uv pip compile --quiet --universal --generate-hashes --python-version 3.11 \
	--no-header --no-annotate --group install pyproject.toml
lock:
	$(LOCK) --all-extras -o requirements-dev.txt
	$(LOCK) --extra search -c requirements-dev.txt -o requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Twentyfold needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv --without-pip .venv

.venv/base: requirements.txt
.venv/dev: requirements-dev.txt
.venv/base .venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python install_locked.py $(filter %.txt,$^)
	@touch $@
