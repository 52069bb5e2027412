# Each target sets up all that it needs. docs/platforms.md describes those for other platforms.
# PYTHON picks an interpreter by version, command or path, and gives it an environment of its own.

ifeq ($(origin PYTHON),command line)
ASK := $(patsubst 3.%,python3.%,$(PYTHON)) -c 'import sys; print(sys.executable)' 2>/dev/null
# pyenv runs a version only once it is selected.
INTERPRETER := $(shell $(ASK) || PYENV_VERSION=$(PYTHON:python%=%) $(ASK))
ifeq ($(INTERPRETER),)
$(error cannot run Python $(PYTHON); install it, or give its path as PYTHON=)
endif
VENV := .venv-$(shell $(INTERPRETER) -c 'import sys; print("%d.%d" % sys.version_info[:2] + sys.abiflags)')
else
INTERPRETER := python3
VENV := .venv
endif

BIN := $(VENV)/bin
UV := $(shell grep -o 'uv==[0-9.]*' pyproject.toml)
SYNC := UV_PROJECT_ENVIRONMENT=$(VENV) $(BIN)/uv sync --quiet --inexact --python $(BIN)/python
C_SOURCES := $(wildcard core/native/*.[ch] core/native/*/*.[ch] plugins/*/native/*.[ch])
INPUTS := pyproject.toml $(wildcard core/pyproject.toml core/setup.py plugins/*/pyproject.toml) $(C_SOURCES)
SANITIZED := build/sanitized$(VENV)

DEBIAN_PACKAGES := clang clinfo g++ libbullet-dev libcairo2-dev libgit2-dev liblmdb-dev \
    libpng-dev libsqlite3-dev libvulkan-dev libzstd-dev mesa-vulkan-drivers pkg-config \
    ocl-icd-opencl-dev pocl-opencl-icd vulkan-tools vulkan-validationlayers zlib1g-dev
RECIPE_PACKAGES := libarchive-dev libavformat-dev libchipmunk-dev libfftw3-dev libgsl-dev \
    liblua5.4-dev libsdl2-dev libsodium-dev liburing-dev libuv1-dev
# Debian splits venv and the C headers off from its own Python.
DEBIAN_PYTHON := $(foreach python,$(filter /usr/bin/% /bin/%,$(shell command -v $(INTERPRETER))),\
    $(notdir $(python))-dev $(notdir $(python))-venv)

export ORT_DISABLE_TELEMETRY := 1

.PHONY: run test test-free-threaded test-races test-aarch64 test-windows check-macos test-libraries bench bench-threads wheels lint pytest sanitize system

run: system $(VENV)/.run
	@$(BIN)/structbind plugins
	@echo
	@$(BIN)/structbind show VkGpaDeviceGetClockInfoAMD
	@echo
	@$(BIN)/structbind probe

test: system lint pytest sanitize

# TESTS narrows a run, as in `make test-windows TESTS="tests/core -k callback"`.
test-free-threaded test-aarch64 test-windows: test-%: system $(VENV)/.dev
	BIN=$(BIN) .ci/platforms/$* $(TESTS)

# The races under ThreadSanitizer, on x86-64. Its reports go to build/free-threaded/watched.
test-races: system $(VENV)/.dev
	BIN=$(BIN) .ci/platforms/free-threaded races

check-macos: system $(VENV)/.dev
	BIN=$(BIN) .ci/platforms/macos

# All the recipes of examples/libraries; `make test` runs a handful.
test-libraries: system $(VENV)/.dev
	sh .ci/system-packages $(RECIPE_PACKAGES)
	STRUCTBIND_TEST_LIBRARIES=all $(BIN)/pytest -q -n auto --maxprocesses 4 tests/libraries

bench: system $(VENV)/.bench
	$(BIN)/python benchmarks/run.py

bench-threads: system $(VENV)/.dev
	BIN=$(BIN) .ci/platforms/free-threaded bench

# The sdists and wheels of the core and the plugins, in dist/. Each wheel is built from its sdist.
wheels: system $(VENV)/.publishing
	rm -rf dist
	$(BIN)/uv build --quiet --all-packages --python $(BIN)/python --no-create-gitignore
	PATH="$(CURDIR)/$(BIN):$$PATH" auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl
	$(BIN)/twine check --strict dist/*

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)
	$(BIN)/lint-imports
	$(BIN)/mypy --strict

pytest: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# The core's tests again, on a copy of the core built with AddressSanitizer and UBSan.
sanitize: $(VENV)/.dev
	rm -rf $(SANITIZED) && mkdir -p $(SANITIZED) && cp -r core/src/structbind $(SANITIZED)/
	rm -f $(SANITIZED)/structbind/*.so
	$(CC) -shared -fPIC -O1 -g -Wall -Wextra -Werror -fsanitize=address,undefined \
	    -fno-sanitize-recover=all -o $(SANITIZED)/structbind/_native.so $(filter core/%.c,$(C_SOURCES)) -Icore/native \
	    -I"$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')"
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)" PYTHONMALLOC=malloc \
	    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH="$(CURDIR)/$(SANITIZED)" \
	    $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal tests/core

# Everything but the probes and the tests of real libraries works without these packages.
system:
	@sh .ci/system-packages $(DEBIAN_PACKAGES) $(DEBIAN_PYTHON) || true

$(BIN)/uv: | system
	$(INTERPRETER) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(UV)

$(VENV)/.run: $(INPUTS) | $(BIN)/uv
	$(SYNC)
	@touch $@

$(VENV)/.dev $(VENV)/.bench $(VENV)/.publishing: $(VENV)/.%: $(INPUTS) | $(BIN)/uv
	$(SYNC) --group $*
	@touch $@
