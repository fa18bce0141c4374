"""Deletes rows so that their text leaves a SQLite file, without rewriting the file.

`secure_delete` zeroes a deleted row, but not the copies that it left behind when it moved between pages, which rows do
when a neighbour is deleted or grows. So in a table of users' text no row ever moves: rows are only appended, never
updated, and `erase` shrinks them to tombstones in place. On PostgreSQL, they are simply deleted.

Such a table is named by its `owner`: an indexed text column. A tombstone has random bytes there, which keep its keys
unique and equal no text, and nothing in its other text and binary columns.
"""

from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, Text, func, literal, select


def erase(connection: Connection, owner: Column[str], *where: ColumnElement[bool]) -> int:
    """Returns the number of rows. Their text has left the disk after the next checkpoint."""
    table = owner.table
    if not _is_sqlite(connection):
        return connection.execute(table.delete().where(*where)).rowcount
    tombstone: dict[Column[str], object] = {
        column: column.type.python_type() for column in table.columns if isinstance(column.type, Text | LargeBinary)
    }
    return connection.execute(table.update().where(*where).values(tombstone | {owner: func.randomblob(8)})).rowcount


def reclaim(connection: Connection, owner: Column[str]) -> None:
    """Free the space of tombstones once they are half of the table, so that its cost is spread over as many rows."""
    if _is_sqlite(connection):
        count = select(func.count()).select_from(owner.table)
        tombstones = connection.execute(count.where(_is_tombstone(owner))).scalar_one()
        if tombstones and 2 * tombstones >= connection.execute(count).scalar_one():
            rewrite(connection, owner)


def rewrite(connection: Connection, owner: Column[str]) -> None:
    """Zero all of a table's pages and append its live rows again. A migration that updates rows must end with this."""
    if _is_sqlite(connection):
        table = owner.table.name
        live = f"""SELECT * FROM {table} WHERE typeof("{owner.name}") = 'text' ORDER BY rowid"""
        connection.exec_driver_sql(f"CREATE TEMP TABLE live AS {live}")
        connection.exec_driver_sql(f"DELETE FROM {table}")
        connection.exec_driver_sql(f"INSERT INTO {table} SELECT * FROM temp.live ORDER BY rowid")
        connection.exec_driver_sql("DROP TABLE temp.live")


def _is_tombstone(owner: Column[str]) -> ColumnElement[bool]:
    return owner >= literal(b"", LargeBinary)  # bytes sort after all text


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"
