"""A generated module builds each name on first use, and is an ordinary module all the same."""

import importlib
import inspect
import itertools
import os
import pickle
import pydoc
import random
import shutil
import subprocess
import sys
import threading
import zipfile

import pytest

import structbind as sb
from structbind._codecs.fingerprint import fingerprint
from structbind._tools.generate.writing import module

CHAIN = 1200
HEADER = """
typedef struct Later *LaterHandle;
typedef struct Node Node;
typedef int (*Visit)(Node *node, struct List *list, LaterHandle later);
typedef enum { RED, GREEN, VERDANT = GREEN } Color;
struct List { Node *first; Visit visit; };
struct Node { Node *next; struct List *list; Color Color; };
struct Later { union { int whole; float part; }; };
/** A point on the screen. */
typedef struct { int x, y; } Point;
typedef Point Place;
#define LIMIT 7
#define paste(a, b) a##b
int abs(int n);
int walk(struct List *list, LaterHandle later, void (*done)(Place where));
extern int opterr;
"""
COPIES = itertools.count()


@pytest.fixture(scope="module")
def made(generate_from):
    chain = "".join(f"struct S{n + 1} {{ struct S{n} *before; }};\n" for n in range(CHAIN))
    header = f"struct List; {HEADER} struct S0 {{ int n; }};\n{chain}"
    return generate_from(header, "--library", "c", "--no-shim")


@pytest.fixture
def fresh(made, tmp_path, monkeypatch):
    """Import a copy of the package that nothing has used, after appending to its files."""
    monkeypatch.syspath_prepend(tmp_path)

    def load(change=lambda folder: None, **appended):
        name = f"lazy_copy{next(COPIES)}"
        shutil.copytree(made.folder / f"src/structbind_{made.name}", tmp_path / name)
        for stem, text in appended.items():
            with open(tmp_path / name / f"{stem}.py", "a") as file:
                file.write(text)
        change(tmp_path / name)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return load


def structs_of(package):
    ours = (cls for cls in sb.Struct.__subclasses__() if cls.__module__ == f"{package}._bindings")
    return sorted(cls.__name__ for cls in ours)


def test_only_what_a_name_needs_is_built(fresh):
    c = fresh()
    assert {"Point", "S1200", "opterr", "abs", "GREEN"} <= set(dir(c))
    assert structs_of(c.__name__) == []
    assert c.Place(x=3).x == 3
    assert structs_of(c.__name__) == ["Point"]
    assert c.Point is c._bindings.Point is vars(c)["Place"]


def test_the_registry_builds_only_the_type_that_it_is_asked_for(fresh):
    c = fresh()
    registry = sb.Registry()
    assert registry.register(importlib.import_module(f"{c.__name__}.plugin"), "c").types > CHAIN
    assert (registry.Sizeof.Point, registry.Sizeof.Color) == (8, 4)
    assert structs_of(c.__name__) == ["Point"]


def test_a_chain_longer_than_pythons_stack_is_built(fresh):
    assert sb.sizeof(getattr(fresh(), f"S{CHAIN}")) == sb.sizeof(sb.VoidPtr)


def facts(c, name):
    value = getattr(c, name)
    if isinstance(value, sb.Function):
        return str(inspect.signature(value)).replace(c.__name__, "")
    if hasattr(value, "__codec__"):
        fields = [
            (field.name, str(field.codec)) for field in getattr(value.__codec__, "fields", ())
        ]
        return value.__name__, fingerprint(value.__codec__), fields
    return repr(value)


def test_the_order_of_first_use_changes_nothing(fresh):
    first = fresh()
    names = [n for n in first._bindings.__all__ if not n[1:].isdigit() and n != "_library"]
    assert {"Node", "List", "Visit", "LaterHandle", "walk", "walk_done"} <= set(names)
    expected = {name: facts(first, name) for name in names}
    for seed in range(12):
        c = fresh()
        order = random.Random(seed).sample(names, len(names))
        assert {name: facts(c, name) for name in order} == expected, order
        node, later = c.Node(list=c.List()), c.Later(whole=5)
        assert type(node.list[0]) is c.List and c.LaterHandle.wrap(later)[0].whole == 5


def test_threads_that_race_for_a_name_get_one_object(fresh):
    c, barrier, found = fresh(), threading.Barrier(6), []

    def use(name):
        barrier.wait()
        getattr(c, name)
        found.append((c.Node, c.List, c.S90, type(c.List(first=c.Node()).first[0])))

    threads = [threading.Thread(target=use, args=(n,)) for n in ("Node", "List", "S90") * 2]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert found == [(c.Node, c.List, c.S90, c.Node)] * 6


FORKING = """
import os, sys, threading
import {package} as c

inside, forked = threading.Event(), threading.Event()

def pause(frame, event, argument):
    if event == "call" and frame.f_code.co_name == "Node":
        inside.set()
        forked.wait()

threading.setprofile(pause)
thread = threading.Thread(target=lambda: c.Node)
thread.start()
inside.wait()
if not (child := os.fork()):
    os._exit(type(c.List(first=c.Node()).first[0]) is not c.Node)
forked.set()
print(os.waitpid(child, 0)[1])
"""


def python(program, path):
    environment = os.environ | {"PYTHONPATH": str(path)}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=environment, text=True, timeout=120).strip()


