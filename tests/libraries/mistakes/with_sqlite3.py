"""Five ordinary mistakes, the exceptions to the recipe's patterns, and many rounds."""

import structbind_sqlite3 as c
from example import volumes
from leaks import assert_flat
from pytest import raises
from structbind_sqlite3 import api as sql

import structbind as sb

db = sql.Database.open(":memory:")
db.exec("create table files (data blob); insert into files values (x'610062')")
query = db.prepare_v2("select data, null, ? from files")
blob = sql.Blob.open(db, "main", "files", "data", 1, 0)

with raises(sb.NullPointerError):
    db.exec(None)
with raises(sb.NullPointerError):
    sql.Blob.open(None, "main", "files", "data", 1, 0)
with raises(sql.Error):
    blob.read(1000, 0)
with raises(TypeError):
    query.bind_blob(1, b"tea", 1000)
with raises(ValueError):
    c.sqlite3_bind_blob(query, 1, b"tea", 1000)

query.bind_text(1, "green\0tea".upper())  # The text is gone before the step reads it.
assert query.step() == sql.ROW and blob.read(3, 0) == query.column_blob(0) == b"a\0b"
assert (query.column_text(1), query.column_text(2)) == (None, "GREEN\0TEA")
assert query.status(sql.STMTSTATUS_VM_STEP, 0) > 0

with raises(BufferError):  # Unlike close_v2, it would fail while there are statements.
    db.close()
db.close_v2()
with raises(sb.ClosedError):
    db.close_v2()
with raises(sb.ClosedError):
    db.exec("select 1")
with raises(sb.ClosedError):
    query.step()
with raises(sb.ClosedError):
    blob.read(3, 0)

query = sql.Database.open(":memory:").prepare_v2("select 7")  # Only it has the database.
assert (query.step(), query.column_int(0)) == (sql.ROW, 7)
with raises(sql.Error, match="unable to open"):
    sql.Database.open("no such folder/file")

assert_flat(volumes)
