"""One HTTP request to a model and its reply, as any client's hook reports them.

On the caller's path it only notes times and keeps pieces. What they mean is worked out later, when
the recording asks.
"""

import weakref
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Any

from cerb_otel import guard
from cerb_otel.guard.finalizer import Finalizer
from cerb_otel.guard.interrupts import reraise_host_exception
from cerb_otel.library.hooks.http.body import (
    MOST_HELD_BYTES,
    Body,
    Describe,
    Headers,
    Refusal,
    ResponseBody,
    describe_decoded,
)
from cerb_otel.library.process.runtime import Runtime
from cerb_otel.library.providers.wire import Kind, Route, named_model
from cerb_otel.library.recording.attempt import Attempt, Ending, Sent
from cerb_otel.library.recording.clock import TICKS_PER_MS
from cerb_otel.library.recording.failures import NotedFailure, failure_of
from cerb_otel.library.recording.session import Session
from cerb_otel.library.scopes import context
from cerb_otel.model.attributes import UNKNOWN_HOST, UNKNOWN_MODEL
from cerb_otel.model.phases import Interval
from cerb_otel.model.reply import Reply
from cerb_otel.model.text import safe_text

_OWN_PORTS = {"http": 80, "https": 443}

# The exchange that is being sent, so that a client used as another's transport adds nothing.
sending: ContextVar["Exchange | None"] = ContextVar("cerb_otel.sending", default=None)


