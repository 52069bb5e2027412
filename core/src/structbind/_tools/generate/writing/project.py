"""The generated files of a project."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

from structbind._tools.generate import model
from structbind._tools.generate.reading.libraries import Library
from structbind._tools.generate.settings import Settings
from structbind._tools.generate.writing import bindings, build, hooks, readme, shim, templates
from structbind._tools.generate.writing.bundling import Bundle

# `isort: split` is there because a linter takes the package for first-party only from inside it.
_LAYOUT_TEST = """\
from structbind.testing import assert_layouts

# isort: split
from {package} import plugin


def test_the_compiler_agrees_with_every_layout() -> None:
    assert_layouts(plugin)
"""

_LOADING_TEST = """\
from structbind.testing import isolated_registry

# isort: split
from {package} import plugin


def test_the_plugin_loads() -> None:
    assert [info.error for info in isolated_registry(plugin).plugins()] == [None]
"""


def files(
    settings: Settings,
    titles: str,
    header: model.Header,
    bundle: Bundle,
    libraries: Sequence[Library],
    options: Sequence[str],
) -> dict[str, str | bytes]:
    """`options` are the compiler's flags that hold no path."""
    types = header.registered_types()
    blocks = bindings.declarations(header)
    data: dict[str, str | bytes] = {
        "py.typed": "",
        "plugin.names": "".join(f"{name}\n" for name in types),
        **{f"include/{path}": content for path, content in bundle.copies.items()},
    }
    stamp = None
    if header.in_shim():
        includes = "".join(
            f'#include "include/{path}"\n' if copied else f"#include <{path}>\n"
            for path, copied in bundle.headers
        )
        # The declarations say what the types are, which the shim's own text does not.
        seal = "\n".join(line for block in blocks for line in block)
        data["_shim.c"], stamp = shim.text(includes, header.in_shim(), seal)
    shipped = dict(_shipped(libraries))
    listed = [*data, *shipped]
    for path, source in shipped.items():
        if settings.package_folder / path != Path(source):
            data[path] = Path(source).read_bytes()
    code = {
        "_bindings.py": bindings.text(header, blocks, titles, libraries, stamp, bundle.short_names),
        "_runtime.py": resources.files(templates).joinpath("_runtime.py").read_text("utf-8"),
        "plugin.py": hooks.text(header, bundle, options, has_library=bool(libraries)),
    }
    package = settings.package
    test = _LAYOUT_TEST if types else _LOADING_TEST
    return {
        "README.md": readme.text(settings.name, titles, header, bundle.short_names),
        "setup.py": build.setup_script(
            package, listed, bundle, options, libraries, has_shim=bool(stamp)
        ),
        **{f"src/{package}/{path}": content for path, content in (code | data).items()},
        f"tests/test_{settings.name}.py": test.format(package=package),
    }


def _shipped(libraries: Sequence[Library]) -> Iterator[tuple[str, str]]:
    """The path in the package of each library that ships, and the file that it is."""
    for library in libraries:
        if library.shipped_as and library.folder and library.path:
            yield library.shipped_as, os.path.join(library.folder, library.file_name)
            folder = posixpath.dirname(library.shipped_as)
            for path in library.companions:
                yield posixpath.join(folder, os.path.basename(path)), path
