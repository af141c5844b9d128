"""What datasets and jobs share: ids, look-up and paging."""

import secrets
import time
from typing import TypeVar, cast

import sqlalchemy as sa

from shark_store.database import Database
from shark_store.rows import Resource, SeriesRow

Listed = TypeVar("Listed", bound=Resource | SeriesRow)
ID_PATTERN = r"^[a-z]+_[0-9a-f]{30}$"


def new_id(kind: str) -> str:
    """Return an id that cannot be guessed, and that sorts by age."""
    microseconds = time.time_ns() // 1000
    return f"{kind}_{microseconds:014x}{secrets.token_hex(8)}"


def matches(column: sa.Column[str], text: str) -> sa.ColumnElement[bool]:
    """Return the condition `column = text` for a caller's id, which may hold what a database refuses."""
    return column == text if is_storable(text) else sa.false()


def is_storable(text: str) -> bool:
    return text.isascii() and text.isprintable()


def owned(table: sa.Table, owner: str | None) -> sa.ColumnElement[bool]:
    """Return the condition for the rows that `owner` may see. None is the service itself, which sees all."""
    return sa.true() if owner is None else table.c.owner == owner


def page(
    db: Database,
    table: sa.Table,
    kind: type[Listed],
    *tests: sa.ColumnElement[bool],
    cursor: str | None,
    limit: int,
    **equal: str | None,
) -> tuple[list[Listed], str | None]:
    """Return the rows that pass, newest first, and the next page's cursor. A filter of None passes all."""
    filters = [matches(table.c[name], value) for name, value in equal.items() if value is not None]
    if cursor:
        filters.append(table.c.id < cursor)
    query = sa.select(table).where(*tests, *filters).order_by(table.c.id.desc()).limit(limit + 1)
    with db.read() as connection:
        rows = [kind.of(row) for row in connection.execute(query)]
    has_more = len(rows) > limit
    next_cursor = rows[limit - 1].id if has_more else None
    return cast(list[Listed], rows[:limit]), next_cursor
