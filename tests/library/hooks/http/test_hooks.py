"""Installing the hooks, and what they do with odd transports and bad bytes."""

import asyncio
import copy
import functools
import gzip
import json
import zlib

import aiohttp
import brotli
import httpcore
import httpx
import httpx2
import pytest
from botocore.httpsession import URLLib3Session

import cerb_otel as cerb
from support import replies
from support.collector import Collector, run_program
from support.figures import ATTEMPTS, INPUT, by, column, pick, the, warnings_in
from support.provider import Answer, whole
from support.replies import HELLO, refusal

BODY = {"model": "m", "messages": HELLO}
PATH = "/v1/chat/completions"

either_client = pytest.mark.parametrize("http", [httpx, httpx2])


def test_uninstrument_restores_everything(seen, agent, provider):
    owners = (httpx.Client, httpx2.AsyncClient, httpcore.ConnectionPool)
    owners += (URLLib3Session, aiohttp.ClientSession)
    hooked = [dict(vars(owner)) for owner in owners]
    cerb.uninstrument()
    plain = [dict(vars(owner)) for owner in owners]
    assert all(before != after for before, after in zip(hooked, plain, strict=True))
    client = httpx.Client(base_url=provider.url)
    client.post(PATH, json=BODY)
    assert seen.total(ATTEMPTS) is None

    cerb.instrument()
    cerb.instrument()
    client.post(PATH, json=BODY)
    assert seen.total(ATTEMPTS) == 1
    cerb.uninstrument()
    assert [dict(vars(owner)) for owner in owners] == plain


def test_another_librarys_hook_over_ours_keeps_working(seen, agent, provider, monkeypatch):
    ours, calls = httpx.Client._send_single_request, []

    @functools.wraps(ours)
    def theirs(client, request):
        calls.append(request)
        return ours(client, request)

    with monkeypatch.context() as patch:
        patch.setattr(httpx.Client, "_send_single_request", theirs)
        for switch in (cerb.uninstrument, cerb.instrument):
            switch()
            httpx.post(provider.url + PATH, json=BODY)

    assert (len(calls), seen.total(ATTEMPTS)) == (2, 1)


def test_a_client_imported_after_instrument_is_seen_and_its_open_stream_counted_at_exit(provider):
    provider.script(replies.chat_stream())
    source = f"""
        import sys
        cerb.instrument()
        assert not {{"httpx", "aiohttp", "botocore"}} & set(sys.modules)
        cerb.configure()
        import httpx
        client = httpx.Client()
        request = client.build_request("POST", "{provider.url}{PATH}", json={BODY})
        client.send(request)
        unread = client.send(request, stream=True)
    """
    with Collector() as collector:
        run_program(source, CERB_AGENT_ID="bot", **collector.environment)

    assert [pick(e, "turn", "complete") for e in collector.events("prompt")] == [
        (1, True),
        (2, False),
    ]
    assert [e["outcome"] for e in collector.events("run_ended")] == ["ok"]


def test_outside_any_agent_one_warning_says_why_nothing_is_recorded(seen, provider, caplog):
    for _ in range(2):
        httpx.post(provider.url + PATH, json=BODY)

    assert seen.events() == []
    (line,) = warnings_in(caplog)
    assert "outside any agent" in line


@either_client
def test_the_programs_trace_callback_and_request_are_as_without_us(seen, agent, provider, http):
    events = []
    extensions = {"trace": lambda name, info: events.append(name)}
    with http.Client() as client:
        response = client.post(provider.url + PATH, json=BODY, extensions=extensions)

    assert "http11.send_request_headers.started" in events
    assert "http11.response_closed.complete" in events
    assert response.request.extensions["trace"] is extensions["trace"]
    assert json.loads(provider.requests[0][2]) == BODY


@either_client
def test_a_client_used_as_anothers_transport_counts_once(seen, agent, provider, http):
    def forward(request):
        return http.Response(200, content=httpx.post(str(request.url), json=BODY).content)

    http.Client(transport=http.MockTransport(forward)).post(provider.url + PATH, json=BODY)
    assert (seen.total(ATTEMPTS), seen.total(INPUT)) == (1, 100)


@either_client
def test_a_transport_that_retries_by_itself(seen, agent, clock, provider, http):
    class Retrying(http.HTTPTransport):
        def handle_request(self, request):
            while (response := super().handle_request(request)).status_code == 429:
                response.close()
                clock.advance(ms=1000)
            return response

    provider.script(refusal(429), refusal(429), whole(replies.chat()))
    http.Client(transport=Retrying()).post(provider.url + PATH, json=BODY)

    prompt = the(seen, "prompt")
    assert pick(prompt, "statuses", "durationMs", "providerMs") == ([429, 429, 200], 2000, 0)


def test_a_redirect_and_the_programs_event_hooks_are_not_the_provider(seen, agent, clock, provider):
    provider.script(Answer([], 307, headers={"location": f"/eu{PATH}"}), whole(replies.chat()))
    hooks = {"request": [lambda request: clock.advance(ms=100)]}
    httpx.Client(event_hooks=hooks, follow_redirects=True).post(provider.url + PATH, json=BODY)

    assert pick(the(seen, "prompt"), "statuses", "providerMs", "turn") == ([200], 0, 1)


