"""Keeps all that follows from a run's events in step with them. Call it in a transaction."""

import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from cerb_otel.app.model.spans import is_from_spans
from cerb_otel.app.model.summary import Summary
from cerb_otel.app.store import batch_results, books, forms, schema, turns
from cerb_otel.app.store.call_rows import CallRows, call_rows
from cerb_otel.app.store.invocations import InvocationRow, count_tools, invocation_rows
from cerb_otel.model.phases import covered
from cerb_otel.model.record import Record
from cerb_otel.model.tally import Tally

# Events that have just been stored, by their writers' keys.
Arrivals = dict[int, list[Record]]

_EVENTS_AT_A_TIME = 5000
_ADD_TO_WRITER = """UPDATE writers SET events = events + ?1, last_seq = max(last_seq, ?2),
    first_ns = coalesce(min(first_ns, ?3), first_ns, ?3),
    last_ns = coalesce(max(last_ns, ?4), last_ns, ?4) WHERE key = ?5"""
_END_WRITER = "UPDATE writers SET ended_ns = ?, duration_ms = ? WHERE key = ?"


class Derived(NamedTuple):
    """What one writer's new events add to the derived tables. It is made with no database."""

    calls: CallRows
    turns: list[turns.TurnRow]
    invocations: list[InvocationRow]
    # The values of `_ADD_TO_WRITER`, and of `_END_WRITER` for each end.
    extent: tuple[int, int, int | None, int | None]
    endings: list[tuple[int, float | None]]


def derive(summary: Summary, records: list[Record]) -> Derived:
    """Add one writer's new events to a summary, and work out the rest that follows from them."""
    # A gap is no entry into the run, so a writer of gaps alone has no times and needs no end.
    times = [record.time_ns for record in records if record.kind != "gap"]
    last_seq = max([record.attributes["seq"] for record in records])
    return Derived(
        call_rows(records, summary.add(records)),
        turns.rows_of(records),
        invocation_rows(records),
        (len(records), last_seq, min(times, default=None), max(times, default=None)),
        [(r.time_ns, r.attributes.get("durationMs")) for r in records if r.kind == "run_ended"],
    )


def fold(db: sqlite3.Connection, run: int, run_id: str, arrivals: Arrivals) -> None:
    """Add a run's new events to every derived table."""
    summary, tally = read(db, run, run_id)
    derived = {writer: derive(summary, records) for writer, records in arrivals.items()}
    write(db, run, summary, tally, derived)


def write(
    db: sqlite3.Connection, run: int, summary: Summary, tally: Tally, derived: dict[int, Derived]
) -> None:
    """Store what was derived for each writer, and the summary that it was added to."""
    for writer, each in derived.items():
        summary.begun_turns += turns.add(db, run, writer, each.turns)
        db.execute(_ADD_TO_WRITER, (*each.extent, writer))
        db.executemany(_END_WRITER, [(*ending, writer) for ending in each.endings])
        each.calls.write(db, run, writer)
        count_tools(db, run, tally, each.invocations)
    _sum_up_writers(db, run, summary)
    save(db, run, summary, tally)


def read(db: sqlite3.Connection, run: int, run_id: str) -> tuple[Summary, Tally]:
    row = db.execute("SELECT summary, tally FROM summaries WHERE run = ?", (run,)).fetchone()
    if row is None:
        return Summary(run_id), Tally()
    return forms.read_summary(row[0]), forms.read_tally(row[1])


def clear(db: sqlite3.Connection, run: int) -> None:
    """Take out all that follows from a run's events, which must still be there."""
    books.clear_calls(db, run)
    for table in schema.BY_RUN:
        db.execute(f"DELETE FROM {table} WHERE run = ?", (run,))


