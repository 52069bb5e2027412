"""Functions that no library exports: members of a table, and those that a loader finds."""

import gc
import json

import pytest

import structbind as sb

HEADER = """
typedef struct Thing Thing; typedef struct Device Device;
typedef float (*Reader)(Thing *thing, const int *at);
typedef struct Api {
    int (*Make)(const float *data, Thing **out);
    void (*Drop)(Thing *thing);
    Reader First, Other;
    const char *(*Explain)(int status);
    int (*Version)(const struct Api *self);
} Api;
const Api *get_api(void);
extern int live;
Device *device(int number); void *find(Device *device, const char *name);
int ext_number(Device *device); int ext_absent(Device *device); int ext_exported(Device *device);
"""
SOURCE = """
#include <stdlib.h>
#include <string.h>
struct Thing { const float *data; }; int live;
static int make(const float *d, Thing **o) {
    if (!d) return -1;
    live++; (*o = malloc(sizeof **o))->data = d; return 0;
}
static void drop(Thing *t) { live--; free(t); }
static float first(Thing *t, const int *at) { return t->data[at ? *at : 0]; }
static const char *explain(int status) { return "no data"; }
static int version(const Api *self) { return self == get_api(); }
static const Api table = {make, drop, first, first, explain, version};
const Api *get_api(void) { return &table; }
static int one(Device *d) { return 1; } static int two(Device *d) { return 2; }
Device *device(int number) { return (Device *)(&live + number); }
void *find(Device *d, const char *name) {
    return strcmp(name, "ext_number") ? 0 : d == device(0) ? one : two;
}
int ext_exported(Device *d) { return 3; }
"""
NOTES = """
Thing = { free = "Api.Drop" }
"Api.Make.return" = { fails = "< 0", message = "Api.Explain" }
"Api.Make.data" = { kept = "out", length = 1, null = true }
"Api.Make.out" = { owned = true }
"Api.First.at" = { default = 0 }
"ext_*" = { loader = "find" }
"""


@pytest.fixture(scope="module")
def made(project):
    return project(HEADER, SOURCE, notes=NOTES)


def test_a_member_has_keywords_and_contracts(made):
    c = made.module
    table, out = c.get_api()[0], sb.Pointer[sb.Pointer[c.Thing]]()
    with pytest.raises(sb.CallError, match="no data"):
        table.Make(None, out)
    table.Make(data=[1.5], out=out)
    gc.collect()
    assert (table.First(out[0]), c.live[0]) == (1.5, 1)
    del out
    assert c.live[0] == 0


def test_a_member_is_a_method_of_its_table(made):
    table = made.api.get_api()
    with table.make([2.5]) as thing:
        assert (table.first(thing), table.version()) == (2.5, 1)
    assert made.module.live[0] == 0


def test_members_that_share_a_typedef_have_their_own_notes(made):
    keys = [question["key"] for question in json.loads(made.audit("--json"))["open"]]
    assert [key for key in keys if key.startswith("Api.")] == ["Api.Other.at"]


def test_a_loader_is_asked_for_each_device(made):
    c = made.module
    assert [c.ext_number(c.device(n)) for n in (0, 1, 0)] == [1, 2, 1]
    assert c.ext_exported(c.device(0)) == 3
    with pytest.raises(sb.SymbolNotFoundError, match="find"):
        c.ext_absent(c.device(0))


def test_the_compiler_agrees_with_a_table_of_prototypes(made):
    made.verify()
