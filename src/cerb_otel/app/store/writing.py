"""Adds events to a run, and deletes runs. Call it inside `Store.writing()`."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cerb_otel.app.model.spans import is_from_spans
from cerb_otel.app.model.summary import Summary
from cerb_otel.app.store import batch_results, books, folding, forms, new_prices, references
from cerb_otel.app.store.inserting import insert
from cerb_otel.model.record import Origin, Record, split_user_attributes
from cerb_otel.model.tally import Tally

_ADD_EVENTS = (
    "INSERT OR FAIL INTO events (run, writer, seq, time_ns, kind, attributes, user, origin, reply)"
)
_KNOWS_RUN = """SELECT 1 FROM runs WHERE id = ?1
    UNION ALL SELECT 1 FROM deleted WHERE run_id = ?1
    UNION ALL SELECT 1 FROM pruned WHERE run_id = ?1
    UNION ALL SELECT 1 FROM prices_set_aside WHERE run_id = ?1"""


class NewRun(NamedTuple):
    """A run as its rows. It is made with no database, so another process can make it."""

    summary: Summary
    writer_id: str
    events: list[tuple[Any, ...]]
    derived: folding.Derived

    @classmethod
    def of(cls, records: list[Record]) -> "NewRun":
        """From a history's records: one writer's, with no origin, trace, user or billed request."""
        first = records[0].attributes
        summary, writer_id = Summary(first["run_id"]), first["writer_id"]
        events = _event_rows(writer_id, records, {None: None})
        return cls(summary, writer_id, events, folding.derive(summary, records))


def knows_run(db: sqlite3.Connection, run_id: str) -> bool:
    """Whether it is stored, or anything is remembered of one that was."""
    return db.execute(_KNOWS_RUN, (run_id,)).fetchone() is not None


def add_run(db: sqlite3.Connection, new: NewRun) -> None:
    """Store a run that the store does not know."""
    run = db.execute("INSERT INTO runs (id) VALUES (?)", (new.summary.id,)).lastrowid or 0
    query = "INSERT INTO writers (run, id) VALUES (?, ?)"
    writer = db.execute(query, (run, new.writer_id)).lastrowid or 0
    insert(db, _ADD_EVENTS, new.events, shared=(run, writer))
    folding.write(db, run, new.summary, Tally(), {writer: new.derived})


def add_to_run(db: sqlite3.Connection, run_id: str, records: list[Record]) -> int:
    """Store and fold a run's records. Return how many of them were new."""
    if not records:
        return 0
    db.execute("INSERT OR IGNORE INTO runs (id) VALUES (?)", (run_id,))
    (run,) = db.execute("SELECT key FROM runs WHERE id = ?", (run_id,)).fetchone()
    by_writer: dict[str, dict[int, Record]] = {}
    for record in records:
        record = record if record.user else split_user_attributes(record)
        attributes = record.attributes
        by_writer.setdefault(attributes["writer_id"], {}).setdefault(attributes["seq"], record)
    added = (_add_to_writer(db, run, run_id, *item) for item in by_writer.items())
    arrivals = {writer: new for writer, new in added if new}
    if arrivals:
        references.note_traces(db, run, records)
        folding.fold(db, run, run_id, arrivals)
    return sum(map(len, arrivals.values()))


def delete_run(db: sqlite3.Connection, run: int) -> None:
    """Delete a run without remembering it, so that the same events can be stored again."""
    folding.clear(db, run)
    for table in ("events", "writers", "origins", "run_traces", "books"):
        db.execute(f"DELETE FROM {table} WHERE run = ?", (run,))
    db.execute("DELETE FROM runs WHERE key = ?", (run,))


def delete_to_replace(db: sqlite3.Connection, run: int) -> None:
    """Delete a run that is about to be stored again. Its calls keep the prices from `reprice`."""
    new_prices.set_aside(db, run)
    delete_run(db, run)


