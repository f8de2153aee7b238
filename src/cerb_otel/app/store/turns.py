"""An index of each run's turns, so that a few can be read without the rest of its events."""

import sqlite3
from collections.abc import Mapping, Sequence

from cerb_otel.app.store import forms
from cerb_otel.app.store.inserting import insert
from cerb_otel.model.record import Record

# A turn's session, number and agent; its first time; and the `seq` of its first and last events.
TurnRow = tuple[str, int, str, int, int, int]
_ADD = "INSERT OR FAIL INTO turns"


def rows_of(records: list[Record]) -> list[TurnRow]:
    """The turns of one writer's events."""
    spans: dict[tuple[str, int, str], list[int]] = {}
    for record in records:
        get, time_ns = record.attributes.get, record.time_ns
        key, seq = (get("session_id", ""), get("turn", 0), get("agent_id", "")), get("seq", 0)
        if (span := spans.get(key)) is None:
            spans[key] = [time_ns, seq, seq]
        elif span[0] <= time_ns and span[2] <= seq:
            span[2] = seq
        else:
            span[:] = min(span[0], time_ns), min(span[1], seq), max(span[2], seq)
    return [
        (session, number, agent, first_ns, first, last)
        for (session, number, agent), (first_ns, first, last) in spans.items()
        if session or agent
    ]


def add(db: sqlite3.Connection, run: int, writer: int, rows: list[TurnRow]) -> int:
    """Return how many more turns the run's sessions have."""
    newest = {row[0]: row[1] for row in sorted(rows) if row[0]}
    begun = sum(max(number - _length(db, run, session), 0) for session, number in newest.items())
    insert(db, _ADD, rows, _WIDEN, shared=(run, writer))
    return begun


def withdraw(db: sqlite3.Connection, run: int, gone: Mapping[int, list[Record]]) -> int:
    """Take deleted events out of the index. Return how many fewer turns there are."""
    earliest: dict[tuple[str, int, str, int], int] = {}
    for writer, records in gone.items():
        for record in records:
            if session := (get := record.attributes.get)("session_id"):
                key = session, get("turn", 0), get("agent_id", ""), writer
                earliest[key] = min(record.time_ns, earliest.get(key, record.time_ns))
    sessions = {session for session, *_ in earliest}
    before = sum(_length(db, run, session) for session in sessions)
    for key, time_ns in earliest.items():
        # A turn that keeps its first event keeps its row, whose range may then be too wide.
        query = f"SELECT first_ns < ? FROM turns WHERE {_ONE_TURN}"
        if not db.execute(query, (time_ns, run, *key)).fetchone()[0]:
            left = db.execute(_EVENTS_LEFT, (run, *key)).fetchone()
            db.execute(f"DELETE FROM turns WHERE {_ONE_TURN}", (run, *key))
            if left[0] is not None:
                insert(db, _ADD, [(*key[:3], *left)], shared=(run, key[3]))
    return before - sum(_length(db, run, session) for session in sessions)


def _length(db: sqlite3.Connection, run: int, session: str) -> int:
    query = "SELECT ifnull(max(number), 0) FROM turns WHERE run = ? AND session = ?"
    return int(db.execute(query, (run, session)).fetchone()[0])


_ONE_TURN = "(turns.run, session, number, agent, turns.writer) = (?, ?, ?, ?, ?)"
_EVENTS_LEFT = f"""SELECT min(time_ns), min(seq), max(seq) FROM turns CROSS JOIN events
    ON events.writer = turns.writer AND seq BETWEEN first_seq AND last_seq
    WHERE {_ONE_TURN} AND json_extract(attributes, '$.session_id') = session
        AND ifnull(json_extract(attributes, '$.turn'), 0) = number"""
_WIDEN = """ON CONFLICT (run, session, number, agent, writer) DO UPDATE SET
    first_ns = min(first_ns, excluded.first_ns),
    first_seq = min(first_seq, excluded.first_seq),
    last_seq = max(last_seq, excluded.last_seq)"""


def starts(db: sqlite3.Connection, run: int, agent_id: str) -> list[tuple[str, int, int]]:
    return db.execute(
        "SELECT session, number, min(first_ns) FROM turns WHERE run = ? AND agent = ?"
        " GROUP BY session, number",
        (run, agent_id),
    ).fetchall()


def events(
    db: sqlite3.Connection, run: int, turns: Sequence[tuple[str, int]], limit: int
) -> list[Record]:
    # Other sessions' events can lie between a turn's first and its last.
    query = f"""SELECT {forms.EVENT_COLUMNS} FROM events WHERE arrival IN (
            SELECT arrival FROM turns JOIN events
                ON events.writer = turns.writer AND seq BETWEEN first_seq AND last_seq
            WHERE turns.run = ? AND session = ? AND number = ?
                AND ifnull(json_extract(attributes, '$.session_id'), '') = session
                AND json_extract(attributes, '$.turn') = number
        ) ORDER BY time_ns, writer, seq LIMIT ?"""
    rows = (row for turn in turns for row in db.execute(query, (run, *turn, limit)))
    return list(forms.records(rows))
