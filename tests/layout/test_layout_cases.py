"""The declarations that binding tools commonly get wrong, on every target and byte for byte."""

import json
from pathlib import Path

import layout_cases
import pytest
from layout_oracles import TRIPLES, ask_clang, described, needs_clang, run_on_host

import structbind as sb
from structbind._tools.verify import check_types

HEADER = Path(__file__).with_name("layouts.h")
RECORDED = json.loads(HEADER.with_name("layouts.x86_64-linux.json").read_text())
CASES = {name: getattr(layout_cases, name) for name in RECORDED}

# What to store in each field that takes no plain integer: Python place and value, then C's.
STORES = {
    ("GpuRecord", "basis"): ("basis[1][2]", 1.5, "basis[1][2]", "1.5"),
    ("PackedAligned", "level"): ("level", -0.1, "level", "-0.1"),
    ("OverAligned", "counters"): ("counters[2]", 0xFFFEFDFC, "counters[2]", "0xFFFEFDFC"),
    ("Particle", "position"): ("position[2]", 0.1, "position[2]", "0.1"),
    ("Particle", "mass"): ("mass", 0.1, "mass", "0.1"),
    ("Variant", "real"): ("real", 0.1, "real", "0.1"),
    ("Variant", "raw"): ("raw[10]", 200, "raw[10]", "200"),
    ("EnumSizes", "tint"): ("tint", layout_cases.Tint.FULL, "tint", "TINT_FULL"),
    ("EnumSizes", "fault"): ("fault", layout_cases.Fault.LOST, "fault", "FAULT_LOST"),
    ("EnumSizes", "span"): ("span", layout_cases.Span.HUGE, "span", "SPAN_HUGE"),
    ("MacroSized", "name"): ("name", "x", "name[0]", "'x'"),
    ("MacroSized", "rows"): ("rows[2]", 0xFEDC, "rows[2]", "0xFEDC"),
    ("MacroSized", "pad"): ("pad", b"\0\0\xff", "pad[2]", "255"),
    ("ChainNode", "pNext"): (
        "pNext",
        sb.Pointer[layout_cases.ChainNode].from_address(0x1230),
        "pNext",
        "(void *)0x1230",
    ),
    ("ChainNode", "device"): (
        "device",
        sb.Pointer[layout_cases.OpaqueDevice].from_address(0x4560),
        "device",
        "(void *)0x4560",
    ),
    ("ChainNode", "visit"): (
        "visit",
        layout_cases.Visit.from_address(0x7890),
        "visit",
        "(void *)0x7890",
    ),
    ("FlexTail", "items"): ("items[2]", 0xFEDC, "items[2]", "0xFEDC"),
    ("PaddedOuter", "pair"): ("pair[1].rank", 9, "pair[1].rank", "9"),
    ("PaddedOuter", "label"): ("label", "x", "label[0]", "'x'"),
    ("SmallUnion", "real"): ("real", 0.1, "real", "0.1"),
}


@pytest.mark.parametrize("name", CASES)
def test_layout_equals_the_recorded_one(name):
    layout = sb.layout(CASES[name], target="x86_64-linux")
    recorded = RECORDED[name]
    assert (layout.size, layout.alignment) == (recorded["size"], recorded["align"])
    assert [field.c_name for field in layout.fields] == list(recorded["fields"])
    for field in layout.fields:
        facts = recorded["fields"][field.c_name]
        assert (field.bit_offset, field.bit_width) == (facts.get("bit"), facts.get("width"))
        if "ones" in facts:
            touched = [i for i, byte in enumerate(bytes.fromhex(facts["ones"])) if byte]
            assert (field.offset, field.size) == (touched[0], len(touched))
        else:
            assert (field.offset, field.size) == (facts["offset"], facts["size"])


@needs_clang
@pytest.mark.parametrize("target", TRIPLES)
def test_layouts_equal_clangs(target):
    members = {name: set(recorded["fields"]) for name, recorded in RECORDED.items()}
    expected = ask_clang(HEADER.read_text(), members, target)
    assert {name: described(struct, target) for name, struct in CASES.items()} == expected
    assert {n: sb.sizeof(s, target=target) for n, s in CASES.items()} == {
        name: size for name, (size, _, _) in expected.items()
    }


@pytest.mark.parametrize("target", [None, *(pytest.param(t, marks=needs_clang) for t in TRIPLES)])
def test_the_compiler_check_passes_them(target):
    checks = check_types(CASES, sb.Headers(HEADER), target)
    assert [(check.name, check.status) for check in checks] == [(n, "passed") for n in CASES]


def store_for(name, field):
    if (name, field.name) in STORES:
        return STORES[name, field.name]
    if field.bit_width is None:
        value = int.from_bytes(bytes(range(1, field.size + 1)))
    elif RECORDED[name]["fields"][field.c_name]["signed"]:
        value = -1
    else:
        value = 2**field.bit_width - 1
    return field.name, value, field.c_name, str(value)


def test_bytes_written_through_each_field_equal_those_c_writes(build_c):
    stores = {
        (name, field.name): store_for(name, field)
        for name, struct in CASES.items()
        for field in sb.layout(struct).fields
    }
    statements = [f"STORE({n}, {place}, {value})" for (n, _), (*_, place, value) in stores.items()]
    expected = dict(zip(stores, run_on_host(build_c, HEADER.read_text(), statements), strict=True))
    written = {}
    for (name, field), (place, value, _, _) in stores.items():
        struct = sb.allocate(CASES[name], 3) if name == "FlexTail" else CASES[name]()
        exec(f"struct.{place} = value", {"struct": struct, "value": value})
        written[name, field] = bytes(struct).hex()
    assert written == expected
