"""Names, filters, clashes and `Sizeof`, in private registries."""

import ctypes
import inspect
from types import SimpleNamespace
from typing import Annotated

import pytest

import structbind as sb


class Point(sb.Struct):
    tag: sb.uint8
    x: sb.float64
    from_: Annotated[sb.uint32, sb.Name("from"), sb.Bits(3)]


class SamePoint(sb.Struct):
    tag: sb.c_uchar
    x: sb.float64
    source: Annotated[sb.c_uint, sb.Name("from"), sb.Bits(3)]


class Pair(sb.Struct):
    a: sb.int32
    b: sb.int32


class Swapped(sb.Struct):
    b: sb.int32
    a: sb.int32


class Device(sb.Opaque):
    pass


def plugin(types):
    return SimpleNamespace(structbind_types=sb.hookimpl(lambda: types))


def registry_of(**plugins):
    registry = sb.Registry()
    for name, types in plugins.items():
        registry.register(plugin(types), name=name)
    return registry


@pytest.fixture
def registry():
    return registry_of(
        shapes={"Point": Point, "Pair": Pair, "ns::Pair": Pair},
        basic={"word": sb.uint16, "Device": Device, "handle": sb.Pointer[Device]},
    )


def test_a_new_registry_is_empty_and_private(registry):
    assert (sb.Registry().plugins(), sb.Registry().types(), len(sb.Registry())) == ([], [], 0)
    assert "Point" in registry
    assert "Point" not in sb.Registry()


def test_a_type_is_described_as_ctypes_lays_it_out(registry):
    class Peer(ctypes.Structure):
        _fields_ = (("tag", ctypes.c_uint8), ("x", ctypes.c_double), ("bits", ctypes.c_uint32, 3))

    info = registry["Point"]
    assert (info.name, info.plugin, info.kind, info.type) == ("Point", "shapes", "struct", Point)
    assert (info.size, info.alignment) == (ctypes.sizeof(Peer), ctypes.alignment(Peer))
    assert [(field.name, field.c_name, field.offset) for field in info.fields] == [
        ("tag", "tag", Peer.tag.offset),
        ("x", "x", Peer.x.offset),
        ("from_", "from", Peer.bits.offset),
    ]


def test_an_opaque_type_registers_and_has_no_size(registry):
    info = registry["Device"]
    assert (info.kind, info.size, info.alignment, info.fields) == ("opaque", None, None, ())
    with pytest.raises(sb.LayoutError, match="Device"):
        registry.Sizeof.Device


def test_names_are_listed_in_order(registry):
    assert list(registry) == ["Device", "Pair", "Point", "handle", "ns::Pair", "word"]
    assert len(registry) == 6
    assert [(p.name, p.types, p.distribution) for p in registry.plugins()] == [
        ("basic", 3, None),
        ("shapes", 3, None),
    ]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"plugin": "basic"}, ["Device", "handle", "word"]),
        ({"kind": "pointer"}, ["handle"]),
        ({"pattern": "P*"}, ["Pair", "Point"]),
        ({"pattern": "p*"}, []),
        ({"plugin": "shapes", "kind": "struct", "pattern": "*Pair"}, ["Pair", "ns::Pair"]),
    ],
)
def test_filters_narrow_the_list(registry, filters, names):
    assert [info.name for info in registry.types(**filters)] == names


def test_a_wrong_filter_is_an_error_and_not_an_empty_list(registry):
    with pytest.raises(sb.PluginError, match="unknown plugin 'shape'; did you mean 'shapes'"):
        registry.types(plugin="shape")
    with pytest.raises(sb.PluginError, match="structbind-vulkan-amd is not in this registry"):
        registry.types(plugin="vulkan_amd")
    with pytest.raises(ValueError, match="the kinds are struct, union"):
        registry.types(kind="class")


def test_a_cxx_name_is_not_taken_for_a_qualified_one(registry):
    assert registry["ns::Pair"].name == registry["shapes:ns::Pair"].name == "ns::Pair"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Piont", "unknown type 'Piont'; did you mean 'Point'?"),
        ("WORD", "unknown type 'WORD'; did you mean 'word'?"),
        ("zzz", "unknown type 'zzz'"),
        ("\x1b[2J", "unknown type '\\x1b[2J'"),
        ("basic:Point", "unknown type 'basic:Point'; did you mean 'shapes:Point'?"),
        ("basic:wrd", "unknown type 'basic:wrd'; did you mean 'word'?"),
        (
            "zzz:word",
            "unknown type 'zzz:word': unknown plugin 'zzz'; the plugins are basic, shapes",
        ),
    ],
)
def test_an_unknown_name_gets_the_closest_match(registry, name, message):
    with pytest.raises(sb.UnknownTypeError) as caught:
        registry[name]
    assert str(caught.value) == message
    assert name not in registry


def test_every_first_party_type_names_its_distribution():
    installed = sb.Registry()
    installed.load(only=["bullet_opencl", "jocl_sizeof", "onnxruntime", "vulkan_amd"], strict=True)
    distributions = {plugin.name: plugin.distribution for plugin in installed.plugins()}
    hints = {}
    for info in installed.types():
        with pytest.raises(sb.UnknownTypeError) as caught:
            sb.Registry()[info.name]
        hint = hints.setdefault(info.name, [str(caught.value)])
        hint.append(distributions[info.plugin])
    assert len(hints) > 62
    assert [
        name for name, (text, *owners) in hints.items() if not any(o in text for o in owners)
    ] == []


