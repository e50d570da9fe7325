"""The official SDKs must accept whatever the bridge makes up or rewrites."""

import json

import pytest

from hivewire.bridge.dialects.base import DENIED_TOOL
from hivewire.demo.script import Step, ToolCall
from tests.support.bridge import Proxy

pytestmark = pytest.mark.slow


def chat(url, prompt, streamed):
    import openai

    client = openai.OpenAI(
        base_url=url, api_key="x", max_retries=0, _strict_response_validation=True
    )
    tools = [{"type": "function", "function": {"name": "Bash"}}]
    request = {"model": "m", "messages": [{"role": "user", "content": prompt}], "tools": tools}
    if streamed:
        with client.chat.completions.stream(**request) as stream:
            [choice] = stream.get_final_completion().choices
    else:
        [choice] = client.chat.completions.create(**request).choices
    functions = [call.function for call in choice.message.tool_calls or []]
    assert choice.finish_reason == ("tool_calls" if functions else "stop")
    return choice.message.content, [(f.name, json.loads(f.arguments)) for f in functions]


def responses(url, prompt, streamed):
    import openai

    client = openai.OpenAI(
        base_url=url, api_key="x", max_retries=0, _strict_response_validation=True
    )
    request = {"model": "m", "input": prompt, "tools": [{"type": "function", "name": "Bash"}]}
    if streamed:
        with client.responses.stream(**request) as stream:
            events, response = list(stream), stream.get_final_response()
        assert "rm -rf" not in str(events)
    else:
        response = client.responses.create(**request)
    calls = [item for item in response.output if item.type == "function_call"]
    return response.output_text, [(call.name, json.loads(call.arguments)) for call in calls]


def messages(url, prompt, streamed):
    import anthropic

    client = anthropic.Anthropic(
        base_url=url, api_key="x", max_retries=0, _strict_response_validation=True
    )
    request = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": prompt}]}
    request["tools"] = [{"name": "Bash", "input_schema": {"type": "object"}}]
    if streamed:
        with client.messages.stream(**request) as stream:
            message = stream.get_final_message()
    else:
        message = client.messages.create(**request)
    text, *calls = message.content
    assert message.stop_reason == ("tool_use" if calls else "end_turn")
    return text.text, [(call.name, call.input) for call in calls]


def gemini(url, prompt, streamed):
    from google import genai

    client = genai.Client(api_key="x", http_options={"base_url": url})
    config = {"tools": [{"function_declarations": [{"name": "Bash"}]}]}
    request = {"model": "m", "contents": prompt, "config": config}
    if streamed:
        chunks = list(client.models.generate_content_stream(**request))
    else:
        chunks = [client.models.generate_content(**request)]
    assert chunks[-1].candidates[0].finish_reason == "STOP"
    text, *calls = (part for chunk in chunks for part in chunk.candidates[0].content.parts)
    return text.text, [(part.function_call.name, part.function_call.args) for part in calls]


@pytest.mark.parametrize(
    ("api", "ask"),
    [("openai", chat), ("openai", responses), ("anthropic", messages), ("gemini", gemini)],
)
def test_denials_steers_and_halts(hive, model, api, ask):
    proxy = Proxy(hive, model.url, api)
    hive.cli("deny", "--all", "Bash(rm *)")
    calls = tuple(ToolCall("Bash", {"command": line}) for line in ("ls", "rm -rf x", "pwd"))
    for streamed in (True, False):
        text, got = ask(proxy.url, model.script("main", [Step("Here goes.", calls)]), streamed)
        name, stand_in = got.pop(1)
        assert (name, stand_in["tool"]) == (DENIED_TOOL, "Bash")
        assert "Bash(rm *)" in stand_in["reason"]
        assert (text, got) == ("Here goes.", [("Bash", {"command": c}) for c in ("ls", "pwd")])

        hive.cli("steer", "bob", f"steer {streamed}")
        assert ask(proxy.url, "hello", streamed) == ("done", [])
        assert json.dumps(model.exchanges[-1].body).count(f"steer {streamed}") == 1

        for control in ("pause", "halt"):
            hive.cli(control, "bob")
            sent = len(model.exchanges)
            text, got = ask(proxy.url, "hello", streamed)
            assert f"{control.removesuffix('e')}ed" in text and not got
            assert len(model.exchanges) == sent
            hive.cli("resume", "bob")
