PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Most of the libraries' modules are never imported, so Python compiles them on demand, not pip.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint check-style check-types check-wheel

demo: $(VENV)/.installed
	$(BIN)/aezoo demo

# With a worker on each core, further threads would only wait for each other.
test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: check-style check-types

check-style: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy can't follow setuptools' package-dir, so it reads a copy laid out as the wheel is.
check-types: $(VENV)/.installed-dev
	rm -rf build/typed && mkdir -p build/typed
	cp -r zoo build/typed/aezoo && cp -r training export build/typed/aezoo && cp -r cli build/typed/aezoo_cli
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache aezoo aezoo_cli

# Runs the wheel away from the checkout. PYTHONPATH lends the dependencies, but not the editable
# install, whose .pth file is read only in its own environment.
check-wheel: $(VENV)/.installed-dev
	rm -rf dist && $(BIN)/python -m build --outdir dist . >/dev/null
	elsewhere=$$(mktemp -d) && trap 'rm -rf "$$elsewhere"' EXIT && \
	$(BIN)/python -m venv --without-pip "$$elsewhere/venv" && \
	$(BIN)/python -m pip --python "$$elsewhere/venv/bin/python" install --quiet --no-deps dist/*.whl && \
	libraries=$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])') && \
	cd "$$elsewhere" && PYTHONPATH="$$libraries" venv/bin/aezoo demo

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ $(VENV)/.installed
