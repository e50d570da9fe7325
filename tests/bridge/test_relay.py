"""The bridge as a plain reverse proxy."""

import gzip
import json
import socket
import ssl
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import IncompleteRead

import brotli
import psutil
import pytest
import trustme

from hivewire.bridge.codings import zstd
from tests.support.bridge import (
    CHAT,
    STREAM_HEAD,
    Proxy,
    RawServer,
    call_event,
    chat_event,
    chunk,
    head,
    whole,
)
from tests.support.hive import until
from tests.support.socks import SocksServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 7}
ENDING = chat_event("stop", USAGE) + b"data: [DONE]\n\n"
CODINGS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstd.compress,
}


@pytest.fixture
def proxy(hive, upstream):
    return Proxy(hive, upstream.url)


def test_any_method_status_path_and_size(hive, upstream):
    proxy = Proxy(hive, f"{upstream.url}/base/?version=1")
    body = bytes(range(256)) * 20_000
    for method, status in (("GET", 404), ("PUT", 302), ("DELETE", 500), ("POST", 201)):
        reply = whole(body, status, Location="/elsewhere", Set_Cookie="a=b")
        upstream.reply = lambda request, reply=reply: [reply]
        response = proxy.send("/a%2Fb//c?x=%20&y", body, method, Authorization="Bearer k", TE="x")
        assert (response.status, response.read()) == (status, body)
        assert response.headers["Set-Cookie"] == "a=b"
        sent = upstream.requests.pop()
        assert (sent.method, sent.target, sent.body) == (
            method,
            "/base/a%2Fb//c?x=%20&y&version=1",
            body,
        )
        assert set(sent.headers) == {"Host", "Authorization", "Content-Length", "Accept-Encoding"}
    assert not upstream.requests and not proxy.frames


def test_head_chunked_uploads_and_expect(proxy, upstream):
    upstream.reply = lambda request: [head(Content_Length=0 if request.body else 9)]
    assert proxy.send("/x", None, "HEAD").headers["Content-Length"] == "9"
    for target in ("/x", CHAT):
        assert proxy.send(target, iter([b"ab", b"cd"]), Expect="100-continue").status == 200
        assert upstream.requests[-1].body == b"abcd"


@pytest.mark.parametrize("connected", [True, False])
def test_each_event_goes_on_at_once_when_no_gate_could_apply(hive, upstream, connected):
    events = [b": ping\n\n", chat_event(content="a"), call_event("", "Bash"), call_event("{}")]
    arrived = threading.Semaphore(0)

    def in_lockstep(request):
        yield STREAM_HEAD
        for event in events:
            assert arrived.acquire(timeout=20)
            yield chunk(event)
        assert arrived.acquire(timeout=20)
        yield chunk(ENDING) + chunk(b"")

    upstream.reply = in_lockstep
    response = Proxy(hive, upstream.url, connected=connected).chat("hi")
    for event in [*events, ENDING]:
        arrived.release()
        assert response.read(len(event)) == event


@pytest.mark.parametrize("coding", CODINGS)
def test_compression_either_way(hive, proxy, upstream, coding):
    squeeze = CODINGS[coding]
    request = squeeze(b'{"messages": [{"role": "user", "content": "hi"}]}')
    document = squeeze(json.dumps({"model": "m", "usage": USAGE}).encode())
    upstream.reply = lambda request: [whole(document, Content_Encoding=coding)]
    response = proxy.send(body=request, Content_Encoding=coding)
    assert (response.read(), response.headers["Content-Encoding"]) == (document, coding)
    assert upstream.requests[-1].body == request
    assert proxy.emits("CostSample")["output"] == 7

    hive.cli("deny", "bob", "Bash")
    hive.cli("steer", "bob", "a steer")
    stream = squeeze(chat_event(content="x" * 3_000_000) + call_event("{}", "Bash") + ENDING)
    streamed = head(
        Content_Type="text/event-stream", Content_Encoding=coding, Content_Length=len(stream)
    )
    upstream.reply = lambda request: [streamed, stream[:50], stream[50:]]
    got = proxy.send(body=request, Content_Encoding=coding).read()
    assert b"denied_by_operator" in got and got.endswith(ENDING) and got.count(b"x") >= 3_000_000
    assert b"a steer" in upstream.requests[-1].body
    assert "Content-Encoding" not in upstream.requests[-1].headers


@pytest.mark.parametrize(
    ("api", "target", "code"),
    [
        ("openai", CHAT, None),
        ("anthropic", "/v1/messages", None),
        ("gemini", "/m:generateContent", 502),
    ],
)
def test_an_unreachable_upstream_is_a_502_in_the_apis_shape(hive, api, target, code):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        proxy = Proxy(hive, f"http://127.0.0.1:{unused.getsockname()[1]}", api)
        response = proxy.send(f"{target}?key=hunter2")
    error = json.load(response)["error"]
    assert (response.status, error["code"]) == (502, code)
    assert "refused" in error["message"] and "hunter2" not in error["message"]
    assert hive.reaches("idle")["stop_reason"] == "error"


