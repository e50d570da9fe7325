"""A model API that costs next to nothing. The request's `seed` is how many events to send, its
`n` how many at a time, and its `temperature` how many milliseconds to leave between those."""

import json
import re
import time
from functools import cache

from tests.support.bridge import STREAM_HEAD, RawServer, chunk


@cache
def chunks(events):
    def event(choices, usage=None):
        fields = {"id": "chatcmpl-" + "x" * 29, "object": "chat.completion.chunk", "created": 1}
        fields |= {"model": "gpt-4o", "system_fingerprint": "fp_0123456789"}
        text = json.dumps(fields | {"choices": choices, "usage": usage}, separators=(",", ":"))
        return chunk(f"data: {text}\n\n".encode())

    def choice(finish_reason=None, **delta):
        return [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}]

    usage = {
        "prompt_tokens": 100_000,
        "completion_tokens": events,
        "total_tokens": 100_000 + events,
    }
    ending = event(choice("stop")) + event([], usage) + chunk(b"data: [DONE]\n\n") + chunk(b"")
    words = (event(choice(content=f" w{number}")) for number in range(events))
    return [STREAM_HEAD, *words, ending]


def reply(request):
    server.requests.clear()
    events, burst, pace = (
        float(re.search(rb'"%b": ?([\d.]+)' % name, request.body)[1])
        for name in (b"seed", b"n", b"temperature")
    )
    parts, began = chunks(int(events)), time.monotonic()
    for number, at in enumerate(range(0, len(parts), int(burst))):
        time.sleep(max(began + number * pace / 1000 - time.monotonic(), 0))
        yield b"".join(parts[at : at + int(burst)])


if __name__ == "__main__":
    server = RawServer()
    server.reply = reply
    print(server.port, flush=True)
    server.serve_forever()
