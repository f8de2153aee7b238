"""Codex: a rollout file for each thread, a subagent's too."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from cerb_otel.app.ingest.harnesses.codex.shapes import TokenUsage, is_billed_search
from cerb_otel.app.ingest.histories.base import (
    HistoryError,
    folder_in,
    folders_in,
    local_folder,
    matching,
    xcode_folder,
)
from cerb_otel.app.ingest.histories.files import FileHistory, FileReader, first_lines
from cerb_otel.app.ingest.histories.projects import remote_name
from cerb_otel.app.ingest.histories.threads import COMPACTION, Compaction, Step, Tool, tool_named
from cerb_otel.app.ingest.logs.fingerprint import log_id
from cerb_otel.app.ingest.tool_use import Arguments
from cerb_otel.app.ingest.values import JSON_NULL, Shape, Tokens, count, epoch_ms, label, within
from cerb_otel.model.text import safe_text

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
# What Codex puts before a command's output, which differs each time.
_TIMING = re.compile(rb"(?:Wall time:?|Chunk ID:) ?[\da-f.]+")
# With one start for all three, it is found several times as fast.
_EXIT_CODE = re.compile(rb'xit(?:ed with code | code: |_code\\":)-?[1-9]')
_ID_IN_NAME = re.compile(r"rollout-.{19}-([0-9a-f-]{36})")
# The key of the step that gathers a reply's tools until its usage comes.
_OPEN = ""


_Usage = TokenUsage[Tokens]


class _Info(Shape):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None


class _Payload(Shape):
    type: Any = None
    id: Any = None
    timestamp: Any = None
    cwd: Any = None
    git: Any = None
    model_provider: Any = None
    model_provider_id: Any = None
    source: Any = None
    agent_role: Any = None
    subagent_history_start_ordinal: Any = None
    turn_id: Any = None
    model: Any = None
    service_tier: Any = None
    thread_settings: "_Payload | None" = None
    role: Any = None
    name: Any = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: msgspec.Raw = JSON_NULL
    message: msgspec.Raw = JSON_NULL
    response_id: Any = None
    compaction_response_id: Any = None
    usage: _Usage | None = None
    info: _Info | None = None
    error: Any = None


class _Line(Shape):
    type: str = ""
    timestamp: Any = None
    ordinal: int | None = None
    payload: _Payload | list[Any] | None = None


class _Reader(FileReader):
    line = _Line

    # The thread that this one's copied lines began in, and its first line that is no copy.
    origin: str | None = None
    own_from: int = 0
    turn: str | None = None
    # Of the current turn: whether it is a parent's, and whether it has usage records.
    is_replay: bool = False
    has_records: bool = False
    model: str | None = None
    service_tier: str | None = None
    provider: str | None = None
    branch: str | None = None
    # Since the last call: when its input was ready, whether a reply has begun, and its searches.
    ready: Any = None
    has_reply: bool = False
    # The time of that reply's latest line.
    replied: Any = None
    web_searches: int = 0
    total: _Usage | None = None
    recorded: _Usage | None = None
    # The latest call, and those whose model a later line must give.
    latest: str | None = None
    unnamed: list[str] = []

    def read(self, line: _Line) -> None:
        kind, payload = line.type, line.payload
        if type(payload) is not _Payload:
            if not self.origin and kind != "session_meta":
                raise HistoryError("no payload")
        elif self.own_from and (line.ordinal or 0) < self.own_from:
            self.model = safe_text(payload.model) or self.model
        elif kind == "response_item":
            self._read_item(line, payload)
        elif kind == "event_msg":
            self._read_event(line, payload)
        elif kind == "token_usage_record":
            if payload.usage is None:
                raise HistoryError("a usage record without usage")
            self.has_records, self.recorded = True, payload.usage
            self._add_call(line, payload.usage, payload)
        elif kind == "turn_context":
            self._enter_turn(payload)
            self._read_settings(payload)
        elif kind == "compacted":
            self._read_compaction(line, payload)
        elif kind == "session_meta":
            self._read_header(line, payload)

    def _read_header(self, line: _Line, header: _Payload) -> None:
        thread = self.thread
        if header.id == thread.id and self.origin is None:
            thread.born_ms = epoch_ms(header.timestamp) or self.at(line.timestamp)
            thread.folder = safe_text(header.cwd, 4096)
            thread.branch = safe_text(within(header.git, "branch"))
            thread.remote = remote_name(within(header.git, "repository_url"))
            thread.role = label(header.agent_role or within(header.source, "subagent"))
            first = msgspec.json.encode({"type": "thread.started", "thread_id": thread.id})
            thread.aliases = [log_id(first)]
            self.own_from = count(header.subagent_history_start_ordinal) or 0
        if header.id == thread.id:
            # It is written again when these change.
            self.branch = safe_text(within(header.git, "branch")) or self.branch
            self.provider = label(header.model_provider) or self.provider
        self.origin = safe_text(header.id)

    def _read_settings(self, settings: _Payload) -> None:
        self.model = safe_text(settings.model) or self.model
        self.service_tier = safe_text(settings.service_tier) or self.service_tier
        self.provider = label(settings.model_provider_id) or self.provider
        while self.model and self.unnamed:
            self.thread.steps[self.unnamed.pop()].model = self.model

    def _enter_turn(self, payload: _Payload) -> None:
        # Early versions number each thread's turns, and those numbers identify nothing.
        turn = (
            payload.turn_id if type(payload.turn_id) is str and len(payload.turn_id) > 16 else None
        )
        if turn and turn != self.turn:
            self._end_turn()
            self.turn = safe_text(turn)
            # These ids begin with their time, and a replayed turn is older than this thread.
            self.is_replay = self.origin != self.thread.id and turn < self.thread.id

    def _end_turn(self) -> None:
        """A reply that was interrupted has no usage, though its tools may have run."""
        thread = self.thread
        if (step := thread.steps.pop(_OPEN, None)) and not self.is_replay:
            thread.steps[step.id] = step
        if self.has_reply and not self.is_replay:
            thread.note_uncounted(epoch_ms(self.replied) or self.latest_ms)
        self.has_reply = self.has_records = False

    def _read_event(self, line: _Line, event: _Payload) -> None:
        kind = event.type
        if kind == "token_count":
            if event.info and event.info.total_token_usage:
                self._read_count(line, event.info.total_token_usage, event.info.last_token_usage)
        elif kind in ("task_started", "turn_started"):
            self._enter_turn(event)
            self.ready, self.latest = line.timestamp, None
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            is_whole = kind != "turn_aborted" and not event.error and not self.is_replay
            self.has_whole_reply |= self.has_reply and is_whole
            self._end_turn()
            if event.error and not self.is_replay:
                step = self._add(line, "error")
                step.error_type = label(within(event.error, "codex_error_info")) or "error"
        elif event.thread_settings:
            self.service_tier = None
            self._read_settings(event.thread_settings)

    def _read_count(self, line: _Line, total: _Usage, last: _Usage | None) -> None:
        """These repeat, and in newer versions echo a record. A fork inherits its first."""
        before, self.total = self.total, total
        if total == before or last is None or not (last.input_tokens or last.output_tokens):
            return
        is_inherited = before is None and total != last and not self.has_reply
        is_echo, self.recorded = self.has_records or last == self.recorded, None
        if not (is_inherited or is_echo):
            self._add_call(line, last, None)

    def _add_call(self, line: _Line, usage: _Usage, record: _Payload | None) -> None:
        """Its id is its turn and its figures, which every copy of either kind of line has."""
        steps, reply_id = self.thread.steps, safe_text(record and record.response_id)
        stem = f"{self.turn or self.origin}:{usage.input_tokens}:{usage.output_tokens}"
        latest_stem, _, alike = (self.latest or "").rpartition(":")
        for number in itertools.count(int(alike) if latest_stem == stem else 0):
            if (id := f"{stem}:{number}") not in steps:
                break
            if reply_id and steps[id].reply_id == reply_id:
                return
        model = safe_text(record and record.model) or self.model
        step = steps[id] = Step(id, self.at(line.timestamp), model, usage.by_class())
        step.reply_id, step.service_tier = reply_id, self.service_tier
        step.branch, step.provider = self.branch, self.provider
        step.web_searches, self.web_searches = self.web_searches, 0
        if gathered := steps.pop(_OPEN, None):
            step.tools = gathered.tools
        if not self.is_replay:
            step.ready_ms = step.sent_ms = epoch_ms(self.ready)
            # Some versions count a reply only once its tools have run.
            if any(tool.ended_ms for tool in step.tools):
                step.ended_ms = step.tools[-1].started_ms or step.ended_ms
        if model is None:
            self.unnamed.append(id)
        self.ready, self.has_reply, self.latest = line.timestamp, False, id

    def _add(self, line: _Line, name: object) -> Step:
        step = Step(f"{self.turn or self.origin}:{name}", self.at(line.timestamp))
        self.thread.steps[step.id] = step
        return step

    def _read_item(self, line: _Line, item: _Payload) -> None:
        kind, steps = item.type, self.thread.steps
        if kind in _CALLS:
            self.has_reply, self.replied = True, line.timestamp
            if tool := _tool(item):
                tool.started_ms = now = self.at(line.timestamp)
                id = f"{self.turn or self.origin}:{tool.id}"
                steps.setdefault(_OPEN, Step(id, now)).tools += (tool,)
        elif kind == "web_search_call":
            self.web_searches += is_billed_search(item.action)
        elif kind in _OUTPUTS:
            for step in (steps.get(_OPEN), steps.get(self.latest or _OPEN)):
                for tool in step.tools if step else ():
                    if tool.id == item.call_id and tool.ended_ms is None:
                        tool.ended_ms = self.at(line.timestamp)
                        tool.failed = _has_failed(item.output)
                        tool.note_result(*_without_timing(item.output))
            if not self.has_reply:
                self.ready = line.timestamp
        elif item.role == "assistant":
            self.has_reply, self.replied = True, line.timestamp
        elif (item.role or kind == "agent_message") and not self.has_reply:
            self.ready = line.timestamp

    def _read_compaction(self, line: _Line, payload: _Payload) -> None:
        """One that the provider made has no summary here, and in older versions no usage."""
        call = self.thread.steps.get(self.latest) if self.latest else None
        if call is None and self.origin != self.thread.id:
            return  # it is where a copy of the parent's conversation starts
        if reply_id := payload.compaction_response_id:
            is_its_call = call is not None and call.reply_id == reply_id
        else:
            is_its_call = len(payload.message) > len(JSON_NULL)
        if call and is_its_call and not call.tools:
            call.purpose, call.compaction = COMPACTION, Compaction()
        else:
            self._add(line, f"{COMPACTION}:{self.latest}").compaction = Compaction()


def _tool(item: _Payload) -> Tool | None:
    name, given = item.name or item.type, item.arguments or item.input or item.action
    text = given.encode() if isinstance(given, str) else msgspec.json.encode(given)
    if (tool := tool_named(name, item.call_id, text)) is None:
        return None
    if name == "exec":
        # Here it is a script that runs commands. To gg it is a subagent.
        tool.use.kind, tool.use.activity = "shell", "command"
    elif name == "apply_patch":
        tool.use.path = Arguments(patchText=given).file or tool.use.path
    return tool


def _without_timing(output: msgspec.Raw) -> tuple[bytes, memoryview]:
    view = memoryview(output)
    return _TIMING.sub(b"", view[:160]), view[160:]


def _has_failed(output: msgspec.Raw) -> bool:
    start = bytes(memoryview(output)[:160])
    return b"Script failed" in start or bool(_EXIT_CODE.search(start))


class CodexHistory(FileHistory):
    reader = _Reader

    def places(self, home: Path, variables: Mapping[str, str]) -> list[Path]:
        folders = folders_in(variables, "CODEX_HOME", home / ".codex")
        folders += matching(xcode_folder(home), "codex")
        caches = folder_in(variables, "XDG_CACHE_HOME", home / ".cache"), home / "Library/Caches"
        for cache in (*caches, local_folder(home, variables)):
            folders += matching(cache, "JetBrains/*/aia/codex")
        return [each / name for each in folders for name in ("sessions", "archived_sessions")]

    def keeps(self, path: Path) -> bool:
        return path.match("rollout-*.json") or super().keeps(path)

    def wrote(self, line: dict[str, Any]) -> bool:
        is_item = "payload" in line and line.get("type") in ("session_meta", "response_item")
        return is_item or "record_type" in line

    def identify(self, path: Path) -> tuple[str, str | None] | None:
        header = next(first_lines(path), {})
        id = safe_text(within(header, "payload", "id"))
        if id and header.get("type") == "session_meta":
            subagent = within(header, "payload", "source", "subagent")
            parent = within(subagent, "thread_spawn", "parent_thread_id")
            parent = parent or within(header, "payload", "parent_thread_id")
            return id, safe_text(parent) if subagent else None
        # A damaged header loses only what it held.
        named = _ID_IN_NAME.match(path.name)
        return (named[1], None) if named and header else None