@pytest.mark.parametrize("connected", [True, False])
def test_a_cut_stream_is_cut_for_the_cli_too(hive, upstream, connected):
    proxy, text = Proxy(hive, upstream.url, connected=connected), chat_event(content="a")
    for start in (STREAM_HEAD + chunk(text), head(Content_Type="text/event-stream") + text):
        upstream.reply = lambda request, start=start: [start, None]
        with pytest.raises(IncompleteRead):
            proxy.chat("hi").read()
    upstream.reply = lambda request: [head(Content_Length=99) + b"short", None]
    with pytest.raises(IncompleteRead):
        proxy.send("/other").read()
    upstream.reply = lambda request: [head(Content_Type="text/event-stream") + ENDING, None]
    assert proxy.chat("hi").read() == ENDING


@pytest.mark.parametrize(
    ("start", "reason"),
    [
        (b"HTTP/1.1 400 No\r\nContent-Length: 9\r\n\r\n{", "error"),
        (STREAM_HEAD + chunk(chat_event(content="a") + b"data: [DONE]\n\n"), "done"),
    ],
)
def test_a_hang_up_after_all_that_matters_is_no_interruption(hive, proxy, upstream, start, reason):
    def until_hung_up_on(request):
        yield start
        request.socket.recv(1)

    upstream.reply = until_hung_up_on
    response = proxy.chat("hi")
    response.read(1 if reason == "error" else len(chat_event(content="a")) + 14)
    response.connection.sock.shutdown(socket.SHUT_RDWR)
    assert hive.reaches("idle")["stop_reason"] == reason


def test_a_hang_up_closes_the_upstream_and_keeps_the_usage(hive, proxy, upstream):
    closed, first = threading.Event(), chat_event(usage=USAGE, content="a")

    def until_hung_up_on(request):
        yield STREAM_HEAD + chunk(first)
        request.socket.recv(1)
        closed.set()

    upstream.reply = until_hung_up_on
    response = proxy.chat("hi")
    response.read(len(first))
    response.connection.sock.shutdown(socket.SHUT_RDWR)
    assert closed.wait(20)
    assert hive.reaches("idle")["stop_reason"] == "interrupted"
    assert hive.op("cost")[0]["output"] == 7


def named(kind, **fields):
    return b"event: %b\ndata: %b\n\n" % (
        kind.encode(),
        json.dumps({"type": kind, **fields}).encode(),
    )


BUSY, WORD = {"message": "Overloaded"}, "word " * 8
STREAMS = {  # by path: the opening, some words and an error
    CHAT: (
        chat_event(),
        chat_event(content=WORD),
        b"data: %b\n\n" % json.dumps({"error": BUSY}).encode(),
    ),
    "/v1/responses": (
        named("response.created", response={"model": "m", "status": "in_progress"}),
        named("response.output_text.delta", delta=WORD),
        named("response.failed", response={"status": "failed", "error": BUSY}),
    ),
    "/v1/messages": (
        named(
            "message_start",
            message={"model": "m", "usage": {"input_tokens": 9, "output_tokens": 1}},
        ),
        named("content_block_delta", delta={"text": WORD}),
        named("error", error=BUSY),
    ),
}


@pytest.mark.parametrize("path", STREAMS)
def test_a_stream_that_breaks_off_is_an_error_and_its_words_are_paid_for(hive, upstream, path):
    proxy = Proxy(hive, upstream.url, "anthropic" if "messages" in path else "openai")
    (opening, word, error), request = STREAMS[path], b'{"stream":true}'
    endings = {"Overloaded": [chunk(error), chunk(b"")], "complete": [chunk(b"")], "cut": [None]}
    for number, (cause, ending) in enumerate(endings.items(), 1):
        reply = [STREAM_HEAD, chunk(opening + word * 100), *ending]
        upstream.reply = lambda request, reply=reply: reply
        with suppress(IncompleteRead):
            proxy.send(path, request).read()
        stop = proxy.emits("Stop", number)
        assert stop["stop_reason"] == "error" and cause in stop["error"]
    samples = [(each["output"], each["estimated"]) for each in proxy.named("CostSample")]
    assert samples == [(1, False)] * ("messages" in path) + [(1000, True)] * 2


def test_a_hang_up_after_an_error_is_that_error(proxy, upstream):
    def until_hung_up_on(request):
        yield STREAM_HEAD + chunk(error)
        request.socket.recv(1)

    upstream.reply, error = until_hung_up_on, STREAMS[CHAT][2]
    response = proxy.chat("hi")
    response.read(len(error))
    response.connection.sock.shutdown(socket.SHUT_RDWR)
    assert proxy.emits("Stop")["error"] == "Overloaded" and not proxy.named("CostSample")


