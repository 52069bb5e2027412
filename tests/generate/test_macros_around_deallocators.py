"""A macro that calls a deallocator has another address, and must still free only once."""

import pytest

HEADER = """
typedef struct q_db q_db;
typedef struct { int size; } q_buf;
q_db *q_db_new(void);
void q_db_drop(q_db *db);
int q_send(q_db *db);
void q_buf_init(q_buf *out);
void q_buf_clear(q_buf *buf);
int *q_number(void);
void q_free_at(void *memory, int line);
int *q_other(void);
void q_free(void *memory);
int q_ends(void);
#define q_plain(db) q_db_drop(db)
#define q_statement(db) do { q_db_drop(db); } while (0)
#define q_cast(db) ((void)q_db_drop((q_db *)(db)))
#define q_free_here(memory) q_free_at(memory, 0)
#define Q_OTHER_FREE(memory) q_free(memory)
#define q_buf_bye(buf) q_buf_clear(buf)
#define q_sent(db) (q_send(db) == 0)
"""
SOURCE = """
static int ends, objects[100], *next = objects;
int q_ends(void) { return ends; }
q_db *q_db_new(void) { return (q_db *)next++; }
int *q_number(void) { return next++; }
int *q_other(void) { return next++; }
void q_db_drop(q_db *db) { ends++; }
void q_free_at(void *memory, int line) { ends++; }
void q_free(void *memory) { ends++; }
int q_send(q_db *db) { return -1; }
void q_buf_init(q_buf *out) {}
void q_buf_clear(q_buf *buf) {}
"""
NOTES = """
q_db = { free = "q_db_drop" }
q_buf = { dispose = "q_buf_clear" }
"q_db_new.return" = { owned = true }
"q_buf_init.out" = { out = true }
"q_free_at.line" = { default = 0 }
"q_number.return" = { owned = "q_free_at" }
"q_other.return" = { owned = "Q_OTHER_FREE" }
"q_send.db" = { consumed = "unless_failed" }
"q_send.return" = { fails = "< 0" }
"""


@pytest.fixture(scope="module")
def c(project):
    return project(HEADER, SOURCE, notes=NOTES).build_shim().module


@pytest.mark.parametrize(
    ("make", "free"),
    [
        ("q_db_new", "q_plain"),
        ("q_db_new", "q_statement"),
        ("q_db_new", "q_cast"),
        ("q_number", "q_free_here"),
        ("q_other", "q_free"),
    ],
)
def test_the_object_is_freed_once(c, make, free):
    before = c.q_ends()
    owner = getattr(c, make)()
    getattr(c, free)(owner)
    assert owner.is_null
    del owner
    assert c.q_ends() == before + 1


@pytest.mark.parametrize(
    ("name", "reason"),
    [("q_buf_bye", "call q_buf_clear instead"), ("q_sent", "hides whether q_send has freed")],
)
def test_one_that_no_contract_can_describe_is_left_out(c, name, reason):
    with pytest.raises(AttributeError, match=reason):
        getattr(c, name)
