"""Every page of the manual runs as written, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest
from page_runner import FENCE, blocks_of

ROOT = Path(__file__).parents[2]
PATTERNS = ("README.md", "docs/*.md", "core/README.md", "plugins/*/README.md")
PAGES = [page for pattern in PATTERNS for page in sorted(ROOT.glob(pattern))]
RUNNABLE = [
    page
    for page in PAGES
    if any(block.language in ("python", "console") for block in blocks_of(page.read_text("utf-8")))
]


def page_id(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def run_page(tmp_path, bytecode):
    """Runs a page in an environment that sees this one's packages and takes its own installs."""
    prefix, folder = tmp_path / "environment", tmp_path / "page"
    venv.create(prefix, symlinks=True)
    python = prefix / "bin" / "python"
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
    outer = sysconfig.get_path("purelib")
    (packages / "outer.pth").write_text(f"import site; site.addsitedir({outer!r})\n")
    for tool in ("mypy", "pip", "pytest", "structbind"):
        script = prefix / "bin" / tool
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python))} -P -m {tool} "$@"\n')
        script.chmod(0o755)
    folder.mkdir()
    if (ROOT / "examples").is_dir():
        shutil.copytree(ROOT / "examples", folder / "examples")
    environment = os.environ | {
        "COLUMNS": "80",
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this variable backwards.
        "PIP_NO_INDEX": "1",
        "VIRTUAL_ENV": str(prefix),
    }
    if environment.pop("PYTHONDONTWRITEBYTECODE", None):
        environment["PYTHONPYCACHEPREFIX"] = str(bytecode)

    def run(page):
        runner = Path(__file__).with_name("page_runner.py")
        return subprocess.run(
            [python, "-X", "faulthandler", "-W", "error", runner, page],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run


@pytest.mark.parametrize("page", RUNNABLE, ids=page_id)
def test_a_page_runs_as_written(page, run_page):
    needs = " ".join(re.findall(r"<!-- needs: (.+?) -->", page.read_text("utf-8"))).split()
    if missing := [program for program in needs if not shutil.which(program)]:
        pytest.skip(f"{page_id(page)} needs {', '.join(missing)}")
    done = run_page(page)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text("utf-8")))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_blocks_of_every_kind_work_together_in_page_order(run_page, tmp_path):
    page = tmp_path / "good.md"
    page.write_text(
        "<!-- file: data/one.txt -->\n```text\n1\n```\n"
        "```python\nfrom pathlib import Path\nvalue = Path('data/one.txt').read_text()\n```\n"
        "- An item:\n  ```console\n  $ cd data\n  $ echo a; echo b; \\\n    cat one.txt\n"
        "  a\n  ...\n  1\n  ```\n"
        "<!-- exit: 1 -->\n```console\n$ false\n```\n"
        "```python\nprint('read', int(value))\n```\n"
    )
    done = run_page(page)
    assert (done.returncode, done.stdout, done.stderr) == (0, "read 1\n", "")


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("```python\nassert 1 == 2\n```", 'bad.md", line 3'),
        ("```console\n$ echo 12\n1\n```", "bad.md:3: $ echo 12"),
        ("```console\n$ echo 1; echo 2\n...\n1\n```", "bad.md:3"),
        ("```console\n$ false\n```", "exit status 1"),
        ("```console\necho 1\n```", "starts with a '$ '"),
    ],
)
def test_a_page_that_is_wrong_fails_at_its_line(block, complaint, run_page, tmp_path):
    page = tmp_path / "bad.md"
    page.write_text(f"# Title\n{block}\n")
    done = run_page(page)
    assert done.returncode == 1
    assert complaint in done.stderr
