"""What `structbind suggest` drafts from each convention, and what it must leave open."""

import contextlib
import gc
import io
import tomllib

import pytest

from structbind._tools.cli import main
from structbind._tools.generate import command, model, settings
from structbind._tools.generate.shaping.keys import Index

HEADER = """
#include <stddef.h>
typedef struct kv_db kv_db; typedef struct kv_row kv_row; typedef struct kv_txn kv_txn;
typedef struct kv_ink kv_ink; typedef struct kv_leaf kv_leaf; typedef struct kv_value kv_value;
typedef struct { int x, y; } kv_point;
typedef struct { char *text; size_t used; } kv_buf;
typedef struct { char *message; } kv_error;
typedef struct { kv_leaf *first; } kv_tree;
typedef struct { int width; } kv_frame; typedef struct { size_t v_size; void *v_data; } kv_val;
typedef struct kv_list { struct kv_list *next; } kv_list;
typedef enum { KV_OK, KV_DONE, KV_ERROR_FULL } kv_status;
typedef enum { KV_WARNING_OLD = -1, KV_ZERO_ERROR, KV_BAD_ERROR } kv_error_code;
typedef void (*kv_on_text)(void *user, const char *s, int len);
typedef void (*kv_on_file)(const char *name, size_t size);
typedef void (*kv_on_frame)(const unsigned char *framehd, size_t length);
typedef void (*kv_on_reply)(const unsigned char *cookie, size_t cookie_len);
void kv_span(kv_point *p_start, kv_point *p_end);
typedef void (*kv_visit)(kv_row *, void *);
typedef const char *kv_string; typedef const char *kv_path; typedef unsigned char kvChar;

const char *kv_strerror(kv_status);
kv_status kv_db_open(const char *name, kv_db **db);
kv_status kv_db_decode(kv_db *);
kv_status kv_db_sync(kv_db *); kv_status kv_db_status(kv_db *);
void kv_db_free(kv_db *); void kv_db_close(kv_db *); void kv_db_free_cache(kv_db *);
void kv_key_delete(kv_db *db, const char *key);
kv_row *kv_row_new(kv_db *db); kv_row *kv_row_dup(const kv_row *); void kv_row_free(kv_row *);
void kv_row_clear_free(kv_row *row);
kv_db *kv_row_db(kv_row *); kv_row *kv_db_get_row(kv_db *); kv_row *kv_db_new_header(kv_db *);
kv_row *kv_row_copy(kv_row *to, const kv_row *from);
int kv_row_lookup(kv_row **out, kv_db *db); int kv_row_next(kv_row **out, kv_db *db);
int kv_row_create_all(kv_db *db, kv_row **rows, int count);
/** @return A row. You must free it with kv_row_free(). */
kv_row *kv_db_get_copy(kv_db *);
/** @return A row, which you must not free with kv_row_free(). */
kv_row *kv_row_new_scratch(kv_db *);
/** @return The text, to be freed with kv_free(). */
char *kv_db_describe(kv_db *); void kv_free(void *);
int kv_txn_begin(kv_db *db, kv_txn *parent, kv_txn **txn); void kv_txn_abort(kv_txn *);
/** The handle is freed. */
int kv_txn_commit(kv_txn *txn);
kv_ink *kv_ink_create(void); kv_ink *kv_ink_ref(kv_ink *); void kv_ink_unref(kv_ink *);
void kv_ink_destroy(kv_ink *ink);
kv_ink *kv_ink_new_from_memory(const void *data, size_t len);
kv_ink *kv_ink_new_take(void *data, size_t len);
kv_leaf *kv_leaf_new(kv_tree *tree); void kv_leaf_free(kv_leaf *);
kv_value *kv_value_new(void); kv_value *kv_value_ref_sink(kv_value *);
void kv_value_unref(kv_value *);
kv_frame *kv_frame_alloc(void); void kv_frame_unref(kv_frame *); void kv_frame_free(kv_frame **);
typedef struct kv_pcm kv_pcm; kv_pcm *kv_pcm_open(void); void kv_pcm_close(kv_pcm *);
void kv_pcm_hw_free(kv_pcm *); void kv_pcm_hw_start(kv_pcm *); void kv_pcm_hw_stop(kv_pcm *);
typedef long kv_frames; void kv_play(void *buffer, kv_frames size);
typedef struct { int width; } kv_glyph;
kv_glyph *kv_glyph_new(void); void kv_glyph_free(kv_glyph *);
void kv_glyph_stroke(kv_glyph **glyph, int width);
typedef struct kv_pen kv_pen; kv_pen *kv_pen_new(kv_ink *ink, kv_row *settings);
kv_pen *kv_pen_ref(kv_pen *); void kv_pen_unref(kv_pen *);
void kv_buf_dispose(kv_buf *); void kv_list_free(kv_list *); void kv_db_name(kv_buf *out, kv_db *);

void kv_draw(const kv_point *points, int count, const kv_point *origin);
void kv_fill(const kv_point *corners, int flags, int num_corners);
void kv_write(const void *src, size_t n); void kv_read(void *to, size_t size, size_t nmemb);
void kv_hex(char *dst, const void *src, size_t n); void kv_nth(kv_list *list, int n);
void kv_db_set_input(kv_db *, const void *src, size_t n);
void kv_load(const char *name, size_t block_size);
const void *kv_row_bytes(kv_row *row, size_t *l);

void kv_get_size(int *width); void kv_get_ramp(short *red); void kv_set_ramp(const short *red);
void kv_get_position(float *pos); void kv_move(int *x); void kv_get_levels(int *levels);
/** @param[out] depth How deep. @param[in,out] level How high. @param name It may be NULL. */
void kv_probe(int *depth, int *level, const char *name);

/** @return 0 on success, or a negative error code. */
int kv_flush(void);
int kv_compare(int a, int b);
kv_error *kv_error_new(void); void kv_error_free(kv_error *);
void kv_eat(kv_error **error); void kv_drink(kv_error **error);
void kv_fold(kv_error_code *code); void kv_sew(kv_error_code *code);

void kv_db_foreach(kv_db *db, kv_visit visit, void *data);
void kv_db_set_watcher(kv_db *db, kv_visit visit, void *data);
void kv_ink_set_watcher(kv_ink *ink, kv_visit visit, void *data);
void kv_db_later(kv_db *db, kv_visit visit, void *data);
void kv_say(kv_string text, kv_path path, const kvChar *name);

typedef const struct kv_doc *kv_page; kv_page kv_page_create(void); void kv_page_free(kv_page);
typedef struct kv_config { struct kv_setting *root; } kv_config;
typedef struct kv_setting { kv_config *config; } kv_setting;
void kv_config_init(kv_config *config); void kv_config_destroy(kv_config *config);
typedef struct { char *cells; } kv_region;
void kv_region_init(kv_region *); void kv_region_clear(kv_region *);
void kv_point_init(kv_point *); void kv_point_clear(kv_point *);
void kv_get_next_key(int *position);
typedef struct kv_line kv_line; kv_line *kv_db_get_line(kv_db *);
void kv_line_request(kv_line *, int mode); void kv_line_release(kv_line *);
typedef struct kv_chain kv_chain; kv_chain *kv_chain_new(void);
void kv_info_free_chain(kv_chain *); void kv_symbols_free_chain(kv_chain *);
/** @return The row. The old one will not be freed. */
kv_row *kv_db_swap_row(kv_db *);
typedef enum { KV_FAILURE = -1, KV_INVALID = -2, KV_SUCCESS = 1, KV_LIMIT = 2 } kv_result;
kv_result kv_solve(void); kv_result kv_refine(void);
typedef void *kv_node; void kv_node_trim(kv_node node, size_t length);
typedef void *(*kv_on_realloc)(void *old, size_t size);
void kv_put(const void *key, size_t klen, const void *value, size_t vlen);
void kv_convert(void *to, const void *from, size_t maxlen);
typedef const void *kv_sound; void kv_resample(kv_sound in, size_t ilen);
void kv_db_replace_buffer(kv_db *, void *memory, size_t size);
typedef struct { char *p; } kv_rope; kv_rope *kv_rope_new(void); void kv_rope_init(kv_rope *);
void kv_rope_free(kv_rope *); void kv_rope_delete(kv_rope *);
typedef struct { char *p; } kv_packet; void kv_packet_clear(kv_packet *);
typedef struct { char *p; } kv_sync; void kv_sync_init(kv_sync *);
void kv_sync_clear(kv_sync *); void kv_sync_destroy(kv_sync *);
void kv_readinit(kv_point *state, unsigned char *source, int bytes);
void kv_squeeze(const void *in, size_t in_nbytes);
typedef struct { char *name; } kv_host; void kv_host_free(kv_host *);
void kv_resolve(void (*done)(kv_host *));
void kv_transform(const void *input, void *output, size_t size);
void kv_put_track(unsigned track_num, kv_point *track);
typedef struct { size_t refcount; } kv_json; kv_json *kv_json_new(void);
void kv_json_delete(kv_json *);
typedef struct kv_book *kv_book; kv_book kv_book_new(void);
void kv_destroy_book(kv_book); void kv_destroy(kv_book);
typedef struct kv_array *kv_array; typedef kv_array kv_target;
kv_array kv_array_new(void); void kv_array_free(kv_array); kv_target kv_create_target(void);
"""

