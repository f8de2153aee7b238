"""Estimates the size of each part of a request's prompt, in any format.

Only what is new is measured. A conversation's earlier messages are skipped unread where they have
not moved, and else each one's size is looked up. No text is kept.
"""

import itertools
import operator
from collections import defaultdict, deque
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from cerb_otel.guard.interrupts import reraise_host_exception
from cerb_otel.library.recording.prompts import content
from cerb_otel.library.recording.prompts.request import Request, has_hosted_tool
from cerb_otel.library.recording.prompts.tokens import TextTokens, estimate_tokens

_MOST_REMEMBERED_MESSAGES = 16_384
_MOST_REMEMBERED_TOOL_SETS = 64
_MOST_CONVERSATIONS = 16
_SAMPLED_BYTES = 128
_SHORTEST_TO_SKIP = 4096
_LONGEST_NAME = 256
# A message is known again by its length and its two ends.
_EDGE = 128
_ends_of = operator.itemgetter(slice(_EDGE), slice(-_EDGE, None))

# What a chat template adds around a message.
_TOKENS_PER_MESSAGE = 4
# Most templates lay a tool's JSON out with spaces, which adds a fifth. Some add nothing.
_TOOL_LAYOUT = 1.1
# A usual price for a picture or a page. Its bytes say little, since providers scale it first.
_TOKENS_PER_MEDIUM = 750
_TOKENS_PER_LOW_DETAIL_IMAGE = 85
_ENCRYPTED_BYTES_PER_TOKEN = 8

# Their places in a `_Row`.
_SYSTEM, _MESSAGES, _RESULTS, _MEDIA = 0, 2, 4, 6
_PART_OF_ROLE = {"system": _SYSTEM, "developer": _SYSTEM, "tool": _RESULTS, "function": _RESULTS}
_RESULT_TYPES = ("_result", "_call_output")
_MEDIA_TYPES = frozenset(
    {"image", "image_url", "input_image", "computer_screenshot", "image_generation_call"}
    | {"audio", "audio_url", "input_audio", "video", "video_url"}
    | {"document", "document_url", "file", "input_file"}
)
_MEDIA_KEYS = frozenset(
    {"inlineData", "inline_data", "fileData", "file_data", "image", "document", "video", "audio"}
)
# A tool's arguments or result, which the model sees as JSON.
_JSON_KEYS = frozenset({"input", "args", "arguments", "response", "json"})
_ENCRYPTED_KEYS = frozenset({"encrypted_content", "redactedContent", "data"})
_SIGNATURES = frozenset({"signature", "thoughtSignature", "thought_signature"})
_UNSEEN_KEYS = (
    content.MARKERS | content.CALL_IDS | _SIGNATURES | {"role", "type", "status", "annotations"}
)

# The `TextTokens` of the system prompt, the messages and the tool results, and then the media.
_Row = tuple[float, ...]


class ToolSizes(NamedTuple):
    # A built-in tool with no name has an empty one.
    names: tuple[str, ...]
    sizes: tuple[int, ...]
    tokens: TextTokens


class PromptSize(Struct, gc=False):
    tools: ToolSizes
    # The two kinds of `TextTokens`, each for the system prompt, the messages and the tool results.
    common: list[float]
    variable: list[float]
    media: float


class _Stretch(Struct, gc=False, eq=False):
    """Where a request had the messages between its first and its last two, and their total size.

    A request that goes on from it has them in the same place, and is read without them.
    """

    start: int
    end: int
    mark: int
    row: _Row
    # A conversation's first is kept when it grows, since others may branch from the same start.
    is_first: bool

    def is_in(self, body: bytes) -> bool:
        return self.end < len(body) and _mark_of(body, self.start, self.end) == self.mark


_NO_STRETCH = _Stretch(0, 0, 0, (0,) * 7, True)


