"""Which requests are watched, and as what. Every hook starts here."""

import re
from functools import lru_cache
from typing import Any

from cerb_otel import guard
from cerb_otel.library.hooks import patches
from cerb_otel.library.hooks.http.exchange import Exchange, port_of, sending
from cerb_otel.library.hooks.http.side_requests import (
    BilledExchange,
    Poll,
    ResultsExchange,
    UnknownExchange,
)
from cerb_otel.library.process import lifecycle
from cerb_otel.library.providers.wire import (
    Kind,
    Route,
    fetch_route,
    mentions_prompt,
    model_hosts_route,
    requested_model,
    route,
)
from cerb_otel.library.providers.wire.routes import is_surely_billed, is_whole_batch
from cerb_otel.library.recording.attempt import Sent
from cerb_otel.library.scopes import context
from cerb_otel.prices import provider_of

_LONGEST_UNKNOWN_BODY = 64 * 1024
_LONG_PROMPT = 8 * 1024
# The price list gives Google all of googleapis.com, and AWS none of the hosts of Bedrock's agents.
_is_googles_model_host = re.compile(r"generativelanguage|aiplatform").search
_is_bedrock_agents = re.compile(r"bedrock-agent-runtime\..+\.amazonaws\.com").fullmatch


def route_of(method: str, path: str, url: Any) -> Route | None:
    """The route of a request that is worth watching. `url` is the client's own object."""
    if method != "POST":
        return fetch_route(method, path)
    found = fetch_route(method, path) if path.endswith("/cancel") else route(path)
    return found or (model_hosts_route(path) if _serves_models(url) else None)


def begin(route: Route, host: str | None, sent: Sent) -> Exchange | None:
    """Start watching a request. None if it is not to be recorded."""
    if not patches.active:
        return None
    runtime, kind = lifecycle.current, route.endpoint.kind
    if kind is Kind.POLL:
        # It counts for whoever started the work, so it needs no agent of its own.
        return Poll(runtime, route, host, sent) if runtime.pipeline is not None else None
    if kind is Kind.RESULTS and is_whole_batch(route) and not _may_be_geminis(sent):
        return None
    model, is_call = None, kind is Kind.CALL
    # On a path that other services use too, only the body shows a model call.
    is_in_doubt = route.endpoint.prompt_keys and not _is_another_long_prompt(route, host, sent)
    if is_in_doubt and (model := requested_model(route, sent.body)) is None:
        other = model_hosts_route(route.path) if _serves_models(sent.url) else None
        return other and begin(other, host, sent)
    is_billed = is_call or is_surely_billed(route)
    place = context.locate(runtime, is_call=is_billed)
    if place is None:
        if is_billed and runtime.pipeline is not None:
            explain_skipping(requested_model(route, sent.body))
        return None
    outer = sending.get()
    if outer and outer.is_sending and outer.session is place.session:
        return None
    if is_call:
        return Exchange(place, route, model, host, sent)
    if kind is Kind.RESULTS:
        return ResultsExchange(place, route, None, host, sent)
    # On an unknown route, a long body may be any file.
    if kind is not Kind.UNKNOWN or len(sent.body or b"") < _LONGEST_UNKNOWN_BODY:
        model = model or requested_model(route, sent.body)
    if place.block and (kind is Kind.UNKNOWN or place.block.model == model):
        return None  # the program times it by hand, as a call
    watcher = UnknownExchange if kind is Kind.UNKNOWN else BilledExchange
    return watcher(place, route, model, host, sent)


def explain_skipping(model: str | None) -> None:
    guard.warn_once(
        "outside any agent",
        "A call to %s was not recorded, since it was made outside any agent. Wrap it in "
        "cerb.agent(...), or set CERB_AGENT_ID. Tasks and pools keep their agent; a thread "
        "that serves several users needs cerb.agent(..., parent=cerb.handoff())",
        model,
    )


def _is_another_long_prompt(route: Route, host: str | None, sent: Sent) -> bool:
    """Where a call has been answered before, a prompt's key is enough. The model is found later."""
    if sent.body is None or len(sent.body) <= _LONG_PROMPT:
        return False
    answered = lifecycle.current.output.model_hosts.get((host, port_of(sent.url)), ())
    return route.path in answered and mentions_prompt(route, sent.body)


def _may_be_geminis(sent: Sent) -> bool:
    return "x-goog-api-key" in sent.headers or _serves_models(sent.url)


def _serves_models(url: Any) -> bool:
    """Whether its host is a provider's, or has answered a model call."""
    runtime = lifecycle.current
    if runtime.pipeline is None:
        return False
    host = getattr(url, "host", None) or getattr(url, "hostname", None)
    return (host, port_of(url)) in runtime.output.model_hosts or _is_providers(host)


@lru_cache(maxsize=4096)
def _is_providers(host: str | None) -> bool:
    provider = provider_of(host)
    if provider == "google":
        return _is_googles_model_host(host or "") is not None
    return provider is not None or _is_bedrock_agents(host or "") is not None