def rebuild(db: sqlite3.Connection, progress: Callable[[int], object] = lambda _: None) -> None:
    """Fill every derived table again. `progress` is told how many more events were read."""
    for table in ("calls", "totals", *schema.BY_RUN):
        db.execute(f"DELETE FROM {table}")
    for run, run_id in db.execute("SELECT key, id FROM runs").fetchall():
        refold(db, run, run_id, progress)


def refold(
    db: sqlite3.Connection,
    run: int,
    run_id: str,
    progress: Callable[[int], object] = lambda _: None,
) -> None:
    """Fold all of a run's events, once nothing that follows from them is left."""
    db.execute(
        "UPDATE writers SET events = 0, first_ns = NULL, last_ns = NULL, ended_ns = NULL,"
        " duration_ms = NULL WHERE run = ?",
        (run,),
    )
    if books.restore(db, run):
        save(db, run, *read(db, run, run_id))
    query = f"SELECT {forms.EVENT_COLUMNS}, writer FROM events WHERE run = ? ORDER BY arrival"
    cursor = db.execute(query, (run,))
    while rows := cursor.fetchmany(_EVENTS_AT_A_TIME):
        arrivals: Arrivals = {}
        for row, record in zip(rows, forms.records(rows), strict=True):
            arrivals.setdefault(row[-1], []).append(record)
            if record.kind == "billed_request":
                batch_results.claim(db, run, record)
        fold(db, run, run_id, arrivals)
        progress(len(rows))


def _sum_up_writers(db: sqlite3.Connection, run: int, summary: Summary) -> None:
    writers = db.execute(
        "SELECT id, last_seq - events, first_ns / 1000000, last_ns / 1000000, ended_ns / 1000000,"
        " duration_ms FROM writers WHERE run = ? AND events",
        (run,),
    ).fetchall()
    summary.from_spans = any(is_from_spans(writer_id) for writer_id, *_ in writers)
    summary.missing_events = sum(n for writer_id, n, *_ in writers if not is_from_spans(writer_id))
    ended = [(end - round(ms), end) for *_, end, ms in writers if ms is not None]
    unfinished = [
        (first, last) for *_, first, last, end, _ in writers if end is None and last is not None
    ]
    summary.open_writers = len(unfinished)
    summary.duration_ms, summary.elapsed_ms = _time_in(ended), _time_in(ended + unfinished)


def _time_in(entries: list[tuple[int, int]]) -> int | None:
    """Entries that overlap count once, and the time between a chat's requests not at all."""
    return covered(entries, min(entries)[0], 2**63) if entries else None


def save(db: sqlite3.Connection, run: int, summary: Summary, tally: Tally) -> None:
    spend = summary.spend
    tokens, billed = spend.all_tokens, spend.picodollars.get("billed")
    # Whether it has stopped depends on when one asks, so that reason is left to the query.
    reasons = summary.totals(now_ns=0).reasons_for()
    columns = {
        **{name: summary.label(name) for name in ("name", "arm", "task", "harness")},
        "title": summary.title,
        "project": summary.project,
        "first_ns": summary.first_ns,
        "last_ns": summary.last_ns,
        "elapsed_ms": summary.elapsed_ms,
        "events": summary.events,
        "turns": summary.turns_so_far and min(summary.turns_so_far, 2**62),
        "tokens": None if tokens is None else float(tokens),
        "billed": None if billed is None else float(billed),
        "score": summary.score,
        "outcome": summary.outcome,
        "passed": summary.passed,
        "every_call_failed": summary.every_call_failed,
        "is_unfinished": summary.is_unfinished,
        "has_gaps": summary.has_gaps,
        "reasons": forms.as_json(reasons) if reasons else None,
    }
    db.execute("UPDATE state SET changes = changes + 1")
    assignments = ", ".join(f"{name} = ?" for name in columns)
    db.execute(f"UPDATE runs SET {assignments} WHERE key = ?", (*columns.values(), run))
    db.execute(
        "REPLACE INTO summaries VALUES (?, ?, ?)",
        (run, forms.summary_json(summary), forms.tally_json(tally)),
    )
