"""Brings a file to the present format. Call it in one transaction, so that a kill undoes it.

Only the record is carried over (see `schema.RECORD`), and all else is worked out again from the
events. So a change to a derived table needs nothing here. This is the one module that knows what
older releases stored.
"""

import re
import sqlite3
from collections.abc import Callable

from cerb_otel.app.store import folding, forms, schema
from cerb_otel.model.attributes import CONTEXT_PREFIX
from cerb_otel.model.events import EVENT_TYPES, SessionEvent, fields_of
from cerb_otel.model.record import Check, Record, types_in, with_user_attributes

# Told how many events have been carried over, and how many there are.
Progress = Callable[[int, int], object]


def create(db: sqlite3.Connection) -> None:
    for statement in (*schema.EVENTS, *schema.TABLES):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")


def migrate(db: sqlite3.Connection, version: int, progress: Progress) -> None:
    """Upgrade a file of format 1 or 2."""
    (events,) = db.execute("SELECT count(*) FROM events").fetchone()
    passed = 0

    def advance(more: int) -> None:
        """Each event is read twice: to split its attributes, and to fold it."""
        nonlocal passed
        passed += more
        progress(passed // 2, events)

    advance(0)
    # A tool keeps the kind that it was counted under, though the table of kinds has grown.
    db.execute("CREATE TEMP TABLE tallies (run INTEGER PRIMARY KEY, tally TEXT)")
    db.execute(f"INSERT INTO tallies {_TALLIES[version]}")
    for column in ("user TEXT", "origin INTEGER", "reply TEXT"):
        db.execute(f"ALTER TABLE events ADD COLUMN {column}")
    _replace_tables(db)
    for (run,) in db.execute("SELECT key FROM runs").fetchall():
        _split_attributes(db, run, advance)
    reply = """json_extract(attributes, '$."reply.id"')"""
    db.execute(f"UPDATE events SET reply = {reply} WHERE kind = 'prompt' AND {reply} NOT NULL")
    _note_unnamed_logs(db)
    folding.rebuild(db, advance)
    kept = "SELECT tally FROM tallies WHERE tallies.run = summaries.run"
    db.execute(f"UPDATE summaries SET tally = ifnull(({kept}), tally)")
    db.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")


_TALLIES = {1: "SELECT key, tally FROM runs WHERE counted", 2: "SELECT run, tally FROM summaries"}


def _replace_tables(db: sqlite3.Connection) -> None:
    """Make every table but `events` again, and copy the record into the new ones."""
    # Without this, renaming a table would rewrite any view that a user has added, or fail on it.
    db.execute("PRAGMA legacy_alter_table = ON")
    # Triggers and indexes go first, since dropping a table takes its own with it.
    old = db.execute(
        "SELECT type, name FROM sqlite_master WHERE tbl_name != 'events'"
        " AND name NOT LIKE 'sqlite%' ORDER BY type = 'table'"
    ).fetchall()
    kept = [name for kind, name in old if kind == "table" and name in schema.RECORD]
    for kind, name in old:
        if name in kept:
            db.execute(f"ALTER TABLE {name} RENAME TO old_{name}")
        elif name in _OLD_OBJECTS:
            db.execute(f"DROP {kind} {name}")
    for statement in schema.TABLES:
        db.execute(statement)
    for table in kept:
        wanted = schema.RECORD[table] or _columns(db, table)
        columns = ", ".join(name for name in _columns(db, f"old_{table}") if name in wanted)
        db.execute(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM old_{table}")
        db.execute(f"DROP TABLE old_{table}")


# The derived tables of formats 1 and 2, and the indexes and triggers on their record.
_OLD_OBJECTS = frozenset(
    """
    state summaries sessions invocations terms calls totals explained
    runs_by_change runs_by_start runs_by_title runs_by_arm runs_by_elapsed_ms runs_by_turns
    runs_by_tokens runs_by_billed runs_by_score partial_runs unpriced_sessions
    run_added run_deleted session_deleted
    """.split()  # noqa: SIM905
)


def _columns(db: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def _note_unnamed_logs(db: sqlite3.Connection) -> None:
    """Format 1 did not note a log's session, but the run's id is the name that its history gives.

    A second log of one session has that id and a number. Format 2 noted a session only at the end
    of its log. An unfinished log gets the empty name, so that a sync matches it by its calls.
    """
    logs = db.execute(
        "SELECT runs.id,"
        " EXISTS (SELECT 1 FROM events WHERE writer = writers.key AND kind = 'run_ended')"
        " FROM runs JOIN writers ON writers.run = runs.key AND writers.id = 'log'"
    ).fetchall()
    rows = [(name, id) for id, _ in logs for name in {id, re.sub(r"-\d{1,6}$", "", id)}]
    rows += [("", id) for id, has_ended in logs if not has_ended]
    db.executemany("INSERT OR IGNORE INTO history_logs (name, run_id) VALUES (?, ?)", rows)


# Formats 1 and 2 kept a user's attributes in one object with ours, and a user could take any name
# but these. Every field that was added later starts with `cerb.`.
_OLD_RESERVED = frozenset(
    """
    run_id writer_id seq session_id agent_id turn worker_id parent_session_id
    name arm score passed outcome implicit tool kind activity asked_in_turn harness error.type
    model_id response_model host status attempts statuses purpose complete tool_calls
    durationMs providerMs firstTokenMs promptMs requestMs responseMs queueMs backoffMs
    """.split()  # noqa: SIM905
)
_OLD_PREFIXES = ("tokens.", "cost.comparable", "cost.actual")
# All of their own fields were reserved, so any other name on them is the user's.
_WITHOUT_FREE_NAMES = ("agent_started", "agent_ended", "turn_timing")
_CHECKS = {name: Check(types_in(kind)) for name, kind in EVENT_TYPES.items()}


def _split_attributes(db: sqlite3.Connection, run: int, advance: Callable[[int], None]) -> None:
    """Move a run's user attributes to their own column, as the older release would read them."""
    of_run = f"SELECT {forms.EVENT_COLUMNS}, arrival FROM events WHERE run = ?"
    by_session: dict[str | None, set[str]] = {}
    for record in forms.records(db.execute(f"{of_run} AND kind IN {_WITHOUT_FREE_NAMES}", (run,))):
        if (session := record.attributes.get("session_id")) is not None:
            by_session.setdefault(session, set()).update(_free_names(record))
    after, page = 0, f"{of_run} AND arrival > ? ORDER BY arrival LIMIT 5000"
    while rows := db.execute(page, (run, after)).fetchall():
        changed = []
        for (*_, after), record in zip(rows, forms.records(rows), strict=True):
            shown = by_session.get(record.attributes.get("session_id"), set())
            if names := _users_names(record, shown):
                split = with_user_attributes(record, sorted(names))
                changed.append((forms.as_json(split.attributes), forms.as_json(split.user), after))
        db.executemany("UPDATE events SET attributes = ?, user = ? WHERE arrival = ?", changed)
        advance(len(rows))


def _free_names(record: Record) -> set[str]:
    names = record.attributes.keys() - _OLD_RESERVED
    return {name for name in names if not name.startswith(_OLD_PREFIXES)}


def _users_names(record: Record, shown_by_session: set[str]) -> set[str]:
    """Those that its session shows, that the event had no field for, or that do not fit ours."""
    if (kind := EVENT_TYPES.get(record.kind)) is None:
        return set()
    free = _free_names(record)
    names = (free | {"cost.comparable.fees"}) & set(_CHECKS[record.kind].misfits(record.attributes))
    if issubclass(kind, SessionEvent):
        for name in free:
            is_field = name in fields_of(kind) and not name.startswith("cerb.")
            is_size = record.kind == "context" and name.startswith(CONTEXT_PREFIX)
            if name in shown_by_session or not (is_field or is_size):
                names.add(name)
    return names
