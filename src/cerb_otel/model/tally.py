"""The tool tally: each invocation once, whether it was asked for, run, or both.

`TurnTally` counts a live turn for the metric. The rest counts the same from events.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from cerb_otel.model.record import Record
from cerb_otel.model.tools import TOOL_KINDS, kind_of


class _Entry:
    __slots__ = ("asked", "counted", "kind", "ran")

    def __init__(self) -> None:
        self.asked = self.ran = self.counted = 0
        self.kind: str | None = None


class TurnTally:
    __slots__ = ("entries", "turn")

    def __init__(self, turn: int | None = None) -> None:
        self.turn = turn
        self.entries: dict[str, _Entry] = {}

    def asked(self, name: str) -> None:
        self.entries.setdefault(name.lower(), _Entry()).asked += 1

    def ran(self, name: str, kind: str | None) -> None:
        entry = self.entries.setdefault(name.lower(), _Entry())
        entry.ran += 1
        entry.kind = kind or entry.kind

    def expects(self, name: str) -> bool:
        """Whether this tool was asked for more often than it has run."""
        entry = self.entries.get(name.lower())
        return entry is not None and entry.asked > entry.ran

    def take(self) -> Iterator[tuple[str, str, int]]:
        """Name, kind and number of the invocations that no earlier `take` gave."""
        for name, entry in list(self.entries.items()):
            if uncounted := max(entry.asked, entry.ran) - entry.counted:
                entry.counted += uncounted
                yield name, entry.kind or kind_of(name), uncounted
            if entry.asked <= entry.ran:
                # Nothing is left to pair with a later run.
                self.entries.pop(name, None)


# How often one tool was asked for and run in one turn, and its kind in `tool_call` events.
Invocations = tuple[int, int, str]
# A session, a turn (0 outside any) and a lowercased name.
InvocationKey = tuple[str, int, str]
# Calls by lowercased name and kind.
Tally = Counter[tuple[str, str]]

_ASKED = (1, 0, "")
_RAN = {kind: (0, 1, kind) for kind in ("", *TOOL_KINDS)}


def plus(one: Invocations, other: Invocations) -> Invocations:
    """Where their kinds disagree, the last in the alphabet holds."""
    return one[0] + other[0], one[1] + other[1], max(one[2], other[2])


def counted(name: str, asked: int, ran: int, kind: str) -> tuple[str, int]:
    """The kind that a tool's invocations in one turn count under, and how many they are."""
    return kind or kind_of(name), max(asked, ran)


def invocations_in(
    records: Iterable[Record], earlier: dict[InvocationKey, Invocations] | None = None
) -> dict[InvocationKey, Invocations]:
    """The tool invocations that these events show, added to `earlier` if it is given."""
    found = {} if earlier is None else earlier

    def add(key: InvocationKey, more: Invocations) -> None:
        found[key] = plus(found[key], more) if key in found else more

    for record in records:
        kind, attributes = record.kind, record.attributes
        if kind == "prompt":
            session, turn = attributes.get("session_id", ""), attributes.get("turn", 0)
            for name in attributes.get("tool_calls", ()):
                add((session, turn, name.lower()), _ASKED)
        elif kind == "tool_call" and "tool" in attributes:
            turn = attributes.get("asked_in_turn", attributes.get("turn", 0))
            key = attributes.get("session_id", ""), turn, attributes["tool"].lower()
            add(key, _RAN.get(attributes.get("kind", "")) or _RAN[""])
    return found


def tally_from(invocations: dict[InvocationKey, Invocations]) -> Tally:
    tally = Tally()
    for (_, _, name), each in invocations.items():
        kind, calls = counted(name, *each)
        tally[name, kind] += calls
    return tally


def tally_of(records: Iterable[Record]) -> Tally:
    return tally_from(invocations_in(records))


def _most_first(tally: Tally) -> list[tuple[tuple[str, str], int]]:
    return sorted(tally.items(), key=lambda item: (-item[1], item[0]))


def calls_by_name(tally: Tally) -> dict[str, int]:
    by_name = Counter[str]()
    for (name, _), calls in _most_first(tally):
        by_name[name] += calls
    return dict(by_name)


def calls_by_kind(tally: Tally) -> dict[str, dict[str, Any]]:
    """Each kind's number of `calls`, and its `tools` with theirs."""
    ordered = _most_first(tally)
    return {
        kind: {"calls": sum(tools.values()), "tools": tools}
        for kind in TOOL_KINDS
        if (tools := {name: calls for (name, of), calls in ordered if of == kind})
    }
