"""The ledger: a C library that records its calls, and so is the oracle of these tests."""

import textwrap
from pathlib import Path

import pytest
from lifetimes.ledger import declare

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def ledger_path(build_c):
    return str(build_c((HERE / "ledger.c").read_text(), "-O1"))


@pytest.fixture(scope="session")
def declared_ledger(ledger_path):
    return declare(ledger_path)


@pytest.fixture
def c(declared_ledger):
    """An empty ledger. Its objects are numbered from 1, in the order in which they are made."""
    declared_ledger.reset()
    return declared_ledger


@pytest.fixture
def run_with_ledger(ledger_path, run_python):
    """Run code in a child interpreter that has the ledger as `c`. The last line is C's report."""
    start = (
        f"import sys; sys.path.insert(0, {str(HERE.parent)!r})\n"
        "import structbind as sb\n"
        "from lifetimes.ledger import declare\n"
        f"c = declare({ledger_path!r})\n"
        "c.report_at_exit()\n"
    )

    def run(code):
        return [line.strip() for line in run_python(start + textwrap.dedent(code)).splitlines()]

    return run
