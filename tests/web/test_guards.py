"""Who may use the daemon's port."""

import json
import re
import socket
from http.client import HTTPConnection

import pytest

from hivewire.api.operations import BY_NAME
from hivewire.web.routes import Dashboard
from tests.support.hive import bash, until


@pytest.fixture
def http(hive):
    address = hive.json("status")["url"].removeprefix("http://")

    def http(method, path, body=None, token=None, **headers):
        headers = {"Content_Type": "application/json", "Authorization": f"Bearer {token}"} | headers
        connection = HTTPConnection(address, timeout=20)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, None if method == "GET" else json.dumps(body or {}), named)
        return connection.getresponse()

    def sign_in(*options, **headers):
        code = hive.cli("open", *options).stdout.strip().partition("#code=")[2]
        return json.load(http("POST", "/api/sign-in", {"code": code}, **headers))["token"]

    http.sign_in, http.address = sign_in, address
    return http


def test_no_route_gives_data_or_acts_without_the_token(hive, http):
    hive.send("PreToolUse", agent="secret-agent", **bash("ls"))
    before = hive.events()
    for route in Dashboard(None, None, None).routes():
        names = ["app.js"] if "static" in route.path else BY_NAME
        for path in {re.sub(r"\{.*\}", name, route.path) for name in names}:
            response = http(route.method, path, {"who": None, "code": "guess"}, "guess")
            assert response.status == (200 if path in ("/", "/static/app.js") else 401), path
            assert b"secret-agent" not in response.read()
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
            assert not any(
                name.startswith(("Access-Control", "Set-Cookie")) for name in response.headers
            )
    assert hive.events() == before


def test_even_with_the_token(hive, http):
    token = http.sign_in("--print")
    assert not hive.files_containing(token)
    for headers in (
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Content_Type": "text/plain"},
    ):
        assert http("POST", "/api/op/pause", {"who": None}, token, **headers).status in (403, 415)
    assert http("GET", "/", Host="evil.example").status == 403
    assert http("GET", "/api/op/pause", token=token).status == 405
    assert http("GET", "/static/..%2Froutes.py").status == 404
    for name in (name for name, operation in BY_NAME.items() if not operation.for_page):
        assert http("POST", f"/api/op/{name}", token=token).status == 404
    assert hive.events() == []
    hive.cli("restart")
    assert (
        http("POST", "/api/op/pause", {"who": None}, token, Origin=f"http://{http.address}").status
        == 200
    )
    hive.send("Stop")
    assert "only the operator" in hive.error("open", "--print", env={"AGENT_ID": "bob"})


def test_a_paired_device_lasts_until_it_is_revoked(hive, http, upstream):
    assert "public_url" in hive.error("open", "--qr")
    assert http("GET", "/", Host="box.example").status == 403
    hive.configure(
        f'web.public_url = "https://box.example"\nnotify.urls = ["json://127.0.0.1:{upstream.port}"]'
    )
    front = {"Host": "box.example", "Origin": "https://box.example"}
    token = http.sign_in("--qr", "phone", **front)
    assert "█" in hive.cli("open", "--qr").stderr
    assert [device["name"] for device in hive.json("open", "--devices")] == ["phone"]
    hive.send("Notification", notification_type="idle_prompt")
    assert b"https://box.example/#/agent/bob" in until(lambda: upstream.requests)[0].body

    stream = http("GET", "/api/stream", token=token, **front)
    assert json.loads(stream.readline())["order"] == ["bob"]
    hive.cli("open", "--revoke", "phone")
    hive.send("Stop", agent="later")
    assert b"later" not in stream.read()
    assert http("GET", "/api/stream", token=token, **front).status == 401


def test_pairing_signs_nobody_out_and_revoking_ends_links_too(hive, http):
    hive.configure('web.public_url = "https://box.example"')
    tokens = [http.sign_in("--qr") for _ in range(2)]
    assert [device["name"] for device in hive.op("devices")] == ["phone", "phone-2"]
    assert [http("POST", "/api/op/caps", token=each).status for each in tokens] == [200, 200]
    code = hive.op("sign_in_link", device="tablet").partition("#code=")[2]
    hive.cli("open", "--revoke", "tablet")
    assert http("POST", "/api/sign-in", {"code": code}).status == 401
    assert "another name" in hive.error("open", "--qr", "Browsers")
    assert "another name" in hive.error("metrics", "phone")


def test_an_action_that_is_sent_again_happens_once(hive, http):
    hive.send("SessionStart")
    token = http.sign_in("--print")
    for key in ("one", "one", "two"):
        http(
            "POST", "/api/op/steer", {"who": "bob", "text": key}, token, Idempotency_Key=key
        ).read()
    assert hive.agent()["queued_steers"] == 2


def test_the_code_stays_off_the_browsers_command_line(hive):
    browser = hive.root / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {hive.root}/opened')
    browser.chmod(0o755)
    hive.cli("open", env={"BROWSER": str(browser)})
    assert (hive.root / "opened").read_text().strip() == (hive.paths.home / "open.html").as_uri()
    assert "#code=" in (hive.paths.home / "open.html").read_text()


def test_a_viewer_that_does_not_read_slows_no_hook(hive, http):
    host, port = http.address.split(":")
    with socket.socket() as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect((host, int(port)))
        token = http.sign_in("--print")
        headers = f"Host: {host}\r\nAuthorization: Bearer {token}"
        viewer.sendall(f"GET /api/stream HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        for number in range(300):
            assert (
                hive.send(
                    "PermissionRequest", agent=f"a{number % 30}", **bash(f"{number} " * 30_000)
                )
                == {}
            )
            hive.send("PostToolUse", agent=f"a{(number + 1) % 30}")


def test_a_client_that_hangs_up_in_mid_request_leaves_no_traceback(hive, http):
    host, port = http.address.split(":")
    headers = f"Host: {host}\r\nContent-Type: application/json\r\nContent-Length: 9"
    with socket.create_connection((host, int(port))) as client:
        client.sendall(f"POST /api/sign-in HTTP/1.1\r\n{headers}\r\n\r\n{{".encode())
        assert http("GET", "/").status == 200
    assert http("GET", "/").status == 200 and "Traceback" not in hive.paths.log.read_text()
