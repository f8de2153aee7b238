"""The ids by which other tools know a run's work: its traces' and its replies'."""

import re
import sqlite3
from collections.abc import Callable, Iterable

from cerb_otel.app.model.spans import WRITER_PREFIX
from cerb_otel.model.record import Record


def note_traces(db: sqlite3.Connection, run: int, records: Iterable[Record]) -> None:
    rows = [(run, record.trace_id, record.time_ns) for record in records if record.trace_id]
    db.executemany(
        "INSERT INTO run_traces VALUES (?, ?, ?)"
        " ON CONFLICT (run, id) DO UPDATE SET first_ns = min(first_ns, excluded.first_ns)",
        {row[1]: row for row in sorted(rows, reverse=True)}.values(),
    )


def traces_of(db: sqlite3.Connection, run: int) -> list[str]:
    """The ids of a run's traces, the earliest first."""
    rows = db.execute(
        f"""SELECT id FROM (
            SELECT id, first_ns FROM run_traces WHERE run = ?1
            UNION ALL SELECT substr(id, {len(WRITER_PREFIX) + 1}), first_ns FROM writers
            WHERE run = ?1 AND events AND id LIKE '{WRITER_PREFIX}%'
        ) GROUP BY id ORDER BY min(first_ns), id""",
        (run,),
    )
    return [trace_id for (trace_id,) in rows]


def runs_with(text: str, bind: Callable[[object], str]) -> str:
    """A query for the keys of the runs that have this trace or reply. It uses only indexes.

    `bind` gives a value's name in SQL.
    """
    reply = bind(text)
    # Some viewers leave out a trace id's leading zeros.
    trace = text.lower().zfill(32) if re.fullmatch(r"[0-9a-fA-F]{16,32}", text) else ""
    return f"""SELECT run FROM run_traces WHERE id = {bind(trace)}
        UNION SELECT run FROM events WHERE reply = {reply}
        UNION SELECT key FROM runs WHERE id IN (
            SELECT run_id FROM traces WHERE id = {bind(bytes.fromhex(trace))}
            UNION SELECT run_id FROM spans JOIN traces ON traces.key = trace WHERE reply = {reply}
        )"""
