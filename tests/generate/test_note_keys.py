"""What the key of a note matches, and where notes come from."""

import json
import re

import pytest

import structbind as sb

HEADER = """
#include <stddef.h>
typedef struct kv_row kv_row; typedef int kv_status; struct kv_box { int n; };
int kv_typed(kv_row **out, const kv_row **lent, kv_row *const *rows, kv_row ***deep, kv_row *row,
             struct kv_box *box, unsigned *u, kv_status *status, int *i, const char *text);
void kv_wipe(void *to, size_t n);
void kv_smear(void *to, size_t count, size_t size);
#define kv_wipe_all(to, n) kv_wipe(to, n)
#define kv_wipe_8(to) kv_wipe(to, 8)
#define KV_BLOCK 16
"""
SOURCE = "void kv_wipe(void *to, size_t n) {} void kv_smear(void *to, size_t c, size_t s) {}"
WIPE = '"kv_wipe.to" = { length = "n" }'


@pytest.mark.parametrize(
    ("c_type", "matched"),
    [
        ("kv_* **", ["out"]),
        ("*kv_row  **", ["out", "lent"]),
        ("kv_row *const *", ["rows"]),
        ("* ***", ["deep"]),
        ("kv_* *", ["box", "status"]),
        ("struct kv_box *", ["box"]),
        ("unsigned *", ["u"]),
        ("int *", ["i"]),
        ("const char *", ["text"]),
    ],
)
def test_a_key_chooses_by_the_type_as_the_header_spells_it(project, c_type, matched):
    notes = f'"kv_typed.*: {c_type}" = {{ length = 77 }}'
    made = project(HEADER, libraries=["c"], only=["kv_typed"], notes=notes)
    assert re.findall(r"(\w+): Annotated\[[^:]*sb\.Length\(77\)", made.source) == matched


def test_a_pattern_passes_over_a_match_for_which_its_value_names_nothing(project):
    notes = (
        '"kv_smear.to" = { length = "(count + 1) * size + KV_BLOCK" }\n"kv_*.to" = { length = "n" }'
    )
    lib = project(HEADER, SOURCE, notes=notes, shim=False).module
    lib.kv_smear(bytearray(22), 2, 2)
    with pytest.raises(ValueError, match="count"):
        lib.kv_smear(bytearray(21), 2, 2)
    with pytest.raises(ValueError, match="n"):
        lib.kv_wipe(bytearray(4), 5)


def test_a_macro_has_the_notes_of_the_function_that_it_calls(project):
    lib = project(HEADER, SOURCE, notes=WIPE, only=["kv_wipe_*"]).build_shim().module
    lib.kv_wipe_all(bytearray(4), 4)
    lib.kv_wipe_8(bytearray(8))
    with pytest.raises(ValueError, match="to"):
        lib.kv_wipe_all(bytearray(4), 5)
    with pytest.raises(ValueError, match="to"):
        lib.kv_wipe_8(bytearray(7))


def test_the_authors_notes_override_those_of_a_file(project):
    shared = f'[tool.structbind.notes]\n{WIPE}\n"kv_smear.to" = {{ length = 99 }}'
    notes = '"kv_smear.to" = { length = 2 }'
    files = {"shared.toml": shared}
    lib = project(HEADER, SOURCE, notes=notes, files=files, notes_from="shared.toml").module
    lib.kv_smear(bytearray(2), 0, 0)
    with pytest.raises(ValueError, match="to"):
        lib.kv_wipe(bytearray(4), 5)


@pytest.fixture
def reads_json():
    class Plugin:
        @sb.hookimpl
        def structbind_types(self):
            return {}

        @sb.hookimpl
        def structbind_notes(self, path):
            return json.loads(path.read_text()) if path.suffix == ".json" else None

    sb.registry().register(Plugin(), "reads_json")
    yield
    sb.registry().unregister("reads_json")


