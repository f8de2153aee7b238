"""What a price is made from, and how an event keeps it so that it can be priced again.

An event's own attributes give most of it: models, host, service tier and tokens. So a plain call
adds only `cerb.price.at`, and `cerb.price.basis` holds, as JSON, only what those do not give.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from cerb_otel.model.events import Count, ModelWork, Prompt
from cerb_otel.model.usage import Charge, Usage

_Dollars = Annotated[float, Meta(ge=0)]
# Providers' words for a tier, speed or region that has the standard price.
_STANDARD = frozenset(
    {"", "standard", "default", "auto", "on_demand", "unspecified", "global", "not_available"}
)


class CustomPrice(Struct, frozen=True, omit_defaults=True, gc=False):
    """A user's price for one model, in USD per million tokens."""

    input: _Dollars | None = None
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    cache_write_1h: _Dollars | None = None
    output: _Dollars | None = None
    reasoning: _Dollars | None = None
    cache_write_12h: _Dollars | None = None


class Basis(Struct, gc=False):
    """What one reply used, where and when. Events store these fields by name: rename none."""

    # Each stands in for the other where only one is known.
    answered: str | None
    asked: str | None
    charges: tuple[Charge, ...]
    # The minute in which it was sent, in seconds since 1970.
    at: Count
    host: str | None = None
    # These three are None where they are the standard ones.
    service_tier: str | None = None
    speed: str | None = None
    region: str | None = None
    # The provider that a router passed it to, where the request's path names one.
    routed_to: str | None = None
    # How often something with a fee of its own was used, by the names in `model.prices`.
    uses: dict[str, Count] | None = None
    # What the provider said it charged. On the user's own key at a router, that is only the
    # router's fee, and the rest is the upstream provider's bill.
    charged: _Dollars | None = None
    on_own_key: bool = False
    upstream_cost: _Dollars | None = None
    # It came from Ollama or llama.cpp, to which no list price applies.
    self_hosted: bool = False
    # The custom prices that applied, by model.
    custom: dict[str, CustomPrice] | None = None
    # The discounts that applied, by host or provider.
    discounts: dict[str, Annotated[float, Meta(ge=0, le=1)]] | None = None


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(list[dict[str, Any]]).decode


@lru_cache(maxsize=64)
def unless_standard(term: str | None) -> str | None:
    return None if term in _STANDARD else term


def keep_basis(event: ModelWork, bases: Sequence[Basis]) -> None:
    """Put one basis for each of the event's replies on it. Set its models and tokens first."""
    long_lived = 0
    for basis in bases:
        for charge in basis.charges:
            long_lived += charge.cache_write_1h
    event.priced_at, event.cache_write_1h, event.price_basis = bases[0].at, long_lived or None, None
    shown = _shown_by(event)
    if len(bases) > 1 or bases[0] != shown:
        event.price_basis = _encode([_differences(basis, shown) for basis in bases]).decode()


def kept_bases(event: ModelWork) -> list[Basis] | None:
    """All that the event's price was made from. None if it did not keep that, or it is garbled."""
    if event.priced_at is None:
        return None
    shown = _shown_by(event)
    if event.price_basis is None:
        return [shown]
    try:
        replies = [structs.asdict(shown) | each for each in _decode(event.price_basis)]
        return msgspec.convert(replies, list[Basis]) or None
    except (ValueError, RecursionError):
        return None


def likely_bases(event: ModelWork) -> list[Basis]:
    """The kept bases, else what its attributes show, which may lack part of its price's basis."""
    return kept_bases(event) or [_shown_by(event)]


def _shown_by(event: ModelWork) -> Basis:
    answered, tier = event.model_id, None
    if isinstance(event, Prompt):
        answered, tier = event.response_model or answered, unless_standard(event.service_tier)
    usage = Usage(event.input, event.cache_read, event.cache_write, event.output, event.reasoning)
    charge = Charge(usage, None, event.cache_write_1h or 0)
    at = event.time_ns // 10**9 if event.priced_at is None else event.priced_at
    return Basis(answered, event.model_id or answered, (charge,), at, event.host, tier)


def _differences(basis: Basis, shown: Basis) -> dict[str, object]:
    values = structs.astuple(basis), structs.astuple(shown)
    fields = zip(Basis.__struct_fields__, *values, strict=True)
    return {name: value for name, value, other in fields if value != other}
