"""`structbind new`: the smallest plugin that installs, registers a type and tests it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from structbind._tools import scaffold
from structbind._tools.cli.output import complain

# The struct is named after the plugin, so that two new plugins can be installed side by side.
_TEMPLATES = {
    "src/{package}/__init__.py": '''\
"""The C types of {name}."""

import structbind as sb


class {struct}(sb.Struct):
    """An example; replace it with your library's types."""

    x: sb.float64 = 0.0
    y: sb.float64 = 0.0
    id: sb.uint32 = 0
''',
    "src/{package}/plugin.py": '''\
"""The hooks that structbind calls."""

from pathlib import Path

import structbind as sb

from . import {struct}


@sb.hookimpl
def structbind_types() -> dict[str, object]:
    return {{"{struct}": {struct}}}


@sb.hookimpl
def structbind_headers() -> sb.Headers:
    return sb.Headers(Path(__file__).with_name("{name}.h"))
''',
    "src/{package}/{name}.h": """\
/* An example; name your library's own header in plugin.py instead. */
#include <stdint.h>

typedef struct {{
    double x;
    double y;
    uint32_t id;
}} {struct};
""",
    "src/{package}/py.typed": "",
    "tests/test_{name}.py": """\
from structbind.testing import assert_layouts

from {package} import plugin


def test_the_compiler_agrees_with_every_layout() -> None:
    assert_layouts(plugin)
""",
}
_PACKAGE_DATA = """
[tool.setuptools.package-data]
{package} = ["py.typed", "*.names", "*.h", "include/**/*"]
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name",
        type=scaffold.plugin_name,
        metavar="NAME",
        help="installs as structbind-NAME, imports as structbind_NAME",
    )
    parser.add_argument("--out", metavar="DIR", help="its folder; default: structbind-NAME")
    parser.add_argument(
        "--force", action="store_true", help="replace the project's files in an existing folder"
    )


def run(options: Namespace) -> int:
    name = options.name
    folder = options.out or scaffold.distribution_name(name)
    stem = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    struct = f"{stem}Point" if stem[0].isalpha() else f"Point{stem}"
    words = {"name": name, "package": f"structbind_{name}", "struct": struct}
    files = {path.format_map(words): text.format_map(words) for path, text in _TEMPLATES.items()}
    tables = scaffold.pyproject(name, f"The C types of {name} for structbind")
    files["pyproject.toml"] = tables + _PACKAGE_DATA.format_map(words)
    scaffold.write_project(folder, files, options.force)

    if note := scaffold.replacement_note(name):
        complain(note)
    path = scaffold.pip_argument(folder)
    print(f"Made {path}. Next:")
    print(f"  pip install -e {path}")
    print(f"  structbind show {struct}")
    print(f"  pytest {path}")
    return 0
