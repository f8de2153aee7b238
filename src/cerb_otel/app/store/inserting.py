"""Inserts many rows to a statement, which is nearly twice as fast as one."""

import itertools
import sqlite3
from collections.abc import Sequence

# How many rows a statement takes. Each size has what the one before it leaves over.
_ROWS = (16, 4, 1)


def insert(
    db: sqlite3.Connection,
    head: str,
    rows: Sequence[Sequence[object]],
    tail: str = "",
    *,
    shared: Sequence[object] = (),
) -> None:
    """`head` comes before VALUES, and `tail` after them. Each row starts with the `shared` values.

    Have it say OR FAIL, or SQLite copies each page that a statement changes, to undo it alone.
    """
    if not rows:
        return
    # Handing SQLite a None takes seven times as long as a number, so empty columns are spelled out.
    is_filled = [
        first is not None or [row[column] for row in rows].count(None) < len(rows)
        for column, first in enumerate(rows[0])
    ]
    numbered = [f"?{number}" for number in range(1, len(shared) + 1)]
    marks = f"({', '.join(numbered + ['?' if each else 'NULL' for each in is_filled])})"
    firsts = [*map(itertools.repeat, shared)]
    values = itertools.compress(itertools.chain.from_iterable(rows), itertools.cycle(is_filled))
    left = len(rows)
    for size in _ROWS:
        statements, left = divmod(left, size)
        if statements:
            groups = zip(*firsts, *[values] * (sum(is_filled) * size))  # noqa: B905
            query = f"{head} VALUES {', '.join([marks] * size)} {tail}"
            db.executemany(query, itertools.islice(groups, statements))
