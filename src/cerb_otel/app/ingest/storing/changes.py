"""Which of a harness's sessions have changed since they were last read."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from cerb_otel.app.ingest.histories.base import History, HistoryError, reason
from cerb_otel.app.ingest.histories.threads import READERS_VERSION
from cerb_otel.app.ingest.history_finding import FoundHistory
from cerb_otel.app.ingest.storing.drafts import Changed
from cerb_otel.app.store.histories import Known, stored_path


class Changes:
    def __init__(
        self,
        found: FoundHistory,
        known: dict[tuple[str, str], Known],
        cleanup: contextlib.ExitStack,
        *,
        take_all: bool,
    ) -> None:
        """Its sources can be read until `cleanup` closes."""
        self._unchanged_if = {} if take_all else known
        # Each file that is not whole, now or when it was last read, and why.
        self.problems = dict(found.refused)
        # Those of them whose sessions are unknown.
        self.unread = set(found.refused)
        # The marks of the databases that have changed.
        self.databases: dict[Path, str] = {}
        changed: list[Changed] = []
        for path in found.files:
            try:
                changed += self._changed_in(found.history, path, cleanup)
            except (OSError, HistoryError) as error:
                # Else its harness has just moved or deleted it.
                if os.path.lexists(path):
                    self.problems[path] = reason(error)
                    self.unread.add(path)
        self.sessions = _by_session(changed, known.values())

    def _changed_in(
        self, history: History, path: Path, cleanup: contextlib.ExitStack
    ) -> list[Changed]:
        if self._is_as_it_was(path, "", mark := f"{READERS_VERSION} {history.mark_of(path)}"):
            return []
        held = [
            Changed(path, f"{READERS_VERSION} {each.mark}" if each.mark else mark, each)
            for each in history.sources(path, cleanup)
        ]
        if any(each.part for each in held):
            self.databases[path] = mark
        return [each for each in held if not self._is_as_it_was(path, each.part, each.mark)]

    def _is_as_it_was(self, path: Path, part: str, mark: str) -> bool:
        before = self._unchanged_if.get((stored_path(path), part))
        if before is None or before.mark != mark:
            return False
        if before.problem:
            self.problems.setdefault(path, before.problem)
        return True


def _by_session(changed: list[Changed], known: Iterable[Known]) -> dict[str, list[Changed]]:
    """A thread's session is its furthest ancestor."""
    parents = {each.thread: each.parent for each in known}
    parents |= {each.source.thread: each.source.parent for each in changed}
    sessions: dict[str, list[Changed]] = {}
    for each in changed:
        line = [each.source.thread]
        while (parent := parents.get(line[-1])) and parent not in line:
            line.append(parent)
        sessions.setdefault(line[-1], []).append(each)
    return sessions
