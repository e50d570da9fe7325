"""Events that go round aiohttp's parser. The bridge shares its loop with the upstream, which lets
it have a few rounds after each piece, so that the pieces are read one by one."""

import asyncio
import json
import re
import ssl
from itertools import accumulate, pairwise
from random import Random
from types import SimpleNamespace

import aiohttp
import pytest
import trustme
from aiohttp import web

from hivewire.bridge.link import Link
from hivewire.bridge.relay import Relay
from hivewire.bridge.settings import read_settings
from hivewire.bridge.shortcut import MOST_AT_A_TIME, Shortcut
from hivewire.bridge.upstream import Upstream
from hivewire.platform import loops
from hivewire.protocol.events import Decision
from tests.support.bridge import CHAT, STREAM_HEAD, call_event, chat_event, chunk

ENDING = chat_event("stop", {"prompt_tokens": 100, "completion_tokens": 7}) + b"data: [DONE]\n\n"


class DenyingLink(Link):
    async def ask(self, event, **fields):
        return Decision(deny="No." if event == "ToolUse" else None)

    def gate(self):
        return {"tools": True}


def relayed(pieces, tls=None, turns=1):
    seen = SimpleNamespace(bodies=[], frames=[], passed=b"", connections=0)

    async def in_pieces(reader, writer):
        seen.connections += 1
        for _ in range(turns):
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
            for piece in [STREAM_HEAD, *pieces]:
                writer.write(piece)
                for _ in range(8):
                    await asyncio.sleep(0)
        writer.close()

    async def main():
        source = await asyncio.start_server(in_pieces, "127.0.0.1", 0, ssl=tls)
        url = f"http{'s' * bool(tls)}://127.0.0.1:{source.sockets[0].getsockname()[1]}"
        chosen = read_settings({"UPSTREAM_BASE_URL": url})
        link = DenyingLink(chosen, lambda frame: seen.frames.append(json.loads(frame)))
        link.enforces = True
        relay = Relay(chosen, link, upstream := Upstream(chosen.upstream))
        server = web.Server(relay.answer)
        bridge = await asyncio.get_running_loop().create_server(server, "127.0.0.1", 0)
        address = f"http://127.0.0.1:{bridge.sockets[0].getsockname()[1]}{CHAT}"
        request = {"stream": True, "messages": [{"role": "user", "content": "hi"}]}
        async with source, bridge, aiohttp.ClientSession() as session:
            for _ in range(turns):
                async with session.post(address, json=request) as response:
                    seen.bodies.append(await response.read())
            await server.shutdown(0.01)
            await upstream.close()
        relay.turns.flush()
        await link.settled()

    def take_passed(shortcut, original=Shortcut.take_passed):
        seen.passed += (passed := original(shortcut))
        return passed

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Shortcut, "take_passed", take_passed)
        loops.run(asyncio.wait_for(main(), 20))
    return seen


def words(count):
    return [chat_event(content=f"w{number} ") for number in range(count)]


@pytest.mark.parametrize("is_secure", [False, True])
def test_words_take_it_and_are_still_the_answer(is_secure, tmp_path, monkeypatch):
    tls = None
    if is_secure:
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "ca.pem"))
    events = words(count := 2 * MOST_AT_A_TIME + 50)
    seen = relayed([*map(chunk, [*events, ENDING, b""])], tls, turns=2)
    assert seen.bodies == [b"".join(events) + ENDING] * 2 and seen.connections == 1
    assert seen.passed.count(b"data:") > count * 1.5
    assert seen.frames[-1]["last_assistant_message"] == "".join(f"w{n} " for n in range(count))


def test_what_took_it_is_part_of_an_estimate():
    pieces = [*map(chunk, [*words(100), b"data: [DONE]\n\n", b""])]
    one_by_one, at_once = relayed(pieces), relayed([b"".join(pieces)])
    outputs = [
        [frame["output"] for frame in seen.frames if frame["hook_event_name"] == "CostSample"]
        for seen in (one_by_one, at_once)
    ]
    assert one_by_one.passed and outputs == [[98], [98]]


def cut_anew(parts, random):
    """Mostly where they end already."""
    whole, ends = b"".join(parts), [*accumulate(map(len, parts))]
    changes = {random.choice(ends) + random.choice([0, 0, random.randint(-90, 9)]) for _ in "1234"}
    cuts = sorted(at for at in {*ends} ^ changes if 0 < at < len(whole))
    return [whole[start:end] for start, end in pairwise([0, *cuts, len(whole)])]


def test_however_a_stream_is_cut_it_keeps_its_order_and_its_denial():
    random, passed = Random(1), 0
    like_chunks = [b": ping\n\n\r\n:\n\n", b"3\r\n:\n\n\r\n:\n\n"]
    plain = [*words(12), *like_chunks, b": %b\n\n" % (b"x" * 2000)]
    for _ in range(100):
        events = [*words(1), *random.sample(plain, 9), call_event("", "Bash")]
        events += [*random.sample(plain, 4), call_event('{"command": "rm"}'), ENDING]
        seen = relayed(cut_anew([*map(chunk, [*cut_anew(events, random), b""])], random))
        [at_once] = relayed([chunk(b"".join(events)) + chunk(b"")]).bodies
        assert seen.bodies[0] == at_once
        assert b"denied_by_operator" in at_once and b"command" not in at_once
        passed += bool(seen.passed)
    assert passed > 70
