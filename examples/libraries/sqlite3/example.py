"""Fill a table, and query it through an SQL function that is written in Python."""

from structbind_sqlite3 import api as sql


def cube(context: sql.Context, values: list[sql.Value]) -> None:
    context.result_int(values[0].int() ** 3)


def volumes() -> dict[str | None, int]:
    with sql.Database.open(":memory:") as db:  # Closing it also ends its statements.
        db.create_function("cube", 1, sql.UTF8, cube)
        db.exec("create table boxes (name text, side int)")

        insert = db.prepare_v2("insert into boxes values (?, ?)")
        for name, side in ("dé", 2), ("crate", 5):
            insert.bind_text(1, name)
            insert.bind_int(2, side)
            insert.step()
            insert.reset()
        assert insert.expanded_sql() == "insert into boxes values ('crate', 5)"

        try:
            db.prepare_v2("select * from barrels")
        except sql.Error as error:
            assert "no such table: barrels" in str(error)
        else:
            raise AssertionError("the query was accepted")

        query = db.prepare_v2("select name, cube(side) from boxes")
        return {query.column_text(0): query.column_int(1) for _ in iter(query.step, sql.DONE)}


if __name__ == "__main__":
    assert volumes() == {"dé": 8, "crate": 125}
    print(f"SQLite {sql.libversion()} computed the volumes {volumes()}")
