"""All that one set-up exports with: its ledger, its queues, and their threads."""

import functools
import time
from collections.abc import Callable
from typing import Any

from opentelemetry.metrics import NoOpMeterProvider, get_meter_provider
from opentelemetry.trace import Span

from cerb_otel import guard
from cerb_otel.library.export import preload, settings  # noqa: F401
from cerb_otel.library.export.background import (
    EXIT_SECONDS,
    LONGEST_EXIT_SECONDS,
    BackgroundThread,
    Ticket,
)
from cerb_otel.library.export.events import OwnEvents, ProviderEvents
from cerb_otel.library.export.exporters import Exporter
from cerb_otel.library.export.logs_api import logs
from cerb_otel.library.export.metrics import OwnMetrics, ProviderMetrics
from cerb_otel.library.export.outbox import Batching, Outbox
from cerb_otel.library.export.plan import Plan, is_unset_provider
from cerb_otel.library.export.resource import make_resource, resource_for_spool
from cerb_otel.library.export.series import DEFAULT_MAX_SERIES
from cerb_otel.library.export.settings import Destination, positive_number
from cerb_otel.library.export.spans import SpanOutlet
from cerb_otel.library.export.spool import Spool
from cerb_otel.library.recording.journal import Journal
from cerb_otel.library.recording.sink import Sink
from cerb_otel.model.events import Event

_QUEUE_SIZE = 32_768
# Exit waits longer only while batches are being taken.
_STALL_SECONDS = 1.0
_UPKEEP_SECONDS = 1.0


def _batching(prefix: str, has_endpoint: bool) -> Batching:
    queue_size = int(positive_number(f"{prefix}_MAX_QUEUE_SIZE", _QUEUE_SIZE))
    return Batching(
        # The program's own provider batches for itself.
        positive_number(f"{prefix}_SCHEDULE_DELAY", 1000 if has_endpoint else 100) / 1000,
        min(int(positive_number(f"{prefix}_MAX_EXPORT_BATCH_SIZE", 512)), queue_size),
        queue_size,
    )


def _warn_of_loss(what: str, why: str, *, of_spans: bool = False) -> None:
    guard.warn_once(
        # A collector that merely takes no spans must not use up the line about an outage.
        ("delivery", of_spans),
        "Could not deliver %s: %s. Export goes on; this is logged once, and the metric "
        "cerb.otel.dropped counts lost events. `cerb-otel doctor` looks for the cause",
        what,
        why,
    )


