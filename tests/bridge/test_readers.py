"""Framing, and documented shapes for which no recording is at hand. All samples are our own."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivewire.bridge.dialects import Anthropic, Chat, Gemini, Responses
from hivewire.bridge.dialects.base import DENIED_TOOL, Usage
from hivewire.bridge.tap import Tap
from tests.support.bridge import call_event, chat_event


def tapped(dialect, *chunks, denial=None):
    tap, out = Tap(dialect.reader(), lambda call: False), b""
    for data in [*chunks, None]:
        tap.finish() if data is None else tap.feed(data)
        for call in tap.due():
            tap.decide(call, denial)
        out += tap.take()
    return tap.reader, out


def sse(*events):
    return b"".join(b"data: %b\n\n" % json.dumps(event).encode() for event in events)


def calls_of(reader):
    return [(call.name, call.input) for call in reader.calls]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_every_split_point_with_a_bom_comments_and_multi_line_data(newline):
    body = (
        b"\xef\xbb\xbf: a comment\n\n"
        + call_event('{"a": "é', "Bash").replace(b"\\u00e9", "é".encode())
        + b'event: x\ndata:{"usage":\n: between\ndata: {"prompt_tokens": 3}}\n\n\n'
        + call_event('"}')
        + chat_event("tool_calls")[:-1]
    ).replace(b"\n", newline)
    for at in range(len(body)):
        reader, out = tapped(Chat(), body[:at], body[at:])
        assert out == body
        assert (calls_of(reader), reader.usage) == ([("Bash", {"a": "é"})], Usage(3, 0))
        assert b'"Bash"' not in tapped(Chat(), body[:at], body[at:], denial="no")[1]


def test_an_array_with_braces_and_escapes_in_its_strings():
    parts = [{"text": '}]"\\'}, {"functionCall": {"name": "f", "args": {"a": "{\\"}}}]
    body = json.dumps([{"candidates": [{"content": {"parts": [part]}}]} for part in parts]).encode()
    for at in range(len(body)):
        reader, out = tapped(Gemini(), body[:at], body[at:], denial="no")
        assert calls_of(reader) == [("f", {"a": "{\\"})]
        assert DENIED_TOOL in str(json.loads(out)[1])


def test_chat_calls_that_share_an_index_or_use_the_old_or_custom_form():
    def one(call_id, **fields):
        return chat_event(tool_calls=[{"index": 0, "id": call_id, **fields}])

    body = (
        one("a", function={"name": "f", "arguments": "{}"})
        + one("b", function={"name": "f", "arguments": {"n": 2}})
        + one("c", custom={"name": "g", "input": "free text"})
        + chat_event(function_call={"name": "h", "arguments": "{"})
        + chat_event(function_call={"arguments": '"n": 4}'})
    )
    expected = [("f", {}), ("f", {"n": 2}), ("g", {"input": "free text"}), ("h", {"n": 4})]
    assert calls_of(tapped(Chat(), body)[0]) == expected
    denied = tapped(Chat(), tapped(Chat(), body, denial="no")[1])[0]
    assert [(call.name, call.input["reason"]) for call in denied.calls] == [(DENIED_TOOL, "no")] * 4


def test_a_responses_custom_tool_call():
    item = {
        "type": "custom_tool_call",
        "id": "ctc_1",
        "call_id": "c",
        "name": "exec",
        "input": "rm",
    }
    body = sse(
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"input": ""}},
        {"type": "response.custom_tool_call_input.delta", "output_index": 0, "delta": "rm"},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"output": [item]}},
    )
    reader, out = tapped(Responses(), body, denial="no")
    assert calls_of(reader) == [("exec", {"input": "rm"})]
    assert b"rm" not in out and b"custom" not in out


def test_errors_in_mid_stream_keep_the_usage_so_far():
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 9}}}
    reader, _ = tapped(
        Anthropic(), sse(start, {"type": "error", "error": {"type": "overloaded_error"}})
    )
    assert (reader.failed, reader.usage) == (True, Usage(9, 0))
    reader, _ = tapped(
        Gemini(), sse({"usageMetadata": {"promptTokenCount": 9}}), b'{\n"error": {"code": 503}}\n'
    )
    assert (reader.failed, reader.usage) == (True, Usage(9, 0))


KEYS = "type choices delta tool_calls function name arguments usage item response output content"
KEYS += " candidates parts functionCall partialArgs jsonPath message content_block index"
WORDS = "function_call tool_use message_start content_block_start response.output_item.done $.a[1]"
ANY_EVENT = st.recursive(
    st.none() | st.integers() | st.sampled_from(WORDS.split()),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
)


@given(st.lists(ANY_EVENT.map(sse) | st.binary(), max_size=5))
def test_whatever_comes_passes_unchanged(chunks):
    for dialect in (Chat(), Responses(), Anthropic(), Gemini()):
        assert tapped(dialect, *chunks)[1] == b"".join(chunks)