def test_no_upgrade_gets_round_the_gates(proxy, upstream):
    assert (
        proxy.send("/v1/responses", None, "GET", Upgrade="websocket", Connection="Upgrade").status
        == 426
    )
    assert not upstream.requests
    response = proxy.send(body=b'{"a": 1}', Upgrade="h2c", Connection="Upgrade, HTTP2-Settings")
    assert (response.status, upstream.requests[0].body) == (200, b'{"a": 1}')
    assert "Upgrade" not in upstream.requests[0].headers


def test_pages_and_odd_targets_are_refused(proxy, upstream):
    for headers in ({"Origin": "null"}, {"Host": "evil.example"}, {"Sec_Fetch_Site": "cross-site"}):
        assert proxy.send(**headers).status == 403
    own = f"127.0.0.1:{upstream.port}"
    for method, target in (("GET", f"http://{own}/"), ("CONNECT", own), ("GET", "/a/%2e%2e/b")):
        assert proxy.send(target, None, method, Host=own).status == 400
    assert not upstream.requests


def test_a_malformed_request_puts_no_key_in_the_log(proxy):
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        client.sendall(b"GET /?key=hunter2 HTTP/1.1\r\nAuthorization hunter2\r\n\r\n")
        assert b" 400 " in client.recv(99)
    proxy.process.terminate()
    assert proxy.process.wait() == 0 and "hunter2" not in proxy.process.stderr.read()


def test_tls_is_checked_and_the_users_proxy_and_ca_are_honoured(hive, upstream):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(bundle := hive.root / "ca.pem")
    with RawServer(tls) as secure:
        assert b"not trusted" in Proxy(hive, secure.url).send().read()
        for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"):
            assert Proxy(hive, secure.url, env={name: str(bundle)}).send().status == 200

        upstream.reply = lambda request: [whole(b"", 407)]
        env = {"HTTPS_PROXY": upstream.url, "SSL_CERT_FILE": str(bundle)}
        assert b"407" in Proxy(hive, secure.url, env=env).send().read()
        assert (upstream.requests[0].method, upstream.requests[0].target) == (
            "CONNECT",
            secure.url[8:],
        )
        assert Proxy(hive, secure.url, env=env | {"NO_PROXY": "127.0.0.1"}).send().status == 200


def test_it_takes_the_route_that_curl_would(hive, upstream):
    def status(url=upstream.url, **env):
        return Proxy(hive, url, env=env).send().status

    with SocksServer() as socks:
        assert status(ALL_PROXY=f"socks5://{socks.address}") == 200
        named = upstream.url.replace("127.0.0.1", "api.test")
        assert status(named, http_proxy=f"socks5h://{socks.address}") == 200
        assert status(all_proxy=f"socks5://{socks.address}", NO_PROXY="a.test, 127.0.0.0/8") == 200
        assert socks.asked == ["127.0.0.1", "api.test"]
    gone = Proxy(hive, upstream.url, env={"ALL_PROXY": f"socks5://{socks.address}"}).send()
    assert gone.status == 502 and b"SOCKS proxy" in gone.read()
    env = {"UPSTREAM_BASE_URL": upstream.url, "ALL_PROXY": "gopher://127.0.0.1"}
    assert "gopher proxy is not supported" in hive.error("proxy", env=env)


def test_a_slow_reader_holds_the_upstream_back_and_memory_stays_flat(proxy, upstream):
    block, sent = chat_event(content="x" * 900) * 1000, []

    def flood(request):
        yield STREAM_HEAD
        for _ in range(100):
            yield chunk(block)
            sent.append(time.monotonic())
        yield chunk(ENDING) + chunk(b"")

    upstream.reply = flood
    bridge = psutil.Process(proxy.process.pid)
    before = bridge.memory_info().rss
    response = proxy.chat("hi")
    until(lambda: sent and time.monotonic() - sent[-1] > 0.3)
    assert len(sent) < 50
    size = sum(map(len, iter(lambda: response.read(1 << 20), b"")))
    assert size == 100 * len(block) + len(ENDING)
    assert bridge.memory_info().rss - before < 20e6


def test_64_streams_at_once_stall_none(proxy, upstream):
    together = threading.Barrier(64)

    def all_at_once(request):
        yield STREAM_HEAD + chunk(call_event("{}", "Bash"))
        together.wait(30)
        yield chunk(ENDING) + chunk(b"")

    upstream.reply = all_at_once
    with ThreadPoolExecutor(64) as pool:
        bodies = set(pool.map(lambda _: proxy.chat("hi").read(), range(64)))
    assert bodies == {call_event("{}", "Bash") + ENDING}


def test_bad_settings_are_named(cold_hive):
    url = {"UPSTREAM_BASE_URL": "https://api.example"}
    assert "UPSTREAM_BASE_URL" in cold_hive.error("proxy", env={"UPSTREAM_BASE_URL": "api.example"})
    assert "HIVE_PROXY_API" in cold_hive.error("proxy", env=url | {"HIVE_PROXY_API": "soap"})
    assert "AGENT_ID" in cold_hive.error("proxy", env=url | {"HIVE_SOCK": "/x"})
