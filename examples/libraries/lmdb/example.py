"""Store pairs in one transaction, and walk them in order in another."""

import tempfile

from structbind_lmdb import api as mdb

PAIRS = {b"pear": b"green", b"apple": b"red\0ish", b"fig": b"purple"}


def store_and_walk(environment: mdb.Env) -> list[tuple[bytes, bytes]]:
    with mdb.Txn.begin(environment, None, 0) as writing:  # Without a commit, this aborts it.
        table = writing.dbi_open(None, 0)
        for fruit, colour in PAIRS.items():
            writing.put(table, mdb.Val(mv_data=fruit), mdb.Val(mv_data=colour), 0)
        writing.commit()

    with mdb.Txn.begin(environment, None, mdb.RDONLY) as reading:
        cursor = mdb.Cursor.open(reading, table)
        entries = (cursor.get(mdb.NEXT) for _ in range(reading.stat(table).ms_entries))
        return [(bytes(key.mv_data), bytes(value.mv_data)) for key, value in entries]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, mdb.Env.create() as environment:
        environment.open(folder, 0, 0o600)
        assert store_and_walk(environment) == sorted(PAIRS.items())
    print(f"{mdb.version()[0]} gave back {len(PAIRS)} pairs in order")
