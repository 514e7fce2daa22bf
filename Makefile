PYTHON ?= python3
BIN := .venv/bin
KEEP_GPU_BUILD := ! $(BIN)/pip show onnxruntime-gpu > /dev/null 2>&1 || sh docker/install-gpu-onnxruntime.sh $(BIN)/pip

.PHONY: serve test lint openapi benchmark

serve: .venv/.serve
	$(BIN)/kenshot serve

test: .venv/.test
	$(BIN)/pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/.serve
	$(BIN)/kenshot openapi > openapi.yaml

benchmark: .venv/.benchmark
	$(BIN)/python -m benchmarks.compare $(DATA)

.venv/.serve: pyproject.toml
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Kenshot needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	nvidia-smi > /dev/null 2>&1 || sh docker/install-cpu-torch.sh $(BIN)/pip
	$(BIN)/pip install --editable .
	$(KEEP_GPU_BUILD)
	touch $@

.venv/.test .venv/.benchmark: .venv/.%: .venv/.serve
	$(BIN)/pip install --quiet --editable '.[$*]'
	$(KEEP_GPU_BUILD)
	touch $@
