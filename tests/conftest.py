"""What every test folder shares: the C compiler, child interpreters, and no silent skips in CI."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# A shell's background jobs start with Ctrl-C ignored, and their children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not item.get_closest_marker("optional"):
        fail_in_ci(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if report.skipped:
        fail_in_ci(report)
    return report


def fail_in_ci(report):
    if os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"


@pytest.fixture(scope="session")
def build_c(tmp_path_factory):
    """Compile C text to a shared library, or to a program, and give its path."""

    def build(source, *flags, shared=True):
        folder = tmp_path_factory.mktemp("c")
        (folder / "source.c").write_text(source)
        output = folder / ("libtest.so" if shared else "program")
        kind = ["-shared", "-fPIC"] if shared else []
        command = ["cc", "-Wall", "-Wextra", "-Werror", *kind, "source.c", "-o", output, *flags]
        environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return output

    return build


@pytest.fixture(scope="session")
def run_python():
    """Run code in a child interpreter, where a crash is a failure, and give what it printed."""

    def run(code, **environment):
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(code)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
        return done.stdout

    return run
