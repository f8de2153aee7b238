"""Spans, ended on our own thread so that no span processor runs on the caller's path."""

import sys
import weakref
from collections.abc import Callable

from opentelemetry.sdk import trace as sdk
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.trace import Span, TracerProvider, get_tracer_provider

from cerb_otel import guard
from cerb_otel.library.export.exporters import Exporter, otlp_exporter
from cerb_otel.library.export.instruments import SCOPE_NAME
from cerb_otel.library.export.outbox import Batching, Outbox
from cerb_otel.library.export.plan import flush_provider
from cerb_otel.library.export.settings import CONSOLE, Destination
from cerb_otel.library.recording import other_spans

_watched: weakref.WeakSet[sdk.TracerProvider] = weakref.WeakSet()


class _OtherSpans(sdk.SpanProcessor):
    """Notes the calls that other instrumentations have traced. It changes no span."""

    def on_end(self, span: sdk.ReadableSpan) -> None:
        scope = span.instrumentation_scope
        if scope is None or scope.name != SCOPE_NAME:
            guard.guarded(other_spans.note_end)(span)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        # Older SDKs take the base class's None for a failure, and flush no later processor.
        return True


def _watch(provider: object) -> None:
    # A processor cannot be removed, so each provider gets one for life.
    if isinstance(provider, sdk.TracerProvider) and provider not in _watched:
        _watched.add(provider)
        provider.add_span_processor(_OtherSpans())


class SpanOutlet:
    """Sends spans to our own exporters, or to the program's provider or the global one."""

    def __init__(
        self,
        outlet: Destination | TracerProvider | None,
        resource: Callable[[], Resource],
        batching: Batching,
        dropped: Callable[[int, str | None], None],
    ) -> None:
        self.exporter: Exporter | None = None
        _watch(outlet)
        _watch(get_tracer_provider())
        if isinstance(outlet, Destination):
            self.exporter, exporters = otlp_exporter(outlet), outlet.exporters
            outlet = sdk.TracerProvider(resource=resource(), shutdown_on_exit=False)
            if CONSOLE in exporters:
                outlet.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=sys.stdout)))
        self._provider = outlet
        self.tracer = (outlet or get_tracer_provider()).get_tracer(SCOPE_NAME)
        self.outbox: Outbox[tuple[Span, int]] = Outbox(batching, self._deliver, dropped)

    def export(self, flushing: bool) -> bool:
        taken = self.outbox.drain(flushing)
        return (not flushing or flush_provider(self._provider or get_tracer_provider())) and taken

    def _deliver(self, batch: list[tuple[Span, int]], may_wait: Callable[[], bool]) -> int:
        for span, end_ns in batch:
            span.end(end_ns)
        spans = [span for span, _ in batch]
        return self.exporter.send(spans, len(spans), may_wait) if self.exporter else 0
