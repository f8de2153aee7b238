"""Sets a long session's older steps aside, so that one more call does not cost a whole rebuild.

What is left is the session's *window*: its latest steps, and the few older ones that shape the rest
of its run, such as each thread's first, compactions, and calls that start subagents. A sync reads
on from the window and builds its events twice, as it was and as it is. If the two differ only after
the last settled step, that difference is also the whole run's.
"""

import itertools
from collections.abc import Iterable, Iterator

import msgspec

from cerb_otel.app.ingest.histories.events import BuiltRun, numbered
from cerb_otel.app.ingest.histories.session import SavedSession
from cerb_otel.app.ingest.histories.threads import Reading, Step, Thread
from cerb_otel.app.ingest.labels import Labels
from cerb_otel.model.events import Event, RunEnded

# Fewer steps than this are not worth setting aside.
LEAST_STEPS = 64
# The main thread's latest steps may yet get a tool's result or their final counts.
_OPEN_STEPS = 8

# For each reading's threads: the steps that were taken out, each with its position and key.
_Batch = dict[str, dict[str, list[tuple[int, str, Step]]]]
_read_batch = msgspec.msgpack.Decoder(_Batch).decode


class Settled(msgspec.Struct):
    """What a session's run has that its window does not show."""

    # Every settled step was over before this.
    until_ms: int = 0
    events: int = 0
    worked_ms: int = 0
    # The turn and the count of repeats of each step in the window that is older than that.
    numbers: dict[str, tuple[int | None, int]] = {}
    # The keys of the readings that lack steps.
    readings: set[str] = set()
    labels: Labels = Labels()

    def packed(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @classmethod
    def unpacked(cls, stored: bytes) -> "Settled":
        return msgspec.msgpack.decode(stored, type=cls)

    def complete(self, window: BuiltRun) -> BuiltRun:
        """Make the events from `until_ms` on the same as in the whole run."""
        for event in window.events:
            event.seq += self.events
            if isinstance(event, RunEnded):
                event.duration_ms = (event.duration_ms or 0) + self.worked_ms or None
        return window

    def make_up(self, window: BuiltRun, whole: BuiltRun) -> None:
        """Note what the window's run lacks of the whole."""
        self.events = whole.events[-1].seq - len(window.events)
        self.worked_ms = _worked_ms(whole) - _worked_ms(window)

    def is_untouched(self, before: SavedSession, after: SavedSession) -> bool:
        """Whether only later steps have come, gone or changed."""
        old, new = (
            {(thread.id, id): step for thread in each.threads for id, step in thread.steps.items()}
            for each in (before, after)
        )
        changed = (
            step
            for one, other in ((old, new), (new, old))
            for key, step in one.items()
            if other.get(key) != step
        )
        return (before.born_ms, before.folder) == (after.born_ms, after.folder) and all(
            min(_times(step)) >= self.until_ms for step in changed
        )

    def new_ending(self, before: BuiltRun, after: BuiltRun) -> list[Event] | None:
        """The events from the first that differs. None if that is among the settled steps'."""
        for place, (old, new) in enumerate(zip(before.events, after.events, strict=False)):
            if old != new:
                is_later = min(old.time_ns, new.time_ns) >= self.until_ms * 10**6
                return after.events[place:] if is_later else None
        return [] if after.events else None


def is_worthwhile(steps: int, *, came_ready: bool) -> bool:
    """Most sessions never change, so one that came ready to store settles only if it is long."""
    return steps > LEAST_STEPS * (4 if came_ready else 1)


def settle(session: SavedSession, readings: dict[str, Reading], settled: Settled) -> bytes | None:
    """Take the older steps out of `readings`, and return them. None if there are too few.

    `session` is made from those readings. `settled` is brought up to date, but for `make_up`.
    """
    latest = itertools.islice(reversed(session.root.steps.values()), _OPEN_STEPS)
    until_ms = max(min((min(_times(step)) for step in latest), default=0), settled.until_ms)
    going = _may_settle(session, readings.values(), until_ms)
    if len(going) < LEAST_STEPS:
        return None
    settled.until_ms = until_ms
    settled.numbers = {
        step.id: (turn, repeats)
        for thread in session.threads
        for step, turn, repeats in numbered(thread, session.numbers)
        if step.ended_ms < until_ms and step.id not in going
    }
    batch: _Batch = {}
    for name, reading in readings.items():
        for thread in reading.threads.values():
            steps = enumerate(thread.steps.items())
            if taken := [(place, key, step) for place, (key, step) in steps if step.id in going]:
                batch.setdefault(name, {})[thread.id] = taken
                thread.steps = {key: s for key, s in thread.steps.items() if s.id not in going}
    settled.readings.update(batch)
    return msgspec.msgpack.encode(batch)


def restore(readings: dict[str, Reading], batches: Iterable[bytes]) -> dict[str, Reading]:
    """Put back what `settle` took out. The latest batch comes first."""
    lists: dict[tuple[str, str], list[tuple[str, Step]]] = {}
    for batch in map(_read_batch, batches):
        for name, threads in batch.items():
            for id, taken in threads.items():
                if (name, id) not in lists:
                    lists[name, id] = list(readings[name].threads[id].steps.items())
                for place, key, step in taken:
                    lists[name, id].insert(place, (key, step))
    for (name, id), steps in lists.items():
        readings[name].threads[id].steps = dict(steps)
    return readings


def _may_settle(session: SavedSession, readings: Iterable[Reading], until_ms: int) -> set[str]:
    """The ids of the steps that neither a reader nor the rest of the run needs."""
    going, staying = set[str](), set[str]()
    for reading in readings:
        for thread in reading.threads.values():
            for step in thread.steps.values():
                is_over = _is_plain_call(step) and max(_times(step)) < until_ms
                (going if is_over else staying).add(step.id)
            staying.update(step.id for step in _awaited(thread, reading))
        staying.update(s.id for each in reading.undone.values() for s in each.steps.values())
    # A subagent's history can name the tool call that started it, whatever that tool is called.
    starters = {thread.started_by for thread in session.threads} - {None}
    for thread in session.threads if starters else ():
        steps = thread.steps.values()
        staying.update(step.id for step in steps if any(t.id in starters for t in step.tools))
    going -= staying
    for thread in session.threads:
        # The first gives the thread's start. A call is compared with the two before it.
        older = [id for id in thread.steps if id in going]
        going.difference_update(older[:1], older[-2:])
    return going


def _awaited(thread: Thread, reading: Reading) -> Iterator[Step]:
    """The steps that a reader goes on from."""
    yield from itertools.islice(reversed(thread.steps.values()), 1)
    yield from itertools.islice((s for s in reversed(thread.steps.values()) if s.tools), 1)
    keys = reading.bookmark.open_steps if reading.bookmark else ()
    yield from (thread.steps[key] for key in keys if key in thread.steps)


def _is_plain_call(step: Step) -> bool:
    """Whether it affects nothing but its own events, and the count of turns."""
    if not step.usage or step.is_pooled or step.purpose or step.compaction or step.error_type:
        return False
    return not any(tool.use.kind == "subagents" or tool.started_thread for tool in step.tools)


def _times(step: Step) -> list[int]:
    """Its events all lie between the least of these and the greatest."""
    starts = (retry.started_ms for retry in step.retries)
    ends = (tool.ended_ms for tool in step.tools)
    return [step.ended_ms, *filter(None, (step.ready_ms, step.sent_ms, *starts, *ends))]


def _worked_ms(run: BuiltRun) -> int:
    ending = run.events[-1]
    return int(ending.duration_ms or 0) if isinstance(ending, RunEnded) else 0
