"""A run's calls as rows of `calls`, their sums in `totals`, and the terms that find the run."""

import functools
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cerb_otel.app.store import forms
from cerb_otel.app.store.inserting import insert
from cerb_otel.app.store.schema import GROUPED_BY, NAMES_TERM, QUARTER_NS, REASONS, SUMMED
from cerb_otel.model.attributes import NO_WORKER
from cerb_otel.model.record import Origin, Record
from cerb_otel.model.spend import SPEND_KINDS, CallSpend
from cerb_otel.model.totals import Totals, gap_names_its_caller, gap_reason
from cerb_otel.model.usage import TOKEN_CLASSES, column_sums

# The attributes that `calls` keeps as they are.
_COPIED = (
    *("status", "durationMs", "providerMs", "firstTokenMs", "queueMs", "backoffMs"),
    "cerb.operation",
    *("response_model", "reply.service_tier"),
    *("cerb.tokens.cache_write_1h", "cerb.price.at", "cerb.price.basis"),
)
# The columns of `calls` that follow from a price.
PRICED = (
    *("comparable", "billed", *REASONS, "unpriced"),
    *(*(f"{name}_cost" for name in TOKEN_CLASSES), "fees"),
)
_ADD_TO_TOTALS = f"""
    INSERT INTO totals VALUES (?{", ?" * len(GROUPED_BY + SUMMED)})
    ON CONFLICT (quarter, {", ".join(GROUPED_BY)}) DO UPDATE SET
    {", ".join(f"{c} = coalesce({c} + excluded.{c}, {c}, excluded.{c})" for c in SUMMED)}"""
_MAY_BE_ABSENT = (*TOKEN_CLASSES, "comparable", "billed")
_SAME_KEYS = " AND ".join(f"{key} = ?{number}" for number, key in enumerate(GROUPED_BY[1:], 3))
_DROP_EMPTY_TOTAL = f"""DELETE FROM totals
    WHERE quarter = ?2 AND run = ?1 AND {_SAME_KEYS} AND calls + embeddings + billed_requests = 0"""
# A figure that only withdrawn calls reported is absent, not zero.
_MAKE_ABSENT = f"""UPDATE totals SET {{0}} = NULL
    WHERE quarter = ?2 AND run = ?1 AND {_SAME_KEYS} AND {{0}} = 0
    AND (SELECT 1 FROM calls WHERE time_ns >= ?2 * {QUARTER_NS}
        AND time_ns < (?2 + 1) * {QUARTER_NS}
        AND run = ?1 AND {_SAME_KEYS} AND {{0}} NOT NULL ORDER BY time_ns DESC) IS NULL"""
_ADD_TO_CALLERS = """
    INSERT INTO callers VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (run, agent, worker, attributes, reason, time_ns) DO UPDATE
    SET gaps = gaps + excluded.gaps"""
# The reason and time of the row of `callers` that a call gives.
_BY_A_CALL = ("", 0)
# What each kind of spend adds to the three counts. SQLite takes numbers faster than booleans.
_COUNTED = ("call", "embedding", "billed_request")
_COUNTS = {
    kind: tuple(+(kind == each) for each in _COUNTED) for kind in (*SPEND_KINDS.values(), "result")
}


def totals_in(sums: Sequence[float | None]) -> Totals:
    """The `Totals` that the sums of the `SUMMED` columns stand for."""
    whole = {name: int(each) for name, each in zip(SUMMED, sums, strict=True) if each is not None}
    return Totals(
        counts={kind: whole[f"{kind}s"] for kind in _COUNTED},
        tokens={name: whole[name] for name in TOKEN_CLASSES if name in whole},
        picodollars={name: whole[name] for name in ("comparable", "billed") if name in whole},
        reasons={name: whole[name] for name in REASONS if whole[name]},
    )


def priced_figures(spend: CallSpend) -> tuple[float | None, ...]:
    """A call's `PRICED` columns."""
    *parts, comparable, _, billed = _real(spend.picodollars)
    return comparable, billed, *_flags(spend.reasons), +spend.is_unpriced, *parts


