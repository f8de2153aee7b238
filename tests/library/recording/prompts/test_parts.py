"""A prompt's parts: in each format, summing to the provider's count, and leaking no text."""

import base64
import json
import random

import pytest

import cerb_otel as cerb
from cerb_otel.library.recording.prompts import PromptSizes, content
from cerb_otel.library.recording.prompts.request import Request
from cerb_otel.model.events import PROMPT_PARTS
from support import replies
from support.caching_provider import CachingProvider
from support.chat_formats import APIS, Message
from support.conversations import Chat

CHAT, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
GEMINI, CONVERSE = "/v1beta/models/gemini-2.5-flash:generateContent", "/model/claude/converse"
PICTURE = base64.b64encode(random.Random(1).randbytes(600_000)).decode()
URL = f"data:image/png;base64,{PICTURE}"


@pytest.fixture(autouse=True)
def _explained(seen):
    cerb.configure(explain_prompts=True)


def words(tokens):
    return " ".join(random.Random(tokens).choices(["the", "build", "fails", "again"], k=tokens))


def parts_of(event):
    names = {part: f"cerb.prompt.{part}" for part in PROMPT_PARTS}
    return {part: event[name] for part, name in names.items() if name in event}


def reply_on(path, tokens):
    return {
        CHAT: replies.chat(usage={"prompt_tokens": tokens, "completion_tokens": 5}),
        MESSAGES: {**replies.message(), "usage": {"input_tokens": tokens, "output_tokens": 5}},
        RESPONSES: {"object": "response", "output": [], "usage": {"input_tokens": tokens}},
        GEMINI: {**replies.gemini(), "usageMetadata": {"promptTokenCount": tokens}},
        CONVERSE: {**replies.CONVERSE, "usage": {"inputTokens": tokens, "outputTokens": 5}},
    }[path]


@pytest.fixture
def measure(seen, post):
    def measure(path, request, tokens, reply=None):
        with cerb.agent("a"):
            body = request if isinstance(request, bytes) else {"model": "m", **request}
            post(path, body, reply or reply_on(path, tokens))
        return parts_of(seen.events("prompt")[-1])

    return measure


def user(*blocks):
    return {"role": "user", "content": [*blocks]}


def text(tokens):
    return {"type": "text", "text": words(tokens)}


@pytest.mark.parametrize("api", APIS, ids=lambda api: api.__name__)
def test_each_sdks_request_is_split_and_sums_to_the_count(api, seen, clock):
    with CachingProvider(clock) as provider, cerb.agent("a"):
        chat = Chat(api(provider), provider, random.Random(1))
        chat.tools, chat.system = (
            [f"tool_{letter}" for letter in "abcdefghijklmnopqrst"],
            words(1000),
        )
        chat.messages = [Message("user", words(3000)), Message("call", "x", "call_1")]
        chat.messages.append(Message("result", words(5000), "call_1"))
        chat.send()
        chat.say(words(10)).send()

    for event, counts in zip(seen.events("prompt"), provider.counts, strict=True):
        parts = parts_of(event)
        assert sum(parts.values()) == counts.prompt
        shares = [tokens / counts.prompt for tokens in parts.values()]
        assert shares == pytest.approx([0.1, 0.1, 0.3, 0.5, 0], abs=0.03)
        assert event["cerb.prompt.tool_names"] == chat.tools
        assert len(event["cerb.prompt.tool_sizes"]) == 20


IMAGE = {"type": "image", "source": {"type": "base64", "data": PICTURE}}
PICTURES = {
    "chat": (
        CHAT,
        {"messages": [user(text(3000), {"type": "image_url", "image_url": {"url": URL}})]},
    ),
    "responses": (
        RESPONSES,
        {"input": [user(text(3000), {"type": "input_image", "image_url": URL})]},
    ),
    "a file": (RESPONSES, {"input": [user(text(3000), {"type": "input_file", "file_data": URL})]}),
    "anthropic": (MESSAGES, {"messages": [user(text(3000), IMAGE)]}),
    "in a result": (
        MESSAGES,
        {"messages": [user(text(3000), {"type": "tool_result", "content": [IMAGE]})]},
    ),
    "gemini": (
        GEMINI,
        {"contents": [{"parts": [{"text": words(3000)}, {"inlineData": {"data": PICTURE}}]}]},
    ),
    "converse": (
        CONVERSE,
        {"messages": [user({"text": words(3000)}, {"image": {"source": {"bytes": PICTURE}}})]},
    ),
}


@pytest.mark.parametrize("media", [255, 1500, 25_000])
@pytest.mark.parametrize("name", PICTURES)
def test_a_picture_gets_what_the_text_does_not_account_for(measure, name, media):
    parts = measure(*PICTURES[name], 3000 + media)

    assert parts["media"] + parts["messages"] == 3000 + media
    assert parts["media"] == pytest.approx(media, abs=0.07 * (3000 + media))


def test_media_that_the_provider_counts_are_taken_as_counted(measure):
    usage = {
        "promptTokenCount": 4000,
        "promptTokensDetails": [{"modality": "IMAGE", "tokenCount": 258}],
    }
    parts = measure(*PICTURES["gemini"], 4000, {**replies.gemini(), "usageMetadata": usage})

    assert (parts["media"], parts["messages"]) == (258, 3742)


def test_a_text_document_is_text_and_a_signature_is_not(measure):
    document = {"type": "document", "source": {"type": "text", "data": words(1000)}}
    thinking = {"type": "thinking", "thinking": "", "signature": PICTURE}
    messages = [user(document), {"role": "assistant", "content": [thinking]}]

    parts = measure(MESSAGES, {"system": words(1000), "messages": messages}, 2000)

    assert (parts["system"], parts["messages"], parts["media"]) == (1000, 1000, 0)


