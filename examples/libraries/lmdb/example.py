"""Store pairs in one transaction, and walk them in order in another."""

import tempfile

import structbind as sb
import structbind_lmdb as mdb

PAIRS = {b"pear": b"green", b"apple": b"red\0ish", b"fig": b"purple"}


def begin(environment: sb.Pointer[mdb.MDB_env], flags: int) -> sb.Pointer[mdb.MDB_txn]:
    begun = sb.Pointer[sb.Pointer[mdb.MDB_txn]]()
    mdb.mdb_txn_begin(environment, None, flags, begun)
    return begun[0]


created = sb.Pointer[sb.Pointer[mdb.MDB_env]]()
mdb.mdb_env_create(created)
with tempfile.TemporaryDirectory() as folder, created[0] as environment:
    mdb.mdb_env_open(environment, folder, 0, 0o600)

    writing = begin(environment, 0)
    table = sb.Pointer[mdb.MDB_dbi]()
    mdb.mdb_dbi_open(writing, None, 0, table)
    for fruit, colour in PAIRS.items():
        # Assigning mv_data also sets mv_size.
        mdb.mdb_put(writing, table[0], mdb.MDB_val(mv_data=fruit), mdb.MDB_val(mv_data=colour), 0)
    mdb.mdb_txn_commit(writing)

    reading = begin(environment, mdb.MDB_RDONLY)
    opened = sb.Pointer[sb.Pointer[mdb.MDB_cursor]]()
    mdb.mdb_cursor_open(reading, table[0], opened)
    key, value, stored = mdb.MDB_val(), mdb.MDB_val(), []
    with opened[0] as cursor:
        while mdb.mdb_cursor_get(cursor, key, value, mdb.MDB_NEXT) == mdb.MDB_SUCCESS:
            stored.append((bytes(key.mv_data), bytes(value.mv_data)))
    mdb.mdb_txn_abort(reading)

assert stored == sorted(PAIRS.items())
print(
    f"LMDB {mdb.MDB_VERSION_MAJOR}.{mdb.MDB_VERSION_MINOR} gave back {len(stored)} pairs in order"
)
