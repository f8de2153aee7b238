"""How often each turn asked for and ran each tool, which keeps a run's tally exact as it grows."""

import sqlite3

from cerb_otel.app.store.inserting import insert
from cerb_otel.model.record import Record
from cerb_otel.model.tally import Invocations, Tally, counted, invocations_in, plus

# An `InvocationKey`, and then its `Invocations`.
InvocationRow = tuple[str, int, str, int, int, str]

_STORED = """SELECT asked, ran, kind FROM invocations
    WHERE run = ? AND session = ? AND turn = ? AND name = ?"""


def invocation_rows(records: list[Record]) -> list[InvocationRow]:
    return [key + each for key, each in invocations_in(records).items()]


def count_tools(db: sqlite3.Connection, run: int, tally: Tally, rows: list[InvocationRow]) -> None:
    """Add these to the run's invocations, and bring its tally in step."""
    if rows and db.execute("SELECT 1 FROM invocations WHERE run = ?", (run,)).fetchone():
        rows = [_with_stored(db, run, tally, row) for row in rows]
    for _, _, name, asked, ran, kind in rows:
        kind, calls = counted(name, asked, ran, kind)
        tally[name, kind] += calls
    insert(db, "REPLACE INTO invocations", rows, shared=(run,))


def withdraw(db: sqlite3.Connection, run: int, tally: Tally, records: list[Record]) -> None:
    found = invocations_in(records).items()
    count_tools(db, run, tally, [(*key, -asked, -ran, kind) for key, (asked, ran, kind) in found])


def _with_stored(
    db: sqlite3.Connection, run: int, tally: Tally, row: InvocationRow
) -> InvocationRow:
    """The row with what its turn had before, which is taken out of the tally."""
    session, turn, name = key = row[:3]
    stored: Invocations | None = db.execute(_STORED, (run, session, turn, name)).fetchone()
    if stored is None:
        return row
    kind, calls = counted(name, *stored)
    tally[name, kind] -= calls
    return key + plus(stored, row[3:])