class CallRows(NamedTuple):
    """What one writer's events add to each table, without the keys of the run and the writer."""

    calls: list[tuple[Any, ...]]
    totals: list[tuple[Any, ...]]
    # How many gaps each agent, worker and set of attributes has, by reason and time.
    callers: dict[tuple[str, str, str, str, int], int]
    terms: set[tuple[str, str]]

    def write(self, db: sqlite3.Connection, run: int, writer: int) -> None:
        insert(db, "INSERT OR FAIL INTO calls", self.calls, shared=(writer, run))
        db.executemany(_ADD_TO_TOTALS, [(run, *row) for row in self.totals])
        db.executemany(_ADD_TO_CALLERS, [(run, *who, gaps) for who, gaps in self.callers.items()])
        insert(db, "INSERT OR IGNORE INTO terms", list(self.terms), shared=(run,))

    def withdraw(self, db: sqlite3.Connection, run: int, writer: int) -> bool:
        """Undo `write`, but for the terms and for callers that may have other calls.

        Return whether that emptied a row of `totals`.
        """
        query = "DELETE FROM calls WHERE writer = ? AND time_ns = ? AND seq = ? AND part = ?"
        db.executemany(query, ((writer, *row[:3]) for row in self.calls))
        emptied = 0
        for row in self.totals:
            keys, sums = (run, *row[: -len(SUMMED)]), row[-len(SUMMED) :]
            db.execute(_ADD_TO_TOTALS, (*keys, *(amount and -amount for amount in sums)))
            emptied += db.execute(_DROP_EMPTY_TOTAL, keys).rowcount
            for name, amount in zip(SUMMED, sums, strict=True):
                if amount is not None and name in _MAY_BE_ABSENT:
                    db.execute(_MAKE_ABSENT.format(name), keys)
        where = "(run, agent, worker, attributes, reason, time_ns) = (?, ?, ?, ?, ?, ?)"
        for caller, gaps in self.callers.items():
            if caller[3:] != _BY_A_CALL:
                db.execute(
                    f"UPDATE callers SET gaps = gaps - ? WHERE {where}", (gaps, run, *caller)
                )
                db.execute(f"DELETE FROM callers WHERE {where} AND NOT gaps", (run, *caller))
        return emptied > 0


def call_rows(records: list[Record], spent: list[tuple[Record, list[CallSpend]]]) -> CallRows:
    """`spent` is what `Summary.add` gave for these events."""
    rows, users = CallRows([], [], {}, set()), _Users()
    # The calls' `SUMMED` figures, by their quarter-hour and the `GROUPED_BY` after the run.
    by_total: dict[tuple[int, tuple[Any, ...]], list[tuple[Any, ...]]] = {}
    for record, spends in spent:
        time_ns, seq, user = record.time_ns, record.attributes["seq"], users.json_of(record)
        for part, spend in enumerate(spends):
            get, worker = spend.attributes.get, _worker(spend.attributes)
            *parts, comparable, actual, billed = _real(spend.picodollars)
            keys = (
                get("agent_id", ""),
                get("model_id", ""),
                worker,
                get("host", ""),
                get("cerb.branch", ""),
                user,
            )
            figures = (
                *_COUNTS[spend.kind], *spend.tokens,
                comparable, billed, *_flags(spend.reasons), +spend.is_unpriced,
            )  # fmt: skip
            by_total.setdefault((time_ns // QUARTER_NS, keys), []).append(figures)
            rows.calls.append(
                (time_ns, seq, part, *keys, *figures, *parts, actual, *map(get, _COPIED))
            )
    for (quarter, keys), of_total in by_total.items():
        rows.totals.append((quarter, *keys, *_real(column_sums(of_total))))
    for record in records:
        if record.kind in ("agent_started", "gap"):
            _note_caller(rows, record, users.json_of(record))
    called = {keys for _, keys in by_total}
    for agent, _, worker, *_, user in called:
        rows.callers[agent, worker, user, *_BY_A_CALL] = 0
    rows.terms.update(_terms(called, users))
    rows.terms.update(("worker", worker) for _, worker, *_ in rows.callers if worker)
    agents = {record.attributes.get("agent_id") for record in records}
    rows.terms.update(("agent", agent) for agent in agents if agent)
    return rows


class _Users(dict[tuple[str, Origin | None], str]):
    """A session's events all have the same attributes, so each set is encoded once."""

    def json_of(self, record: Record) -> str:
        user, origin = record.user, record.origin
        if (key := (forms.as_json(user) if user else "", origin)) not in self:
            self[key] = forms.user_json(user or {}, origin) if user or origin else ""
        return self[key]


def _note_caller(rows: CallRows, record: Record, user: str) -> None:
    """Note who an agent's start or a gap names, since that caller may make no call."""
    attributes = record.attributes
    caller = attributes.get("agent_id", ""), _worker(attributes), user
    if record.kind == "agent_started":
        rows.callers[*caller, "", record.time_ns] = 0
    elif gap_names_its_caller(attributes):
        key = (*caller, gap_reason(attributes), record.time_ns)
        rows.callers[key] = rows.callers.get(key, 0) + 1


def _terms(called: set[tuple[Any, ...]], encoded: _Users) -> Iterator[tuple[str, str]]:
    users = {text: forms.read_user(text) for text in encoded.values()}
    for *keys, user in called:
        yield from zip(("agent", "model", "worker", "host", "branch"), keys, strict=True)
        yield NAMES_TERM, forms.as_json(list(users.get(user, ())))
    for user in users.values():
        yield from ((f"attr.{name}", forms.as_text(value)) for name, value in user.items())
    for _, origin in encoded:
        yield from ((name, value or "") for name, value in (origin or Origin())._asdict().items())


@functools.cache
def _flags(reasons: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(+(reason in reasons) for reason in REASONS)


def _real(amounts: Iterable[float | None]) -> list[float | None]:
    """A whole number may be too large for SQLite."""
    return [None if amount is None else float(amount) for amount in amounts]


def _worker(attributes: dict[str, Any]) -> str:
    worker: str = attributes.get("worker_id", "")
    return "" if worker == NO_WORKER else worker