def test_a_child_finishes_what_another_thread_was_building_at_the_fork(made):
    assert python(FORKING.format(package=f"structbind_{made.name}"), made.folder / "src") == "0"


def test_a_pickle_opens_in_a_process_that_has_built_nothing_and_from_a_zip(made, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in (made.folder / "src").glob("*/*.*"):
            archive.write(path, path.relative_to(made.folder / "src"))
    stored = pickle.dumps(made.module.Point(x=1, y=2))
    assert f"structbind_{made.name}._bindings".encode() in stored
    assert python(f"import pickle; print(pickle.loads({stored!r}).y)", tmp_path / "all.zip") == "2"


def test_a_star_import_and_help_see_every_name_and_the_authors(fresh):
    c = fresh(__init__="def mine(): ...\n")
    taken = {}
    exec(f"from {c.__name__} import *", taken)
    assert {"Point", "LIMIT", "GREEN", "abs", "S7", "mine"} <= taken.keys()
    assert not {"opterr", "paste", "_library", "__getattr__"} & taken.keys()
    assert "A point on the screen." in pydoc.render_doc(c.Point)
    assert "walk" in dict(inspect.getmembers(c))
    assert inspect.getsource(inspect.unwrap(c.abs)).startswith("@_library.function\ndef abs(")


def test_the_authors_init_can_use_any_name_without_building_the_rest(fresh):
    code = "TWICE = 2 * LIMIT\ndef origin() -> 'Later | None': return Point(x=abs(-4))\n"
    c = fresh(__init__=code)
    assert (c.TWICE, c.origin().x) == (14, 4)
    assert inspect.get_annotations(c.origin, eval_str=True)["return"] == c.Later | None
    assert "Node" not in structs_of(c.__name__)
    assert fresh(__init__="FOUND = globals()['LIM' + str('IT')]\n").FOUND == 7


def test_a_name_that_is_left_out_or_unknown_says_so(fresh):
    c = fresh()
    with pytest.raises(AttributeError, match=f"{c.__name__} lacks paste: input.h:.*##"):
        c.paste
    with pytest.raises(AttributeError, match="has no attribute 'Poin'"):
        c.Poin
    assert "paste" not in dir(c)


def test_a_stub_that_was_edited_or_given_windows_line_ends_is_still_read_rightly(fresh):
    def edit(folder):
        stub = folder / "_bindings.pyi"
        text = stub.read_bytes().replace(b"LIMIT = 7", b"# Mine.\nLIMIT = 700")
        stub.write_bytes(text.replace(b"\n", b"\r\n"))

    c = fresh(edit)
    assert (c.LIMIT, c.abs(-2), c.Point.__doc__) == (700, 2, "A point on the screen.")


def test_a_running_program_outlives_the_removal_of_its_package(fresh):
    c = fresh()
    shutil.rmtree(c.__path__[0])
    assert c.Point(y=2).y == 2


def test_a_missing_stub_is_named(fresh):
    with pytest.raises(ImportError, match=r"_bindings\.pyi.*package's data"):
        fresh(lambda folder: (folder / "_bindings.pyi").unlink())


def test_a_long_enum_is_the_class_that_python_makes_of_its_statement(generate_from):
    members = "".join(f"/** E{n} = 1 */\nE{n} = {n * 3 % 50 - 9},\n" for n in range(70))
    made = generate_from(f'/** "Many" \\ kinds */\nenum Kind {{ {members} {"L" * 90} = 0x7FFF }};')
    plain = {"__name__": made.module.Kind.__module__}
    exec(made.source, plain)

    def state(cls):
        tables = {k: repr(v) for k, v in vars(cls).items() if isinstance(v, list | dict | str)}
        members = {name: repr(vars(getattr(cls, name))) for name in cls.__members__}
        return (
            tables,
            members,
            dir(cls),
            repr(list(cls)),
            cls(0x7FFF).name,
            type(cls),
            cls.__bases__,
        )

    assert state(made.module.Kind) == state(plain["Kind"])
    assert pickle.loads(pickle.dumps(made.module.E51)) is made.module.Kind.E1


def test_a_class_builds_each_method_on_first_use(fresh):
    shape = [
        "class Shape(c.Point):",
        "    @staticmethod",
        '    def corner(kind: "Other") -> c.Node: return Other',
        *module.left_out("free", 'say "Shape.free" = { consumed = true }', "    "),
        "    @property",
        "    def area(self) -> int: return self.x * self.y",
    ]

    def add(folder):
        blocks = [shape, ["class Other(c.Later):", "    pass"]]
        for name, text in module.lazy(
            "more", "More.", blocks, ["from . import _bindings as c"]
        ).items():
            (folder / name).write_bytes(text.encode())

    c = fresh(add)
    more = importlib.import_module(f"{c.__name__}.more")
    assert more.Shape(x=2, y=3).area == 6
    assert structs_of(c.__name__) == ["Point"]
    assert more.Shape.corner(None) is more.Other
    assert more.Shape.corner.__qualname__ == "Shape.corner"
    for holder in (more.Shape, more.Shape()):
        with pytest.raises(AttributeError, match='Shape lacks free: say "Shape.free" = '):
            holder.free
    assert "corner(kind" in pydoc.render_doc(more, renderer=pydoc.plaintext)
