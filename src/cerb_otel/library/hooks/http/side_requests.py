"""Requests that are watched like a call and are none: billed ones, batches' results, and polls."""

import re
from functools import partial

from opentelemetry.context import get_current

from cerb_otel.library.hooks.http.body import Body, Describe, Headers, describe_decoded
from cerb_otel.library.hooks.http.exchange import Exchange
from cerb_otel.library.process.runtime import Runtime
from cerb_otel.library.providers.wire import Kind, Route, batch_id, polled_id
from cerb_otel.library.recording import billed_requests
from cerb_otel.library.recording.attempt import Ending, Sent
from cerb_otel.library.scopes.context import Place
from cerb_otel.model.attributes import UNKNOWN_MODEL
from cerb_otel.model.text import safe_text

# A part of a path that names one thing. Left in, it would make each request a route of its own.
_without_ids = partial(re.compile(r"(?<=/)(?=[^/:]*\d)[^/:]{8,}|(?<=/)\d+(?![^/:])").sub, "{id}")


class _SideRequest(Exchange):
    """It is no attempt of any call. It is recorded once, when it is over."""

    def __init__(self, runtime: Runtime, route: Route, host: str | None, sent: Sent) -> None:
        self._set_up(runtime, route, host, sent)
        self.start, self.ambient = runtime.now(), get_current()
        self.model = self.outer = None
        self.reading = True

    def _count_resent(self, failed: Ending) -> None:
        """It has no attempts."""


class Poll(_SideRequest):
    def _record_end(self) -> None:
        now = self._closed_at
        self._output.background.polled(polled_id(self._route), lambda: self.ending(now).reply, now)


class BilledExchange(_SideRequest):
    def __init__(
        self, place: Place, route: Route, model: str | None, host: str | None, sent: Sent
    ) -> None:
        # The body may be an image or audio, and nothing but its model is needed.
        super().__init__(place.runtime, route, host, Sent(sent.url, None, sent.headers))
        self.model = None if model == UNKNOWN_MODEL else model
        self.session, self._place = place.session, place

    def _record_end(self) -> None:
        # Two threads may close it at once.
        if self.sent is not None:
            self._count(self.ending(self._closed_at))
            self.sent = None

    def _count(self, ending: Ending) -> None:
        place = self._place
        if self._route.endpoint.kind is not Kind.MAY_BE_BILLED or ending.reply.reports_usage:
            place.session.count_billed(self, ending, place.turn, place.block)


class UnknownExchange(BilledExchange):
    """A POST to a host that serves models, on a route that no reader knows."""

    def _count(self, ending: Ending) -> None:
        if ending.reply.reports_usage or ending.reply.actual_cost:
            self.model = self.model or ending.reply.model
            route = safe_text(_without_ids(self.path)) or "/"
            billed_requests.count_unknown_route(self._place.session.author, self, route, ending.end)


class ResultsExchange(BilledExchange):
    """Fetches what may be a batch's results. They count as they are read, so few are held."""

    def answered(
        self, status: int, headers: Headers, describe: Describe = describe_decoded
    ) -> bool:
        is_watched = super().answered(status, headers, describe)
        if isinstance(self.answer, Body):
            self.answer.after_shedding = self._post_results
        return is_watched

    def _post_results(self) -> None:
        self._journal.post(partial(self._count_results, self.now()))
        self._journal.wake()

    def _count(self, ending: Ending) -> None:
        self._count_results(ending.end)
        if self._body_is_whole and ending.reply.opened:
            self._output.counted_results.note_whole(batch_id(self._route))

    def _count_results(self, now: int) -> None:
        if not isinstance(self.answer, Body):
            return
        self._describe_request()
        place, batch, found = self._place, batch_id(self._route), self.answer.results
        while found:
            key, reply = found.popleft()
            if self._output.counted_results.is_new(batch, key):
                ending = Ending(200, now, now, reply)
                place.session.count_billed(self, ending, place.turn, None, f"{batch}/{key}")
