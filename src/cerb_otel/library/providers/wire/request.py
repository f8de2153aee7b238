"""The model that a request asks for, found without parsing a long prompt."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from cerb_otel.guard.interrupts import reraise_host_exception
from cerb_otel.library.providers.values import fields, name
from cerb_otel.library.providers.wire.routes import Route

UNKNOWN_MODEL = "unknown"

# Below this, parsing the whole body is as quick as any shortcut.
_SHORT_BODY = 2048
_MAX_GUESSES = 4
# A body with no other keys is no other service's request either.
_BARE_KEYS = frozenset({"model", "stream", "max_tokens"})
_MALFORMED = (ValueError, RecursionError)


class _Request(msgspec.Struct, gc=False):
    model: Any = None


_decode_request = msgspec.json.Decoder(_Request).decode
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_find_window = re.compile(rb'"completion_window"\s*+:\s*+"(\d{1,3})h"').search
_find_form_fields = re.compile(
    rb'form-data; name="(\w+)"(?:(?:\r\n[^\r]++)*+\r\n\r\n([ -~]{1,256}+)\r\n)?'
).finditer
_find_model_member = re.compile(rb'"model"\s*+:\s*+"[^"]*+"').search


def requested_model(route: Route, body: bytes | None) -> str | None:
    """The model asked for; "unknown" if none is named; None if this is no model call after all."""
    if not route.endpoint.prompt_keys:
        return named_model(route, body) or UNKNOWN_MODEL
    return _model_if_model_call(route, _as_json(body)) if body else route.model


def named_model(route: Route, body: bytes | None) -> str | None:
    """The model that a request names, where it is known to be for one."""
    if not body or (route.model and not route.endpoint.body_first):
        return route.model
    return _model_in(_as_json(body)) or route.model


def mentions_prompt(route: Route, body: bytes) -> bool:
    """Whether one of the route's prompt keys is anywhere in the body."""
    # It is nearly always near the start, so try them all there first.
    for end in (_SHORT_BODY, len(body)):
        for key in route.endpoint.prompt_keys:
            if body.find(f'"{key}"'.encode(), 0, end) >= 0:
                return True
    return False


def outline_of_form(form: Iterable[tuple[str, object]]) -> bytes:
    """A form as a JSON request that has its fields' names, and no value but the model."""
    return msgspec.json.encode(
        {key: name(value) if key == "model" else None for key, value in form}
    )


def completion_window_ms(body: bytes) -> int:
    """How long a background request lets the provider take; 0 if it does not say."""
    found = _find_window(body)
    return int(found[1]) * 3_600_000 if found else 0


def _as_json(body: bytes) -> bytes:
    return outline_of_form(_fields_of_form(body)) if body.startswith(b"--") else body


def _fields_of_form(body: bytes) -> Iterable[tuple[str, object]]:
    for found in _find_form_fields(body):
        yield found[1].decode(), found[2] and found[2].decode()


def _model_in(body: bytes) -> str | None:
    if len(body) > _SHORT_BODY and (model := _model_near_an_end(body)):
        return model
    try:
        return name(_decode_request(body).model)
    except _MALFORMED as error:
        reraise_host_exception(error)
        return name(_member(_members(body), "model"))


def _model_near_an_end(body: bytes) -> str | None:
    """Parse only what is before, or only what is after, a `model` key.

    Closed with one brace, either part is a JSON object only if the key is at the top level.
    """
    start = body.find(b'"model"', 0, _SHORT_BODY)
    found = start >= 0 and _find_model_member(body, start, _SHORT_BODY)
    if found and (model := _model_in_part(body[: found.end()] + b"}")):
        return model
    start = len(body)
    for _ in range(_MAX_GUESSES):
        start = body.rfind(b'"model"', 0, start)
        if start < 1:
            break
        if body[start - 1] in b",{ \t\r\n" and (model := _model_in_part(b"{" + body[start:])):
            return model
    return None


def _model_in_part(part: bytes) -> str | None:
    try:
        return name(_decode_request(part).model)
    except _MALFORMED as error:
        reraise_host_exception(error)
        return None


def _model_if_model_call(route: Route, body: bytes) -> str | None:
    """The model, if the body is a model request. Chat and SMS services share these paths."""
    endpoint = route.endpoint
    in_path = None if endpoint.body_first else route.model
    if len(body) > _SHORT_BODY:
        model = in_path or _model_near_an_end(body)
        if model and mentions_prompt(route, body):
            return model
    members = _members(body)
    model = in_path or name(_member(members, "model")) or route.model
    if members.keys().isdisjoint(endpoint.prompt_keys):
        return model if members.keys() <= _BARE_KEYS else None
    if model is None and any(_has(members, key) for key in endpoint.telltale_keys):
        return UNKNOWN_MODEL
    return model


def _members(body: bytes) -> Mapping[str, Any]:
    """The body's top-level members, left unparsed where possible; none if it is no JSON object."""
    try:
        return _decode_members(body)
    except (msgspec.ValidationError, RecursionError) as error:
        reraise_host_exception(error)
        return {}
    except _MALFORMED as error:
        reraise_host_exception(error)
    try:
        # Python's encoder writes what msgspec refuses, such as NaN or half of a surrogate pair.
        return fields(json.loads(body))
    except _MALFORMED as error:
        reraise_host_exception(error)
        return {}


def _member(members: Mapping[str, Any], key: str) -> object:
    value = members.get(key)
    try:
        return msgspec.json.decode(value) if isinstance(value, msgspec.Raw) else value
    except _MALFORMED as error:
        reraise_host_exception(error)
        return None


def _has(members: Mapping[str, Any], dotted_key: str) -> bool:
    key, _, inner = dotted_key.partition(".")
    return inner in fields(_member(members, key)) if inner else key in members
