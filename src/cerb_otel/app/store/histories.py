"""What `sync` remembers: the files that it has read, and which session each call belongs to."""

import hashlib
import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cerb_otel.app.model.folder import Folder
from cerb_otel.app.model.summary import Summary
from cerb_otel.app.store import books, correcting, folding, forms, new_prices, writing
from cerb_otel.model.record import RUN_EVENTS, Record
from cerb_otel.model.text import encodable

_EACH = "(SELECT value FROM json_each(?))"
_MINUTE_NS = 60 * 10**9


class Known(NamedTuple):
    """A file, or a session in a database, as it was when it was last read."""

    mark: str
    thread: str | None = None
    parent: str | None = None
    problem: str | None = None


class StoredSession(NamedTuple):
    key: int
    harness: str
    # None once the user has deleted or pruned its run.
    readings: bytes | None


class Histories:
    """The history tables within one transaction. Get one from `Store.histories()`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def files(self, harness: str) -> dict[tuple[str, str], Known]:
        """A harness's known files by path and part, which is a session's id in a database or ""."""
        query = "SELECT path, part, mark, thread, parent, problem FROM history_files"
        rows = self._db.execute(f"{query} WHERE harness = ?", (harness,))
        return {(path, part): Known(*rest) for path, part, *rest in rows}

    def note_file(self, harness: str, path: Path, part: str, known: Known) -> None:
        query = "REPLACE INTO history_files VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._db.execute(query, (harness, stored_path(path), part, *known))

    def unread(self, harness: str) -> dict[str, int]:
        """The paths whose sessions could not be stored, and when each last changed."""
        query = "SELECT path, changed_ns FROM history_unread WHERE harness = ?"
        return dict(self._db.execute(query, (harness,)))

    def note_unread(self, harness: str, unread: dict[str, int]) -> None:
        self._db.execute("DELETE FROM history_unread WHERE harness = ?", (harness,))
        rows = [(harness, *each) for each in unread.items()]
        self._db.executemany("INSERT INTO history_unread VALUES (?, ?, ?)", rows)

    def session(self, id: str) -> StoredSession | None:
        query = "SELECT key, harness, readings FROM history_sessions WHERE id = ?"
        row = self._db.execute(query, (id,)).fetchone()
        return StoredSession(*row) if row else None

    def stored_among(self, ids: Iterable[str]) -> set[str]:
        query = f"SELECT id FROM history_sessions WHERE id IN {_EACH}"
        return {id for (id,) in self._db.execute(query, (json.dumps(list(ids)),))}

    def keep(self, id: str, harness: str, born_ms: int, readings: bytes | None) -> int:
        self._db.execute(
            "INSERT INTO history_sessions (id, harness, born_ms, readings) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET born_ms = ?3, readings = ?4",
            (id, harness, born_ms, readings),
        )
        (key,) = self._db.execute("SELECT key FROM history_sessions WHERE id = ?", (id,)).fetchone()
        return int(key)

    def settled_state(self, key: int) -> bytes | None:
        """What came with the session's latest batch of settled steps, if it has any."""
        query = "SELECT state FROM history_steps WHERE session = ? ORDER BY batch DESC LIMIT 1"
        row = self._db.execute(query, (key,)).fetchone()
        return row[0] if row else None

    def settled_steps(self, key: int) -> list[bytes]:
        """The latest batch comes first."""
        query = "SELECT steps FROM history_steps WHERE session = ? ORDER BY batch DESC"
        return [steps for (steps,) in self._db.execute(query, (key,))]

    def add_settled(self, key: int, state: bytes, steps: bytes) -> None:
        self._db.execute("INSERT INTO history_steps VALUES (NULL, ?, ?, ?)", (key, state, steps))

    def forget_settled(self, key: int) -> None:
        self._db.execute("DELETE FROM history_steps WHERE session = ?", (key,))

    def forget(self, id: str) -> None:
        """Forget what was taken for a session, and has turned out to be a subagent."""
        of_it = "(SELECT key FROM history_sessions WHERE id = ?)"
        for table in ("history_steps", "history_claims", "history_names"):
            self._db.execute(f"DELETE FROM {table} WHERE session = {of_it}", (id,))
        self._db.execute("DELETE FROM history_sessions WHERE id = ?", (id,))
        self.replace_run(id, [])

    def claim(self, key: int, harness: str, ids: Iterable[str]) -> tuple[set[str], set[str]]:
        """A step belongs to the first-born of the sessions that hold it.

        Return the steps that are another's, and the sessions that this one has taken steps from.
        """
        by_hash = {_hashed(harness, id): id for id in ids}
        hashes = forms.as_json(sorted(by_hash))
        query = "INSERT OR IGNORE INTO history_claims SELECT value, ? FROM json_each(?)"
        if self._db.execute(query, (key, hashes)).rowcount == len(by_hash):
            return set(), set()
        rivals = self._db.execute(
            "SELECT step, theirs.id, (theirs.born_ms, theirs.id) < (mine.born_ms, mine.id)"
            " FROM history_claims JOIN history_sessions theirs ON theirs.key = session,"
            f" history_sessions mine WHERE step IN {_EACH}"
            " AND session != mine.key AND mine.key = ?",
            (hashes, key),
        ).fetchall()
        self._db.executemany(
            "UPDATE history_claims SET session = ? WHERE step = ?",
            [(key, step) for step, _, is_theirs in rivals if not is_theirs],
        )
        copies = {by_hash[step] for step, _, is_theirs in rivals if is_theirs}
        return copies, {rival for _, rival, is_theirs in rivals if not is_theirs}

    def has_claims(self, harness: str, ids: Iterable[str]) -> bool:
        """Whether any session has held one of these steps."""
        hashes = forms.as_json([_hashed(harness, id) for id in ids])
        query = f"SELECT 1 FROM history_claims WHERE step IN {_EACH}"
        return self._db.execute(query, (hashes,)).fetchone() is not None

    def has_logs(self, names: list[str]) -> bool:
        """Whether a log waits for a session with one of these names."""
        query = f"SELECT 1 FROM history_logs WHERE name IN {_EACH}"
        return self._db.execute(query, (json.dumps(names),)).fetchone() is not None

    def name(self, key: int, names: list[str]) -> list[str]:
        """Note what a session's printed logs would be known by. Return those logs' runs."""
        listed = json.dumps(names)
        self._db.execute(
            "INSERT OR IGNORE INTO history_names SELECT value, ? FROM json_each(?)", (key, listed)
        )
        waiting = f"FROM history_logs WHERE name IN {_EACH}"
        logs = self._db.execute(f"SELECT run_id {waiting}", (listed,)).fetchall()
        if logs:
            self._db.execute(f"DELETE {waiting}", (listed,))
        return sorted({run_id for (run_id,) in logs})

    def note_log(self, name: str, run_id: str) -> str | None:
        """Return the session that this log is of, if its history is stored."""
        self._db.execute("INSERT OR IGNORE INTO history_logs VALUES (?, ?)", (name, run_id))
        self._db.execute("DELETE FROM history_logs WHERE name = '' AND run_id = ?", (run_id,))
        return self._named_by(name)

    def _named_by(self, name: str) -> str | None:
        row = self._db.execute(
            "SELECT id FROM history_names JOIN history_sessions ON key = session"
            " WHERE name = ? AND readings NOT NULL",
            (name,),
        ).fetchone()
        return str(row[0]) if row else None

    def unnamed_logs(self) -> dict[str, str]:
        """The logs whose session was never noted, each with the stored session that it is of."""
        logs = self._db.execute(
            "SELECT runs.id, runs.key, harness, writers.first_ns, writers.last_ns"
            " FROM history_logs JOIN runs ON runs.id = run_id"
            " JOIN writers ON run = runs.key AND writers.id = 'log'"
            " WHERE history_logs.name = ''"
        ).fetchall()
        found = {log: self._named_by(log) or self._holding_calls_of(*rest) for log, *rest in logs}
        return {log: session for log, session in found.items() if session}

    def _holding_calls_of(self, log: int, harness: str, first_ns: int, last_ns: int) -> str | None:
        """The one session that made calls of the same tokens as all of a log's, while it ran."""
        rows = self._db.execute(
            "SELECT calls.run, runs.id, calls.input, calls.cache_read, calls.cache_write,"
            " calls.output FROM calls CROSS JOIN runs ON runs.key = calls.run"
            " WHERE time_ns BETWEEN ?1 - ?3 AND ?2 + ?3 AND harness = ?4"
            " AND (calls.run = ?5 OR runs.id IN (SELECT id FROM history_sessions))",
            (first_ns, last_ns, _MINUTE_NS, harness, log),
        )
        logged, saved = Counter[tuple[float, ...]](), dict[str, Counter[tuple[float, ...]]]()
        for run, id, *tokens in rows:
            calls = logged if run == log else saved.setdefault(id, Counter())
            calls[tuple(each or 0 for each in tokens)] += 1
        found = [id for id, calls in saved.items() if logged and logged <= calls]
        return found[0] if len(found) == 1 else None

    def labelling_events(
        self, run_id: str, writer: str
    ) -> tuple[list[Record], list[Record]] | None:
        """A run's own start, scores and end, and all that others have added. None if it is gone."""
        if (key := self._key_of(run_id)) is None:
            return None
        rows = self._db.execute(
            f"SELECT {forms.EVENT_COLUMNS} FROM events WHERE run = ?1 AND (kind IN {RUN_EVENTS}"
            " OR writer != (SELECT key FROM writers WHERE run = ?1 AND id = ?2)) ORDER BY arrival",
            (key, writer),
        )
        own, others = list[Record](), list[Record]()
        for record in forms.records(rows):
            (own if record.attributes["writer_id"] == writer else others).append(record)
        return own, others

    def knows_run(self, run_id: str) -> bool:
        return writing.knows_run(self._db, run_id)

    def add_run(self, run: writing.NewRun) -> None:
        writing.add_run(self._db, run)

    def replace_run(self, run_id: str, records: list[Record]) -> None:
        if (key := self._key_of(run_id)) is not None:
            if books.is_kept(self._db, key) and self.session(run_id) and self.pruned_until(run_id):
                writing.return_to_books(self._db, key, run_id)
            else:
                writing.delete_to_replace(self._db, key)
        pruned_ns = self.pruned_until(run_id) if records else None
        writing.want_again(self._db, run_id, records[:1])
        if pruned_ns:
            self.note_pruned(run_id, pruned_ns)
        writing.add_to_run(self._db, run_id, records)

    def last_seq(self, run_id: str, writer_id: str) -> int | None:
        query = "SELECT last_seq FROM writers WHERE run = ? AND id = ?"
        row = self._db.execute(query, (self._key_of(run_id), writer_id)).fetchone()
        return row[0] if row else None

    def replace_ending(self, run_id: str, records: list[Record]) -> None:
        """Put these in place of their writer's events from the same `seq` on, its end included."""
        db, writer_id = self._db, records[0].attributes["writer_id"]
        first, last = records[0].attributes["seq"], records[-1].attributes["seq"]
        run, writer, last_seq, last_ns, endings = db.execute(
            "SELECT run, key, last_seq, last_ns,"
            " (SELECT count(ended_ns) FROM writers WHERE run = own.run)"
            " FROM writers own WHERE run = ? AND id = ?",
            (self._key_of(run_id), writer_id),
        ).fetchone()
        new_prices.set_aside(db, run, first)
        db.execute("UPDATE writers SET last_seq = ? WHERE key = ?", (first - 1, writer))
        # A summary keeps the worst that any end has said, so the old end's word is taken back.
        summary, tally = folding.read(db, run, run_id)
        summary.outcome, summary.cut_short = None, False
        folding.save(db, run, summary, tally)
        withdrawn = [(writer_id, seq) for seq in range(first, last_seq + 1)]
        is_sure = correcting.replace_events(db, run_id, withdrawn, records)
        has_other_ends = endings > 1 or summary.pruned_events
        if not is_sure or has_other_ends or (records[-1].time_ns, last) < (last_ns, last_seq):
            correcting.fold_again(db, run_id)

    def pruned_until(self, run_id: str) -> int | None:
        """The time of a pruned run's last event, unless the run has since been deleted by hand."""
        query = "SELECT last_ns FROM pruned WHERE run_id = ?"
        row = self._db.execute(query, (run_id,)).fetchone()
        return row[0] if row and not writing.is_deleted(self._db, run_id) else None

    def note_pruned(self, run_id: str, last_ns: int | None) -> None:
        self._db.execute("DELETE FROM pruned WHERE run_id = ?", (run_id,))
        if last_ns is not None:
            self._db.execute(
                "INSERT INTO pruned (run_id, last_ns) VALUES (?, ?)", (run_id, last_ns)
            )

    def folders(self) -> list[Folder]:
        return [Folder(*row) for row in self._db.execute("SELECT * FROM history_folders")]

    def folder(self, path: str) -> Folder | None:
        row = self._db.execute("SELECT * FROM history_folders WHERE path = ?", (path,)).fetchone()
        return Folder(*row) if row else None

    def note_folder(self, folder: Folder) -> None:
        self._db.execute("REPLACE INTO history_folders VALUES (?, ?, ?, ?, ?)", folder)

    def place(self, id: str, path: str) -> None:
        """Note a session's folder, with "" for none."""
        query = "UPDATE history_sessions SET folder = ?1 WHERE id = ?2 AND folder IS NOT ?1"
        self._db.execute(query, (path, id))

    def unplaced(self) -> list[str]:
        query = "SELECT id FROM history_sessions WHERE folder IS NULL AND readings NOT NULL"
        return [id for (id,) in self._db.execute(query)]

    def sessions_in(self, path: str) -> list[str]:
        query = "SELECT id FROM history_sessions WHERE folder = ?"
        return [id for (id,) in self._db.execute(query, (path,))]

    def set_project(self, run_id: str, project: str | None) -> None:
        """Name a run's project in place, so that its calls keep their costs."""
        if (run := self._key_of(run_id)) is None:
            return
        summary, tally = folding.read(self._db, run, run_id)
        # The events that name the harness are the ones that name the project.
        label = summary.labels.get("harness")
        if project and label and project != summary.label("project"):
            self._db.execute(
                "UPDATE events SET attributes = json_set(attributes, '$.project', ?)"
                f" WHERE run = ? AND kind IN {RUN_EVENTS}"
                " AND json_extract(attributes, '$.harness') NOT NULL",
                (project, run),
            )
            self._db.execute("UPDATE runs SET revision = revision + 1 WHERE key = ?", (run,))
            summary.labels["project"] = (*label[:2], project)
            folding.save(self._db, run, summary, tally)

    def note_prices(self, key: int, lacking: str | None) -> None:
        """Note whether a session has a model with no price.

        `lacking` stands for the prices at hand, if they had none for one of its models.
        """
        query = "UPDATE history_sessions SET lacking_prices = ?1 WHERE key = ?2"
        self._db.execute(f"{query} AND lacking_prices IS NOT ?1", (lacking, key))

    def priced_without(self, prices: str) -> list[str]:
        """The sessions that other prices than these left with a model unpriced."""
        query = "SELECT id FROM history_sessions WHERE lacking_prices != ?"
        return [id for (id,) in self._db.execute(query, (prices,))]

    def summaries(self, harness: str) -> Iterable[Summary]:
        rows = self._db.execute(
            "SELECT summary FROM runs JOIN summaries ON run = key"
            " WHERE harness = ? AND id IN (SELECT id FROM history_sessions)",
            (harness,),
        )
        return (forms.read_summary(summary) for (summary,) in rows)

    def _key_of(self, run_id: str) -> int | None:
        row = self._db.execute("SELECT key FROM runs WHERE id = ?", (run_id,)).fetchone()
        return row[0] if row else None


def stored_path(path: Path) -> str:
    return encodable(os.path.abspath(path))


def _hashed(harness: str, id: str) -> int:
    digest = hashlib.blake2b(f"{harness} {id}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
