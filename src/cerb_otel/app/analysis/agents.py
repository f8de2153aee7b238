"""A run's agents, each with its sessions and one axis of turns."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from cerb_otel.app.analysis.critical_path import CriticalPath, critical_path
from cerb_otel.app.analysis.placing import PlacedSession
from cerb_otel.app.analysis.run_clock import Entries
from cerb_otel.app.analysis.sessions import RecordedCall, RecordedSession, RecordedTurn
from cerb_otel.app.analysis.shares import Measure, Shares
from cerb_otel.app.analysis.time_split import (
    SessionTime,
    TimeSplit,
    TurnTime,
    between_turns,
    turn_intervals,
)
from cerb_otel.app.analysis.timeline import RunTimeline
from cerb_otel.app.analysis.turn_axis import TurnAxis
from cerb_otel.model.attributes import NO_WORKER
from cerb_otel.model.events import Gap, ModelWork, RunEvent, SessionEvent
from cerb_otel.model.record import Record, event_of
from cerb_otel.model.spend import CallSpend, spend_in
from cerb_otel.model.tally import InvocationKey, Invocations, Tally, invocations_in, tally_from
from cerb_otel.model.totals import Totals, gap_names_its_caller, gap_reason
from cerb_otel.model.usage import reported_sum


class Group:
    """Some sessions of one agent. Figures are cached, so the sessions must not change."""

    def __init__(self, agent_id: str, sessions: list[RecordedSession]) -> None:
        self.id, self.sessions = agent_id, sessions

    @cached_property
    def spend(self) -> Totals:
        return Totals.of(session.spend for session in self.sessions)

    @property
    def length(self) -> int:
        return sum(session.length for session in self.sessions)

    @property
    def outcomes(self) -> Counter[str]:
        """Its sessions by how they ended, with "open" for those that have not."""
        endings = (session.ending for session in self.sessions)
        return Counter((ending.outcome or "ok") if ending else "open" for ending in endings)


class Agent(Group):
    """All the sessions of one `agent_id` in one run, or an excerpt of some of their turns."""

    def __init__(
        self,
        agent_id: str,
        sessions: list[RecordedSession],
        subagents: dict[str, list[RecordedSession]],
        excerpt_of: TurnAxis | None = None,
    ) -> None:
        super().__init__(agent_id, sessions)
        self._subagents = subagents
        self._shares: dict[Measure, Shares] = {}
        self.workers = {s.id: s.worker for s in sessions if s.worker not in (None, NO_WORKER)}
        # An excerpt's turns have their true positions, but its sums are not the agent's.
        self.is_excerpt = excerpt_of is not None
        turns = {(s.id, number): turn for s in sessions for number, turn in s.turns.items()}
        self.axis = excerpt_of or TurnAxis((*key, turn.first_ns) for key, turn in turns.items())
        self._turns = {key: turn for key, turn in turns.items() if key in self.axis.positions}
        for key, turn in self._turns.items():
            turn.position = self.axis.positions[key]
        self.turns = sorted(self._turns.values(), key=lambda turn: turn.position)

    @staticmethod
    def excerpt(agent_id: str, axis: TurnAxis, records: Iterable[Record]) -> "Agent":
        """The part of an agent that these events show, placed on the whole agent's axis."""
        found = Team(records).agents.get(agent_id)
        return Agent(agent_id, found.sessions if found else [], {}, axis)

    @cached_property
    def calls(self) -> list[RecordedCall]:
        return [call for session in self.sessions for call in session.calls]

    @cached_property
    def placed(self) -> list[PlacedSession]:
        return [PlacedSession(session) for session in self.sessions]

    @cached_property
    def times(self) -> dict[str, SessionTime]:
        """How each session's time splits, by session id."""
        return {
            placed.session.id: SessionTime(placed, self._subagents.get(placed.session.id, []))
            for placed in self.placed
        }

    @cached_property
    def time(self) -> TimeSplit:
        return TimeSplit.over(self.times.values())

    @property
    def models(self) -> set[str]:
        return {call.event.model_id for call in self.calls if call.event.model_id}

    @property
    def statuses(self) -> Counter[int]:
        return Counter(status for call in self.calls for status in call.statuses)

    @property
    def failed_turns(self) -> int:
        return sum(turn.outcome == "error" for turn in self.turns)

    @property
    def queue_ms(self) -> float | None:
        return reported_sum(turn.timing.queue_ms for turn in self.turns if turn.timing)

    @cached_property
    def has_sources(self) -> bool:
        return any(turn.sources is not None for turn in self.turns)

    @cached_property
    def has_prompt_parts(self) -> bool:
        return any(call.prompt_parts for call in self.calls)

    @cached_property
    def slowest_turn(self) -> RecordedTurn | None:
        timed = {turn: ms for turn in self.turns if turn.timing and (ms := turn.timing.duration_ms)}
        return max(timed, key=timed.__getitem__, default=None)

    @cached_property
    def costliest_turn(self) -> RecordedTurn | None:
        """The most expensive turn. It may be turn 0, which holds requests outside any turn."""
        outside = (session.turns[0] for session in self.sessions if 0 in session.turns)
        priced = {turn: cost for turn in (*self.turns, *outside) if (cost := turn.cost)}
        return max(priced, key=priced.__getitem__, default=None)

    @cached_property
    def unpriced_calls(self) -> int:
        """The number of calls that report tokens and have no price."""
        return sum(call.cost is None and any(call.usage) for call in self.calls)

    def shares(self, measure: Measure) -> Shares:
        if measure not in self._shares:
            self._shares[measure] = Shares(measure, self.calls)
        return self._shares[measure]

    def time_of(self, turn: RecordedTurn) -> TurnTime | None:
        return self.times[turn.session_id].turns.get(turn)

    def between(self, first: int, last: int) -> list[RecordedTurn]:
        return [self._turns[key] for key in self.axis.between(first, last) if key in self._turns]

    def latest_priced_call(self) -> RecordedCall | None:
        calls = (call for turn in reversed(self.turns) for call in reversed(turn.calls))
        return next((call for call in calls if call.cost is not None), None)


