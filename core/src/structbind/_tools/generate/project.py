"""The files of a generated project."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from structbind._plugins.info import printable
from structbind._tools import scaffold
from structbind._tools.generate import model, render
from structbind._tools.generate.bundling import Bundle, Reference
from structbind._tools.generate.naming import LIBRARY
from structbind._tools.generate.source import INDENT, Brackets, Expression, lines, literal, prefixed

_MODULE = "c"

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

_README = """\
# {distribution}

A structbind plugin for {titles}, made by `structbind generate`.

```sh
pip install .
structbind types --plugin {name}
structbind verify {name}
```

Every type, constant and function is an attribute of `{package}`.

## Left out

{omissions}
"""


def files(
    name: str, header: model.Header, bundle: Bundle, library: str | None, defines: Sequence[str]
) -> dict[str, str | bytes]:
    package = f"structbind_{name}"
    titles = printable(", ".join(os.path.basename(path) for path, _ in bundle.headers))
    types = registered_types(header)
    omissions = (
        describe(omission, bundle.short_names.get(omission.place.file, omission.place.file))
        for omission in header.omissions()
    )
    doc = f"The declarations of {titles}, made by `structbind generate`."
    return {
        "README.md": _README.format(
            distribution=scaffold.distribution_name(name),
            titles=titles,
            name=name,
            package=package,
            omissions="\n".join(INDENT + line for line in omissions) or "Nothing.",
        ),
        "pyproject.toml": scaffold.pyproject(name, f"A structbind plugin for {titles}"),
        f"src/{package}/__init__.py": render.module(header.declarations, doc, library),
        f"src/{package}/plugin.py": _hooks(package, types, bundle, defines, bool(library)),
        f"src/{package}/py.typed": "",
        **{f"src/{package}/include/{path}": data for path, data in bundle.copies.items()},
        f"tests/test_{name}.py": (_LAYOUT_TEST if types else _LOADING_TEST).format(package=package),
    }


def describe(omission: model.Omission, file: str) -> str:
    where = f"{file or '<built-in>'}:{omission.place.line}"
    return printable(f"{where}: left out {omission.name}: {omission.reason}")


def registered_types(header: model.Header) -> dict[str, model.TypeDeclaration]:
    """The types by their names in the registry. A tag yields its name to a typedef."""
    types = [d for d in header.declarations if isinstance(d, model.TypeDeclaration)]
    typedefs = {d.c_name for d in types if d.c_spelling == d.c_name}
    return {
        d.python_name if d.c_spelling != d.c_name and d.c_name in typedefs else d.c_name: d
        for d in types
        if d.c_spelling and not d.problem
    }


def _hooks(
    package: str,
    types: dict[str, model.TypeDeclaration],
    bundle: Bundle,
    defines: Sequence[str],
    has_library: bool,
) -> str:
    table = [
        prefixed(f"{literal(name)}: ", render.registered(declaration, f"{_MODULE}."))
        for name, declaration in types.items()
    ]
    blocks = [
        _hook("structbind_types() -> dict[str, object]", Brackets("{", table, "}")),
        _hook(
            "structbind_headers() -> sb.Headers",
            Brackets("sb.Headers(", list(_header_arguments(types, bundle, defines)), ")"),
        ),
    ]
    if has_library:
        # Reading `path` opens the library, and the registry reports LibraryNotFoundError.
        report = Brackets("{", ['"available": True', f'"library": {_MODULE}.{LIBRARY}.path'], "}")
        blocks.append(_hook("structbind_probe() -> dict[str, object]", report))
    if bundle.copies:
        blocks.insert(0, ['INCLUDE = Path(__file__).with_name("include")'])
    imports = ["# isort: split", f"import {package} as {_MODULE}"] if types or has_library else []
    return render.with_preamble("The hooks that structbind calls.", blocks, imports)


def _hook(signature: str, result: Expression) -> list[str]:
    body = lines(prefixed("return ", result), indent=INDENT)
    return ["@sb.hookimpl", f"def {signature}:", *body]


def _header_arguments(
    types: dict[str, model.TypeDeclaration], bundle: Bundle, defines: Sequence[str]
) -> Iterator[Expression]:
    yield from map(_path, bundle.headers)
    flags = [
        *(_folder_flag("-I", folder) for folder in bundle.folders),
        *(_folder_flag("-idirafter", folder) for folder in bundle.last_resort),
        *(literal(f"-D{define}") for define in defines),
    ]
    if flags:
        yield Brackets("flags=[", flags, "]")
    spellings = {name: d.c_spelling for name, d in types.items() if d.c_spelling != name}
    if spellings:
        items = [f"{literal(name)}: {literal(text)}" for name, text in spellings.items()]
        yield Brackets("spellings={", items, "}")


def _folder_flag(flag: str, folder: Reference) -> str:
    return f'"{flag}" + str({_path(folder)})' if folder.copied else literal(flag + folder.path)


def _path(reference: Reference) -> str:
    if not reference.copied:
        return literal(reference.path)
    return "INCLUDE" if reference.path == os.curdir else f"INCLUDE / {literal(reference.path)}"