@pytest.mark.parametrize("name", ["cl_mem", "jocl_sizeof:cl_mem", "Point", "shapes:Point"])
def test_an_empty_registry_advises_loading_and_not_installing(name):
    with pytest.raises(sb.UnknownTypeError, match=r"load\(\)") as caught:
        sb.Registry()[name]
    assert "install" not in str(caught.value)


def test_a_name_that_is_not_text_is_a_type_error(registry):
    with pytest.raises(TypeError, match="not int"):
        registry[3]
    assert 3 not in registry


def test_a_bare_name_works_where_the_layouts_agree():
    registry = registry_of(second={"P": SamePoint}, first={"P": Point})
    assert registry["P"].type is Point
    assert registry["second:P"].type is SamePoint
    assert [info.plugin for info in registry.types()] == ["first", "second"]


def test_a_bare_name_comes_from_the_plugin_that_pluggy_would_call_first():
    options = {
        "a": {"trylast": True},
        "b": {},
        "c": {"tryfirst": True},
        "d": {},
        "e": {"tryfirst": True},
        "f": {"trylast": True},
    }
    registry = sb.Registry()
    for name, chosen in reversed(options.items()):
        hook = sb.hookimpl(**chosen)(lambda: {"T": sb.int32})
        registry.register(SimpleNamespace(structbind_types=hook), name=name)
    winners = []
    while "T" in registry:
        winners.append(registry["T"].plugin)
        registry.unregister(winners[-1])
    assert winners == ["c", "e", "b", "d", "a", "f"]


@pytest.mark.parametrize("name", ["bullet_opencl", "jocl_sizeof", "onnxruntime", "vulkan_amd"])
def test_a_first_party_plugin_keeps_its_names_from_one_that_sorts_earlier(name):
    registry = sb.Registry()
    registry.load(only=[name], strict=True)
    types = {info.name: info.type for info in registry.types()}
    registry.register(plugin(types), name="aaa")
    assert {registry[each].plugin for each in types} == {name}


def test_a_vector_agrees_with_a_union_of_its_size_and_alignment():
    class AsUnion(sb.Union, align=8):
        s: Annotated[sb.Array[sb.float32], sb.Length(2)]

    as_vector = Annotated[sb.Vector[sb.float32], sb.Length(2)]
    assert registry_of(a={"float2": as_vector}, b={"float2": AsUnion}).Sizeof.float2 == 8


@pytest.mark.parametrize("other", [Point, Swapped, sb.int64, Device])
def test_a_bare_name_raises_where_the_layouts_differ(other):
    registry = registry_of(one={"T": Pair}, two={"T": other})
    with pytest.raises(sb.AmbiguousTypeError, match=r"'one:T' \(struct, size 8.* or 'two:T'"):
        registry["T"]
    assert (registry["one:T"].type, registry["two:T"].type) == (Pair, other)


def test_sizeof_answers_by_attribute_and_by_item(registry):
    sizes = registry.Sizeof
    assert [sizes.word, sizes.word, sizes["word"], sizes["basic:word"]] == [2, 2, 2, 2]
    with pytest.raises(sb.UnknownTypeError, match="did you mean 'word'"):
        sizes.wrd


def test_sizeof_lists_exactly_the_names_that_have_a_size(registry):
    sizes = registry.Sizeof
    assert list(sizes) == ["Pair", "Point", "handle", "ns::Pair", "word"]
    assert dir(sizes) == ["Pair", "Point", "handle", "word"]
    assert dict(inspect.getmembers(sizes))["Pair"] == 8
    for name, present in (("word", True), ("Device", False), ("absent", False)):
        assert (hasattr(sizes, name), name in sizes) == (present, present)


def test_sizeof_never_goes_stale(registry):
    sizes = registry.Sizeof
    assert (sizes.word, hasattr(sizes, "late")) == (2, False)
    registry.register(plugin({"word": sb.uint64, "late": sb.int8}), name="rival")
    with pytest.raises(sb.AmbiguousTypeError):
        sizes.word
    assert sizes.late == 1
    registry.unregister("basic")
    assert sizes.word == 8
    registry.unregister("rival")
    assert not hasattr(sizes, "word")


@pytest.mark.parametrize("name", ["keys", "get", "_catalog", "registry", "__m128", "_size", "mro"])
def test_no_type_name_collides_with_an_attribute_of_sizeof(name):
    assert getattr(registry_of(odd={name: sb.int16}).Sizeof, name) == 2


def test_a_type_with_a_dunder_name_is_reached_by_item_and_harms_nothing():
    sizes = registry_of(odd={"__class__": sb.int16, "__catalog__": sb.int8}).Sizeof
    assert (sizes["__class__"], sizes["__catalog__"], sizes["__class__"]) == (2, 1, 2)
    assert sizes.__class__ is type(sizes)


def test_sizeof_is_read_only(registry):
    assert registry.Sizeof.word == 2
    with pytest.raises(AttributeError, match="read-only"):
        registry.Sizeof.word = 4
    with pytest.raises(AttributeError, match="read-only"):
        del registry.Sizeof.word
    assert registry.Sizeof.word == 2


def test_the_shared_sizeof_follows_the_shared_registry():
    sb.registry().register(plugin({"only_in_this_test": Pair}), name="temporary")
    try:
        assert sb.Sizeof.only_in_this_test == sb.sizeof("only_in_this_test") == 8
    finally:
        sb.registry().unregister("temporary")
    assert not hasattr(sb.Sizeof, "only_in_this_test")