class Team:
    """A run's agents, folded from its events in any order."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.is_logged = False
        # Also what no agent spent: the total of a log that gives nothing else.
        self.spend = Totals()
        self._sessions: dict[tuple[str, str], RecordedSession] = {}
        self._invocations: dict[str, dict[InvocationKey, Invocations]] = {}
        self._entries = Entries()
        self._agents: dict[str, Agent] | None = None
        self._timeline: RunTimeline | None = None
        self._path: CriticalPath | None = None
        self.add(records)

    def add(self, records: Iterable[Record]) -> None:
        by_agent: dict[str, list[Record]] = {}
        # Spends are summed at the end, which is several times as fast.
        spent: list[CallSpend] = []
        by_session: dict[RecordedSession, list[CallSpend]] = {}
        for record in records:
            self._agents = self._timeline = self._path = None
            self._entries.add(event := event_of(record))
            spent += (spends := spend_in(record))
            if isinstance(event, RunEvent):
                self.is_logged |= event.harness is not None
            elif isinstance(event, SessionEvent) and event.agent_id:
                key = event.session_id or "", event.agent_id
                if key not in self._sessions:
                    self._sessions[key] = RecordedSession(*key, event.time_ns)
                self._sessions[key].add(event)
                if isinstance(event, ModelWork):
                    by_session.setdefault(self._sessions[key], []).extend(spends)
                elif isinstance(event, Gap) and gap_names_its_caller(record.attributes):
                    self._sessions[key].spend.mark(gap_reason(record.attributes))
                by_agent.setdefault(event.agent_id, []).append(record)
        self.spend.add(spent)
        for session, spends in by_session.items():
            session.spend.add(spends)
        for agent_id, own in by_agent.items():
            invocations_in(own, self._invocations.setdefault(agent_id, {}))

    @property
    def agents(self) -> dict[str, Agent]:
        """The agents by id, in the order in which they started."""
        if self._agents is None:
            by_agent: dict[str, list[RecordedSession]] = {}
            subagents: dict[str, list[RecordedSession]] = {}
            for session in self._in_order():
                by_agent.setdefault(session.agent_id, []).append(session)
                if session.parent_id and session.parent_id != session.id:
                    subagents.setdefault(session.parent_id, []).append(session)
            self._agents = {name: Agent(name, own, subagents) for name, own in by_agent.items()}
        return self._agents

    @property
    def timeline(self) -> RunTimeline:
        if self._timeline is None:
            sessions = [placed for agent in self.agents.values() for placed in agent.placed]
            self._timeline = RunTimeline(sessions, self._entries, self.is_logged)
        return self._timeline

    @property
    def critical_path(self) -> CriticalPath | None:
        """The run's critical path, or None for a log that has no times."""
        self._path = self._path or critical_path(self.timeline)
        return self._path

    @property
    def time(self) -> TimeSplit:
        return TimeSplit.over(t for agent in self.agents.values() for t in agent.times.values())

    def ms_between_turns(self, agent: Agent | None = None) -> int:
        """The idle time between the turns of one agent, or of all.

        It is 0 for a harness's log, where that time is a person writing a reply.
        """
        sessions = agent.sessions if agent else self._sessions.values()
        return 0 if self.is_logged else between_turns([*map(turn_intervals, sessions)])

    def tally(self, *agent_ids: str) -> Tally:
        return sum((tally_from(self._invocations[name]) for name in agent_ids), Tally())

    def tree(self) -> Iterator[tuple[Group, int]]:
        """Each agent and its depth, under every agent that started it, with those sessions alone.

        An agent that starts itself, directly or not, stays one branch.
        """
        sessions = self._in_order()
        known = {session.id for session in sessions}
        children: dict[str | None, list[RecordedSession]] = {}
        for session in sessions:
            parent = session.parent_id if session.parent_id in known else None
            children.setdefault(parent, []).append(session)
        root, placed = _Branch("", None), set()
        # Sessions that started each other have no root, and follow the rest.
        stack = [(session, root) for session in reversed([*children.get(None, ()), *sessions])]
        while stack:
            session, above = stack.pop()
            if session not in placed:
                placed.add(session)
                branch = above.branch_for(session.agent_id)
                branch.sessions.append(session)
                stack += [(child, branch) for child in reversed(children.get(session.id, ()))]
        waiting = [(branch, 0) for branch in reversed(root.below.values())]
        while waiting:
            branch, depth = waiting.pop()
            yield branch, depth
            waiting += [(each, depth + 1) for each in reversed(branch.below.values())]

    def _in_order(self) -> list[RecordedSession]:
        return sorted(self._sessions.values(), key=lambda each: (each.first_ns, each.id))


class _Branch(Group):
    def __init__(self, agent_id: str, above: "_Branch | None") -> None:
        super().__init__(agent_id, [])
        self.above = above
        self.below: dict[str, _Branch] = {}

    def branch_for(self, agent_id: str) -> "_Branch":
        ancestor: _Branch | None = self
        while ancestor is not None and ancestor.id != agent_id:
            ancestor = ancestor.above
        return ancestor or self.below.setdefault(agent_id, _Branch(agent_id, self))
