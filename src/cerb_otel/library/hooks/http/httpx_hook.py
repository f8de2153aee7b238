"""The hook on httpx and httpx2, which share their structure.

It sits on `_send_single_request`, below redirects, authentication flows and the program's request
hooks, whose time is not the provider's, and above every transport.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from functools import cache, partial
from types import ModuleType
from typing import Any

from cerb_otel import guard
from cerb_otel.guard.interrupts import reraise_host_exception
from cerb_otel.library.hooks import patches
from cerb_otel.library.hooks.http import watching
from cerb_otel.library.hooks.http.body import MOST_HELD_BYTES, Decoder, Describe, ResponseBody
from cerb_otel.library.hooks.http.exchange import Exchange
from cerb_otel.library.providers.wire.gateways import COST_HEADER
from cerb_otel.library.providers.wire.request import outline_of_form
from cerb_otel.library.recording.attempt import Sent

_COST_HEADER = COST_HEADER.encode()


def install(httpx: ModuleType) -> None:
    sync_tap = _tap_class(_SyncTap, httpx.SyncByteStream)
    async_tap = _tap_class(_AsyncTap, httpx.AsyncByteStream)
    describe = partial(_describe, httpx)
    patches.apply(httpx.Client, "_send_single_request", partial(_hook, sync_tap, describe))
    patches.apply(httpx.AsyncClient, "_send_single_request", partial(_ahook, async_tap, describe))


@cache
def _tap_class(tap: type, stream: type) -> type:
    """The clients check that a stream is of their own classes."""
    return type("TappedStream", (tap, stream), {})


def _hook(tap: type, describe: Describe, send: Callable[..., Any]) -> Callable[..., Any]:
    def send_watched(client: Any, request: Any) -> Any:
        if (watched := _begin(request)) is None:
            return send(client, request)
        with watched:
            response = send(client, request)
            _watch_body(watched, response, tap, describe)
        return response

    return send_watched


def _ahook(tap: type, describe: Describe, send: Callable[..., Any]) -> Callable[..., Any]:
    async def send_watched(client: Any, request: Any) -> Any:
        if (watched := _begin(request)) is None:
            return await send(client, request)
        with watched:
            response = await send(client, request)
            _watch_body(watched, response, tap, describe)
        return response

    return send_watched


def _begin(request: Any) -> Exchange | None:
    try:
        url = request.url
        path = url.raw_path.partition(b"?")[0].decode("latin-1")
        if (found := watching.route_of(request.method, path, url)) is None:
            return None
        try:
            body = request.content
        except RuntimeError as error:
            reraise_host_exception(error)
            body = _outline_of_form(request.stream)
        return watching.begin(found, url.host, Sent(url, body, request.headers))
    except Exception as error:
        guard.contain(error, "the start of a request")
        return None


def _outline_of_form(stream: Any) -> bytes | None:
    """A form's fields as JSON, without its files. Any other stream is not ours to read."""
    parts = getattr(stream, "fields", None)
    if type(parts) is not list:
        return None
    return outline_of_form((part.name, getattr(part, "value", None)) for part in parts)


def _watch_body(watched: Exchange, response: Any, tap: type, describe: Describe) -> None:
    try:
        if not response.is_closed:
            if watched.answered(response.status_code, response.headers, describe):
                response.stream = tap(response.stream, watched, watched.answer)
        # A transport that is not a network, such as a mock or a cache, may hand over a body read.
        elif watched.answered(response.status_code, response.headers):
            watched.took(response.content)
            watched.body_ended()
    except Exception as error:
        guard.contain(error, "the start of a reply")
        watched.closed()


def _describe(httpx: ModuleType, headers: Any) -> tuple[str, Decoder | None, str | None]:
    content_type, encodings, cost = "", [], None
    for name, value in headers.raw:
        name = name.lower()
        if name == b"content-type":
            content_type = value.decode("latin-1")
        elif name == b"content-encoding":
            encodings.append((name, value))
        elif name == _COST_HEADER:
            cost = value.decode("latin-1")
    return content_type, _decoder(httpx, encodings) if encodings else None, cost


def _decoder(httpx: ModuleType, encodings: list[tuple[bytes, bytes]]) -> Decoder:
    """One like the response's own, so that we read whatever the client can."""
    try:
        decoder = httpx.Response(200, headers=encodings, content=iter(()))._get_content_decoder()
    except Exception as error:
        reraise_host_exception(error)
        return lambda data: ()  # the client raises this again when the caller reads

    def decode(data: bytes) -> Any:
        decoded = decoder.decode(data)
        return (decoded,) if isinstance(decoded, bytes) else decoded

    return decode


class _Tap:
    """Its loops do the work of `Exchange.took` themselves: a call per chunk doubles our cost."""

    def __init__(self, stream: Any, watched: Exchange, answer: ResponseBody) -> None:
        self._exchange, self._answer, self._stream = watched, answer, stream
        self._finalizer = watched.new_finalizer()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _SyncTap(_Tap):
    def __iter__(self) -> Iterator[bytes]:
        watched, answer, ticks, held = self._exchange, self._answer, self._exchange.ticks, 0
        arrivals, pieces, watched.reading = answer.arrivals, answer.pieces, True
        try:
            for chunk in self._stream:
                arrivals.append(ticks())
                pieces.append(chunk if type(chunk) is bytes else bytes(chunk))
                watched.reading = False
                if (held := held + len(chunk)) > MOST_HELD_BYTES:
                    held = 0
                    answer.shed()
                yield chunk
                watched.reading = True
        except GeneratorExit:
            watched.closed()
            raise
        except BaseException as error:
            watched.raised(error)
            raise
        watched.body_ended()

    def close(self) -> None:
        self._exchange.closed()
        self._stream.close()


class _AsyncTap(_Tap):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        watched, answer, ticks, held = self._exchange, self._answer, self._exchange.ticks, 0
        arrivals, pieces, watched.reading = answer.arrivals, answer.pieces, True
        chunks = aiter(self._stream)
        try:
            async for chunk in chunks:
                arrivals.append(ticks())
                pieces.append(chunk if type(chunk) is bytes else bytes(chunk))
                watched.reading = False
                if (held := held + len(chunk)) > MOST_HELD_BYTES:
                    held = 0
                    answer.shed()
                yield chunk
                watched.reading = True
        except GeneratorExit:
            watched.closed()
            raise
        except BaseException as error:
            watched.raised(error)
            raise
        finally:
            if hasattr(chunks, "aclose") and not getattr(chunks, "ag_running", False):
                await chunks.aclose()
        watched.body_ended()

    async def aclose(self) -> None:
        self._exchange.closed()
        await self._stream.aclose()