def test_a_request_that_never_leaves_the_pool_has_no_provider_time(seen, agent, provider, clock):
    class Slow(httpx.HTTPTransport):
        def handle_request(self, request):
            clock.advance(ms=700)
            return super().handle_request(request)

    client = httpx.Client(transport=Slow(limits=httpx.Limits(max_connections=1)))
    with client.stream("GET", provider.url), pytest.raises(httpx.PoolTimeout):
        client.post(provider.url + PATH, json=BODY, timeout=httpx.Timeout(5, pool=0.01))

    assert by(seen, "cerb.agent.model.turns.duration", "status") == {0: 0}


def test_a_request_cancelled_in_the_pool_has_no_provider_time(seen, agent, provider, clock):
    async def main():
        async with httpx.AsyncClient(limits=httpx.Limits(max_connections=1)) as client:
            async with client.stream("GET", provider.url):
                waiting = asyncio.create_task(client.post(provider.url + PATH, json=BODY))
                await asyncio.sleep(0.01)
                clock.advance(ms=700)
                waiting.cancel()
                await asyncio.wait([waiting])

    asyncio.run(main())
    assert by(seen, "cerb.agent.model.turns.duration", "status") == {0: 0}


def test_a_transport_that_copies_its_request_and_changes_thread(seen, agent, provider):
    class Threaded(httpx.AsyncBaseTransport):
        async def handle_async_request(self, request):
            def send():
                with httpx.HTTPTransport() as transport:
                    response = transport.handle_request(request)
                    return httpx.Response(200, content=response.read())

            assert copy.deepcopy(request.extensions).keys() == {"timeout"}
            return await asyncio.to_thread(send)

    client = httpx.AsyncClient(transport=Threaded())
    response = asyncio.run(client.post(provider.url + PATH, json=BODY))

    assert response.json() == replies.chat()
    assert (seen.total(ATTEMPTS), seen.total(INPUT)) == (1, 100)


@either_client
@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress)],
)
def test_compressed_replies_split_anywhere(seen, agent, provider, http, encoding, compress):
    client = http.Client(base_url=provider.url)
    for answer in (whole(replies.chat()), replies.chat_stream()):
        plain = b"".join(answer.pieces)
        packed = compress(plain)
        answer.pieces = [packed[start : start + 3] for start in range(0, len(packed), 3)]
        answer.headers = {"content-encoding": encoding}
        provider.script(answer)
        assert client.post(PATH, json=BODY).content == plain
        with client.stream("POST", PATH, json=BODY) as response:
            assert b"".join(response.iter_raw()) == packed

    assert column(seen, "prompt", "tokens.input") == [100] * 4


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", b'{"choices": [{"usage": '),
        ("text/html", b"<html>Please sign in</html>"),
        ("text/event-stream", b'data: {"usage": {"prompt_tokens": \xff\xfe}\n\n'),
        ("application/json", b'{"usage": ' + b"[" * 100_000),
        ("application/json", b""),
    ],
    ids=["cut", "html", "garbled event", "too deep", "empty"],
)
def test_bad_bytes_pass_unchanged_and_cost_one_log_line(
    seen, agent, provider, caplog, content_type, body
):
    provider.script(Answer([body], content_type=content_type))
    with httpx.Client(base_url=provider.url) as client:
        assert [client.post(PATH, json=BODY).content for _ in range(2)] == [body, body]

    assert (by(seen, ATTEMPTS, "status"), seen.total(INPUT)) == ({200: 2}, None)
    assert len(warnings_in(caplog)) == 1


def test_an_endless_line_stops_being_read_and_is_still_counted(seen, agent, caplog):
    pieces = [b"data: ", *[b"x" * 2**20] * 70]
    headers = {"content-type": "text/event-stream"}
    transport = httpx.MockTransport(
        lambda _: httpx.Response(200, headers=headers, content=iter(pieces))
    )
    with httpx.Client(transport=transport).stream("POST", f"http://m{PATH}", json=BODY) as response:
        assert sum(map(len, response.iter_raw())) == 6 + 70 * 2**20

    assert by(seen, ATTEMPTS, "status") == {200: 1}
    (line,) = warnings_in(caplog)
    assert "too long" in line


def test_other_services_on_the_same_paths_pass_unrecorded(seen, agent, provider):
    with httpx.Client(base_url=provider.url) as client:
        client.post("/v1/messages", json={"to": "+15550100", "text": "Hi"})
        client.post("/surveys/7/responses", json={"answers": [1]})
        client.get(PATH)

    assert seen.total(ATTEMPTS) is None


def test_other_requests_to_a_url_that_has_answered_a_call_pass_unrecorded(seen, agent, provider):
    text = "word " * 5000
    with httpx.Client(base_url=provider.url) as client:
        client.post("/v1/messages", json={"to": "+15550100", "text": text})
        client.post("/v1/messages", json=BODY)
        client.post("/v1/messages", json={"messages": [{"content": text}], "model": "long"})
        client.post("/v1/messages", json={"to": "+15550100", "text": "Hi"})
        client.post("/v1/messages", json={"to": "+15550100", "text": text})
        client.post("/sms/v1/messages", json={"to": "+15550100", "messages": [text]})

    assert by(seen, ATTEMPTS, "model_id") == {"m": 1, "long": 1}
