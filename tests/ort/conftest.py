from pathlib import Path

import pytest


@pytest.fixture
def run_with_models(run_python):
    """Run code in a child interpreter that can import `ort_models`."""

    def run(code, **environment):
        return run_python(code, PYTHONPATH=str(Path(__file__).parent), **environment)

    return run