# A key, an option, and its value once the drafted notes are applied. None is "left open".
EXPECTED = [
    ("kv_db", "free", "kv_db_free"),
    ("kv_ink", "free", "kv_ink_unref"),
    ("kv_ink", "retain", "kv_ink_ref"),
    ("kv_txn", "free", "kv_txn_abort"),
    ("kv_frame", "free", None),
    ("kv_pcm", "free", "kv_pcm_close"),
    ("kv_pen", "free", "kv_pen_unref"),
    ("kv_pen", "parent", None),
    ("kv_glyph_stroke.glyph", "owned", None),
    ("kv_play.buffer", "length", None),
    ("kv_on_text.s", "length", "len"),
    ("kv_on_frame.framehd", "length", None),
    ("kv_on_reply.cookie", "length", "cookie_len"),
    ("kv_on_file.name", "length", None),
    ("kv_span.p_start", "length", None),
    ("kv_buf", "dispose", "kv_buf_dispose"),
    ("kv_list", "dispose", None),
    ("kv_row", "parent", "kv_db"),
    ("kv_db", "parent", None),
    ("kv_db_open.db", "owned", "kv_db_free"),
    ("kv_row_new.return", "owned", "kv_row_free"),
    ("kv_row_dup.return", "owned", "kv_row_free"),
    ("kv_row_lookup.out", "owned", "kv_row_free"),
    ("kv_db_get_copy.return", "owned", "kv_row_free"),
    ("kv_db_describe.return", "owned", "kv_free"),
    ("kv_db_name.out", "owned", "kv_buf_dispose"),
    ("kv_db_get_row.return", "owned", None),
    ("kv_db_get_row.return", "borrowed", None),
    ("kv_db_new_header.return", "owned", None),
    ("kv_row_copy.return", "owned", None),
    ("kv_row_next.out", "owned", None),
    ("kv_row_create_all.rows", "owned", None),
    ("kv_row_new_scratch.return", "owned", None),
    ("kv_ink_new_take.return", "owned", None),
    ("kv_leaf_new.return", "owned", None),
    ("kv_value_new.return", "owned", None),
    ("kv_row_new_scratch.return", "borrowed", "arg1"),
    ("kv_row_db.return", "borrowed", "arg1"),
    ("kv_txn_begin.parent", "kept", "txn"),
    ("kv_ink_new_from_memory.data", "kept", "return"),
    ("kv_txn_commit.txn", "consumed", True),
    ("kv_row_clear_free.row", "consumed", True),
    ("kv_key_delete.db", "consumed", False),
    ("kv_db_close.arg1", "consumed", None),
    ("kv_db_free_cache.arg1", "consumed", None),
    ("kv_ink_destroy.ink", "consumed", None),
    ("kv_draw.points", "length", "count"),
    ("kv_fill.corners", "length", "num_corners"),
    ("kv_val.v_data", "length", "v_size"),
    ("kv_buf.text", "length", None),
    ("kv_write.src", "length", "n"),
    ("kv_read.to", "length", "size * nmemb"),
    ("kv_row_bytes.return", "length", "l"),
    ("kv_load.name", "length", False),
    ("kv_draw.origin", "length", None),
    ("kv_hex.dst", "length", None),
    ("kv_nth.list", "length", None),
    ("kv_db_set_input.src", "length", None),
    ("kv_get_size.width", "out", True),
    ("kv_probe.depth", "out", True),
    ("kv_probe.level", "out", None),
    ("kv_get_ramp.red", "out", None),
    ("kv_get_position.pos", "out", None),
    ("kv_get_levels.levels", "out", None),
    ("kv_move.x", "out", None),
    ("kv_probe.name", "null", True),
    ("kv_db_decode.return", "fails", "not in (0, 1)"),
    ("kv_db_sync.return", "fails", "not in (0, 1)"),
    ("kv_db_sync.return", "message", "kv_strerror"),
    ("kv_flush.return", "fails", "< 0"),
    ("kv_eat.error", "fails", "!= 0"),
    ("kv_eat.error", "owned", "kv_error_free"),
    ("kv_fold.code", "fails", "> 0"),
    ("kv_db_status.return", "fails", None),
    ("kv_compare.return", "fails", None),
    ("kv_db_foreach.visit", "kept", False),
    ("kv_db_set_watcher.visit", "kept", "db"),
    ("kv_ink_set_watcher.visit", "kept", True),
    ("kv_db_later.visit", "kept", None),
    ("kv_string", "text", True),
    ("kv_path", "text", None),
    ("kv_say.name", "text", True),
    ("kv_page_create.return", "owned", "kv_page_free"),
    ("kv_config", "dispose", "kv_config_destroy"),
    ("kv_config_init.config", "out", True),
    ("kv_region", "dispose", "kv_region_clear"),
    ("kv_point", "dispose", None),
    ("kv_get_next_key.position", "out", None),
    ("kv_line", "free", None),
    ("kv_chain", "free", None),
    ("kv_db_swap_row.return", "borrowed", None),
    ("kv_solve.return", "fails", "< 1"),
    ("kv_node_trim.node", "length", None),
    ("kv_on_realloc.old", "length", None),
    ("kv_put.key", "length", "klen"),
    ("kv_put.value", "length", "vlen"),
    ("kv_convert.from", "length", None),
    ("kv_resample.in", "length", None),
    ("kv_db_replace_buffer.memory", "length", None),
    ("kv_rope", "free", None),
    ("kv_host", "dispose", None),
    ("kv_transform.output", "length", None),
    ("kv_put_track.track", "length", None),
    ("kv_json", "free", None),
    ("kv_book_new.return", "owned", None),
    ("kv_array_new.return", "owned", "kv_array_free"),
    ("kv_create_target.return", "owned", None),
    ("kv_packet", "dispose", None),
    ("kv_sync", "dispose", None),
    ("kv_readinit.source", "length", None),
    ("kv_squeeze.in", "length", "in_nbytes"),
]

