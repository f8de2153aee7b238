"""Works out stored calls' costs again. A plan is made first, on disk, and then carried out."""

import itertools
import operator
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import msgspec

from cerb_otel.app.model.report import Selection
from cerb_otel.app.store import folding, new_prices, reports
from cerb_otel.app.store.call_rows import PRICED, priced_figures, totals_in
from cerb_otel.app.store.inserting import insert
from cerb_otel.app.store.schema import GROUPED_BY, QUARTER_NS, REASONS, SUMMED
from cerb_otel.app.store.store import Store
from cerb_otel.model.attributes import BY_MODEL_PREFIX
from cerb_otel.model.events import ModelWork
from cerb_otel.model.record import Record, event_of
from cerb_otel.model.spend import COMPARABLE_PARTS, spend_in
from cerb_otel.model.totals import Totals
from cerb_otel.prices import Prices
from cerb_otel.prices.again import price_again

# In one transaction, so that a console beside us is never kept waiting for long.
_CALLS_AT_A_TIME = 20_000
_ROWS_IN_MEMORY = 2000

_CALL = ("time_ns", "writer", "seq", "part")
# The columns of `calls` that change. `prices` is NULL for an event that has its recorded ones.
_CHANGED = (*PRICED, "basis")
# Without their type, SQLite could not use an index of these to match the rows of `calls`.
_KEYS = ", ".join(f"{name} INTEGER" for name in ("run", *_CALL))
_PLAN = f"""CREATE TEMP TABLE plan (
    {_KEYS}, {", ".join(_CHANGED)}, prices, PRIMARY KEY ({", ".join(_CALL)})
) WITHOUT ROWID"""
_PART_COLUMNS = PRICED[-len(COMPARABLE_PARTS) :]
_SUMS = tuple(name for name in PRICED if name in SUMMED)
_price_fields = operator.attrgetter(*new_prices.FIELDS)
_read_attributes = msgspec.json.Decoder(dict[str, Any]).decode


class RepricingPlan(NamedTuple):
    """What repricing would do. It is good for as long as its `Store` is open."""

    before: Totals
    after: Totals
    # How many calls would change, and how many keep their cost for want of its basis.
    changed: int
    without_basis: int


def plan(store: Store, selection: Selection, prices: Prices) -> RepricingPlan:
    """Price each selected call from what was recorded. Nothing that is stored changes."""
    with store.scratch() as db:
        db.execute("DROP TABLE IF EXISTS temp.plan")
        db.execute("DROP TABLE IF EXISTS temp.revisions")
        db.execute(_PLAN)
        db.execute("CREATE TEMP TABLE revisions (key INTEGER PRIMARY KEY, revision INTEGER)")
        db.execute("INSERT INTO revisions SELECT key, revision FROM runs")
    planner, changed = _Planner(prices), 0
    condition, values = reports.calls_in(selection)
    with store.reading() as reader:
        before = reports.report(reader, [], selection).total.totals
        rows = planner.changes(reader.execute(_CALLS_AND_EVENTS.format(condition), values))
        while batch := list(itertools.islice(rows, _ROWS_IN_MEMORY)):
            with store.scratch() as db:
                insert(db, "INSERT OR FAIL INTO temp.plan", batch)
            changed += len(batch)
    with store.scratch() as db:
        db.execute("CREATE INDEX temp.plan_by_run ON plan (run)")
        after = _totals_after(db, condition, values) if changed else before
    return RepricingPlan(
        before, after.marked(before.gaps) if changed else after, changed, planner.lacking
    )


def carry_out(store: Store) -> int:
    """Apply the last plan, and return how many calls changed.

    Each run changes whole or not at all, whenever this is killed.
    """
    after = changed = 0
    while True:
        with store.writing() as db:
            (last,) = db.execute(
                "SELECT max(run) FROM (SELECT run FROM plan WHERE run > ? ORDER BY run LIMIT ?)",
                (after, _CALLS_AT_A_TIME),
            ).fetchone()
            if last is None:
                return changed
            changed += _apply(db, after, last)
        after = last


_CALLS_AND_EVENTS = f"""
    SELECT chosen.*, kind, events.attributes, prices FROM (
        SELECT run, {", ".join((*_CALL, *PRICED))} FROM calls WHERE {{}}
    ) AS chosen LEFT JOIN events USING (writer, seq) LEFT JOIN new_prices USING (writer, seq)
    ORDER BY chosen.time_ns, writer, seq, part"""


class _Planner:
    def __init__(self, prices: Prices) -> None:
        self._prices = prices
        self.lacking = 0

    def changes(self, calls: sqlite3.Cursor) -> Iterator[tuple[Any, ...]]:
        """A row of the plan for each call whose figures would change."""
        # Only a log's total has several rows, one for each model.
        for _, rows in itertools.groupby(calls, operator.itemgetter(2, 3)):
            given: new_prices.NewPrices | None = None
            for row in rows:
                time_ns, part, stored, (kind, text, earlier) = row[1], row[4], row[5:-3], row[-3:]
                if kind is None:
                    self.lacking += 1
                    continue
                if given is None:
                    given = new_prices.read(earlier) if earlier else {}
                record = Record(kind, time_ns, _read_attributes(text))
                figures, basis = self._price(record, part, given, stored)
                if figures != stored:
                    yield *row[:5], *figures, basis, new_prices.as_json(given) if given else None

    def _price(
        self, record: Record, part: int, given: new_prices.NewPrices, stored: Sequence[Any]
    ) -> tuple[Sequence[Any], str | None]:
        """A call's new figures and basis. `given` gets them, unless they are the recorded ones."""
        prefix, attributes, as_call = "", record.attributes, record
        if record.kind == "run_ended":
            # A log's total is priced as one of its turns would be.
            as_call = Record("usage", record.time_ns, spend_in(record)[part].attributes)
            prefix = "" if as_call.attributes is attributes else f"{BY_MODEL_PREFIX}{part}."
        recorded = priced_figures(spend_in(record)[part]) if given.pop(prefix, None) else stored
        event = cast(ModelWork, event_of(as_call))
        recorded_basis = event.price_basis
        price = price_again(event, self._prices)
        self.lacking += price is None
        # A model that has left the price list keeps its cost.
        if price and (price.comparable or (price.billed and event.comparable_cost is None)):
            price.put_on(event)
            values = _price_fields(event)
            attributes.update(zip(new_prices.names(prefix), values, strict=True))
            if (figures := priced_figures(spend_in(record)[part])) != recorded:
                given[prefix] = values
                return figures, event.price_basis
        return recorded, recorded_basis