@pytest.mark.parametrize("tokens_per_word", [1.5, 3, 6])
def test_another_script_is_measured_alike_escaped_or_not(measure, tokens_per_word):
    russian = round(1000 * tokens_per_word)
    messages = [{"role": "user", "content": "сборка падает " * 500}]
    request = {"model": "m", "system": words(2000), "messages": messages}

    escaped, plain = (
        measure(MESSAGES, json.dumps(request, ensure_ascii=each).encode(), 2000 + russian)
        for each in (True, False)
    )

    assert escaped == plain
    assert plain["messages"] == pytest.approx(russian, abs=0.07 * (2000 + russian))


def test_a_schema_for_the_reply_counts_as_system_prompt(measure):
    schema = {"type": "json_schema", "json_schema": {"schema": {"description": words(1000)}}}
    parts = measure(CHAT, {"messages": [user(text(1000))], "response_format": schema}, 2000)

    assert parts["system"] == pytest.approx(1000, abs=50)


@pytest.mark.parametrize(
    ("path", "more"),
    [
        (RESPONSES, {"previous_response_id": "resp_1"}),
        (RESPONSES, {"conversation": "conv_1"}),
        (RESPONSES, {"prompt": {"id": "pmpt_1"}}),
        (RESPONSES, {"input": [{"type": "item_reference", "id": "msg_1"}, user(text(9))]}),
        (RESPONSES, {"tools": [{"type": "mcp", "server_url": "https://example.com"}]}),
        (MESSAGES, {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        (MESSAGES, {"context_management": {"edits": [{}]}}),
        (GEMINI, {"cachedContent": "cachedContents/1"}),
    ],
)
def test_parts_are_absent_where_the_request_does_not_show_the_whole_prompt(measure, path, more):
    request = {
        {RESPONSES: "input", MESSAGES: "messages", GEMINI: "contents"}[path]: [user(text(9))]
    }

    assert sum(measure(path, request, 5000).values()) == 5000
    assert measure(path, request | more, 5000) == {}


def test_a_parameter_named_like_a_hosted_tool_is_none(measure):
    tool = {"name": "find", "input_schema": {"properties": {"file_search": {"type": "string"}}}}

    assert measure(MESSAGES, {"tools": [tool], "messages": [user(text(9))]}, 50)["tools"] > 0


def test_parts_are_absent_without_a_count(measure):
    assert measure(CHAT, {"messages": [user(text(9))]}, 0, {**replies.chat(), "usage": None}) == {}


def test_only_what_is_new_in_a_conversation_is_decoded(measure, monkeypatch):
    cerb.configure(explain_prompts=True, explain_cache=False)
    messages = [user(text(100 + number)) for number in range(30)]
    tools = [{"name": "look", "description": words(50)}]
    measure(MESSAGES, {"system": "Be brief", "tools": tools, "messages": messages[:-2]}, 3000)
    decoded, decode = [], content.decoded
    monkeypatch.setattr(content, "decoded", lambda part: decoded.append(part) or decode(part))

    measure(MESSAGES, {"system": "Be brief", "tools": tools, "messages": messages}, 3300)

    assert [*map(decode, decoded)] == messages[-2:]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_branch_is_read_without_the_start_that_it_shares(monkeypatch, indent):
    start, same = [user(text(300 + number)) for number in range(30)], user(text(5))
    branches = [same] * 2, [same] * 4, [user(text(6)), user(text(7))]
    *earlier, body = (
        json.dumps({"messages": start + branch}, indent=indent).encode() for branch in branches
    )
    sizes, fresh, read = PromptSizes(), PromptSizes().measure(body), []
    for each in earlier:
        sizes.measure(each)
    monkeypatch.setattr(
        "cerb_otel.library.recording.prompts.sizes.Request",
        lambda rest: read.append(len(rest)) or Request(rest),
    )

    found = sizes.measure(body)

    assert found.common + found.variable == pytest.approx(fresh.common + fresh.variable)
    assert 0 < sum(read) < len(body) / 10


@pytest.mark.parametrize("indent", [None, 2])
def test_what_was_measured_before_changes_no_size(indent):
    rng, sizes = random.Random(1), PromptSizes()
    chats = [{"system": "Be brief", "messages": [user(text(900))]} for _ in range(3)]
    for _ in range(150):
        chat, change = rng.choice(chats), rng.random()
        messages = chat["messages"]
        if change < 0.1:
            del messages[rng.randrange(len(messages))]
        elif change < 0.2:
            messages[rng.randrange(len(messages))] = user(text(rng.randint(1, 300)))
        elif change < 0.3:
            chat["system"] = rng.choice(["Be brief", "Be exact", words(40)])
        result = {"type": "tool_result", "content": words(rng.randint(1, 300))}
        messages += rng.choices([user(text(5)), user(result)], k=rng.randint(1, 2))
        body = json.dumps(chat, indent=indent).encode()

        found, fresh = sizes.measure(body), PromptSizes().measure(body)

        assert found.common + found.variable == pytest.approx(fresh.common + fresh.variable)


@pytest.mark.parametrize(
    ("argument", "variable", "is_on"),
    [(None, "", False), (None, "TRUE", True), (False, "true", False), (True, "false", True)],
)
def test_it_is_off_unless_asked_for(measure, monkeypatch, argument, variable, is_on):
    monkeypatch.setenv("CERB_EXPLAIN_PROMPTS", variable)
    cerb.configure(explain_prompts=argument)

    assert bool(measure(CHAT, {"messages": [user(text(9))]}, 20)) == is_on


def test_explain_prompts_is_true_or_false():
    with pytest.raises(TypeError, match="explain_prompts must be True or False, not str"):
        cerb.configure(explain_prompts="yes")