SMALL = """typedef struct kv_db kv_db; typedef struct kv_pen kv_pen;
kv_db *kv_db_new(void); kv_db *kv_db_new_empty(void); kv_db *kv_db_new_small(void);
void kv_db_free(kv_db *); kv_pen *kv_pen_new(void); void kv_pen_free(kv_pen *);"""


def suggest(made, *arguments, status=0):
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(printed),
    ):
        assert main(["suggest", str(made.folder), *arguments]) == status, printed.getvalue()
    gc.unfreeze()
    return printed.getvalue()


def reader(made):
    """Gives what the project's notes make of an option, in the words of a note."""
    declarations = command.study(settings.load(made.folder)).header.declarations
    gc.unfreeze()
    index = Index(declarations)
    targets = {target.title: target for d in declarations for target in index.parts_of(d)}
    names = {target.slot: target.names[0] for target in targets.values()}

    def spelled(value):
        if isinstance(value, model.Formula):
            return " ".join(map(spelled, value.parts))
        if isinstance(value, tuple):
            return spelled(value[0])
        if isinstance(value, model.Slot):
            return names[value]
        return getattr(value, "c_name", value)

    def read(key, option):
        if "." not in key:
            return spelled(getattr(index.types(key)[0], option))
        contract = targets[key].slot.contract
        value = spelled(getattr(contract, option))
        return value or (False if option in contract.stated and option != "fails" else None)

    return read


