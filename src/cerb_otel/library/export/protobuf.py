"""Encodes our events as OTLP protobuf, at under a tenth of the cost of the SDK's encoder.

An event is the join of its attributes' bytes, and most of those repeat, so each field remembers
the bytes of the values that it has had.
"""

import struct
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from msgspec import structs

from cerb_otel.model.events import ENVELOPE_SIZE, EVENT_TYPES, Event, fields_of

_MOST_REMEMBERED = 256
# Only their first values are remembered: every run repeats the low `seq`s, and no id repeats.
_EVER_NEW = ("seq", "reply.id")
_SEVERITY_INFO = 9
_ONE_BYTE = [bytes((number,)) for number in range(128)]
_pack_double = struct.Struct("<d").pack
# A log record's time and observed time; its flags, and the head of its trace id.
_pack_times = struct.Struct("<BQBQ").pack
_pack_flags = struct.Struct("<BI").pack


def _varint(number: int) -> bytes:
    if number < 0x80:
        return _ONE_BYTE[number]
    if number < 0x4000:
        return bytes((number & 0x7F | 0x80, number >> 7))
    return bytes((number & 0x7F | 0x80,)) + _varint(number >> 7)


def _field(number: int, content: bytes) -> bytes:
    """Encode a length-delimited field: a string or a message."""
    return _ONE_BYTE[number << 3 | 2] + _varint(len(content)) + content


def _any_value(value: Any) -> bytes:
    if isinstance(value, str):
        return _field(1, value.encode("utf-8", "replace"))
    if isinstance(value, bool):
        return b"\x10\x01" if value else b"\x10\x00"
    if isinstance(value, int):
        return b"\x18" + _varint(value & 0xFFFF_FFFF_FFFF_FFFF)
    if isinstance(value, float):
        return b"\x21" + _pack_double(value)
    return _field(5, b"".join([_field(1, _any_value(item)) for item in value]))


def _pairs(number: int, attributes: Mapping[str, object]) -> bytes:
    return b"".join([_Attribute(key, number).encode(value) for key, value in attributes.items()])


class _Attribute(dict[object, bytes]):
    """The bytes of one attribute, by its value. An absent value has none."""

    def __init__(self, key: str, number: int = 6) -> None:
        self._key, self._number = _field(1, key.encode()), number
        self._forgets = key not in _EVER_NEW
        # All that comes before a value, by the value's size.
        self._heads: dict[int, bytes] = {}
        self[None] = b""

    def __missing__(self, value: object) -> bytes:
        encoded = self.encode(value)
        if len(self) <= _MOST_REMEMBERED:
            self[value] = encoded
        elif self._forgets:
            self.clear()
            self._heads.clear()
            self[None] = b""
        return encoded

    def encode(self, value: object) -> bytes:
        content = _any_value(value)
        head = self._heads.get(size := len(content))
        if head is None:
            head = _field(self._number, self._key + _field(2, content))[:-size]
            self._heads[size] = head
        return head + content


class LogsEncoder:
    """Encodes batches of events. Only one thread may use it."""

    def __init__(self, resource: Mapping[str, object], schema_url: str, scope_name: str) -> None:
        self._resource = _field(1, _pairs(1, resource))
        self._schema_url = _field(3, schema_url.encode()) if schema_url else b""
        self._scope = _field(1, _field(1, scope_name.encode()))
        self._kinds = {kind: _layout(kind) for kind in EVENT_TYPES.values()}

    def encode(self, events: Iterable[Event]) -> bytes:
        """The bytes of an `ExportLogsServiceRequest` that holds these events."""
        parts = [self._scope]
        # A session's events share one dict.
        users_attributes: dict[int, bytes] = {}
        for event in events:
            constant, encode_fields = self._kinds[type(event)]
            values = structs.astuple(event)
            record = [constant, _pack_times(0x09, event.time_ns, 0x59, event.time_ns)]
            record += encode_fields(values[ENVELOPE_SIZE:])
            if (attributes := event.attributes) is not None:
                if id(attributes) not in users_attributes:
                    users_attributes[id(attributes)] = _pairs(6, attributes)
                record.append(users_attributes[id(attributes)])
            if (trace := event.trace) is not None:
                record += _pack_flags(0x45, trace.flags), _field(9, trace.trace_id.to_bytes(16))
                record.append(_field(10, trace.span_id.to_bytes(8)))
            content = b"".join(record)
            parts += b"\x12", _varint(len(content)), content
        return _field(1, self._resource + _field(2, b"".join(parts)) + self._schema_url)


def _layout(kind: type[Event]) -> tuple[bytes, "partial[Iterable[bytes]]"]:
    name = kind.event_name
    # Some log stores show the body alone, so the name is there too.
    constant = bytes((0x10, _SEVERITY_INFO)) + _field(5, _any_value(name))
    attributes = [_Attribute(key) for key in fields_of(kind)]
    return constant + _field(12, name.encode()), partial(map, dict.__getitem__, attributes)
