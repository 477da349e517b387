PYTHON ?= python3
BIN := .venv/bin
PYTEST := PATH="$(CURDIR)/$(BIN):$$PATH" OMP_NUM_THREADS=1 $(BIN)/pytest -q

.PHONY: demo test check demo-model parting-model hands-model bench system-packages

demo: .venv/.station
	$(BIN)/catchsort demo $(ARGS)

# The station's tests run a second time, on the oldest Python and numpy that a board has.
test: .venv/.host system-packages
	$(MAKE) --jobs=2 --output-sync --no-print-directory test-current test-oldest test-browser

.PHONY: test-current test-oldest test-browser
test-current:
	$(PYTEST) --ignore tests/browser $(ARGS)

test-browser:
	$(PYTEST) -p no:cacheprovider tests/browser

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
