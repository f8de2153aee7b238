"""Totals across runs by any keys, and the calls behind them. No event is read."""

import heapq
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from cerb_otel.app.model.periods import END_OF_TIME, UNITS, period_at, timestamp
from cerb_otel.app.model.report import (
    ATTRIBUTE,
    CALL_KEYS,
    ORIGIN_KEYS,
    RUN_KEYS,
    Report,
    Row,
    Selection,
)
from cerb_otel.app.model.summary import SILENCE_NS
from cerb_otel.app.store import forms, schema
from cerb_otel.app.store.call_rows import totals_in
from cerb_otel.app.store.schema import QUARTER_NS
from cerb_otel.model.attributes import TOKEN_NAMES
from cerb_otel.model.spend import COSTS, dollars_in
from cerb_otel.model.totals import Totals
from cerb_otel.model.usage import TOKEN_CLASSES

_COLUMNS = ", ".join(schema.GROUPED_BY + schema.SUMMED)
# A filter by any other key leaves out the sessions that were never read.
_KEYS_OF_HISTORIES = {"harness", "project", "agent", "model", "branch"}
# The runs that are not over, or lack whole calls. Most stores have few.
_DOUBTFUL_RUNS = "runs INDEXED BY partial_runs WHERE (has_gaps OR is_unfinished)"
_IS_DOUBTFUL = f"run IN (SELECT key FROM {_DOUBTFUL_RUNS})"
_CALLER = "json_array(run, agent, worker, attributes)"
_FIGURES = f"""count(DISTINCT run),
    json_group_array(DISTINCT {_CALLER}) FILTER (WHERE {_IS_DOUBTFUL}),
    {", ".join(f"sum({name})" for name in schema.SUMMED)}"""
# Each caller in a run that lacks whole calls, as if it had made a call as each of its sessions
# began, at each of its own gaps, and at the run's last event.
_CALLERS_THAT_MAY_LACK = f"""(
    SELECT CASE WHEN at_end THEN last_ns ELSE nullif(time_ns, 0) END AS at_ns, key AS run,
        ifnull(agent, '') AS agent, '' AS model, ifnull(worker, '') AS worker, '' AS host,
        '' AS branch, ifnull(attributes, '') AS attributes
    FROM (
        SELECT key, last_ns FROM {_DOUBTFUL_RUNS} AND (has_gaps OR last_ns < :silent_since)
            AND last_ns >= :since
    ) LEFT JOIN callers ON callers.run = key JOIN (SELECT 0 AS at_end UNION ALL SELECT 1)
    WHERE at_ns >= :since AND at_ns < :until
)"""
# Nobody knows these of a call that is missing.
_UNKNOWN_KEYS = ("model", "host", "branch")


class _Caller(NamedTuple):
    """Who made a call: the key of a row of `callers`."""

    run: int
    agent: str
    worker: str
    attributes: str


_read_caller = msgspec.json.Decoder(_Caller).decode
_read_callers = msgspec.json.Decoder(list[_Caller]).decode


class _Gaps:
    """Says why some callers may lack whole calls. It reads each run once."""

    def __init__(self, db: sqlite3.Connection, now_ns: int) -> None:
        self._db, self._now_ns = db, now_ns
        self._of_runs: dict[int, dict[str, int]] = {}
        self._of_callers: dict[_Caller, Counter[str]] = {}
        self.open_runs = 0

    def of(self, callers: Collection[_Caller]) -> dict[str, int]:
        """The reasons, in which a run counts once however many of the callers it has."""
        reasons = Counter[str]()
        for run in {caller.run for caller in callers}:
            if run not in self._of_runs:
                self._read(run)
            reasons.update(self._of_runs[run])
        for caller in callers:
            reasons.update(self._of_callers.get(caller, ()))
        return reasons

    def _read(self, run: int) -> None:
        (text,) = self._db.execute("SELECT summary FROM summaries WHERE run = ?", (run,)).fetchone()
        summary = forms.read_summary(text)
        self._of_runs[run] = summary.reasons(self._now_ns)
        self.open_runs += summary.is_open(self._now_ns)
        if summary.spend.gaps:
            named = f"SELECT {_CALLER}, reason, gaps FROM callers WHERE run = ? AND gaps"
            for caller, reason, gaps in self._db.execute(named, (run,)):
                self._of_callers.setdefault(_read_caller(caller), Counter())[reason] += gaps


@dataclass(slots=True)
class _Group:
    """A row of a report, before it has the reasons of its doubtful runs."""

    values: dict[str, Any]
    start_ns: int
    runs: int = 0
    totals: Totals = field(default_factory=Totals)
    doubtful: set[_Caller] = field(default_factory=set)

    def identity(self, keys: Iterable[str]) -> tuple[str, ...]:
        return identity(self.values[key] for key in keys)


