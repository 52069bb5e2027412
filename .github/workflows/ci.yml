name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The drivers and headers that the tests expect are Debian 12's.
    container: python:${{ matrix.python }}-bookworm
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make test PYTHON=${{ matrix.python }}

  # The core's and the registry's tests, and a Python operator, on each platform's own hardware.
  test-platforms:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, windows-2025, macos-15]
        python: ["3.11", "3.14"]
        include:
          - { os: ubuntu-24.04, python: "3.14t" }
          # ONNX Runtime has no wheel for this Python yet.
          - { os: ubuntu-24.04, python: "3.15", without-onnxruntime: true }
    env:
      ORT_DISABLE_TELEMETRY: "1"
      STRUCTBIND_TEST_COMPILERS: cc
      STRUCTBIND_TEST_SIGNATURES: "1000"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Give MinGW-w64 the name that the tests use
        if: runner.os == 'Windows'
        run: cp "$(command -v gcc).exe" "$(dirname "$(command -v gcc)")/cc.exe"
      - run: grep -o '"[a-z-]*==[0-9.]*"' pyproject.toml | tr -d '"' >pins.txt
      - run: >-
          python -m pip install --constraint pins.txt './core[generate,numpy]'
          ./plugins/bullet_opencl ./plugins/jocl_sizeof ./plugins/vulkan_amd
          ./plugins/onnxruntime cffi hypothesis pytest pytest-xdist setuptools
      - run: structbind probe
      - run: python -m pytest -q -n auto -p tests.platforms.skips tests/{core,memory,registry,cli,platforms}
      - if: ${{ !matrix.without-onnxruntime }}
        run: |
          python -m pip install --constraint pins.txt ml-dtypes onnx onnxruntime
          python -m pytest -q -n auto -p tests.platforms.skips tests/ort

  compiled-wheels:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
        package: [core, plugins/onnxruntime]
    steps:
      - uses: actions/checkout@v4
      # On Windows setup.py chooses MinGW-w64, which the runner has. MSVC cannot build the core.
      - run: pipx run --spec "$(grep -o 'cibuildwheel==[0-9.]*' pyproject.toml)" cibuildwheel ${{ matrix.package }}
        shell: bash
        env:
          CIBW_ARCHS: auto64
          CIBW_BUILD: cp311-* cp312-* cp313-* cp314-* cp314t-* cp315-*
          CIBW_SKIP: "*-musllinux_*"
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ strategy.job-index }}
          path: wheelhouse/*.whl

  sdists-and-pure-wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run --spec "$(grep -o 'uv==[0-9.]*' pyproject.toml)" uv build --all-packages
      - uses: actions/upload-artifact@v4
        with:
          name: sdists-and-pure-wheels
          path: |
            dist/*.tar.gz
            dist/*-any.whl
