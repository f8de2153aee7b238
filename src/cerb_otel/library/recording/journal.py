"""The one queue between the host's threads and the recording.

Posting is an append to a deque, which is safe in any thread, finalizer or signal handler. Our own
thread applies the entries in batches, which costs far less than one at a time between the host's
own work.
"""

import gc
import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from functools import partial

from cerb_otel import guard
from cerb_otel.guard.interrupts import is_host_exception, reraise_host_exception

Entry = Callable[[], object]

# In entries. Past the first our thread is woken; past the second it is not keeping up.
_BATCH = 128
_BACKLOG = 1024
# Of bodies, as a bound on memory. A lower one makes batches so short that each costs much more.
_MOST_HELD_BYTES = 8 * 1024 * 1024
_LONGEST_WAIT_SECONDS = 0.01
_LONGEST_EAGER_WAIT_SECONDS = 0.1
_NEWEST = 2
_NOT_COLLECTING = OrderedDict.fromkeys(("start", "stop"))
_INTERRUPTED = (
    "The program's %s interrupted the recording. One call or turn may be missing, so its run's "
    "totals are marked as lower bounds"
)


class Journal:
    def __init__(self) -> None:
        self._entries: deque[Entry] = deque()
        self.post: Callable[[Entry], None] = self._entries.append
        # Only a guide, so a lost update does no harm.
        self.held_bytes = 0
        self.wake: Callable[[], None] = lambda: None
        # Told of an entry that an exception cut short, if it is known, and why.
        self.mark_loss: Callable[[Entry | None, str], object] = lambda entry, reason: None
        self._lock = threading.RLock()
        self._applying = False

    @property
    def is_held_here(self) -> bool:
        """Whether this thread is applying entries, as a signal handler may find it."""
        return bool(self._lock._is_owned())  # type: ignore[attr-defined]

    def keep_short(self) -> None:
        """Apply some entries here if the journal has grown long.

        For the start of a scope, never its end, which may be in a finalizer.
        """
        length = len(self._entries)
        if length > _BACKLOG or self.held_bytes > _MOST_HELD_BYTES:
            self.apply(_LONGEST_WAIT_SECONDS, most=_BATCH)
        elif length > _BATCH:
            self.wake()

    def shorten(self, timeout: float) -> bool:
        """Apply all but the newest entries.

        If a batch of long requests were all freed at once, the allocator would give their pages
        back to the system, and each of the program's next requests would pay to get them again.
        """
        return self.apply(timeout, most=max(len(self._entries) - _NEWEST, 1))

    def apply(
        self, timeout: float, *, most: int | None = None, then: Callable[[], object] | None = None
    ) -> bool:
        """Apply what has been posted so far, then call `then` while nothing else is applied.

        False if another thread was at it for `timeout` seconds, or if this one already is: a
        signal handler or a finalizer has interrupted it.
        """
        # A handler can raise as soon as `acquire` returns, so that is inside the `try` too. Only
        # a re-entrant lock knows whether this thread has it.
        lock = self._lock
        try:
            if not lock.acquire(timeout=timeout) or self._applying:
                return False
            try:
                self._applying = True
                self._apply(most or len(self._entries))
                if then is not None:
                    then()
            finally:
                self._applying = False
            return True
        finally:
            try:
                lock.release()
            except RuntimeError as error:
                reraise_host_exception(error)

    def disown(self) -> None:
        """Drop everything in a forked child, since it is the parent's to report."""
        self.post = lambda entry: None
        self._entries.clear()
        self._lock, self._applying, self.wake = threading.RLock(), False, lambda: None

    def _apply(self, count: int) -> None:
        entries = self._entries
        self.held_bytes -= self.held_bytes * count // max(len(entries), count, 1)
        while count and entries:
            count -= 1
            entry = None
            try:
                entry = entries.popleft()
                entry()
            except BaseException as error:
                if isinstance(error, Exception) and not is_host_exception(error):
                    self._note_loss(entry, "recording_failed")
                    guard.contain(error, "recording")
                else:
                    self._note_loss(entry, "interrupted")
                    guard.warn_once("interrupted", _INTERRUPTED, type(error).__name__)
                    raise

    def _note_loss(self, entry: Entry | None, reason: str) -> None:
        # If the note itself fails, another would fail too.
        if reason == "interrupted" or getattr(entry, "func", None) != self.mark_loss:
            self._entries.appendleft(partial(self.mark_loss, entry, reason))


class EagerJournal(Journal):
    """Applies each entry as it is posted, so that a process that is killed has lost nothing.

    The garbage collector may have interrupted any lock's holder, so its finalizers still only post.
    """

    def __init__(self, then: Callable[[], object]) -> None:
        super().__init__()
        self.post, self._then = self._post_and_apply, then
        # The collector's latest phase comes last. The callback is native code, since an alarm's
        # exception would be dropped inside one in Python.
        self._phases = _NOT_COLLECTING.copy()
        gc.callbacks.append(self._phases.move_to_end)  # type: ignore[arg-type]

    def _post_and_apply(self, entry: Entry) -> None:
        self._entries.append(entry)
        if self._phases == _NOT_COLLECTING:
            self.apply(_LONGEST_EAGER_WAIT_SECONDS, then=self._then)
