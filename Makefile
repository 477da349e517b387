PYTHON ?= python3
BIN := .venv/bin
PYTEST := PATH="$(CURDIR)/$(BIN):$$PATH" OMP_NUM_THREADS=1 $(BIN)/pytest -q
# These share a core with the oldest stack's tests, so that both cores finish together.
APART := tests/browser tests/export tests/test_api.py

.PHONY: demo test check demo-model parting-model hands-model bench system-packages

demo: .venv/.station
	$(BIN)/catchsort demo $(ARGS)

# The station's tests run a second time, on the oldest Python and numpy that a board has.
test: .venv/.host system-packages
	$(MAKE) --jobs=2 --output-sync --no-print-directory test-current test-oldest test-pages-and-export

.PHONY: test-current test-oldest test-pages-and-export
test-current:
	$(PYTEST) $(addprefix --ignore=,$(APART)) $(ARGS)

test-pages-and-export:
	$(PYTEST) -p no:cacheprovider $(APART)

test-oldest: check
	scripts/test-oldest.sh

check: .venv/.host
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo-model: .venv/.host
	$(BIN)/python -m catchsort_train.demo_model

parting-model: .venv/.host
	$(BIN)/python -m catchsort_train.parting ../shared/data

hands-model: .venv/.host
	$(BIN)/python -m catchsort_train.hands ../shared/data

bench: .venv/.host system-packages
	$(BIN)/python -m benchmarks.compare $(ARGS)

system-packages:
	scripts/system-packages.sh

$(BIN)/pip:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/system-packages.sh python3-venv
	$(PYTHON) -m venv .venv

.venv/.station: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.host: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[train,dev]'
	touch $@ .venv/.station
