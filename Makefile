PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.core
	rm -rf results/demo
	$(BIN)/distsim simulate --set graph.nodes=1000000 --set conspirators.fraction=0.12 --out results/demo

test: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python scripts/bench.py

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.%: .venv/.core
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