def delete_by_hand(db: sqlite3.Connection, run: int) -> None:
    """Delete a run, and drop whatever is sent for it later."""
    db.execute(
        "INSERT OR IGNORE INTO deleted SELECT runs.id, writers.id"
        " FROM runs JOIN writers ON run = runs.key WHERE runs.key = ?",
        (run,),
    )
    mark_traces_deleted(db, db.execute("SELECT id FROM runs WHERE key = ?", (run,)).fetchone()[0])
    _forget_sources(db, run)
    delete_run(db, run)


def mark_traces_deleted(db: sqlite3.Connection, run_id: str) -> None:
    """Keep only the ids of a deleted run's traces, so that their late spans are dropped."""
    query = "DELETE FROM spans WHERE trace IN (SELECT key FROM traces WHERE run_id = ?)"
    db.execute(query, (run_id,))
    db.execute(
        "UPDATE traces SET state = NULL, idle_ns = NULL, run_id = NULL WHERE run_id = ?", (run_id,)
    )


def prune(db: sqlite3.Connection, run: int) -> None:
    """Delete a run, and drop its old events if they are sent again."""
    _note_pruned(db, run)
    delete_run(db, run)


def prune_events(db: sqlite3.Connection, run: int, findings: str) -> None:
    """The same, but all that reports read stays."""
    _note_pruned(db, run)
    summary, tally = folding.read(db, run, "")
    summary.pruned_events = summary.events
    folding.save(db, run, summary, tally)
    # A resumed session's events are numbered from 1 again, so they need a writer of their own.
    db.execute("UPDATE writers SET id = id || ' ' || key WHERE run = ? AND id = 'history'", (run,))
    books.write(db, run, findings)
    for table in ("events", "origins", "turns", "invocations", "explained"):
        db.execute(f"DELETE FROM {table} WHERE run = ?", (run,))
    db.execute("UPDATE runs SET revision = revision + 1 WHERE key = ?", (run,))


def return_to_books(db: sqlite3.Connection, run: int, run_id: str) -> None:
    """Delete the events that came since `prune_events`, which are about to be stored again."""
    new_prices.set_aside(db, run)
    folding.clear(db, run)
    for table in ("events", "writers"):
        db.execute(f"DELETE FROM {table} WHERE run = ?", (run,))
    folding.refold(db, run, run_id)
    db.execute("UPDATE runs SET revision = revision + 1 WHERE key = ?", (run,))


def _note_pruned(db: sqlite3.Connection, run: int) -> None:
    db.execute("REPLACE INTO pruned SELECT id, last_ns FROM runs WHERE key = ?", (run,))
    db.execute("DELETE FROM traces WHERE run_id = (SELECT id FROM runs WHERE key = ?)", (run,))
    _forget_sources(db, run)


def _forget_sources(db: sqlite3.Connection, run: int) -> None:
    """Drop what was remembered to store the run's calls again."""
    db.execute(
        "DELETE FROM prices_set_aside WHERE run_id = (SELECT id FROM runs WHERE key = ?)", (run,)
    )
    db.execute(
        "UPDATE history_sessions SET readings = NULL, lacking_prices = NULL"
        " WHERE id = (SELECT id FROM runs WHERE key = ?)",
        (run,),
    )


def is_deleted(db: sqlite3.Connection, run_id: str) -> bool:
    """Whether the run was deleted by hand, and has not been stored again."""
    query = (
        "SELECT 1 FROM deleted WHERE run_id = ?1 AND NOT EXISTS (SELECT 1 FROM runs WHERE id = ?1)"
    )
    return db.execute(query, (run_id,)).fetchone() is not None


