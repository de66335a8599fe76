PYTHON ?= python3
HOST ?= 127.0.0.1
PORT ?= 8000
BIN = .venv/bin

.PHONY: install serve test lint bench clean

install: .venv/base

serve: .venv/base
	$(BIN)/fitline serve --host $(HOST) --port $(PORT)

test: .venv/test
	$(BIN)/pytest

lint: .venv/test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY picks sections: make bench ONLY="http files"
bench: .venv/bench
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf .venv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base .venv/test .venv/bench: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