def identity(values: Iterable[Any]) -> tuple[str, ...]:
    """What tells a report's row. The number 7 and the text "7" look alike, so they are one."""
    return tuple(forms.as_json(value).strip('"') for value in values)


class _Query:
    """A selection as SQL over `calls` or `totals`, with its named values."""

    def __init__(self, selection: Selection) -> None:
        self.values: dict[str, object] = {
            "silent_since": selection.now_ns - SILENCE_NS,
            "since": selection.since_ns,
            "until": selection.until_ns,
        }
        self.condition = " AND ".join(
            ["1", *self._tests(selection.where, "IN"), *self._tests(selection.unless, "NOT IN")]
        )

    def value_of(self, key: str) -> str:
        """'' for none. An attribute's value is JSON."""
        if key in CALL_KEYS and key not in ORIGIN_KEYS:
            return key
        if key in RUN_KEYS:
            column = "id" if key == "run" else key
            return f"(SELECT ifnull({column}, '') FROM runs WHERE key = run)"
        path_of = forms.origin_path if key in ORIGIN_KEYS else forms.user_path
        path = self._bind(path_of(key.removeprefix(ATTRIBUTE)))
        return f"ifnull(json_extract(nullif(attributes, ''), {path}), '')"

    def between(self, since_ns: int, until_ns: int) -> str:
        """Whole quarter-hours come from the roll-up, and the ends from the calls themselves."""
        first, stop = -(-since_ns // QUARTER_NS), until_ns // QUARTER_NS
        if until_ns == END_OF_TIME:
            # One table alone is quicker to read than a union.
            stop += 1
        ends = [(since_ns, until_ns)]
        parts = []
        if first < stop:
            ends = [(since_ns, first * QUARTER_NS), (stop * QUARTER_NS, until_ns)]
            parts.append(self._range("totals", "quarter", 0, first, stop))
        for number, (start, end) in enumerate(ends, 1):
            if not parts or start < end:
                parts.append(self._range("calls", "time_ns", number, start, end))
        return f"({' UNION ALL '.join(parts)}) WHERE {self.condition}"

    def _range(self, table: str, column: str, number: int, start: int, end: int) -> str:
        self.values |= {f"from{number}": start, f"to{number}": end}
        bounds = f"{column} >= :from{number} AND {column} < :to{number}"
        return f"SELECT {_COLUMNS} FROM {table} WHERE {bounds}"

    def _tests(self, values_by_key: Mapping[str, Sequence[str]], operator: str) -> Iterator[str]:
        for key, values in values_by_key.items():
            # An attribute may be the text that was asked for, or a number that is spelled so.
            as_strings = map(forms.as_json, values) if key.startswith(ATTRIBUTE) else ()
            listed = ", ".join(map(self._bind, (*values, *as_strings)))
            yield f"{self.value_of(key)} {operator} ({listed})"

    def _bind(self, value: object) -> str:
        name = f"value{len(self.values)}"
        self.values[name] = value
        return f":{name}"


def runs_in(selection: Selection) -> tuple[str, dict[str, object]]:
    """A query for the keys of the runs that have a call in the selection, and its named values."""
    query = _Query(selection)
    source = query.between(selection.since_ns, selection.until_ns)
    return f"SELECT DISTINCT run FROM {source}", query.values


def calls_in(selection: Selection) -> tuple[str, dict[str, object]]:
    """The condition on `calls` that gives the selection, and its named values."""
    query = _Query(selection)
    return f"time_ns >= :since AND time_ns < :until AND {query.condition}", query.values


def calls_grouped(
    db: sqlite3.Connection,
    keys: Sequence[str],
    selection: Selection,
    condition: str,
    grouping: Sequence[str],
    figures: str,
) -> Iterator[tuple[dict[str, Any], Sequence[Any]]]:
    """Split a report's rows further. Give each part's keys, then its `grouping` and `figures`."""
    query, others = _Query(selection), [key for key in keys if key not in UNITS]
    columns = ", ".join([*map(query.value_of, others), *grouping])
    select = (
        f"SELECT {columns}, {figures} FROM calls WHERE time_ns >= :since AND time_ns < :until"
        f" AND {condition} AND {query.condition} GROUP BY {columns}"
    )
    for labels, since_ns, until_ns in _periods_with_calls(db, keys, selection):
        for row in db.execute(select, query.values | {"since": since_ns, "until": until_ns}):
            values = labels | dict(zip(others, map(_value, others, row), strict=True))
            yield values, row[len(others) :]


def first_and_last_call(db: sqlite3.Connection) -> tuple[int, int] | None:
    ends = "SELECT (SELECT min(time_ns) FROM calls), (SELECT max(time_ns) FROM calls)"
    first, last = db.execute(ends).fetchone()
    return None if first is None else (first, last)


def report(db: sqlite3.Connection, keys: Sequence[str], selection: Selection) -> Report:
    query, gaps = _Query(selection), _Gaps(db, selection.now_ns)
    groups = list(_groups_of_calls(db, keys, selection, query))
    _add_missing_calls(groups, _missing_calls(db, keys, selection, query, gaps), keys)
    groups.sort(key=lambda group: (group.start_ns, -(group.totals.dollars() or 0)))
    rows = [
        Row(
            tuple(each.values[k] for k in keys),
            each.runs,
            each.totals.marked(gaps.of(each.doubtful)),
        )
        for each in groups
    ]
    total = Totals.of(group.totals for group in groups)
    total = total.marked(gaps.of({caller for group in groups for caller in group.doubtful}))
    if unread := _unread_histories(db, selection):
        total = total.marked({"unread_history": len(unread)})
    source = query.between(selection.since_ns, selection.until_ns)
    runs, harness_runs = db.execute(
        f"SELECT count(*), count(harness) FROM runs WHERE key IN (SELECT run FROM {source})",
        query.values,
    ).fetchone()
    if total.is_lower_bound("comparable") and total.reasons.keys() - total.gaps.keys():
        unpriced = f"SELECT model, sum(unpriced) FROM {source} AND unpriced GROUP BY model"
        total.unpriced_models = dict(db.execute(unpriced, query.values))
    return Report(keys, rows, Row((), runs, total), unread, gaps.open_runs, harness_runs)


def _groups_of_calls(
    db: sqlite3.Connection, keys: Sequence[str], selection: Selection, query: _Query
) -> Iterator[_Group]:
    others = [key for key in keys if key not in UNITS]
    shown = [f"{query.value_of(key)} AS key{n}" for n, key in enumerate(others)]
    # As in `identity`.
    groups = [
        f"""trim(key{n}, '"')""" if key.startswith(ATTRIBUTE) else f"key{n}"
        for n, key in enumerate(others)
    ]
    grouping = f" GROUP BY {', '.join(groups)}" if groups else ""
    # A query for each period sorts far less than one for all, and needs no time zone in SQL.
    for labels, since_ns, until_ns in _periods_with_calls(db, keys, selection):
        source = query.between(since_ns, until_ns)
        select = f"SELECT {', '.join([*shown, _FIGURES])} FROM {source}{grouping}"
        for row in db.execute(select, query.values):
            runs, doubtful, *sums = row[len(others) :]
            if runs:
                values = labels | dict(zip(others, map(_value, others, row), strict=True))
                callers = set(_read_callers(doubtful))
                yield _Group(values, since_ns, runs, totals_in(sums), callers)


def _missing_calls(
    db: sqlite3.Connection, keys: Sequence[str], selection: Selection, query: _Query, gaps: _Gaps
) -> Iterator[_Group]:
    """An empty group for each caller that may lack calls, though it may have no other."""
    others = [key for key in keys if key not in UNITS]
    columns = ", ".join(["at_ns", _CALLER, *map(query.value_of, others)])
    select = f"SELECT DISTINCT {columns} FROM {_CALLERS_THAT_MAY_LACK} WHERE {query.condition}"
    for time_ns, caller, *row in db.execute(select, query.values):
        if gaps.of(callers := {_read_caller(caller)}):
            labels, start_ns, _ = _period_at(time_ns, keys, selection)
            values = labels | dict(zip(others, map(_value, others, row), strict=True))
            yield _Group(values, start_ns, doubtful=callers)


def _add_missing_calls(
    groups: list[_Group], missing: Iterable[_Group], keys: Sequence[str]
) -> None:
    """Each marks the rows that its run has, whatever their `_UNKNOWN_KEYS`, or else its own row."""
    if not (missing := list(missing)):
        return
    known = [key for key in keys if key not in _UNKNOWN_KEYS]
    by_identity = {group.identity(keys): group for group in groups}
    of_run: dict[tuple[int, tuple[str, ...]], list[_Group]] = {}
    for group in groups:
        for run in {caller.run for caller in group.doubtful}:
            of_run.setdefault((run, group.identity(known)), []).append(group)
    for each in missing:
        (caller,) = each.doubtful
        found = of_run.get((caller.run, each.identity(known)))
        for group in found or [by_identity.setdefault(each.identity(keys), each)]:
            if group is each:
                groups.append(each)
            group.doubtful.add(caller)


def _unread_histories(db: sqlite3.Connection, selection: Selection) -> list[str]:
    if not selection.where.keys() <= _KEYS_OF_HISTORIES:
        return []
    harnesses = selection.where.get("harness")
    query = "SELECT harness, path FROM history_unread WHERE changed_ns >= ? ORDER BY path"
    rows = db.execute(query, (selection.since_ns,))
    return [path for harness, path in rows if harnesses is None or harness in harnesses]


def _periods_with_calls(
    db: sqlite3.Connection, keys: Sequence[str], selection: Selection
) -> Iterator[tuple[dict[str, str], int, int]]:
    """Each stretch of time in which none of the keys changes, with their labels."""
    since_ns, until_ns = selection.since_ns, selection.until_ns
    next_call = "SELECT min(time_ns) FROM calls WHERE time_ns >= ? AND time_ns < ?"
    while (time_ns := db.execute(next_call, (since_ns, until_ns)).fetchone()[0]) is not None:
        _, _, since_ns = period = _period_at(time_ns, keys, selection)
        yield period


def _period_at(
    time_ns: int, keys: Sequence[str], selection: Selection
) -> tuple[dict[str, str], int, int]:
    periods = {key: period_at(key, time_ns, selection.zone) for key in keys if key in UNITS}
    return (
        {unit: period.label for unit, period in periods.items()},
        max([selection.since_ns, *(period.start_ns for period in periods.values())]),
        min([selection.until_ns, *(period.end_ns for period in periods.values())]),
    )


def _value(key: str, stored: str) -> Any:
    value = msgspec.json.decode(stored) if stored and key.startswith(ATTRIBUTE) else stored
    return None if value == "" else value


_TIMES = {
    "status": "status",
    "durationMs": "duration_ms",
    "providerMs": "provider_ms",
    "firstTokenMs": "first_token_ms",
    "queueMs": "queue_ms",
    "backoffMs": "backoff_ms",
}
_COST_COLUMNS = [f"{name}_cost" if name in TOKEN_CLASSES else name for name in COSTS]


def calls(db: sqlite3.Connection, selection: Selection) -> tuple[list[str], Iterator[list[Any]]]:
    """The names of the columns, and a row for each call in order of time, read as it is wanted."""
    query, gaps = _Query(selection), _Gaps(db, selection.now_ns)
    source = query.between(selection.since_ns, selection.until_ns)
    # Scripts may read the first columns by their places.
    keys = sorted((*CALL_KEYS, *RUN_KEYS), key=("branch", *ORIGIN_KEYS).__contains__)
    labels = [f"nullif({query.value_of(key)}, '')" for key in keys]
    kind = (
        "CASE WHEN calls THEN 'call' WHEN embeddings THEN 'embedding'"
        " WHEN billed_requests THEN coalesce(operation, 'billed_request')"
        " WHEN status IS NULL THEN 'total' ELSE 'result' END"
    )
    figures = (*_TIMES.values(), *(f"CAST({n} AS INTEGER)" for n in TOKEN_CLASSES), *_COST_COLUMNS)
    found = db.execute(
        f"SELECT time_ns, attributes, {' OR '.join(schema.REASONS)},"
        f" CASE WHEN {_IS_DOUBTFUL} THEN {_CALLER} END, {', '.join((kind, *labels, *figures))}"
        f" FROM calls WHERE time_ns >= :since AND time_ns < :until AND {query.condition}"
        " ORDER BY time_ns",
        query.values,
    )
    # A caller who may lack calls, and has none to carry the mark, gets a row without figures.
    without_calls = db.execute(
        f"SELECT max(at_ns), attributes, 0, {_CALLER}, 'gap', {', '.join(labels)}"
        f"{', NULL' * len(figures)} FROM {_CALLERS_THAT_MAY_LACK} WHERE {query.condition}"
        f" AND {_CALLER} NOT IN (SELECT {_CALLER} FROM {source} AND {_IS_DOUBTFUL})"
        " GROUP BY run, agent, worker, attributes ORDER BY 1",
        query.values,
    )
    missing = [row for row in without_calls if gaps.of([_read_caller(row[3])])]
    sets = [
        user for (user,) in db.execute(f"SELECT DISTINCT attributes FROM {source}", query.values)
    ]
    sets += (user for _, user, *_ in missing)
    names = sorted({name for user in sets for name in forms.read_user(user)})

    def rows() -> Iterator[list[Any]]:
        labelled, costs = 1 + len(keys), -len(COSTS)
        for time_ns, user, lacks_figures, caller, *rest in heapq.merge(
            found, missing, key=itemgetter(0)
        ):
            is_lower_bound = lacks_figures or (caller and gaps.of([_read_caller(caller)]))
            yield [
                *(timestamp(time_ns), *rest[:labelled], *map(forms.read_user(user).get, names)),
                *(*rest[labelled:costs], *map(dollars_in, rest[costs:]), bool(is_lower_bound)),
            ]

    header = ["time", "kind", *keys, *(ATTRIBUTE + name for name in names), *_TIMES]
    return [*header, *TOKEN_NAMES, *COSTS.values(), "lower_bound"], rows()