def _totals_after(db: sqlite3.Connection, condition: str, values: dict[str, object]) -> Totals:
    sums = (
        f"sum(iif(plan.run, plan.{name}, chosen.{name}))" if name in PRICED else f"sum({name})"
        for name in SUMMED
    )
    chosen = f"(SELECT * FROM calls WHERE {condition}) AS chosen"
    query = f"SELECT {', '.join(sums)} FROM {chosen} LEFT JOIN plan USING ({', '.join(_CALL)})"
    return totals_in(db.execute(query, values).fetchone())


def _apply(db: sqlite3.Connection, after: int, last: int) -> int:
    # A run that was deleted or corrected meanwhile may have other events now, and is left alone.
    db.execute(
        "CREATE TEMP TABLE unchanged AS SELECT key FROM runs JOIN revisions USING (key, revision)"
        " WHERE key IN (SELECT run FROM plan WHERE run > ? AND run <= ?)",
        (after, last),
    )
    runs = "(SELECT key FROM unchanged)"
    planned = f"FROM plan WHERE plan.run IN {runs}"
    db.execute(f"DELETE FROM new_prices WHERE (writer, seq) IN (SELECT writer, seq {planned})")
    # Of an event's rows, the last has the prices of all its parts.
    db.execute(
        f"INSERT INTO new_prices SELECT writer, seq, prices FROM (SELECT writer, seq, prices,"
        f" max(part) {planned} GROUP BY writer, seq) WHERE prices NOT NULL"
    )
    changed = db.execute(
        f"UPDATE calls SET {', '.join(f'{name} = plan.{name}' for name in _CHANGED)} {planned}"
        f" AND {' AND '.join(f'calls.{name} = plan.{name}' for name in _CALL)}",
    ).rowcount
    db.execute(f"DELETE FROM explained WHERE run IN {runs}")
    db.execute(f"UPDATE runs SET revision = revision + 1 WHERE key IN {runs}")
    _sum_again(db, runs)
    db.execute("DROP TABLE unchanged")
    return changed


def _sum_again(db: sqlite3.Connection, runs: str) -> None:
    """Bring these runs' `totals` and summaries in step with their calls."""
    first_ns, last_ns = db.execute(
        f"SELECT min(first_ns), max(last_ns) FROM runs WHERE key IN {runs}"
    ).fetchone()
    sums = [f"sum({name}) AS {name}" for name in PRICED]
    keys = ", ".join(GROUPED_BY)
    db.execute(
        f"CREATE TEMP TABLE sums AS SELECT time_ns / {QUARTER_NS} AS quarter, {keys},"
        f" {', '.join(sums)} FROM calls WHERE time_ns BETWEEN :first_ns AND :last_ns"
        f" AND run IN {runs} GROUP BY quarter, {keys}",
        {"first_ns": first_ns, "last_ns": last_ns},
    )
    db.execute(
        f"UPDATE totals SET {', '.join(f'{name} = sums.{name}' for name in _SUMS)} FROM sums"
        f" WHERE {' AND '.join(f'totals.{key} = sums.{key}' for key in ('quarter', *GROUPED_BY))}"
    )
    by_model = f"SELECT run, model, {', '.join(sums)} FROM sums GROUP BY run, model ORDER BY run"
    for run, rows in itertools.groupby(db.execute(by_model).fetchall(), operator.itemgetter(0)):
        summary, tally = folding.read(db, run, "")
        spend = summary.spend
        spend.picodollars = {name: n for name, n in spend.picodollars.items() if name == "actual"}
        spend.reasons = {name: n for name, n in spend.reasons.items() if name not in REASONS}
        spend.unpriced_models = {}
        summary.spend = Totals.of([spend, *(_price_totals(row[1], row[2:]) for row in rows)])
        folding.save(db, run, summary, tally)
    db.execute("DROP TABLE sums")


def _price_totals(model: str, sums: Sequence[float | None]) -> Totals:
    """From the sums of one model's `PRICED` columns."""
    whole = {name: int(each) for name, each in zip(PRICED, sums, strict=True) if each is not None}
    costs = {"comparable": "comparable", "billed": "billed"}
    costs |= zip(COMPARABLE_PARTS, _PART_COLUMNS, strict=True)
    return Totals(
        picodollars={cost: whole[column] for cost, column in costs.items() if column in whole},
        reasons={name: whole[name] for name in REASONS if whole[name]},
        unpriced_models={model: whole["unpriced"]} if whole["unpriced"] else {},
    )