def test_a_plugin_may_know_more_than_the_headers_declare(project, reads_json):
    notes = {
        "kv_elsewhere.to": {"length": "n"},
        "kv_smear.to": {"length": "renamed"},
        "kv_wipe.to": {"length": "n"},
    }
    made = project(HEADER, SOURCE, files={"kv.json": json.dumps(notes)}, notes_from=["kv.json"])
    assert "passed over 1 of a plugin's notes, such as the note 'kv_smear.to' in kv" in made.stderr
    with pytest.raises(ValueError, match="to"):
        made.module.kv_wipe(bytearray(4), 5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("kv.xml", "<kv/>", "no installed plugin reads notes from it"),
        ("kv.json", "[1]", "structbind_notes returned list"),
        ("kv.json", "{", "structbind_notes raised JSONDecodeError"),
        ("kv.toml", "", "has no [tool.structbind.notes] table"),
        ("kv.toml", WIPE, "'kv_wipe.to' looks like a note, but it is in no table"),
        (
            "kv.toml",
            "[tool.structbind.notes]\nkv_wip.to = {out = true}",
            "in kv.toml: 'kv_wip' mat",
        ),
    ],
)
def test_a_file_that_gives_no_notes_is_an_error(project, reads_json, name, text, message):
    made = project(HEADER, libraries=["c"], files={name: text}, notes_from=[name])
    assert made.status == 1 and message in made.stderr


@pytest.mark.parametrize(
    "table",
    ["tools.structbind.notes", "tool.structbnd.notes", "tool.notes", "notes", "Tool.structbind"],
)
def test_notes_under_a_misspelt_table_are_refused(project, table):
    made = project(HEADER, notes=f"[{table}]\n{WIPE}")
    assert made.status == 1 and f"it is under [{table}]; notes go under" in made.stderr


def test_the_tables_of_other_tools_are_left_alone(project):
    notes = '[tool.other.job]\ncheck = true\n[tool.uv.sources]\nx = { name = "y" }'
    assert project("struct a { int x; };", notes=notes).status == 0


def test_a_new_project_takes_a_file_of_notes_from_beside_it(generate, tmp_path):
    (tmp_path / "kv.h").write_text("void *memset(void *to, int byte, __SIZE_TYPE__ n);")
    (tmp_path / "kv.toml").write_text('[tool.structbind.notes]\n"memset.to" = { length = "n" }')
    options = ("--library", "c", "--notes-from", tmp_path / "kv.toml")
    lib = generate(tmp_path / "kv.h", *options, out=tmp_path / "new").module
    with pytest.raises(ValueError, match="to"):
        lib.memset(bytearray(4), 0, 5)


def test_a_file_of_notes_can_be_added_in_a_projects_folder(project, generate_again):
    files = {"kv.toml": '[tool.structbind.notes]\n"memset.to" = { length = "n" }'}
    header = "void *memset(void *to, int byte, __SIZE_TYPE__ n);"
    made = project(header, files=files, libraries=["c"])
    assert generate_again(made, "--notes-from", made.folder / "kv.toml").status == 0
    assert generate_again(made, "--check").status == 0
    with pytest.raises(ValueError, match="to"):
        made.module.memset(bytearray(4), 0, 5)


def test_keys_without_quotes_apply_in_the_order_in_which_they_are_written(project):
    notes = """
        same.value = { default = 1 }
        "*.return" = { fails = "< 0" }
        same.return = { fails = false }
    """
    made = project("int same(int value);", "int same(int value) { return value; }", notes=notes)
    assert made.module.same(-1) == -1


@pytest.mark.parametrize("spelling", ["long int", "signed long", "long unsigned int", "short int"])
def test_a_key_may_spell_an_integer_type_as_the_header_does(project, spelling):
    header = f"{spelling} one(void); int other(void);"
    source = f"{spelling} one(void) {{ return 1; }} int other(void) {{ return 1; }}"
    c = project(header, source, notes=f'"*.return: {spelling}" = {{ fails = "!= 0" }}').module
    assert c.other() == 1
    with pytest.raises(sb.CallError):
        c.one()


def test_a_default_that_does_not_fit_is_refused(project):
    made = project("void f(unsigned char small);", notes='"f.small" = { default = 300 }')
    assert made.status == 1 and "the default 300 does not fit f.small" in made.stderr