class Exchange(Attempt):
    """`with exchange:` surrounds the sending, up to the reply's headers.

    The recording holds it until it ends, so a hook's tap holds a finalizer that closes it.
    Any of its endings may be part of a finalizer, so they only post to the journal.
    """

    # A default on the class would make each read of it several times as slow.
    __slots__ = (
        *("_began_at", "_body_is_whole", "_closed_at", "_failed_at", "_failure", "_finalizer"),
        *("_held", "_is_over", "_journal", "_output", "_place", "_queued", "_queued_at", "_route"),
        *("_token", "answer", "answered_at_url", "found_pool_full", "is_sending"),
        *("is_sent_by_urllib3", "session", "ticks", "transport_failure"),
    )
    session: Session | None
    _failed_at: int
    _closed_at: int

    def __init__(
        self, place: context.Place, route: Route, model: str | None, host: str | None, sent: Sent
    ) -> None:
        runtime = place.runtime
        Attempt.__init__(self, model, place.block, runtime.output.clock.ticks() // TICKS_PER_MS)
        self._set_up(runtime, route, host, sent)
        self.session, self._place, self._began_at = place.session, place, self.start
        self._journal.held_bytes += len(sent.body or b"")
        self._journal.post(self._record_start)

    def _set_up(self, runtime: Runtime, route: Route, host: str | None, sent: Sent) -> None:
        self._journal, self._output = runtime.journal, runtime.output
        self.ticks = runtime.output.clock.ticks
        self.host, self.sent, self._route = host, sent, route
        self.session = None
        self.is_sending = True
        self.answer: ResponseBody | None = None
        self._held = 0
        self._body_is_whole = self._is_over = False
        self._failure: NotedFailure | None = None
        self._finalizer: weakref.ref[Finalizer] | None = None
        self._queued_at: int | None = None
        self._queued: Interval | None = None
        # The status and time of a failure that the transport has seen, and may yet retry.
        self.transport_failure: tuple[int, int] | None = None
        self.found_pool_full = self.is_sent_by_urllib3 = False
        # Where the URL that was sent is relative, or was redirected out of our sight.
        self.answered_at_url: object = None

    # On the caller's path

    def now(self) -> int:
        return self.ticks() // TICKS_PER_MS

    def __enter__(self) -> None:
        self._token = sending.set(self)

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self.is_sending = False
        token = self._token
        del self._token
        # A coroutine that is collected unfinished gets here in another context.
        if sending.get() is self:
            sending.set(None if token.old_value is token.MISSING else token.old_value)
        if error is not None:
            self.raised(error)

    def queued(self) -> None:
        """Note that the request has asked a pool for a connection."""
        self._queued_at = self.now()

    def dispatched(self) -> None:
        """The wait for a pooled connection is over."""
        self.start = now = self.now()
        since, self._queued_at = self._queued_at, None
        if since is not None and self.found_pool_full:
            self._queued, self.found_pool_full = (since, now), False

    def sent_again(self, status: int, at: int) -> None:
        """The transport got this status at that time, and is now retrying by itself."""
        failed = Ending(status, self.start, at, Reply(), queued=self._queued)
        self._queued = None
        self.dispatched()
        self._journal.post(partial(self._count_resent, failed))

    def answered(
        self, status: int, headers: Headers, describe: Describe = describe_decoded
    ) -> bool:
        """The reply's headers have come. Return whether its body is to be watched."""
        self.reading, tick = False, self.ticks()
        if 200 <= status < 300:
            self.answer = Body(headers, describe, [tick], route=self._route)
            # At once, since the program's very next request may be on an unknown route.
            if self._route.endpoint.kind is Kind.CALL:
                port = port_of(self.sent.url) if self.sent else None
                self._output.model_hosts.note(self.host, port, self._route.path)
            return True
        at = tick // TICKS_PER_MS
        self.answer = refusal = Refusal(headers, describe, [tick], status=status, at=at)
        self.failed = True
        # A retry may start before this body is read. A call that gets none is reported as soon
        # as it is closed, so that waits for the body, which holds the error's code.
        if not refusal.is_final:
            self.closed()
        return status >= 400

    def new_finalizer(self) -> Finalizer:
        """For a tap to hold: it closes the exchange if the caller drops the body before its end."""
        finalizer = Finalizer(self.closed)
        self._finalizer = weakref.ref(finalizer)
        if self._is_over:
            finalizer.cancel()
        return finalizer

    def took(self, data: bytes) -> None:
        """The caller is being handed this piece of the body."""
        if (answer := self.answer) is not None:
            answer.arrivals.append(self.ticks())
            answer.pieces.append(bytes(data))
            self.reading = False
            self._held += len(data)
            if self._held > MOST_HELD_BYTES:
                self._held = 0
                answer.shed()

    def body_ended(self) -> None:
        if not self._is_over:
            self._body_is_whole = True
            self.closed()

    def raised(self, error: BaseException) -> None:
        if not self._is_over:
            try:
                self._failed_at, self._failure, self.failed = self.now(), failure_of(error), True
            except Exception as fault:
                guard.contain(fault, "reading an exception")
            self.closed()

    def closed(self) -> None:
        if not self._is_over:
            if self.answer is not None:
                self._journal.held_bytes += sum(map(len, self.answer.pieces))
            self._closed_at = self.ticks() // TICKS_PER_MS
            self._journal.post(self._record_end)
            self._set_over()

    def _set_over(self) -> None:
        self._is_over = True
        if self._finalizer and (finalizer := self._finalizer()):
            finalizer.cancel()

    @property
    def is_answered(self) -> bool:
        return self.answer is not None

    @property
    def has_pieces(self) -> bool:
        answer = self.answer
        return answer is not None and bool(answer.pieces or answer.has_given_pieces)

    # For the recording

    def _record_start(self) -> None:
        place = self._place
        del self._place  # the garbage collector cannot see a cycle through it
        place.session.begin_attempt(self, place.turn, place.tool, place.compaction, self._began_at)

    def _record_end(self) -> None:
        assert self.session is not None
        self.session.end_attempt(self, self._closed_at)

    def ending(self, now: int) -> Ending:
        if not self._is_over:
            self._set_over()
        self._describe_request()
        body = self.answer
        if not isinstance(body, Body):
            return self._ending_unanswered(now)
        last_byte = body.arrivals[-1] // TICKS_PER_MS
        reader = body.read(to_the_end=self._body_is_whole)
        body.is_counted = True
        reply, streamed, failure = reader.reply, reader.streamed, self._failure
        ending = Ending(200, self.start, last_byte, reply, True, streamed, body.first_content)
        ending.queued, ending.headers = self._queued, body.headers
        if self._body_is_whole:
            ending.may_retry = True
            # A proxy can close a stream cleanly when the provider's own was cut.
            if streamed and reply.opened and not (reply.stopped or reply.problem):
                ending.status = 0
        elif failure is None or reply.finished or (streamed and failure.outcome != "error"):
            ending.complete = reply.finished  # the reader stopped
        else:
            ending.status, ending.end = failure.status, self._failed_at
            ending.failure, ending.may_retry = failure, True
        return ending

    def busy_until(self, now: int) -> int:
        if self._queued_at is not None:
            return min(self.start, now)
        if isinstance(self.answer, Refusal):
            return min(self.answer.at, now)
        if self.has_pieces and not self.reading and (last_byte := self.last_byte) is not None:
            return min(last_byte, now)
        return now

    def stops_short_of_closing(self) -> bool:
        if self._body_is_whole:
            return False
        if isinstance(self.answer, Body):
            return self.answer.read().reply.finished
        return isinstance(self.answer, Refusal) and self.answer.is_final

    @property
    def last_byte(self) -> int | None:
        return None if self.answer is None else self.answer.arrivals[-1] // TICKS_PER_MS

    def _ending_unanswered(self, now: int) -> Ending:
        ending = Ending(0, self.start, now, Reply(), False, queued=self._queued)
        if isinstance(refusal := self.answer, Refusal):
            status, headers = refusal.status, refusal.headers
            # The request that follows a redirect is the attempt.
            ending.status = None if status < 400 and "location" in headers else status
            ending.end, ending.may_retry = refusal.at, not refusal.is_final
            ending.headers, ending.read_error_code = headers, refusal.error_code
        elif self._failure is not None:
            ending.status, ending.end = self._failure.status, self._failed_at
            ending.failure, ending.may_retry = self._failure, True
        return ending

    def _count_resent(self, failed: Ending) -> None:
        assert self.session is not None
        self._describe_request()
        self.session.count_resent(self, failed)

    def _describe_request(self) -> None:
        route = self._route
        self.operation, self.path = (route.operation, route.provider), route.path
        self.address = _address(self.host, self.answered_at_url or (self.sent and self.sent.url))
        model = self.model or named_model(route, self.sent.body if self.sent else None)
        if model is None or model == UNKNOWN_MODEL:
            model = self.outer.model if self.outer else None
        self.model = model


def port_of(url: Any) -> int | None:
    try:
        port: int | None = url.port
    except ValueError as error:
        reraise_host_exception(error)
        return None  # the client tells the caller
    return port


def _address(host: str | None, url: Any) -> str:
    """The host, with its port unless that is the scheme's own."""
    port = port_of(url)
    return _host_and_port(host, None if port and port == _OWN_PORTS.get(url.scheme) else port)


@lru_cache(maxsize=256)
def _host_and_port(host: str | None, port: int | None) -> str:
    if not host or port is None:
        return safe_text(host) or UNKNOWN_HOST
    return f"[{host}]:{port}" if ":" in host else f"{safe_text(host)}:{port}"


def as_bytes(body: object) -> bytes | None:
    """A request's body, unless it is a file or stream, which is not ours to read."""
    if isinstance(body, str):
        return body.encode(errors="replace")
    return bytes(body) if isinstance(body, bytes | bytearray) else None
