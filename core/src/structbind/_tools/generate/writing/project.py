"""The generated files of a project."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from structbind._tools.generate import model
from structbind._tools.generate.api.names import Names
from structbind._tools.generate.reading.compiler import options_for
from structbind._tools.generate.reading.cplusplus import is_cplusplus
from structbind._tools.generate.reading.libraries import Library
from structbind._tools.generate.settings import Settings
from structbind._tools.generate.writing import api, bindings, build, guards, hooks, readme, shim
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
    names: Names,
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
    folder = settings.package_folder.relative_to(settings.root).as_posix()
    compiled = [f"{folder}/_shim.c"] if header.in_shim() else []
    stamp = None
    if header.in_shim():
        includes = "".join(
            f'#include "include/{path}"\n' if copied else f"#include <{path}>\n"
            for path, copied in bundle.headers
        )
        # The declarations say what the types are, which the shim's own text does not.
        seal = "\n".join(line for block in blocks for line in block)
        data["_shim.c"], stamp = shim.text(includes, header.in_shim(), seal)
        for number, (source, path) in enumerate(bundle.sources.items(), 1):
            if is_cplusplus(source):
                name = f"_shim_{number}.cpp"
                inside = posixpath.relpath(f"/{path}", f"/{folder}")
                data[name] = guards.text(source, inside, header.functions())
                path = f"{folder}/{name}"
            compiled.append(path)
    shipped = dict(_shipped(libraries))
    for path, source in shipped.items():
        if settings.package_folder / path != Path(source):
            data[path] = Path(source).read_bytes()
    data |= bindings.files(
        header, blocks, titles, libraries, stamp, bundle.short_names, settings.library_variable
    )
    data |= api.files(header, names, titles)
    data["plugin.py"] = hooks.text(
        header, bundle, options_for("c", options), has_library=bool(libraries)
    )
    built_later = [library.shipped_as for library in libraries if library.shipped_as]
    listed = [path for path in (*data, *shipped, *built_later) if not path.endswith(".py")]
    made = {f"{folder}/{path}": content for path, content in data.items()}
    listing = readme.text(settings, titles, header, bundle.short_names)
    if settings.subpackage:
        return made | {f"{folder}/README.md": listing}
    test = _LAYOUT_TEST if types else _LOADING_TEST
    return made | {
        "README.md": listing,
        "setup.py": build.setup_script(settings, listed, compiled, bundle, options, libraries),
        f"tests/test_{settings.name}.py": test.format(package=settings.package),
    }


def outdated(settings: Settings, made: Container[str]) -> list[Path]:
    """The shim's files of an earlier run, which this one has no use for."""
    return [
        path
        for path in settings.package_folder.glob("_shim*.c*")
        if path.relative_to(settings.root).as_posix() not in made
        and path.read_bytes().startswith(shim.SIGNATURE.encode())
    ]


def _shipped(libraries: Sequence[Library]) -> Iterator[tuple[str, str]]:
    """The path in the package of each library that ships, and the file that it is."""
    for library in libraries:
        if library.shipped_as and library.folder and library.path:
            yield library.shipped_as, os.path.join(library.folder, library.file_name)
            folder = posixpath.dirname(library.shipped_as)
            for path in library.companions:
                yield posixpath.join(folder, os.path.basename(path)), path