def still_wanted(db: sqlite3.Connection, run_id: str, records: list[Record]) -> list[Record]:
    """The records that the user has not deleted or pruned."""
    for (last_ns,) in db.execute("SELECT last_ns FROM pruned WHERE run_id = ?", (run_id,)):
        records = [record for record in records if record.time_ns > last_ns]
    rows = db.execute("SELECT writer_id FROM deleted WHERE run_id = ?", (run_id,))
    if not (deleted := {writer_id for (writer_id,) in rows}):
        return records
    records = [record for record in records if record.attributes["writer_id"] not in deleted]
    if is_deleted(db, run_id) and not any(map(_enters_run_by_id, records)):
        db.executemany("INSERT INTO deleted VALUES (?, ?)", _writers_of(run_id, records))
        return []
    return records


def _enters_run_by_id(record: Record) -> bool:
    """Whether a program starts the run again itself, rather than joining work that was deleted."""
    return record.kind == "run_started" and not record.attributes.get("cerb.joined")


def want_again(db: sqlite3.Connection, run_id: str, records: list[Record]) -> None:
    """Forget that these records were deleted or pruned."""
    query = "DELETE FROM deleted WHERE run_id = ? AND writer_id = ?"
    db.executemany(query, _writers_of(run_id, records))
    # Calls that are still in the books would count twice.
    in_books = "SELECT 1 FROM runs JOIN books ON run = key WHERE id = ?1"
    db.execute(f"DELETE FROM pruned WHERE run_id = ?1 AND NOT EXISTS ({in_books})", (run_id,))


def _writers_of(run_id: str, records: list[Record]) -> set[tuple[str, str]]:
    return {(run_id, record.attributes["writer_id"]) for record in records}


def _origin_key(db: sqlite3.Connection, run: int, origin: Origin | None) -> int | None:
    if origin is None:
        return None
    row = run, forms.as_json(origin)
    db.execute("INSERT OR IGNORE INTO origins (run, origin) VALUES (?, ?)", row)
    return int(
        db.execute("SELECT key FROM origins WHERE run = ? AND origin = ?", row).fetchone()[0]
    )


def _add_to_writer(
    db: sqlite3.Connection, run: int, run_id: str, writer_id: str, by_seq: dict[int, Record]
) -> tuple[int, list[Record]]:
    """The writer's key, and those of its records that were new."""
    service = next(filter(None, (record.service for record in by_seq.values())), None)
    db.execute(
        "INSERT OR IGNORE INTO writers (run, id, service) VALUES (?, ?, ?)",
        (run, writer_id, service),
    )
    writer, last_seq = db.execute(
        "SELECT key, last_seq FROM writers WHERE run = ? AND id = ?", (run, writer_id)
    ).fetchone()
    if min(by_seq) <= last_seq:
        for (seq,) in db.execute(
            "SELECT seq FROM events WHERE writer = ? AND seq BETWEEN ? AND ?",
            (writer, min(by_seq), max(by_seq)),
        ):
            by_seq.pop(seq, None)
    for seq, record in by_seq.items():
        if record.kind == "billed_request":
            by_seq[seq] = batch_results.claim(db, run, record)
    repriced = new_prices.take_back(db, run_id, by_seq)
    origins = {each: _origin_key(db, run, each) for each in {r.origin for r in by_seq.values()}}
    insert(db, _ADD_EVENTS, _event_rows(writer_id, by_seq.values(), origins), shared=(run, writer))
    for seq, prices in repriced.items():
        row = writer, seq, new_prices.as_json(prices)
        db.execute("INSERT INTO new_prices VALUES (?, ?, ?)", row)
        record = by_seq[seq]
        by_seq[seq] = record._replace(attributes=new_prices.put_on(record.attributes, prices))
    return writer, list(by_seq.values())


def _event_rows(
    writer_id: str, records: Iterable[Record], origins: Mapping[Origin | None, int | None]
) -> list[tuple[Any, ...]]:
    is_ours = not is_from_spans(writer_id)
    return [
        (
            ours["seq"],
            time_ns,
            kind,
            forms.as_json(ours),
            forms.as_json(user) if user else None,
            origins[origin],
            ours.get("reply.id") if is_ours and kind == "prompt" else None,
        )
        for kind, time_ns, ours, user, _, origin, _ in records
    ]