@pytest.fixture(scope="module")
def drafted(project):
    made = project(HEADER, "")
    suggest(made, "--write")
    return reader(made)


@pytest.mark.parametrize(("key", "option", "value"), EXPECTED)
def test_a_convention_is_followed_only_without_doubt(drafted, key, option, value):
    assert drafted(key, option) == value


def test_the_draft_is_few_patterns_with_evidence_and_changes_no_file(project):
    made = project(SMALL, "")
    before = made.files
    printed = suggest(made)
    assert made.files == before
    notes = tomllib.loads(printed)["tool"]["structbind"]["notes"]
    assert list(notes.values()) == [{"free": "{name}_free"}, {"owned": True}]
    assert "# It is named like new, create or open." in printed
    assert printed.endswith("# 2 notes. Settled 6 of 6 functions (100%). Without them: 0.\n")


def test_the_authors_notes_hold_and_a_second_run_adds_nothing(project):
    notes = (
        '# Mine.\n"kv_db_new_empty.return" = { borrowed = "static" }\nkv_pen = { name = "Biro" }'
    )
    made = project(SMALL, "", notes=notes)
    suggest(made, "--write")
    read, written = reader(made), (made.folder / "pyproject.toml").read_text()
    assert read("kv_db_new_empty.return", "owned") is None
    assert read("kv_db_new_small.return", "owned") == "kv_db_free"
    assert notes in written
    assert "no further notes" in suggest(made, "--write")
    assert (made.folder / "pyproject.toml").read_text() == written


