"""One agent's calls in one run, of any number of conversations, found by their last message.

A conversation holds one body. A request that a later one extends keeps only its place in that one,
and is cut out of it again if a miss has to be explained. A conversation that keeps missing holds
its last few, since each new body that is held costs the host a page fault for every 4 KB.
"""

import bisect
from collections import deque
from collections.abc import Sequence
from itertools import islice
from operator import attrgetter

from msgspec import Struct

from cerb_otel.guard.interrupts import reraise_host_exception
from cerb_otel.library.recording.prompts.allowance import READING_A_REQUEST, Allowance, TooMuchWork
from cerb_otel.library.recording.prompts.content import UNREADABLE
from cerb_otel.library.recording.prompts.request import Request

# What our own records take, at most.
_BYTES_PER_CALL = 1024
_BYTES_PER_HISTORY = 4096
_MOST_MODELS = 8
# A new request is compared with this many of the newest bodies.
_MOST_CONVERSATIONS = 16
# For one call. The budget for held requests is checked only afterwards.
_MOST_RESTORED_BYTES = 2 * 1024 * 1024
# A large request is let go once this many misses in a row have gone on from it.
_MISSES_KEPT = 4
_LARGE_BYTES = 64 * 1024
# Conversations that start alike most often differ in this many last bytes, so those go first.
_NEWEST_BYTES = 16 * 1024

_number = attrgetter("number")


class SeenCall(Struct, gc=False, eq=False):
    """A successful call on the wire. Times are in milliseconds."""

    body: bytes
    provider: str | None
    asked: str
    answered: str | None
    prompt: int
    reads: int | None
    writes: int | None
    sent_at: int
    # A provider's cache has the prompt once its reply begins.
    cached_at: int
    # False where the count includes what the provider's own tools added.
    prompt_is_exact: bool = True
    is_compaction: bool = False

    # Once its body has been read, and then once it is in its history's index.
    request: Request | None = None
    ending: int | None = None
    number: int = 0
    weight: int = 0
    # For a miss: the numbers of the call that it continues, the one before that, and so on.
    ancestors: tuple[int, ...] = ()

    def continues(self, earlier: "SeenCall") -> None:
        self.ancestors = (earlier.number, *earlier.ancestors[: _MISSES_KEPT - 1])


class _Extension(Struct, gc=False):
    """A later call whose body is an earlier one's, with `size` bytes inserted `at` one place."""

    later: SeenCall
    at: int
    size: int

    def earlier_body(self) -> bytes:
        body = memoryview(self.later.body)
        return b"".join((body[: self.at], body[self.at + self.size :]))


