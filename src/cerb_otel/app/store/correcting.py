"""Replaces some of a run's events, in time that depends on their number and not on the run's."""

import sqlite3
from collections.abc import Sequence

from cerb_otel.app.model.summary import Summary
from cerb_otel.app.store import folding, forms, invocations, new_prices, schema, turns, writing
from cerb_otel.app.store.call_rows import call_rows
from cerb_otel.app.store.folding import Arrivals
from cerb_otel.model.record import Record

# Up to this many events for each one that goes, the rest are simply folded again.
_REFOLDED_PER_EVENT = 4
_EVENT = f"""SELECT {forms.EVENT_COLUMNS}, writer FROM events WHERE seq = ?3 AND writer = (
    SELECT writers.key FROM runs JOIN writers ON run = runs.key
    WHERE runs.id = ?1 AND writers.id = ?2)"""


def take_along(
    db: sqlite3.Connection, run_id: str, writer_id: str, seq: int, to_run_id: str
) -> Record | None:
    """An event that is about to move. Its price from `reprice` follows, and can be undone."""
    rows = db.execute(_EVENT, (run_id, writer_id, seq)).fetchall()
    for row in rows:
        new_prices.set_one_aside(db, row[-1], seq, to_run_id)
    return next(forms.records(rows), None)


def replace_events(
    db: sqlite3.Connection, run_id: str, withdrawn: Sequence[tuple[str, int]], added: list[Record]
) -> bool:
    """`withdrawn` has each event's writer id and `seq`. A run that is left with none is deleted.

    After False, call `fold_again` before the transaction ends.
    """
    rows = [row for each in withdrawn for row in db.execute(_EVENT, (run_id, *each))]
    if not rows:
        writing.add_to_run(db, run_id, added)
        return True
    gone: Arrivals = {}
    for row, record in zip(rows, forms.records(rows), strict=True):
        gone.setdefault(row[-1], []).append(record)
    run, events = db.execute("SELECT key, events FROM runs WHERE id = ?", (run_id,)).fetchone()
    db.execute("UPDATE runs SET revision = revision + 1 WHERE key = ?", (run,))
    if events == len(rows) and not added:
        writing.delete_run(db, run)
    elif events <= _REFOLDED_PER_EVENT * len(rows):
        folding.clear(db, run)
        _delete(db, gone)
        folding.refold(db, run, run_id)
        writing.add_to_run(db, run_id, added)
    else:
        return _adjust(db, run, run_id, gone, added)
    return True


def fold_again(db: sqlite3.Connection, run_id: str) -> None:
    for (run,) in db.execute("SELECT key FROM runs WHERE id = ?", (run_id,)).fetchall():
        folding.clear(db, run)
        folding.refold(db, run, run_id)


def _delete(db: sqlite3.Connection, gone: Arrivals) -> None:
    for writer, records in gone.items():
        seqs = [(writer, record.attributes["seq"]) for record in records]
        db.executemany("DELETE FROM events WHERE writer = ? AND seq = ?", seqs)
        db.execute("UPDATE writers SET events = events - ? WHERE key = ?", (len(seqs), writer))


def _adjust(
    db: sqlite3.Connection, run: int, run_id: str, gone: Arrivals, added: list[Record]
) -> bool:
    """Subtract the old events and add the new. False if the summary must be worked out again."""
    summary, tally = folding.read(db, run, run_id)
    less, emptied = Summary(run_id), False
    _delete(db, gone)
    for writer, records in gone.items():
        emptied |= call_rows(records, less.add(records)).withdraw(db, run, writer)
        invocations.withdraw(db, run, tally, records)
    summary.subtract(less)
    summary.begun_turns -= turns.withdraw(db, run, gone)
    db.execute("DELETE FROM explained WHERE run = ?", (run,))
    folding.save(db, run, summary, tally)
    writing.add_to_run(db, run_id, added)

    more = Summary(run_id)
    more.add(added)
    summary, tally = folding.read(db, run, run_id)
    if emptied or set(less.agents) - set(more.agents):
        agents = {r.attributes.get("agent_id", "") for records in gone.values() for r in records}
        _drop_unused_names(db, run, summary, agents)
        folding.save(db, run, summary, tally)
    query = "SELECT 1 FROM writers WHERE key = ? AND NOT events"
    lost_writer = any(db.execute(query, (writer,)).fetchone() for writer in gone)
    return not lost_writer and summary.is_sure_after(less, more)


def _drop_unused_names(
    db: sqlite3.Connection, run: int, summary: Summary, suspects: set[str]
) -> None:
    """Forget the agents, models, users and hosts that only the withdrawn events had."""
    quarters = [
        (time_ns or 0) // schema.QUARTER_NS for time_ns in (summary.first_ns, summary.last_ns)
    ]
    totals = "FROM totals WHERE quarter BETWEEN ?2 AND ?3 AND run = ?1"
    db.executemany(
        "DELETE FROM callers WHERE run = ?1 AND agent = ?4 AND reason = '' AND time_ns = 0"
        f" AND (agent, worker, attributes) NOT IN (SELECT agent, worker, attributes {totals})",
        [(run, *quarters, agent) for agent in suspects],
    )
    db.execute(
        f"""DELETE FROM terms WHERE run = ?1 AND CASE name
            WHEN 'model' THEN value NOT IN (SELECT model {totals})
            WHEN 'host' THEN value NOT IN (SELECT host {totals})
            WHEN 'agent' THEN NOT EXISTS (SELECT 1 FROM callers WHERE run = ?1 AND agent = value)
            WHEN 'worker' THEN value NOT IN (SELECT worker {totals})
                AND (value = ''
                    OR NOT EXISTS (SELECT 1 FROM callers WHERE run = ?1 AND worker = value))
        END""",
        (run, *quarters),
    )
    query = "SELECT value FROM terms WHERE run = ? AND name = ? AND value != ''"
    agents, models = ([v for (v,) in db.execute(query, (run, n))] for n in ("agent", "model"))
    summary.set_names(agents, models)
