"""Model calls as bytes, for the hooks on clients, which know no provider's format."""

from cerb_otel.library.providers.base import Kind
from cerb_otel.library.providers.billed import EMBEDDINGS
from cerb_otel.library.providers.wire.body import BodyReader
from cerb_otel.library.providers.wire.request import mentions_prompt, named_model, requested_model
from cerb_otel.library.providers.wire.routes import (
    Route,
    batch_id,
    fetch_route,
    model_hosts_route,
    polled_id,
    route,
)

__all__ = [
    "EMBEDDINGS",
    "BodyReader",
    "Kind",
    "Route",
    "batch_id",
    "fetch_route",
    "mentions_prompt",
    "model_hosts_route",
    "named_model",
    "polled_id",
    "requested_model",
    "route",
]
