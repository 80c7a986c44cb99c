PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := cli data_cards miner model schemas

.PHONY: demo test lint types

demo: $(VENV)/.base
	$(BIN)/detecture-miner mine demo --annotator measured
	$(BIN)/detecture-miner export-hf runs/demo-val
	$(BIN)/detecture-miner review runs/demo-val --no-open

test: $(VENV)/.all lint types
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy finds packages by folder name, so it is shown the checkout under the name `detecture`.
types: $(VENV)/.all
	mkdir -p $(VENV)/types && ln -sfn "$(CURDIR)" $(VENV)/types/detecture
	cd $(VENV)/types && ../bin/mypy --config-file "$(CURDIR)/pyproject.toml" $(PACKAGES:%=-p detecture.%)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.all: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[model,ray,dev]'
	touch $@ $(VENV)/.base
