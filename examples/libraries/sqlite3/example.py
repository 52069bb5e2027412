"""Fill a table, and query it through an SQL function that is written in Python."""

import structbind as sb
import structbind_sqlite3 as sql
from structbind_sqlite3.checks import Error


def cube(
    context: sb.Pointer[sql.sqlite3_context],
    count: int,
    values: sb.Pointer[sb.Pointer[sql.sqlite3_value]],
) -> None:
    sql.sqlite3_result_int(context, sql.sqlite3_value_int(values[0]) ** 3)


def prepare(db: sb.Pointer[sql.sqlite3], text: str) -> sb.Pointer[sql.sqlite3_stmt]:
    prepared = sb.Pointer[sb.Pointer[sql.sqlite3_stmt]]()
    sql.sqlite3_prepare_v2(db, text, -1, prepared, None)
    return prepared[0]


opened = sb.Pointer[sb.Pointer[sql.sqlite3]]()
assert sql.sqlite3_open(":memory:", opened) == sql.SQLITE_OK
with opened[0] as db:
    sql.sqlite3_create_function(db, "cube", 1, sql.SQLITE_UTF8, None, cube, None, None)
    sql.sqlite3_exec(db, "create table boxes (name text, side int)", None, None, None)

    with prepare(db, "insert into boxes values (?, ?)") as insert:
        for name, side in ("dé", 2), ("crate", 5):
            sql.sqlite3_bind_text(insert, 1, name, -1, sql.SQLITE_TRANSIENT)
            sql.sqlite3_bind_int(insert, 2, side)
            assert sql.sqlite3_step(insert) == sql.SQLITE_DONE
            sql.sqlite3_reset(insert)
        assert sql.sqlite3_expanded_sql(insert) == "insert into boxes values ('crate', 5)"

    volumes = {}
    with prepare(db, "select name, cube(side) from boxes") as query:
        while sql.sqlite3_step(query) == sql.SQLITE_ROW:
            volumes[sql.sqlite3_column_text(query, 0)] = sql.sqlite3_column_int(query, 1)
    assert volumes == {"dé": 8, "crate": 125}

    try:
        prepare(db, "select * from barrels")
    except Error as error:
        assert str(error) == "no such table: barrels"
    else:
        raise AssertionError("the query was accepted")

print(f"SQLite {sql.sqlite3_libversion()} computed the volumes {list(volumes.values())}")
