"""An event as it is stored and read back: which attributes are ours, and the checks on them."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin

import msgspec
from msgspec import inspect

from cerb_otel.model.attributes import BY_MODEL_PREFIX, CONTEXT_PREFIX
from cerb_otel.model.events import (
    EVENT_TYPES,
    ContextEstimate,
    Event,
    LogEnded,
    SessionEvent,
    fields_of,
)

RUN_EVENTS = ("run_started", "run_scored", "run_ended")
EVENT_NAMES = frozenset(EVENT_TYPES)

# What only importers write. The library never does, so a user's attribute may have these names.
_IMPORTERS = ("log", "history")
_IMPORTED_EVENTS = ("usage", "activity", "context", "compaction")
_IMPORTED_FIELDS = (
    *("project", "branch", "priced_as", "read_as", "log.lines", "log.checksums"),
    *("consumed", "unknown", "path", "command", "pattern"),
)
_RESERVED_PREFIXES = ("cerb.", "tokens.", "cost.comparable", "cost.actual")


class Origin(NamedTuple):
    """Which deployment of a program sent an event, from its resource."""

    environment: str | None = None
    version: str | None = None
    instance: str | None = None


class Record(NamedTuple):
    """One event. `attributes` has `run_id`, `writer_id` and `seq`. Any other may be absent."""

    kind: str
    time_ns: int
    attributes: dict[str, Any]
    # The user's attributes, once they are split from ours, as in every record from the store.
    user: dict[str, Any] | None = None
    # The `service.name` of the program that sent it.
    service: str | None = None
    origin: Origin | None = None
    # In hexadecimal. The store keeps it for the run, and does not give it back with the event.
    trace_id: str | None = None

    @property
    def flat(self) -> dict[str, Any]:
        """All of its attributes, as they travelled."""
        return self.attributes | self.user if self.user else self.attributes


class Check:
    """Tests attributes against the types of the events' fields."""

    def __init__(self, types: Mapping[str, Any]) -> None:
        self._types = types
        names = {f"field_{number}": name for number, name in enumerate(types)}
        fields = [(field, types[name], None) for field, name in names.items()]
        self._all_at_once = msgspec.defstruct("Checked", fields, rename=names, gc=False)

    def misfits(self, attributes: dict[str, Any]) -> list[str]:
        if _fits(attributes, self._all_at_once):
            return []
        types = self._types
        return [n for n, value in attributes.items() if n in types and not _fits(value, types[n])]


def _fits(value: object, wanted: Any) -> bool:
    try:
        msgspec.convert(value, wanted)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return False
    return True


def types_in(*kinds: type[Event]) -> dict[str, Any]:
    return {name: field.type for kind in kinds for name, field in fields_of(kind).items()}


_TYPES = types_in(*EVENT_TYPES.values())
_CHECK = Check(_TYPES)


def _library_fields(base: type[Event]) -> frozenset[str]:
    emitted = (kind for name, kind in EVENT_TYPES.items() if name not in _IMPORTED_EVENTS)
    names = types_in(*(kind for kind in emitted if issubclass(kind, base)))
    return frozenset(names).difference(_IMPORTED_FIELDS)


_RESERVED = _library_fields(Event)
# For each kind of event that carries an agent's attributes.
_OUR_NAMES = {
    name: _library_fields(SessionEvent).union(fields_of(kind) if name in _IMPORTED_EVENTS else ())
    for name, kind in EVENT_TYPES.items()
    if issubclass(kind, SessionEvent)
}


def is_reserved(name: str) -> bool:
    """Whether the library's own events use this name, so that a user's attribute cannot."""
    return name in _RESERVED or name.startswith(_RESERVED_PREFIXES)


def split_user_attributes(record: Record) -> Record:
    """Move the attributes that the user gave to an agent from `attributes` to `user`."""
    kind, attributes = record.kind, record.attributes
    ours = _OUR_NAMES.get(kind)
    if ours is None or ours.issuperset(attributes) or attributes.get("writer_id") in _IMPORTERS:
        return record
    prefixes = (*_RESERVED_PREFIXES, CONTEXT_PREFIX) if kind == "context" else _RESERVED_PREFIXES
    names = sorted(attributes.keys() - ours)
    return with_user_attributes(record, [name for name in names if not name.startswith(prefixes)])


def with_user_attributes(record: Record, names: list[str]) -> Record:
    """A copy in which these attributes are the user's."""
    if not names:
        return record
    ours = record.attributes.copy()
    user = {name: ours.pop(name) for name in names}
    return Record(record.kind, record.time_ns, ours, user, *record[4:])


def fault_in(record: Record) -> str | None:
    """Why the record cannot be stored, or None."""
    attributes = split_user_attributes(record).attributes
    for name in ("run_id", "writer_id", "seq"):
        if name not in attributes:
            return f"{name} is missing"
    for name in _CHECK.misfits(attributes):
        return f"{name} must be {_in_words(inspect.type_info(_TYPES[name]))}"
    return None if 0 <= record.time_ns < 2**63 else "its time is out of range"


def _in_words(wanted: inspect.Type) -> str:
    match wanted:
        case inspect.UnionType(types):
            return _in_words([each for each in types if each != inspect.NoneType()][-1])
        case inspect.VarTupleType(item_type=item):
            return f"a list, each item {_in_words(item)}"
        case inspect.StrType(max_length=most):
            return f"a string of 1 to {most:,} characters" if most else "a string"
        case inspect.IntType(ge=least, le=most) | inspect.FloatType(ge=least, le=most):
            number = "an integer" if isinstance(wanted, inspect.IntType) else "a number"
            return f"{number} from {least:g}" + (f" to {most:g}" if most else "")
    return "a boolean"


def event_of(record: Record) -> Event:
    """A stored record as its type, or as a bare `Event` if a later release made its kind.

    The `attributes` of a `ContextEstimate` are its sizes by source, and never the user's.
    """
    kind = EVENT_TYPES.get(record.kind, Event)
    defaults, lists = _layout_of(kind)
    values = defaults | record.attributes
    for name in lists:
        if type(values[name]) is list:
            values[name] = tuple(values[name])
    event = kind(record.time_ns, None, record.user, *[*values.values()][: len(defaults)])
    if kind is ContextEstimate:
        sizes = record.attributes.items()
        event.attributes = {name: size for name, size in sizes if name.startswith(CONTEXT_PREFIX)}
    return event


@cache
def _layout_of(kind: type[Event]) -> tuple[dict[str, Any], list[str]]:
    """Each attribute's default, in the order of the fields, and the attributes that are lists."""
    fields = fields_of(kind)
    lists = [n for n in fields if any(get_origin(t) is tuple for t in get_args(fields[n].type))]
    return {name: field.default for name, field in fields.items()}, lists


def records_of(events: Iterable[Event]) -> list[Record]:
    """An importer's typed events as the flat records that the store takes."""
    records = []
    for event in events:
        # This leaves out every field that has its default, and is several times as fast as a loop.
        flat = msgspec.to_builtins(event)
        flat["seq"] = event.seq
        flat.pop("time_ns", None)
        if event.attributes is not None:
            flat |= flat.pop("attributes")
        if type(event) is LogEnded:
            flat |= flat.pop("total", {})
            for number, share in enumerate(flat.pop("by_model", ())):
                flat |= {f"{BY_MODEL_PREFIX}{number}.{name}": share[name] for name in share}
        records.append(Record(event.event_name, event.time_ns, flat))
    return records
