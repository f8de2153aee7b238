"""One request to the provider, as the recording sees whoever watches it."""

from collections.abc import Callable, Mapping

from msgspec import Struct
from opentelemetry.context import Context, get_current

from cerb_otel.library.recording.callers import current_caller
from cerb_otel.library.recording.failures import NotedFailure
from cerb_otel.model.phases import Interval
from cerb_otel.model.reply import Reply


class Sent(Struct, gc=False):
    """A request on the wire. It is kept only while its call may still be retried."""

    url: object
    body: bytes | None
    headers: Mapping[str, str]


class Ending(Struct, gc=False):
    # None if nothing was sent after all. An error inside the reply overrides it.
    status: int | None
    start: int
    end: int
    reply: Reply
    complete: bool = True
    streamed: bool = False
    first_content: int | None = None
    failure: NotedFailure | None = None
    # A hook cannot know that a failed attempt was the last.
    may_retry: bool = False
    # The wait for a pooled connection.
    queued: Interval | None = None
    headers: Mapping[str, str] | None = None
    # An HTTP error's body may come after the attempt has ended, so this is asked last.
    read_error_code: Callable[[], str | None] | None = None


class Attempt:
    """A subclass watches the request, on the host's threads, and answers for it.

    It is asked later than the time that it is asked about, so it may know more by then.
    """

    __slots__ = (
        "address",
        "ambient",
        "caller",
        "failed",
        "host",
        "latest_inside",
        "left",
        "model",
        "number",
        "operation",
        "outer",
        "path",
        "reading",
        "sent",
        "start",
    )

    def __init__(self, model: str | None, outer: "Attempt | None", now: int) -> None:
        self.model = model
        self.host: str | None = None
        self.sent: Sent | None = None
        self.start = now
        # What the GenAI conventions call it, and its provider.
        self.operation: tuple[str, str | None] = ("chat", None)
        # For one on the wire, once it has ended: its URL's host with the port, and its path.
        self.address: str | None = None
        self.path = ""
        # The reader broke out of its loop. It may have only peeked, so the attempt goes on.
        self.left = False
        # Whether anyone waits for more of the reply.
        self.reading = True
        self.ambient: Context = get_current()
        self.caller = caller = current_caller()
        self.number = caller.attempts_begun = caller.attempts_begun + 1
        # The hand-timed block around this attempt, and the last attempt to begin inside this one.
        self.outer = outer
        self.latest_inside: Attempt | None = None
        self.failed = False
        while outer is not None:
            outer.latest_inside, outer = self, outer.outer

    def ending(self, now: int) -> Ending:
        """How it ended; or if it has not, how it stands when it is cut off now. Asked once."""
        raise NotImplementedError

    def busy_until(self, now: int) -> int:
        """How far the provider's time has run. A half-read stream stops at its last byte."""
        raise NotImplementedError

    def stops_short_of_closing(self) -> bool:
        """Whether all that affects the figures has been read, and no ending came with it."""
        raise NotImplementedError

    @property
    def last_byte(self) -> int | None:
        """When the reply began, or its latest piece came."""
        raise NotImplementedError

    def pause(self, now: int) -> None:
        """Queue wait begins inside it, which only a hand-timed block allows."""

    def resume(self, now: int, *, gave_up: bool = False) -> None: ...

    def rests_before(self, time: int) -> bool:
        """Whether its reply has begun, nobody waits for more, and none has come since `time`."""
        return not self.reading and (last := self.last_byte) is not None and last < time
