"""Random structs against the compilers. RANDOM_STRUCTS=20000 asks for a longer run."""

import os

import pytest
from layout_oracles import TRIPLES, ask_clang, described, needs_clang, run_on_host, set_bits
from random_structs import RandomStructs

import structbind as sb
from structbind._tools.verify import check_types

BATCH = 500
BATCHES = range(-(-int(os.environ.get("RANDOM_STRUCTS", BATCH)) // BATCH))


@needs_clang
@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("target", TRIPLES)
def test_layouts_equal_clangs(target, batch):
    structs = RandomStructs(f"{target} {batch}", BATCH)
    declared = structs.declare()
    names = {case.name: {member.c_name for member in case.members} for case in structs.cases}
    expected = ask_clang(structs.c, names, target)
    for case in structs.cases:
        assert described(declared[case.name], target) == expected[case.name], case.c


@pytest.mark.parametrize("batch", BATCHES)
def test_layouts_and_stored_bytes_equal_the_host_compilers(build_c, batch):
    structs = RandomStructs(f"host {batch}", BATCH, for_gcc=True)
    declared = structs.declare()
    statements = []
    for case in structs.cases:
        statements.append(f"SHAPE({case.name})")
        for member in case.members:
            kind, where = member.kind, f"{case.name}, {member.c_name}"
            statements.append(f"STORE({where}, -1)" if member.bits else f"OFFSET({where})")
            if kind.value is not None:
                statements.append(f"STORE({where}{kind.c_path}, {kind.c_value})")
    printed = iter(run_on_host(build_c, structs.c, statements))

    for case in structs.cases:
        struct = declared[case.name]
        size, alignment = map(int, next(printed).split())
        fields = {}
        for member in case.members:
            line = next(printed)
            if member.bits:
                fields[member.c_name] = set_bits(line, member.order)
            else:
                fields[member.c_name] = 8 * int(line), None
            if member.kind.value is not None:
                place, stored = f"s.{member.name}{member.kind.path}", next(printed)
                scope = {"s": struct(), "value": member.kind.value}
                exec(f"{place} = value", scope)
                assert bytes(scope["s"]).hex() == stored, (place, case.c)
                scope["s"] = sb.Pointer[struct].wrap(bytearray.fromhex(stored))[0]
                assert eval(place, scope) == member.kind.value, (place, case.c)
        assert described(struct) == (size, alignment, fields), case.c


def test_the_compiler_check_raises_no_false_alarm(tmp_path):
    structs = RandomStructs("verify", 200, for_gcc=True)
    declared = structs.declare()
    header = tmp_path / "random.h"
    header.write_text(structs.c)
    types = {case.name: declared[case.name] for case in structs.cases}
    assert [c for c in check_types(types, sb.Headers(header)) if c.status != "passed"] == []
