# Each target makes the virtual environment that it needs. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/installed
	$(BIN)/gaitpipe demo

test: .venv/installed-test .venv/person-network
	GAITPIPE_TEST_NETWORK=$(CURDIR)/.venv/person-network $(BIN)/python -m pytest

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/deptry .

benchmarks: .venv/installed-test .venv/person-network
	$(BIN)/python -m compileall -q gaitpipe
	GAITPIPE_NETWORK_FOLDER=$(CURDIR)/.venv/person-network $(BIN)/python -m benchmarks

# The person network's two files, out of their publisher's wheel. The wheel is not installed.
.venv/person-network: | .venv/installed-test
	$(BIN)/python -m pip download --quiet --no-deps --only-binary :all: --platform manylinux_2_28_x86_64 \
		--python-version 3.11 --dest .venv/wheels mediapipe==0.10.21
	$(BIN)/gaitpipe download --from .venv/wheels/mediapipe-*.whl --network-folder $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
