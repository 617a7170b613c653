PYTHON ?= python3.14
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test bench lint install-check setup

demo: setup
	$(BIN)/python examples/demo/run.py

test: setup
	$(BIN)/python -m pytest

bench: setup
	$(BIN)/python -m pytest benchmarks --benchmark-quiet --benchmark-columns=median,rounds -W ignore

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

install-check: setup
	UV=$(abspath $(UV)) PYTHON=$(PYTHON) bash .ci/install-check

setup: $(UV)
	$(UV) sync --quiet --locked --compile-bytecode --python $(PYTHON)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==0.11.26
