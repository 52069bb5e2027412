"""LMDB's result codes, as exceptions."""

import structbind_lmdb as mdb


class Error(Exception):
    """LMDB refused a call."""


def status(code: int, *arguments: object) -> None:
    if code != mdb.MDB_SUCCESS:
        raise Error(mdb.mdb_strerror(code))