def _mark_of(body: bytes, start: int, end: int) -> int:
    """A digest of both ends and a sample. An edit that it misses has left the length the same."""
    sample = body[start : end : (end - start) // _SAMPLED_BYTES + 1]
    return hash(
        (body[max(start - _EDGE, 0) : start + _EDGE], sample, body[max(end - _EDGE, 0) : end + 1])
    )


def _comma_before(message: bytes, body: bytes, end: int) -> int:
    """The place of the comma before a message's last occurrence in `body[:end]`."""
    # Look for its ending first, since a search for a long text is slow.
    ending = message[-_EDGE:]
    at = body.rfind(ending, 0, end) + len(ending) - len(message)
    if not body.startswith(message, at, end):
        at = body.rfind(message, 0, end)
    return body.rfind(b",", 0, at)


def _sum_of(rows: list[_Row]) -> _Row:
    return tuple(map(sum, zip(*rows, strict=True)))


class PromptSizes:
    """Measures requests. Only the recording uses it, so it needs no lock."""

    def __init__(self) -> None:
        self._stretches = deque[_Stretch](maxlen=_MOST_CONVERSATIONS)
        self._rows: dict[int, _Row] = {}
        self._tool_sets: dict[int, ToolSizes | None] = {}

    def measure(self, body: bytes) -> PromptSize | None:
        """A prompt's size by part. None if the request hides some, or its format is unknown."""
        known = next((each for each in self._stretches if each.is_in(body)), _NO_STRETCH)
        rest = body[: known.start] + body[known.end :]
        try:
            request = Request(rest)
            if not request.shows_whole_prompt() or (tools := self._tools(request.tools)) is None:
                return None
            listed = self._rows_of(request.messages, _MESSAGES)
            rows = [known.row, *listed]
            if request.system:
                rows += self._rows_of(request.system, _SYSTEM)
            for schema in request.output_schemas():
                rows.append(_row_of(bytes(schema).decode(), _SYSTEM))
        except content.UNREADABLE as error:
            reraise_host_exception(error)
            return None
        if len(listed) > 3 and len(body) >= _SHORTEST_TO_SKIP:
            # The last two are left out: a cache marker moves on, and a branch replaces both.
            first, *_, before_last, last = request.messages
            start = known.start or rest.find(bytes(first)) + len(first)
            end = _comma_before(bytes(last), rest, len(rest))
            end = _comma_before(bytes(before_last), rest, end) + known.end - known.start
            self._remember(body, start, end, _sum_of([known.row, *listed[1:-2]]), known)
        *text, media = _sum_of(rows)
        return PromptSize(tools, text[::2], text[1::2], media)

    def _remember(self, body: bytes, start: int, end: int, row: _Row, old: _Stretch) -> None:
        if not old.is_first:
            self._stretches.remove(old)
        mark = _mark_of(body, start, end)
        self._stretches.appendleft(_Stretch(start, end, mark, row, is_first=old is _NO_STRETCH))

    def _rows_of(self, messages: list[Raw], part: int) -> list[_Row]:
        if len(known := self._rows) > _MOST_REMEMBERED_MESSAGES:
            known.clear()
        ends = map(_ends_of, map(bytes, messages))
        keys = [*map(hash, zip(itertools.repeat(part), map(len, messages), ends))]
        for key, message in zip(keys, messages, strict=True):
            if key not in known:
                known[key] = _row_of(content.decoded(message), part)
        return [*map(known.__getitem__, keys)]

    def _tools(self, listed: Raw) -> ToolSizes | None:
        """None if the provider runs one of them, and so adds to the prompt."""
        key = hash(bytes(listed))
        if key not in self._tool_sets:
            if len(self._tool_sets) >= _MOST_REMEMBERED_TOOL_SETS:
                self._tool_sets.clear()
            self._tool_sets[key] = None if has_hosted_tool(listed) else _measure_tools(listed)
        return self._tool_sets[key]


def _measure_tools(listed: Raw) -> ToolSizes:
    tools = content.tools_in(listed)
    each = [estimate_tokens(_as_json(tool)) for tool in tools]
    common = sum(size.common for size in each) * _TOOL_LAYOUT
    total = TextTokens(common, sum(size.variable for size in each))
    sizes = tuple(round(size.common + size.variable) for size in each)
    return ToolSizes(tuple(map(_name_of, tools)), sizes, total)


def _name_of(tool: Any) -> str:
    if type(tool) is not dict:
        return ""
    if type(name := tool.get("name")) is str:
        return name[:_LONGEST_NAME]
    return _name_of(tool.get("function") or tool.get("custom") or tool.get("toolSpec"))


def _as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _row_of(message: Any, part: int) -> _Row:
    found = _Contents()
    found.add(message, part)
    row = found.row
    for part, texts in found.texts.items():
        tokens = estimate_tokens("\n".join(texts))
        row[part] += tokens.common + _TOKENS_PER_MESSAGE
        row[part + 1] += tokens.variable
    return tuple(row)


class _Contents:
    """What the model sees of one message, by part. One message can hold several parts."""

    def __init__(self) -> None:
        self.texts: dict[int, list[str]] = defaultdict(list)
        # The tokens of all that is no text: media, and earlier reasoning, which is encrypted.
        self.row = [0.0] * (_MEDIA + 1)

    def add(self, value: Any, part: int) -> None:
        if type(value) is str:
            self.texts[part].append(value)
        elif type(value) is list:
            for each in value:
                self.add(each, part)
        elif type(value) is dict:
            self._add_block(value, part)

    def _add_block(self, block: dict[str, Any], part: int) -> None:
        kind = str(block.get("type"))
        if kind in _MEDIA_TYPES:
            self._add_medium(block, part)
            return
        if kind == "item_reference":
            raise ValueError("the item is on the server")
        if kind.endswith(_RESULT_TYPES):
            part = _RESULTS
        elif part != _SYSTEM:
            part = _PART_OF_ROLE.get(str(block.get("role")), part)
        for key, member in block.items():
            if not member or key in _UNSEEN_KEYS:
                continue
            if key in _MEDIA_KEYS and type(member) is dict:
                self._add_medium(member, part)
            elif key == "images" and type(member) is list:
                self.row[_MEDIA] += _TOKENS_PER_MEDIUM * len(member)
            elif key in _ENCRYPTED_KEYS and type(member) is str:
                self.row[part + 1] += len(member) / _ENCRYPTED_BYTES_PER_TOKEN
            elif key in _JSON_KEYS and type(member) is not str:
                self.texts[part].append(_as_json(member))
            else:
                self.add(member, _RESULTS if key in content.RESULT_WRAPPERS else part)

    def _add_medium(self, block: dict[str, Any], part: int) -> None:
        source, image = block.get("source"), block.get("image_url")
        if type(source) is dict and (text := _text_of_document(source)):
            self.add(text, part)
        elif (image if type(image) is dict else block).get("detail") == "low":
            self.row[_MEDIA] += _TOKENS_PER_LOW_DETAIL_IMAGE
        else:
            self.row[_MEDIA] += _TOKENS_PER_MEDIUM


def _text_of_document(source: dict[str, Any]) -> Any:
    if source.get("type") == "text":
        return source.get("data")
    return source.get("content") or source.get("text")
