"""Five ordinary mistakes, the exceptions to the recipe's patterns, and many rounds."""

from example import store_and_walk
from leaks import assert_flat
from pytest import raises
from structbind_lmdb import api as mdb

import structbind as sb


def opened():
    environment = mdb.Env.create()
    environment.open("data", mdb.NOSUBDIR | mdb.NOSYNC, 0o600)
    return environment


environment = opened()
writing = mdb.Txn.begin(environment, None, 0)
table, key = writing.dbi_open(None, 0), mdb.Val(mv_data=b"tea")

with raises(sb.NullPointerError):
    mdb.Txn.begin(None, None, 0)
with raises(sb.NullPointerError):
    writing.put(table, key, None, 0)
with raises(ValueError):
    writing.put(table, key, mdb.Val(mv_data=b"green", mv_size=1000), 0)

writing.put(table, key, mdb.Val(mv_data=b"green"), 0)
assert writing.cmp(table, mdb.Val(mv_data=b"a"), key) < 0
cursor = mdb.Cursor.open(writing, table)
writing.commit()
with raises(sb.ClosedError):
    writing.commit()
with raises(sb.ClosedError):
    writing.abort()
with raises(sb.ClosedError):
    cursor.get(mdb.FIRST)

reading = mdb.Txn.begin(environment, None, mdb.RDONLY)
value = reading.get(table, key)
assert bytes(value.mv_data) == b"green"
with raises(mdb.Error, match="No matching key"):
    reading.get(table, mdb.Val(mv_data=b"milk"))
environment.close()
with raises(sb.ClosedError):
    environment.close()
with raises(sb.ClosedError):
    environment.stat()
with raises(sb.ClosedError):
    reading.get(table, key)
with raises(sb.ClosedError):
    bytes(value.mv_data)

reading = mdb.Txn.begin(opened(), None, mdb.RDONLY)  # Only the transaction has the environment.
assert bytes(reading.get(reading.dbi_open(None, 0), key).mv_data) == b"green"
del reading

# A table's number from another environment, or from none.
with opened() as environment, mdb.Txn.begin(environment, None, 0) as writing:
    value = writing.get(table, key)
    writing.put(table, mdb.Val(mv_data=b"copy"), value, 0)
    with raises(sb.ClosedError):
        bytes(value.mv_data)
    with raises(sb.ClosedError):
        writing.put(table, key, value, 0)
    assert bytes(writing.get(table, mdb.Val(mv_data=b"copy")).mv_data) == b"green"
    for unopened in 0, table + 1, 10**9:
        with raises(mdb.Error):
            writing.get(unopened, key)
        with raises(mdb.Error):
            writing.cmp(unopened, key, key)
    with raises(ValueError, match="DUPSORT"):
        writing.dcmp(table, key, key)

environment = opened()
assert_flat(lambda: store_and_walk(environment))