class Pipeline(Sink):
    def __init__(
        self, plan: Plan, journal: Journal, upkeep: Callable[[], object], spool: Spool | None = None
    ) -> None:
        """`upkeep` is called about once a second. The spool gets a copy of every event."""
        self.plan, self._journal, self._upkeep, self._spool = plan, journal, upkeep, spool
        if spool is not None:
            spool.open(resource_for_spool(plan.service_name))
        self._upkeep_at = time.monotonic()
        self._metrics_taken = True
        self._lost_since_flush = self._closed = False
        # The last flush of the pipelines that this one replaced.
        self._predecessors: list[Ticket] = []
        resource = functools.cache(lambda: make_resource(plan.service_name))
        self._metrics = (
            OwnMetrics(plan.metrics, resource(), lambda: not self._closed)
            if isinstance(plan.metrics, Destination)
            else ProviderMetrics(NoOpMeterProvider() if plan.metrics == "off" else plan.metrics)
        )
        self._events = (
            OwnEvents(plan.events, resource())
            if isinstance(plan.events, Destination)
            else ProviderEvents(logs.NoOpLoggerProvider() if plan.events == "off" else plan.events)
        )
        self._spans: SpanOutlet | None = None
        span_batching = _batching("OTEL_BSP", isinstance(plan.traces, Destination))
        if plan.traces != "off":
            self._spans = SpanOutlet(plan.traces, resource, span_batching, self._drop_spans)
            self.tracer = self._spans.tracer
        batching = _batching("OTEL_BLRP", self._events.exporter is not None)
        self._outbox: Outbox[Event] = Outbox(
            batching, self._deliver_events, self._drop_events, plain_data=True
        )
        self.counters = self._ledger = self._metrics.ledger
        self._ledger.journal = journal

        # It never touches the network, so the journal stays short while a collector hangs.
        recording = BackgroundThread("recording", max(batching.delay, 1.0), self._record)
        journal.wake = recording.wake
        self._threads = [recording]
        self._export_in_thread(
            "events", batching.delay, self._export_events, self._events.exporter, self._outbox
        )
        metrics = self._metrics
        self._export_in_thread("metrics", metrics.period, self._export_metrics, metrics.exporter)
        if (spans := self._spans) is not None:
            self._export_in_thread(
                "spans", span_batching.delay, spans.export, spans.exporter, spans.outbox
            )

    def emit(self, event: Event) -> None:
        self._outbox.put(event)
        if self._spool is not None:
            self._spool.write(event)

    def end_span(self, span: Span, end_ns: int) -> None:
        if self._spans is not None:
            self._spans.outbox.put((span, end_ns))

    def shape_metrics(
        self, max_series: int | None, labels: tuple[str, ...] | None, genai: bool | None
    ) -> None:
        """Apply `configure`'s arguments. None leaves one to the environment."""
        ledger = self._ledger
        ledger.cap.max_series = max_series or int(
            positive_number("CERB_MAX_SERIES", DEFAULT_MAX_SERIES)
        )
        labels = settings.labels_in_environment() if labels is None else labels
        if labels or ledger.labels:
            self._journal.post(functools.partial(ledger.set_labels, labels))
        ledger.genai.is_on = settings.switch("CERB_GENAI_METRICS") if genai is None else genai
        self.follows_conventions = ledger.genai.is_on or self.tracer is not None

    def flush(self, timeout: float | None) -> bool:
        """Export what waits, and say if all was taken in time. The default timeout is exit's."""
        start = time.monotonic()
        tickets = self._request_flush()
        for ticket in tickets:
            # Once another thread has closed it, nothing more is sent.
            while not (ticket.is_done or self._closed):
                if timeout is not None:
                    deadline = start + timeout
                else:
                    deadline = max(start + EXIT_SECONDS, self._outbox.delivered_at + _STALL_SECONDS)
                    deadline = min(deadline, start + LONGEST_EXIT_SECONDS)
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                ticket.wait(min(left, 0.05))
        lost, self._lost_since_flush = self._lost_since_flush, False
        return not lost and all(ticket.succeeded for ticket in tickets)

    def close(self, timeout: float | None) -> bool:
        finished = self.flush(timeout)
        self._closed = True
        self._outbox.abandon()
        if self._spans is not None:
            self._spans.outbox.abandon()
        if self._metrics.exporter and not self._metrics_taken:
            _warn_of_loss("the last metrics", self._metrics.exporter.trouble)
        for thread in self._threads:
            thread.stop()
        return finished

    def retire(self, successor: "Pipeline | None") -> None:
        """Send what is left and stop, without making the caller wait."""
        tickets = self._request_flush()
        if successor is not None:
            successor._predecessors = tickets
        for thread in self._threads:
            thread.stop()

    def disown(self) -> None:
        for thread in self._threads:
            thread.disown()

    def _export_in_thread(
        self,
        name: str,
        period: float | None,
        export: Callable[[bool], bool],
        exporter: Exporter | None,
        outbox: Outbox[Any] | None = None,
    ) -> None:
        def work(flushing: bool) -> bool:
            # A full batch needs no more events, and the recording thread makes them for less CPU.
            has_enough = not flushing and outbox is not None and outbox.has_full_batch
            caught_up = has_enough or self._journal.apply(LONGEST_EXIT_SECONDS)
            return export(flushing) and caught_up

        thread = BackgroundThread(name, period, work, last=exporter.close if exporter else None)
        self._threads.append(thread)
        if outbox is not None:
            outbox.wake = thread.wake

    def _request_flush(self) -> list[Ticket]:
        self._predecessors = [ticket for ticket in self._predecessors if not ticket.is_done]
        return [thread.flush() for thread in self._threads[1:]] + self._predecessors

    def _record(self, flushing: bool) -> bool:
        if (now := time.monotonic()) - self._upkeep_at >= _UPKEEP_SECONDS:
            self._upkeep_at = now
            self._upkeep()
        return self._journal.shorten(LONGEST_EXIT_SECONDS)

    def _export_metrics(self, flushing: bool) -> bool:
        self._outbox.report_refusals()
        self._metrics_taken = False
        self._metrics_taken = taken = self._metrics.export()
        if not taken and self._metrics.exporter:
            _warn_of_loss("metrics", self._metrics.exporter.trouble)
        return taken

    def _export_events(self, flushing: bool) -> bool:
        taken = self._outbox.drain(flushing)
        return (self._events.flush() if flushing else True) and taken

    def _deliver_events(self, events: list[Event], may_wait: Callable[[], bool]) -> int:
        has_outlet = self._spool is not None or self.plan != Plan()
        if not has_outlet and all(
            map(is_unset_provider, (get_meter_provider(), logs.get_logger_provider()))
        ):
            guard.warn_once(
                "no outlet",
                "Telemetry goes nowhere: call cerb.configure(), or set OpenTelemetry's global "
                "providers",
            )
        return self._events.deliver(events, may_wait)

    def _drop_events(self, count: int, why: str | None) -> None:
        self._drop("events", self._events.exporter, count, why)

    def _drop_spans(self, count: int, why: str | None) -> None:
        self._drop("spans", self._spans.exporter if self._spans else None, count, why)

    def _drop(self, signal: str, exporter: Exporter | None, count: int, why: str | None) -> None:
        self._lost_since_flush = True
        self._ledger.post_drops(signal, count)
        why = why or (exporter.trouble if exporter else "the program's provider did not take them")
        _warn_of_loss(f"{count} {signal}", why, of_spans=signal == "spans")
