"""Reads a session's changed files, which needs nothing from the store but earlier readings."""

from pathlib import Path
from typing import NamedTuple

from cerb_otel.app.ingest.histories.base import HistoryError, Source, reason
from cerb_otel.app.ingest.histories.events import BuiltRun, run_of
from cerb_otel.app.ingest.histories.files import name_of
from cerb_otel.app.ingest.histories.projects import folder_name
from cerb_otel.app.ingest.histories.session import SavedSession, packed
from cerb_otel.app.ingest.histories.threads import Reading
from cerb_otel.app.ingest.labels import Labels
from cerb_otel.app.ingest.pricing import Pricing
from cerb_otel.app.model.folder import Folder
from cerb_otel.app.store.writing import NewRun
from cerb_otel.model.record import records_of
from cerb_otel.model.text import encodable, safe_text


class Changed(NamedTuple):
    path: Path
    mark: str
    source: Source

    @property
    def part(self) -> str:
        """Which of a database's sessions it is."""
        return "" if self.source.mark is None else self.source.thread


class ReadResult(NamedTuple):
    was_read: bool
    problem: str | None


class PlainRun(NamedTuple):
    """A new session's run, ready to store if it turns out to have no copied step and no label."""

    # Of its events, only the end is kept.
    built: BuiltRun
    rows: NewRun


class Draft(NamedTuple):
    """A session as it was read, before the store has told its copied steps from its own."""

    readings: bytes
    born_ms: int
    folder: Folder | None
    step_ids: set[str]
    # What its printed logs would be known by.
    names: list[str]
    # One for each of the sources that had changed.
    results: list[ReadResult]
    plain_run: PlainRun | None


def draft_of(
    harness: str,
    id: str,
    changed: list[Changed],
    readings: dict[str, Reading],
    pricing: Pricing | None = None,
) -> Draft:
    """Read on from `readings`, which earlier syncs made. With `pricing`, also build the run."""
    results = read_on(readings, changed)
    session = SavedSession(id, readings.values())
    run = _plain_run(session, harness, pricing) if pricing else None
    names = [id, *session.root.aliases]
    born_ms, folder = session.born_ms, session.folder
    return Draft(packed(readings), born_ms, folder, session.step_ids, names, results, run)


def _plain_run(session: SavedSession, harness: str, pricing: Pricing) -> PlainRun | None:
    built = run_of(session, harness, Labels(), pricing)
    if not built.events:
        return None
    # Most projects turn out to have their folder's name.
    built.name_project(session.folder and safe_text(folder_name(session.folder.path)))
    return PlainRun(built._replace(events=built.events[-1:]), NewRun.of(records_of(built.events)))


def read_on(readings: dict[str, Reading], changed: list[Changed]) -> list[ReadResult]:
    """Bring `readings` up to date. Return how the reading of each source went."""
    results = []
    for path, _, source in changed:
        # Moving a file, or compressing it, does not change this.
        key = encodable(f"{source.thread} {name_of(path)}")
        earlier = readings.setdefault(key, Reading())
        try:
            readings[key] = source.read(earlier)
            results.append(ReadResult(True, readings[key].problem))
        except (OSError, HistoryError) as error:
            earlier.problem = reason(error)
            results.append(ReadResult(False, earlier.problem))
    return results
