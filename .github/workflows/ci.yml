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
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make test PYTHON=${{ matrix.python }}

  compiled-wheels:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        package: [core, plugins/onnxruntime]
    steps:
      - uses: actions/checkout@v4
      - run: pipx run --spec "$(grep -o 'cibuildwheel==[0-9.]*' pyproject.toml)" cibuildwheel ${{ matrix.package }}
        env:
          CIBW_BUILD: cp311-manylinux_x86_64 cp312-manylinux_x86_64 cp313-manylinux_x86_64 cp314-manylinux_x86_64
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
