"""What must hold for any bytes at all, and some good inputs to start from."""

import json
import random
from contextlib import suppress

from hivewire import engines
from hivewire.bridge.dialects import Anthropic, Chat, Gemini, Responses
from hivewire.bridge.framing import EventStream
from hivewire.bridge.tap import Tap, TooLate
from hivewire.core.events import dispatch
from hivewire.core.gates.scopes import HIVE
from hivewire.core.hive import Hive
from hivewire.core.rules.matching import RuleSet
from hivewire.core.rules.target import Target
from hivewire.core.summary import summarise_call
from hivewire.engines.tools import describe_call
from hivewire.errors import HiveError
from hivewire.protocol import frames
from hivewire.protocol.rule import check_rule

DIALECTS = (Chat(), Responses(), Anthropic(), Gemini())
for name in engines.BUILT_IN:  # now, while a fuzzer is instrumenting imports
    engines.get(name)
_ODD = (None, True, -1, 1e99, 10**30, "", "x", [], {}, [None], [[]], {"a": 1}, [{}])


def _with_an_odd_value(data, choice):
    """Mutating bytes seldom changes a value's type, so one is swapped on purpose."""
    dice, lines = random.Random(choice), data.split(b"\n")
    at = dice.randrange(len(lines))
    head, brace, rest = lines[at].partition(b"{")
    with suppress(ValueError, RecursionError):
        places, todo = [], [whole := json.loads(brace + rest)]
        for holder in todo:
            for key in holder if isinstance(holder, dict) else range(len(holder)):
                places.append((holder, key))
                todo += [holder[key]] * isinstance(holder[key], dict | list)
        if places and choice[:1] != b" ":
            holder, key = dice.choice(places)
            holder[key] = dice.choice(_ODD)
            lines[at] = head + json.dumps(whole).encode()
    return b"\n".join(lines)


def frame(data):
    with suppress(frames.FrameError, HiveError):
        event = frames.parse(_with_an_odd_value(data[3:], data[:3]))
        if isinstance(event, frames.Envelope):
            event = engines.get(event.engine).event_from(event.event, event.payload)
        if isinstance(event, frames.Event):
            hive, call = Hive(), describe_call(event.tool_name, event.tool_input)
            hive.edit_gates(HIVE).deny = ["Bash(git push*)", "Edit(.env)"]
            dispatch.decide(dispatch.EventContext(hive, hive.join("bob", 0), event, 0, call, True))


def stream(data):
    """No byte is lost, wherever the chunks end."""
    size, framing = 1 + sum(data[:1]) % 9, EventStream()
    blocks = [framing.feed(data[at : at + size]) for at in range(0, len(data), size)]
    assert b"".join(blocks) + framing.rest == data
    for block in blocks:
        for start, end in framing.spans(block, range(len(block))):
            framing.data(block[start:end])


def dialect(data):
    """An allowed reply goes out as it came, and a denied one raises nothing."""
    body, size = _with_an_odd_value(data[3:], data[:3]), 1 + 3 * sum(data[2:3])
    for each in DIALECTS:
        for verdict in (None, "no"):
            tap, out = Tap(each.reader(), lambda call: False), b""
            with suppress(TooLate):
                for at in [*range(0, len(body), size), None]:
                    tap.finish() if at is None else tap.feed(body[at : at + size])
                    for call in tap.due():
                        assert isinstance(call.name, str) and isinstance(call.input, dict)
                        tap.decide(call, verdict)
                    out += tap.take()
                tap.estimated_output()
                assert verdict or tap.holding or out == body


def rule(data):
    text, _, subject = data.decode(errors="replace").partition("\n")
    with suppress(HiveError):
        check_rule(text)
        rules = RuleSet([text, "Bash(git push*)", "Read(.env)", "Edit(a/**)"], "/home/me")
        for tool, key in (("Bash", "command"), ("Edit", "file_path"), ("WebFetch", "url")):
            rules.first_match(
                Target(call := describe_call(tool, {key: subject}), "/shop", "/home/me")
            )
            summarise_call(call, "/shop")


def _sse(*events):
    return b"   " + b"".join(b"data: %b\n\n" % json.dumps(event).encode() for event in events)


_CALL = {"name": "Bash", "arguments": '{"command": "ls"}'}
_ITEM = {"type": "function_call", "id": "i", "call_id": "c", **_CALL}
_USAGE = {"input_tokens": 9, "output_tokens": 2, "prompt_tokens": 9, "cost": 1}
_BLOCK = {"type": "tool_use", "id": "t", "name": "Bash", "input": {}}
_PARTS = {"content": {"parts": [{"functionCall": {"name": "f", "args": {}}}]}}
_GEMINI = {
    "candidates": [_PARTS | {"finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 3},
}
_REPLIES = [
    _sse(
        {"choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": _CALL}]}}]},
        {"model": "m", "choices": [{"finish_reason": "tool_calls"}], "usage": _USAGE},
    ),
    _sse(
        {"type": "response.output_item.added", "output_index": 0, "item": _ITEM},
        {"type": "response.output_item.done", "output_index": 0, "item": _ITEM},
        {"type": "response.completed", "response": {"output": [_ITEM], "usage": _USAGE}},
    ),
    _sse(
        {"type": "message_start", "message": {"model": "m", "usage": _USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": _BLOCK},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": "{}"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": _USAGE},
    ),
    _sse({"type": "response.output_item.done", "output_index": 0, "item": _ITEM | {"id": 1.5}}),
    _sse(_GEMINI),
    b"   " + json.dumps([_GEMINI, _GEMINI]).encode(),
    b"   " + json.dumps({"type": "message", "content": [_BLOCK], "usage": _USAGE}).encode(),
]
_EVENT = {"hook_event_name": "PreToolUse", "agent_id": "bob", "session_id": "s", "cwd": "/shop"}
_EVENT |= {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": {"out": "x"}}
_FRAMES = [b"   " + json.dumps(_EVENT).encode()] + [
    f"   hivewire/1\tbob\t\t{engine}\t{event}\t1\t{json.dumps(_EVENT)}".encode()
    for engine in engines.BUILT_IN
    for event in (*engines.get(engine).gate_events, "PostToolUse", "Stop", "--status")
]
_RULES = [b"Bash(rm *)\ncd a && sudo env A=1 sh -c 'rm $(ls) <<E'", b"Edit(~/**/.env)\n../a/.env"]

TARGETS = {
    "frame": (frame, _FRAMES),
    "stream": (stream, _REPLIES),
    "dialect": (dialect, _REPLIES),
    "rule": (rule, _RULES),
}
