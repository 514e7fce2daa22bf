PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv-oldest
KEEP_GPU_BUILD := ! $(BIN)/pip show onnxruntime-gpu > /dev/null 2>&1 || sh docker/install-gpu-onnxruntime.sh $(BIN)/pip

.PHONY: serve test test-oldest lint openapi benchmark refit

serve: .venv/.serve
	$(BIN)/kenshot serve

# Two files at a time, since a test mostly waits for its server. Each process starts its own.
test: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# With each dependency at its lower bound, and an empty cache, so that models are prepared anew.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/pip install --quiet --constraint $(OLDEST)/bounds.txt --editable '.[test]'
	XDG_CACHE_HOME=$(abspath $(OLDEST))/cache $(OLDEST)/bin/pytest $(TESTS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/.serve
	$(BIN)/kenshot openapi > openapi.yaml

benchmark: .venv/.benchmark
	$(BIN)/python -m benchmarks.compare $(DATA)

refit: .venv/.test
	$(BIN)/python -m benchmarks.refit $(DATA) $(TARGETS)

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
