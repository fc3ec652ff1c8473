PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile
SAVED_RUN = $(wildcard .benchmarks/*/*_saved.json)
COMPARE := --benchmark-compare --benchmark-compare-fail=min:25%
GRADER := $(if $(findstring 3.11.,$(shell $(PYTHON) --version)),.venv-grader)

# Packages are installed without bytecode, which is quicker only if their first import may write it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint-pages test-newest test-emulated bench kernels wheel wheels

# make run ARGS="--images valid_data --time-limit 30"
run: .venv/has-run
	$(BIN)/python run_solver.py $(ARGS)

test: .venv/has-test $(GRADER) kernels
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# Lints the pages' HTML, CSS and JavaScript, and checks the types in their JSDoc. It needs Node.js.
lint-pages: node_modules
	npx biome ci vividq/pages/static
	npx tsc --project jsconfig.json

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

# Builds the source archive on the newest Python, with the newest dependencies, and solves the contest.
test-newest: .venv/has-test
	tools/newest_python.sh

# Runs tests against the Windows wheel under Wine, and the aarch64 wheel under QEMU.
test-emulated: .venv/has-wheels
	$(BIN)/python tools/wheels.py win32-AMD64 linux-aarch64
	tools/emulated.sh windows $(ARGS)
	tools/emulated.sh arm $(ARGS)

# The first run is saved, and later ones fail if they are much slower. Delete .benchmarks to start anew.
bench: .venv/has-bench $(GRADER) kernels
	$(BIN)/pytest tests/benchmarks $(if $(SAVED_RUN),$(COMPARE),--benchmark-save=saved) $(ARGS)

# Kernels are also compiled one module at a time, as they are used.
kernels: .venv/has-run
	$(BIN)/python objective/kernels/compiler

wheel: | $(BIN)/pip
	$(BIN)/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .

# make wheels ARGS="--url <where the files will be published>"
wheels: .venv/has-wheels
	$(BIN)/python tools/wheels.py $(ARGS)

# Without build isolation, the compiler is installed only once.
.venv/has-run: EXTRAS := [kernels]
.venv/has-test: EXTRAS := [dev]
.venv/has-bench: EXTRAS := [dev,bench]
.venv/has-wheels: EXTRAS := [wheels]
.venv/has-%: setup.cfg setup.py pyproject.toml | $(BIN)/pip
	$(PIP_INSTALL) "setuptools>=70.1"
	$(PIP_INSTALL) --no-build-isolation --editable ".$(EXTRAS)"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The contest's grader has Python 3.11 and these versions, without Numba or vividq.
.venv-grader:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check numpy==1.26.4 pillow==10.3.0 nbconvert==7.16.3 ipython \
		|| { rm -r $@; false; }