def test_a_key_that_the_author_has_gains_options(project):
    made = project(SMALL.split("kv_pen *")[0], "", notes='kv_db = { name = "Base" }')
    suggest(made, "--write")
    assert settings.load(made.folder).notes["kv_db"] == {"name": "Base", "free": "kv_db_free"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("[tool.structbind.notes]", "").rstrip(),
        lambda text: f"{text}[tool.other]\nsize = [\n[1],\n]\n",
        lambda text: "\N{BYTE ORDER MARK}" + text.replace("\n", "\r\n"),
    ],
    ids=["no table of notes", "a table after the notes", "as on Windows"],
)
def test_notes_go_into_a_file_as_people_save_it(project, saved):
    made = project(SMALL, "")
    file = made.folder / "pyproject.toml"
    file.write_bytes(saved(file.read_text()).encode())
    before, had_returns = settings.read_pyproject(made.folder)[1], b"\r" in file.read_bytes()
    suggest(made, "--write")
    after = settings.read_pyproject(made.folder)[1]
    assert len(after["tool"]["structbind"].pop("notes")) == 2
    before["tool"]["structbind"].pop("notes", None)
    assert after == before
    assert file.read_bytes().count(b"\r\n") == file.read_bytes().count(b"\n") * had_returns


def test_notes_in_an_inline_table_are_not_added_to(project):
    made = project(SMALL, "")
    file = made.folder / "pyproject.toml"
    text = file.read_text().replace("[tool.structbind.notes]", "notes = {}")
    file.write_text(text)
    assert "without --write" in suggest(made, "--write", status=1)
    assert file.read_text() == text
