PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv-oldest
KEEP_GPU_BUILD := ! $(BIN)/pip show onnxruntime-gpu > /dev/null 2>&1 || sh docker/install-gpu-onnxruntime.sh $(BIN)/pip

.PHONY: serve test test-oldest lint openapi benchmark refit

serve: .venv/.serve
	$(BIN)/kenshot serve

test: .venv/.test
	$(BIN)/pytest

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

MODELS := service/kenshot/model_store
EIGHT := birds flowers grocery cars objects scenes textures clothing
PHOTOS := cifar10 $(EIGHT) miniimagenet-val
# $(call FIT,model,sets,options) fits scorers of a shipped model anew, in its own folder.
FIT = $(BIN)/kenshot train $(2:%=$(DATA)/%.zip) --model $(1) --out $(MODELS)/$(1) $(3)
MAIN := --held-out 0 --per-label 60 --scorer snatcher --scorer cosine
PAPERS := --held-out 0 --per-label 60 --episodes 2000 --scorer snatcher-f --scorer snatcher-t --scorer snatcher-l
ABM := --held-out 0 --per-label 20 --labels 20 --episodes 1500 --scorer abm

refit: .venv/.serve
	$(call FIT,dinov2-siglip2,$(PHOTOS),$(MAIN))
	$(call FIT,dinov2-siglip2,$(PHOTOS),$(PAPERS))
	$(call FIT,dinov2-siglip2,$(PHOTOS),$(ABM))
	$(call FIT,dinov2-base-siglip2,$(EIGHT),$(MAIN) --labels 12 --episodes 3000)
	$(call FIT,dinov2-small,$(PHOTOS) miniimagenet-train,$(MAIN))
	$(call FIT,dinov2-small,$(PHOTOS) miniimagenet-train,$(PAPERS))
	$(call FIT,dinov2-small,$(PHOTOS) miniimagenet-train,$(ABM))
	$(call FIT,dinov2-base,$(PHOTOS) miniimagenet-train,$(MAIN))
	$(BIN)/kenshot train $(DATA)/omniglot-background.zip --encoder abm-glyphs --held-out 0.05 \
	    --episodes 1500 --out $(MODELS)/abm-glyphs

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
