"""The bounded queue between the recording and an exporter."""

import threading
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from cerb_otel import guard
from cerb_otel.library.export.backlog import Backlog

_Item = TypeVar("_Item")


class Batching(NamedTuple):
    delay: float
    batch_size: int
    queue_size: int


class Outbox(Generic[_Item]):
    """Delivers in order. Every item is delivered or reported dropped.

    `put` is called from the journal, so by one thread at a time.
    """

    def __init__(
        self,
        batching: Batching,
        deliver: Callable[[list[_Item], Callable[[], bool]], int],
        dropped: Callable[[int, str | None], None],
        *,
        plain_data: bool = False,
    ) -> None:
        """`deliver` is told whether a batch may wait, and returns how many of it were lost."""
        self._batch_size = batching.batch_size
        self._queue_size = batching.queue_size
        self._deliver = guard.guarded(deliver)
        self._dropped = dropped
        self._queue: Backlog[_Item] = Backlog(packs=plain_data)
        self._sending = 0
        self._put = self._taken = self._refused = self._refusals_reported = 0
        self._reporting = threading.RLock()
        self.wake: Callable[[], None] = lambda: None
        self.delivered_at = 0.0

    @property
    def has_full_batch(self) -> bool:
        return len(self._queue) >= self._batch_size

    def put(self, item: _Item) -> None:
        waiting = self._put - self._taken
        if waiting >= self._queue_size:
            self._refused += 1
            return
        self._queue.append(item)
        self._put += 1
        if waiting + 1 == self._batch_size:
            self.wake()

    def drain(self, flushing: bool) -> bool:
        """Deliver what is waiting now. Return whether all of it was taken.

        Except at a flush, what is left over from full batches waits to join a later batch.
        """
        all_taken = True
        remaining = len(self._queue)
        if remaining > self._batch_size and not flushing:
            remaining -= remaining % self._batch_size
        while remaining > 0 and (batch := self._take(min(remaining, self._batch_size))):
            remaining -= len(batch)
            lost = self._deliver(batch, self._has_room)
            unreported, self._sending = self._sending, 0
            if lost is not None and lost < len(batch):
                self.delivered_at = time.monotonic()
            if lost != 0 and unreported:
                self._dropped(lost or unreported, None)
                all_taken = False
        self.report_refusals()
        if self.has_full_batch:
            self.wake()
        return all_taken

    def report_refusals(self) -> None:
        with self._reporting:
            refused = self._refused - self._refusals_reported
            self._refusals_reported += refused
        if refused:
            self._dropped(refused, "the queue was full")

    def abandon(self) -> None:
        """Give up on whatever has not been delivered."""
        with self._reporting:
            lost = len(self._queue) + self._sending + self._refused - self._refusals_reported
            self._refusals_reported, self._taken = self._refused, self._put
            self._queue.clear()
            self._sending = 0
        if lost:
            self._dropped(lost, None)

    def _has_room(self) -> bool:
        return self._sending > 0 and len(self._queue) < self._queue_size

    def _take(self, count: int) -> list[_Item]:
        with self._reporting:
            batch = self._queue.take(count)
            self._sending = len(batch)
            self._taken += len(batch)
        return batch