class CallHistory:
    """The calls that a later one may continue. Its `weight` is the bytes that they hold."""

    def __init__(self) -> None:
        self.weight = _BYTES_PER_HISTORY
        self.largest_prompt = 0
        # The models that have said what they read from the cache.
        self.reporting: set[str] = set()
        # The number of the last call before a compaction.
        self.compacted_after = 0
        self.calls: deque[SeenCall] = deque()
        self._has_let_go = False
        # The calls that are not in the index yet: those with a body, and those without.
        self._unread: dict[SeenCall, None] = {}
        self._extended: dict[SeenCall, _Extension] = {}
        self._by_ending: dict[int, list[SeenCall]] = {}
        self._added = 0
        # The bytes after the last insertion, which are most often the same from call to call.
        self._tail = 0

    @property
    def is_whole(self) -> bool:
        """Whether every call that it was given is in the index."""
        return not (self._has_let_go or self._unread or self._extended)

    def add(self, call: SeenCall) -> None:
        call.number = self._added = self._added + 1
        self.calls.append(call)
        self._drop_bodies_extended_by(call)
        self._unread[call] = None
        self._weigh(call)
        if call.prompt > self.largest_prompt:
            self.largest_prompt = call.prompt

    def note_compaction(self) -> None:
        self.compacted_after = self._added

    def note_reporting(self, model: str) -> None:
        if model not in self.reporting:
            if len(self.reporting) == _MOST_MODELS:
                self.reporting.clear()
            self.reporting.add(model)

    def superseded_by(self, call: SeenCall) -> SeenCall | None:
        """The call that its conversation has left too far behind to be worth holding, if any."""
        # An extended call may need any later one's body.
        if len(call.ancestors) < _MISSES_KEPT or self._extended:
            return None
        found = self.calls[bisect.bisect_left(self.calls, call.ancestors[-1], key=_number)]
        is_large = found.number == call.ancestors[-1] and found.weight > _LARGE_BYTES
        return found if is_large else None

    def let_go_of(self, call: SeenCall) -> None:
        self.calls.remove(call)
        self.weight -= call.weight
        self._has_let_go = True
        self._unread.pop(call, None)
        self._extended.pop(call, None)
        if call.ending is not None:
            self._by_ending[call.ending].remove(call)
            if not self._by_ending[call.ending]:
                del self._by_ending[call.ending]

    def index(self) -> None:
        """Find each request's last message, newest first. No request is read twice."""
        allowance, restored = Allowance(), 0
        while self._unread:
            call = next(reversed(self._unread))
            if not allowance.covers(READING_A_REQUEST + len(call.body)):
                return
            self._unread.popitem()
            self._read(call)
        # In this order, the later call always has its body.
        while self._extended and restored < _MOST_RESTORED_BYTES:
            call, extension = next(reversed(self._extended.items()))
            if not allowance.covers(READING_A_REQUEST + len(extension.later.body)):
                return
            call.body = extension.earlier_body()
            self._extended.popitem()
            self._read(call)
            restored += len(call.body)

    def ending_with(self, digest: int) -> Sequence[SeenCall]:
        """The calls whose last message has this digest, oldest first."""
        return self._by_ending.get(digest, ())

    def _drop_bodies_extended_by(self, later: SeenCall) -> None:
        newest, size = islice(reversed(self._unread), _MOST_CONVERSATIONS), len(later.body)
        for call in [call for call in newest if 0 < len(call.body) <= size]:
            if (at := _insertion(call.body, later.body, self._tail)) is not None:
                self._tail = len(call.body) - at
                self._extended[call] = _Extension(later, at, size - len(call.body))
                del self._unread[call]
                call.body, call.request = b"", None
                self._weigh(call)

    def _read(self, call: SeenCall) -> None:
        try:
            request = call.request = call.request or Request(call.body)
            if request.messages:
                call.ending = request.digest(-1, Allowance())
                alike = self._by_ending.setdefault(call.ending, [])
                bisect.insort(alike, call, key=_number)
        except (*UNREADABLE, TooMuchWork) as error:
            reraise_host_exception(error)
            self._has_let_go = True
        self._weigh(call)

    def _weigh(self, call: SeenCall) -> None:
        weight = _BYTES_PER_CALL + len(call.body) + (call.request.weight if call.request else 0)
        self.weight += weight - call.weight
        call.weight = weight


def _insertion(shorter: bytes, longer: bytes, likely_tail: int) -> int | None:
    """The one place at which bytes were inserted to make the longer, or None if there is none."""
    view, newest = memoryview(shorter), max(len(shorter) - _NEWEST_BYTES, 0)
    likely = max(len(shorter) - likely_tail, 0)
    recent = max(likely - _NEWEST_BYTES, 0)
    if (
        longer.endswith(view[likely:])
        and longer.startswith(view[recent:likely], recent)
        and longer.startswith(view[:recent])
    ):
        return likely
    if newest and _insertion_past(newest, view, longer) is None:
        return None
    return _insertion_past(0, view, longer)


def _insertion_past(start: int, shorter: memoryview, longer: bytes) -> int | None:
    """The place, going only by the shorter one's bytes from `start` on."""
    # What is before `low` is in the same place in the longer one. What is from `high` on ends it.
    low, high, size = start, len(shorter), len(longer) - len(shorter)
    while low < high:
        middle = (low + high) // 2
        if longer.startswith(shorter[low : middle + 1], low):
            low = middle + 1
        elif longer.startswith(shorter[middle:high], middle + size):
            high = middle
        else:
            return None
    return low
