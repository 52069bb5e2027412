# The steps that the scripts in this folder share. A script sets `build`, its folder, first. The
# Makefile sets BIN, the folder of this machine's python and uv.

checkout=$PWD
BIN=$checkout/${BIN:-.venv/bin}
SUITES=(tests/{core,memory,registry,cli,opencl,vulkan,ort,platforms})
mkdir -p "$build"

# An emulated Python that compiled every module on every start would be many times slower.
unset PYTHONDONTWRITEBYTECODE
export ORT_DISABLE_TELEMETRY=1

# once FUNCTION [FILE...] runs the function unless it has succeeded since it or the files changed.
once() {
    local stamp=$build/$1.done recipe
    recipe=$({ declare -f "$1" && cat "${@:2}" /dev/null; } | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$recipe" ]; then
        echo "${0##*/}: ${1//_/ }"
        "$1"
        echo "$recipe" >"$stamp"
    fi
}

# script PATH < BODY
script() {
    mkdir -p "${1%/*}"
    { echo '#!/bin/sh' && cat; } >"$1"
    chmod +x "$1"
}

# conda_create FOLDER PLATFORM PACKAGE...
conda_create() {
    if ! command -v micromamba >/dev/null; then
        echo "${0##*/} takes its Python from conda-forge; install micromamba" >&2
        exit 1
    fi
    rm -rf "$1"
    micromamba create --quiet --yes --log-level error --always-copy --no-pyc --prefix "$1" \
        --platform "$2" --override-channels --channel conda-forge "${@:3}" >/dev/null
}

# install_test_packages SITE_PACKAGES PYTHON_VERSION PLATFORM [PACKAGE...]
# TARGET_PYTHON is set where the Python's ABI is not that of this machine's.
install_test_packages() {
    grep -o '"[a-z-]*==[0-9.]*"' pyproject.toml | tr -d '"' >"$build/pins.txt"
    "$BIN/uv" pip install --quiet --python "${TARGET_PYTHON:-$BIN/python}" --only-binary :all: --link-mode copy \
        --target "$1" --python-version "$2" --python-platform "$3" --constraints "$build/pins.txt" \
        --requirements core/pyproject.toml --all-extras "${@:4}" \
        cffi greenlet hypothesis ml-dtypes onnx onnxruntime pip pytest pytest-xdist setuptools \
        vulkan-object
}

# Builds the five wheels into $build/wheels and installs them with pip. `python` is the other
# platform's, and builds the two that hold C.
install_wheels() {
    echo "${0##*/}: build and install the wheels"
    local package builders=()
    rm -rf "$build/sources" "$build/wheels"
    mkdir -p "$build/sources" "$build/wheels"
    tar -c --exclude=build --exclude='*.egg-info' --exclude='*.so' --exclude=__pycache__ core plugins |
        tar -x -C "$build/sources"
    for package in "$build"/sources/core "$build"/sources/plugins/*; do
        build_wheel "$package" &
        builders+=($!)
    done
    for builder in "${builders[@]}"; do
        wait "$builder"
    done
    (cd "$build/wheels" && python -m pip install --quiet --no-index --no-deps --no-compile \
        --force-reinstall --no-warn-script-location --root-user-action ignore ./*.whl)
}

build_wheel() {
    local builder=$BIN/python
    [ ! -d "$1/native" ] || builder=python
    cd "$1"
    CFLAGS="-Werror -g0" "$builder" -c 'from setuptools import build_meta; build_meta.build_wheel("dist")' \
        >build.log 2>&1 || { tail -n 30 build.log && exit 1; }
    mv dist/*.whl "$build/wheels"
}

# As a user would: `structbind probe` and the README's examples, away from the checkout. What the
# README installs goes to a folder of its own, where the tests do not see it.
try_outside_checkout() (
    folder=$(mktemp -d)
    trap 'rm -rf "$folder"' EXIT
    cd "$folder"
    script bin/pip <<<'exec python -m pip "$@"'
    PATH=$folder/bin:$PATH
    export PIP_NO_INDEX=1 PIP_NO_DEPS=1 PIP_TARGET=installed PYTHONPATH=installed
    export PIP_NO_BUILD_ISOLATION=0 # pip reads this variable backwards.
    structbind probe
    "$BIN/python" "$checkout/.ci/platforms/run_readme.py"
)

# Runs the tests named in the arguments, or else those of the core, the registry and the plugins.
run_tests() {
    local tests=("$@")
    [ $# -gt 0 ] || tests=(-n auto --maxprocesses 4 --dist worksteal "${SUITES[@]}")
    # pytest rewrites each test file once and caches the result, which this machine does faster.
    [ $# -gt 0 ] || "$BIN/pytest" -qq --collect-only "${SUITES[@]}" >/dev/null
    STRUCTBIND_TEST_COMPILERS=cc STRUCTBIND_TEST_SIGNATURES=${STRUCTBIND_TEST_SIGNATURES:-1000} \
        python -m pytest -q -p tests.platforms.skips -o cache_dir="$build/pytest-cache" "${tests[@]}"
}
