"""Where the recording's results go."""

from collections.abc import Mapping

from opentelemetry.trace import Span, Tracer

from cerb_otel.library.recording.background import BackgroundCalls
from cerb_otel.library.recording.clock import MonotonicClock
from cerb_otel.library.recording.counted_results import CountedResults
from cerb_otel.library.recording.facts import (
    AttemptFact,
    CacheMiss,
    OperationFact,
    ToolFact,
    TurnFact,
)
from cerb_otel.library.recording.gaps import UnmarkedRuns, Users
from cerb_otel.library.recording.model_hosts import ModelHosts
from cerb_otel.library.recording.prompts import HeldRequests, PromptSizes
from cerb_otel.library.recording.totals import Meters
from cerb_otel.model.events import Event
from cerb_otel.model.prices import Price
from cerb_otel.prices import Prices


class Counters:
    """No-op counters, for when telemetry is off."""

    def count_attempt(self, fact: AttemptFact) -> None: ...
    def count_miss(self, model_id: str, agent_id: str, miss: CacheMiss) -> None: ...
    # `count_attempt` does this too, unless the attempt's usage is pending.
    def count_usage(self, fact: AttemptFact) -> None: ...
    def count_unaccounted(self, model_id: str, agent_id: str, reason: str) -> None: ...
    def count_cost(self, fact: AttemptFact, price: Price) -> None: ...
    def note_limits(
        self, address: str, model_id: str, sent_at: int, headers: Mapping[str, str]
    ) -> None: ...
    def count_operation(self, fact: OperationFact) -> None: ...
    def count_turn(self, fact: TurnFact) -> None: ...
    def count_tool(self, fact: ToolFact) -> None: ...
    def time_tool(self, agent_id: str, tool: str, outcome: str, ms: int) -> None: ...


class Sink:
    """Takes events and facts. This base class drops them, for when telemetry is off."""

    counters = Counters()
    # None unless spans are on.
    tracer: Tracer | None = None
    # Whether spans or the GenAI metrics are on.
    follows_conventions = False

    def emit(self, event: Event) -> None: ...
    def end_span(self, span: Span, end_ns: int) -> None: ...


class Output:
    """What all of one process's recording shares. Each `configure()` replaces the last two."""

    __slots__ = (
        "background",
        "calls_for_nobody",
        "clock",
        "counted_results",
        "held_requests",
        "meters",
        "model_hosts",
        "prices",
        "prompt_sizes",
        "saw_agent",
        "saw_call",
        "sink",
        "unmarked_runs",
        "users",
    )

    def __init__(self, clock: MonotonicClock) -> None:
        self.clock = clock
        self.meters = Meters()
        self.users, self.unmarked_runs = Users(), UnmarkedRuns()
        # How many came from threads that could have been working for anyone.
        self.calls_for_nobody = 0
        # None if no request is to be kept after its call.
        self.held_requests: HeldRequests | None = None
        # None unless prompts' parts are measured.
        self.prompt_sizes: PromptSizes | None = None
        self.background = BackgroundCalls()
        self.counted_results = CountedResults()
        self.model_hosts = ModelHosts()
        self.saw_agent = self.saw_call = False
        self.sink = Sink()
        self.prices = Prices()
