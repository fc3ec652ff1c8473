PYTHON ?= python3
BIN := .venv/bin
SAVED_RUN = $(wildcard .benchmarks/*/*_saved.json)
COMPARE := --benchmark-compare --benchmark-compare-fail=min:25%
GRADER := $(if $(findstring 3.11.,$(shell $(PYTHON) --version)),.venv-grader)

.PHONY: run test bench

# make run ARGS="--images valid_data --time-limit 30"
run: .venv/has-run
	$(BIN)/python run_solver.py $(ARGS)

test: .venv/has-test $(GRADER)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest $(ARGS)

# The first run is saved, and later ones fail if they are much slower. Delete .benchmarks to start anew.
bench: .venv/has-bench $(GRADER)
	$(BIN)/pytest tests/benchmarks $(if $(SAVED_RUN),$(COMPARE),--benchmark-save=saved) $(ARGS)

.venv/has-test: EXTRAS := [dev]
.venv/has-bench: EXTRAS := [dev,bench]
.venv/has-%: setup.cfg pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".$(EXTRAS)"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The contest's grader has Python 3.11 and these versions, without Numba or vividq.
.venv-grader:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check numpy==1.26.4 pillow==10.3.0 nbconvert==7.16.3 ipython \
		|| { rm -r $@; false; }
