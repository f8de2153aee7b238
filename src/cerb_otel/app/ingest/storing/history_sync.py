"""Brings the store up to date with harnesses' histories, a few sessions to a transaction."""

import contextlib
import os
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

from cerb_otel.app.ingest.history_finding import FoundHistory
from cerb_otel.app.ingest.labels import Labels
from cerb_otel.app.ingest.logs.stream import Progress
from cerb_otel.app.ingest.pricing import Pricing
from cerb_otel.app.ingest.storing import parallel
from cerb_otel.app.ingest.storing.changes import Changes
from cerb_otel.app.ingest.storing.drafts import Changed, Draft, draft_of
from cerb_otel.app.ingest.storing.naming import place_sessions, rename_projects
from cerb_otel.app.ingest.storing.session_runs import SessionRuns
from cerb_otel.app.model.periods import END_OF_TIME
from cerb_otel.app.model.summary import Summary
from cerb_otel.app.store import Store, is_open_database
from cerb_otel.app.store.histories import Known, stored_path

# The store's other writers wait for this many, which is a fraction of a second.
_STEPS_A_TRANSACTION = 6000
# What a session counts as before it has been read.
_USUAL_STEPS = 150


class Synced(NamedTuple):
    # The sessions that were read and have a run.
    runs: list[str]
    # Each file that is not whole, now or when it was last read, and why.
    problems: dict[Path, str]
    # Those of them that were tried now and gave no run that could be marked.
    unread: set[Path]


class HistorySync:
    def __init__(self, store: Store, pricing: Pricing, labels: Labels | None = None) -> None:
        """With `labels`, the user has named the files: each is stored, even if it was deleted."""
        self._store, self._pricing, self._labels = store, pricing, labels

    def take(self, found: FoundHistory, progress: Progress) -> Synced:
        """Store the sessions of one harness that have changed. `progress` counts sessions."""
        harness = found.history.name
        found = found._replace(files=[file for file in found.files if not is_open_database(file)])
        with self._store.histories() as histories:
            known = histories.files(harness)
        with contextlib.ExitStack() as cleanup:
            changes = Changes(found, known, cleanup, take_all=self._labels is not None)
            sessions, synced = changes.sessions, Synced([], changes.problems, changes.unread)
            drafts = cleanup.enter_context(contextlib.closing(self._drafts(harness, sessions)))
            batch, steps = {}, 0
            for done, (id, draft) in enumerate(drafts, 1):
                batch[id] = draft
                steps += len(draft.step_ids) if draft else _USUAL_STEPS
                if steps >= _STEPS_A_TRANSACTION or done == len(sessions):
                    self._store_batch(harness, batch, sessions, synced)
                    batch, steps = {}, 0
                progress(done, len(sessions))
        for path in changes.databases.keys() - synced.problems.keys():
            with self._store.histories(writing=True) as histories:
                histories.note_file(harness, path, "", Known(changes.databases[path]))
        self._note_unread(found, synced)
        if synced.runs:
            rename_projects(self._store)
            self._replace_unnamed_logs()
        return synced

    def put_right(self) -> None:
        """Bring stored runs' projects and missing prices up to date. No history is read."""
        place_sessions(self._store)
        rename_projects(self._store)
        self._replace_unnamed_logs()
        self._price_unpriced()

    def _replace_unnamed_logs(self) -> None:
        with self._store.histories() as histories:
            logs = histories.unnamed_logs()
        for log, id in logs.items():
            with self._store.histories(writing=True) as histories:
                SessionRuns(histories, self._pricing).take_log(id, log, Labels())

    def _price_unpriced(self) -> None:
        """Rebuild the runs with a model that had no price, if the prices have changed since."""
        with self._store.histories() as histories:
            ids = histories.priced_without(self._pricing.edition)
        for id in ids:
            with self._store.histories(writing=True) as histories:
                SessionRuns(histories, self._pricing).rebuild(id)

    def runs_of(self, harness: str) -> list[Summary]:
        """All that any sync has stored."""
        with self._store.histories() as histories:
            return list(histories.summaries(harness))

    def _drafts(
        self, harness: str, sessions: dict[str, list[Changed]]
    ) -> Generator[tuple[str, Draft | None], None, None]:
        """A new session is read before the store is locked. Another goes on from what it holds."""
        with self._store.histories() as histories:
            stored = histories.stored_among(sessions)
        yield from ((id, None) for id in stored)
        new = {id: changed for id, changed in sessions.items() if id not in stored}
        if parallel.is_worthwhile(new):
            yield from parallel.drafts(harness, new, self._pricing)
        else:
            for id, changed in new.items():
                yield id, draft_of(harness, id, changed, {}, self._pricing)

    def _store_batch(
        self,
        harness: str,
        drafts: dict[str, Draft | None],
        sessions: dict[str, list[Changed]],
        synced: Synced,
    ) -> None:
        with self._store.histories(writing=True) as histories:
            runs = SessionRuns(histories, self._pricing)
            for id, draft in drafts.items():
                has_run, results = runs.update(harness, id, sessions[id], draft, self._labels)
                if has_run:
                    synced.runs.append(id)
                for changed, result in zip(sessions[id], results, strict=True):
                    if result.problem:
                        synced.problems.setdefault(changed.path, result.problem)
                        if not has_run:
                            synced.unread.add(changed.path)

    def _note_unread(self, found: FoundHistory, synced: Synced) -> None:
        """Reports are marked until each is whole or gone."""
        harness = found.history.name
        with self._store.histories() as histories:
            before = histories.unread(harness)
        places = [stored_path(place) for place in found.places]
        damaged = set(map(stored_path, synced.problems))
        unread = {
            path: changed_ns
            for path, changed_ns in before.items()
            if path in damaged
            or (os.path.lexists(path) and not any(map(Path(path).is_relative_to, places)))
        }
        unread |= {stored_path(path): _changed_ns(path) for path in synced.unread}
        if unread != before:
            with self._store.histories(writing=True) as histories:
                histories.note_unread(harness, unread)


def _changed_ns(path: Path) -> int:
    """No call in it is later than this."""
    with contextlib.suppress(OSError):
        # A database's latest changes are in a file beside it.
        if path.is_file() and path.suffix != ".db":
            return min(path.stat().st_mtime_ns, END_OF_TIME)
    return END_OF_TIME
