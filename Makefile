PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
# Two processes with one thread each are faster than one with two.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

# Tests that repeat a check over many estimators, inputs or seeds. They take as long as all the rest.
SWEEPS := $(patsubst %,tests/test_%.py,awkward_inputs contract dask devices invariance limits \
  losses probabilities properties relevance)
PYTEST := $(ONE_THREAD) $(VENV)/bin/pytest -q -n 2 --dist worksteal

.PHONY: demo lab test test-sweeps test-full test-seeds test-mutations lint export docs benchmarks

demo: $(VENV)/.base
	$(VENV)/bin/python -m nfda

lab: $(VENV)/.dev
	$(VENV)/bin/jupyter lab index.ipynb

test: $(VENV)/.dev
	$(ONE_THREAD) $(VENV)/bin/nbdev-test --n-workers 2 $(NOTEBOOK_FLAGS)
	$(PYTEST) $(SWEEPS:%=--ignore=%)

test-sweeps: $(VENV)/.dev
	$(PYTEST) $(SWEEPS)

test-full:
	$(MAKE) test test-sweeps NOTEBOOK_FLAGS="--flags slow"

test-seeds: $(VENV)/.dev
	for seed in 0 1 2 3 4; do \
	  NFDA_SEED=$$seed $(ONE_THREAD) $(VENV)/bin/nbdev-test --n-workers 2 || exit 1; done

test-mutations: $(VENV)/.dev
	$(ONE_THREAD) $(VENV)/bin/python tools/mutations.py

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy nfda

export: $(VENV)/.dev
	$(VENV)/bin/nbdev-export
	$(VENV)/bin/python tools/headlines.py
	$(VENV)/bin/python tools/anchors.py
	$(VENV)/bin/nbdev-clean
	$(VENV)/bin/python tools/readme.py

docs: $(VENV)/.dev
	@command -v quarto >/dev/null || { \
	  echo "The site needs Quarto, which is not installed. Get it from quarto.org or conda-forge."; \
	  exit 1; }
	$(VENV)/bin/python tools/build_site.py
	rm -rf _docs
	quarto render _proc

benchmarks: $(VENV)/.dev
	$(VENV)/bin/python -m pip install -q -e ".[benchmarks]"
	for name in tabarena tabular frames shortfall large interactions wild groups new_rows text mnist compact genes \
	    regression decisions series archive eeg spectra images scaling cluster heuristics; do \
	  $(VENV)/bin/python benchmarks/$$name.py --write || exit 1; done
	$(MAKE) export

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo "nfda needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12"; \
	  exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/.base: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install -q -e ".[dev]"
	touch $@ $(VENV)/.base
