"""No two modules of the core need each other at run time, imports inside functions included.

`lint-imports` holds the order of the rooms. This holds the modules within each.
"""

import ast
import graphlib
import shutil
from pathlib import Path

import pytest

import structbind

PACKAGE = Path(structbind.__file__).parent


def imports_that_run(node):
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    for_checkers = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if for_checkers else ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from imports_that_run(child)


def graph_of(package):
    """Each module, and the modules of the package that it imports."""
    paths = {
        ".".join(("structbind", *path.relative_to(package).with_suffix("").parts)).removesuffix(
            ".__init__"
        ): path
        for path in [*package.rglob("*.py"), package / "_native.pyi"]
    }
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        if path.suffix == ".pyi":
            continue
        for node in imports_that_run(ast.parse(path.read_bytes())):
            assert not getattr(node, "level", 0), f"{name} has a relative import"
            for alias in node.names:
                holder = getattr(node, "module", None)
                whole = f"{holder}.{alias.name}" if holder else alias.name
                graph[name] |= {whole if whole in paths else holder} & paths.keys()
    return graph


def test_the_modules_can_be_put_in_an_order():
    order = list(graphlib.TopologicalSorter(graph_of(PACKAGE)).static_order())
    assert order.index("structbind._codecs.codec") < order.index("structbind._types.pointer")


def test_a_backward_import_inside_a_function_is_noticed(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("*.so"))
    with open(package / "_types" / "views.py", "a") as views:
        views.write("\ndef late():\n    from structbind._types import pointer\n")
    with pytest.raises(graphlib.CycleError, match="structbind._types.views"):
        graphlib.TopologicalSorter(graph_of(package)).prepare()
