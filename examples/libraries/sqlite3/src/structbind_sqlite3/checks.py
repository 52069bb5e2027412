"""SQLite's result codes, as exceptions."""

import structbind as sb
import structbind_sqlite3 as sql


class Error(Exception):
    """SQLite refused a call."""


def database_error(code: int, db: sb.Pointer[sql.sqlite3], *rest: object) -> None:
    if code != sql.SQLITE_OK:
        raise Error(sql.sqlite3_errmsg(db))
