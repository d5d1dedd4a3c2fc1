PYTHON ?= python3
BIN := .venv/bin
CUDA_VENV ?= .venv-cuda

.PHONY: demo test lint bench gpu-check cuda-check

demo: .venv/installed
	$(BIN)/harness run --suite paper-tables --scale demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/pytest -q tests/benchmarks

gpu-check: .venv/installed-dev
	HF_HUB_OFFLINE=1 $(BIN)/pytest -q -s tests/models/encoder/test_backend.py tests/gpu \
		tests/benchmarks/test_encoder.py -k "not fp32"

# It needs torch's CUDA build, of several GB, so it has an environment of its own.
cuda-check: $(CUDA_VENV)/installed
	TRITON_INTERPRET=1 $(CUDA_VENV)/bin/pytest -q -s tests/cuda

$(CUDA_VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(CUDA_VENV)
	$(CUDA_VENV)/bin/pip install -q torch==2.14.1 -e ".[dev]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	touch $@ .venv/installed
