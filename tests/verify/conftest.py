"""Running the compiler check on a header's text."""

import pytest

import structbind as sb
from structbind._tools.verify import check_types


@pytest.fixture
def check(tmp_path):
    """Check types against a header of this text, and give the checks by name."""

    def run(text, types, target=None, **options):
        header = tmp_path / "checked.h"
        header.write_text("#include <stdint.h>\n" + text, encoding="utf-8")
        checks = check_types(types, sb.Headers(header, **options), target)
        return {check.name: check for check in checks}

    return run
