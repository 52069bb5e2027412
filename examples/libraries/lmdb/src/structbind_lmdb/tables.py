"""A table's handle is a plain number. These cover the cases in which LMDB does not check it."""

from structbind_lmdb import api


def open_main(status: int, environment: api.Env, *arguments: object) -> None:
    """The unnamed table's number is always accepted, but it has no order until it is opened."""
    with api.Txn.begin(environment, None, api.RDONLY) as reading:
        reading.dbi_open(None, 0)


def require_open(txn: api.Txn, dbi: int, *arguments: object) -> None:
    txn.dbi_flags(dbi)


def require_sorted_values(txn: api.Txn, dbi: int, *arguments: object) -> None:
    if not txn.dbi_flags(dbi) & api.DUPSORT:
        raise ValueError(
            f"the table {dbi} was not opened with DUPSORT, so its values have no order"
        )
