"""One process's recording: what is open, and ending it at a flush or a shutdown."""

from functools import partial

from opentelemetry.context import Context

from cerb_otel.library.recording.background import BackgroundCalls
from cerb_otel.library.recording.callers import Caller
from cerb_otel.library.recording.failures import SHUTDOWN, NotedFailure
from cerb_otel.library.recording.journal import Entry
from cerb_otel.library.recording.run import Run
from cerb_otel.library.recording.session import Session


class Recorder:
    def __init__(self, background: BackgroundCalls) -> None:
        self._background = background
        # Each with the way it ends if it is still open at shutdown.
        self._open: dict[Run | Session, NotedFailure | None] = {}
        self.active_sessions: dict[Session, None] = {}

    @property
    def is_at_rest(self) -> bool:
        """Whether all that is open has nothing to report but its end, which is the process's."""
        return not (
            any(self._open.values())
            or self._background.is_awaiting
            or any(session.is_busy for session in self.active_sessions)
        )

    def start(
        self, scope: Run | Session, now: int, ambient: Context, ends_with_process: bool = False
    ) -> None:
        if scope not in self._open:
            self._open[scope] = None if ends_with_process else SHUTDOWN
            scope.start(now, ambient)

    def end(self, scope: Run | Session, failure: NotedFailure | None, now: int) -> None:
        if scope in self._open:
            del self._open[scope]
            scope.end(failure, now)

    def mark_loss(self, now: int, entry: Entry | None, reason: str) -> None:
        """Mark the run that a lost entry was for. If it names none, it may have been any."""
        method, arguments = (entry.func, entry.args) if isinstance(entry, partial) else (entry, ())
        owner = getattr(method, "__self__", None)
        named = [owner, getattr(owner, "session", None), *arguments]
        for run in _runs_of(named) or _runs_of([*self._open, *self.active_sessions]):
            run.mark(reason, now)

    def end_what_is_over(self, now: int) -> None:
        for session in list(self.active_sessions):
            session.end_what_is_over(now)
        self._background.give_up(now)

    def settle_for_flush(self, flusher: Caller, now: int) -> None:
        for session in list(self.active_sessions):
            session.settle_for_flush(flusher, now)
        self._background.report_all_but({each.author.session_id for each in self.active_sessions})

    def end_everything(self, now: int) -> None:
        for session in reversed(list(self.active_sessions)):
            session.cut_off(SHUTDOWN, now)
        self._background.give_up(now, on_all=True)
        for scope, failure in reversed(list(self._open.items())):
            self.end(scope, failure, now)
        self.active_sessions.clear()


def _runs_of(scopes: list[object]) -> set[Run]:
    runs = (each.author.run if isinstance(each, Session) else each for each in scopes)
    return {run for run in runs if isinstance(run, Run)}
