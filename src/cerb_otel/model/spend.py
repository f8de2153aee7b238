"""What one event spent: its tokens, its costs, and which of them it lacks."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from cerb_otel.model.attributes import BY_MODEL_PREFIX, TOKEN_NAMES
from cerb_otel.model.events import ModelWork
from cerb_otel.model.record import Check, Record, types_in
from cerb_otel.model.usage import NO_USAGE, TOKEN_CLASSES

COMPARABLE_PARTS = (*TOKEN_CLASSES, "fees")
# Each cost that is summed, and its attribute.
COSTS = {
    **{name: f"cost.comparable.{name}" for name in COMPARABLE_PARTS},
    **{name: f"cost.{name}" for name in ("comparable", "actual", "billed")},
}
# Costs are summed in whole picodollars, so that the order of events cannot change a total.
PICO = 10**12
# The `CallSpend.kind` of each event that can have a cost.
SPEND_KINDS = {
    "prompt": "call",
    "usage": "call",
    "billed_request": "billed_request",
    "embedding": "embedding",
    "run_ended": "total",
}

_BILLED_REQUESTS = ("billed_request", "embedding")
_FROM_PROVIDERS = ("prompt", *_BILLED_REQUESTS)
_COST_NAMES = tuple(COSTS.values())
_NO_COSTS = (None,) * len(COSTS)
_SHARE_CHECK = Check(types_in(ModelWork))


class CallSpend(Struct, gc=False):
    """What one call, billed request or log's total adds to `Totals`."""

    # One of `SPEND_KINDS`, or "result": that of a background call that was counted earlier.
    kind: str
    # Where its model, status and times are.
    attributes: dict[str, Any]
    # False where every attempt failed, so that there was nothing to pay for.
    succeeded: bool
    # In the order of `TOKEN_CLASSES`, and of `COSTS`.
    tokens: Sequence[int | None]
    picodollars: Sequence[int | None]
    # Why it makes a total a lower bound: names in `totals.CALL_REASONS`.
    reasons: tuple[str, ...]
    # It has tokens, and its model has no list price.
    is_unpriced: bool


def dollars_in(picodollars: float | None) -> float | None:
    return None if picodollars is None else picodollars / PICO


def billed_cost(event: ModelWork) -> float | None:
    charged = event.actual_cost if states_its_charge(event.event_name, event.writer_id) else None
    return _billed(event.billed_cost, charged, event.comparable_cost)


def states_its_charge(kind: str, writer_id: str | None) -> bool:
    """Whether an event's actual cost is the provider's own. A harness's is an estimate."""
    return kind in _FROM_PROVIDERS and writer_id != "history"


def _billed(billed: float | None, charged: float | None, comparable: float | None) -> float | None:
    if billed is not None:
        return billed
    return comparable if charged is None else charged


def spend_in(record: Record) -> list[CallSpend]:
    """One for a call or billed request, and one per model for a log that has totals alone."""
    kind, attributes = record.kind, record.attributes
    if kind not in SPEND_KINDS or "cerb.result.repeat" in attributes:
        return []
    if kind != "run_ended":
        return [_spend(kind, attributes)]
    if not any(name.startswith(("tokens.", "cost.")) for name in attributes):
        return []
    return [_spend(kind, share) for share in _shares_by_model(attributes)]


def _shares_by_model(total: dict[str, Any]) -> list[dict[str, Any]]:
    by_number: dict[str, dict[str, Any]] = {}
    for name, value in total.items():
        if name.startswith(BY_MODEL_PREFIX) and value is not None:
            number, _, figure = name.removeprefix(BY_MODEL_PREFIX).partition(".")
            by_number.setdefault(number, {"complete": total.get("complete", True)})[figure] = value
    shares = list(by_number.values())
    if not shares or any(map(_SHARE_CHECK.misfits, shares)):
        return [total]
    if "cost.actual" in total:
        # The harness's own figure is for the whole run, and the first share carries it.
        for share in shares:
            share["cost.actual"] = total["cost.actual"] if share is shares[0] else 0
    return shares


def _spend(kind: str, attributes: dict[str, Any]) -> CallSpend:
    get = attributes.get
    status, part_way = get("status", 200), kind == "prompt" and bool(get("attempt.failed_part_way"))
    spend_kind = "result" if kind == "prompt" and get("attempts") == 0 else SPEND_KINDS[kind]
    if kind in _FROM_PROVIDERS and 200 not in get("statuses", (status,)):
        lost = ("no_usage", "no_actual_cost") if part_way else ()
        return CallSpend(spend_kind, attributes, False, NO_USAGE, _NO_COSTS, lost, False)
    tokens = prompt, _, _, output, reasoning = tuple(map(get, TOKEN_NAMES))
    costs = [*map(get, _COST_NAMES)]
    comparable, actual, billed = costs[-3:]
    charged = None if actual is None or not states_its_charge(kind, get("writer_id")) else actual
    costs[-1] = billed = _billed(billed, charged, comparable)
    has_all_tokens = (
        prompt is not None
        and (output is not None or reasoning is not None or kind in _BILLED_REQUESTS)
        and (get("complete", True) or status != 200)
        and not part_way
    )
    has_actual = actual is not None and not part_way
    reasons: tuple[str, ...] = () if has_actual else ("no_actual_cost",)
    if not has_all_tokens:
        # What the provider says it charged is exact, whatever it left out of its tokens.
        is_charged = has_actual and charged is not None
        reasons += ("charged_without_usage" if is_charged else "no_usage",)
    elif comparable is None:
        reasons += ("no_price" if billed is None else "charged_without_price",)
    if get("cost.billed.lower_bound") is True:
        reasons += ("unpriced_fee",)
    picodollars = [None if dollars is None else round(dollars * PICO) for dollars in costs]
    is_unpriced = comparable is None and any(tokens)
    return CallSpend(spend_kind, attributes, True, tokens, picodollars, reasons, is_unpriced)
