"""What a bridge adds to a model request, beside three other proxies."""

import json
import re
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import certifi
import psutil

from bench.measure import fresh_hive, medians, row, table
from tests.support.bridge import TOOLS
from tests.support.hive import HIVEWIRE, until
from tests.support.ports import free_port, listens
from tools.install_clis import TOOLS as TOOLS_FOLDER
from tools.install_clis import install_python_program

PEERS = {"mitmproxy": "mitmproxy==12.3.2", "litellm": "litellm[proxy]==1.108.22"}
KEY = f"sk-{secrets.token_hex(32)}"  # LiteLLM wants one

# The request's bytes, the reply's events, milliseconds between them, and rounds.
WORKLOADS = {
    "An agent's turn: 400 KB request, 1,000 events at once": (400_000, 1000, 0, 300),
    "The same, with the events 1 ms apart": (400_000, 1000, 1, 5),
    "A tiny request: 5 events": (0, 5, 0, 600),
    "Ten times a turn: 4 MB, 10,000 events": (4_000_000, 10_000, 0, 30),
}


def request_for(size, events, pace):
    text = 'def parse(line):\n    return line.split("=", 1)  # key, value\n' * 30
    history = [{"role": role, "content": text} for role in ("user", "assistant")] * (size // 4000)
    messages = [*history, {"role": "user", "content": "go on"}]
    fields = {"model": "gpt-4o", "seed": events, "temperature": pace, "stream": True}
    body = json.dumps(fields | {"tools": TOOLS, "messages": messages}).encode()
    headers = {"Host": "127.0.0.1", "Authorization": f"Bearer {KEY}", "Content-Length": len(body)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    head = f"POST /v1/chat/completions HTTP/1.1\r\n{lines}Content-Type: application/json\r\n\r\n"
    return head.encode() + body


class Target:
    """The client only looks for the reply's end, so that its own work hides nothing."""

    def __init__(self, port, process=None):
        self.port, self.process = port, process and psutil.Process(process.pid)

    def connect(self):
        self._socket = socket.create_connection(("127.0.0.1", self.port))

    def turn(self, request):
        self._socket.sendall(request)
        tail = self._socket.recv(1 << 20)
        assert tail.startswith(b"HTTP/1.1 200"), tail[:900]
        while not tail.endswith(b"\r\n0\r\n\r\n"):
            part = self._socket.recv(1 << 20)
            assert part
            tail = tail[-8:] + part[-16:]

    def cpu_ms(self):
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6

    def peak_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1.024e-3


def peer_program(peer, program):
    if not (path := TOOLS_FOLDER / peer / "bin" / program).exists():
        install_python_program(TOOLS_FOLDER / peer, PEERS[peer], ">=3.12")
    return path


def start_targets(stack, hive):
    def start(command, port=None, **env):
        output = subprocess.DEVNULL if port else subprocess.PIPE
        child = subprocess.Popen(
            command, env=hive.env | env, stdout=output, stderr=subprocess.DEVNULL
        )
        stack.callback(child.wait)
        stack.callback(child.kill)
        if port:
            until(partial(listens, port), 120)
        else:
            port = int(re.search(rb"\d+", child.stdout.readline())[0])
        return Target(port, child)

    direct = start([sys.executable, "-m", "bench.upstream"])
    url = f"http://127.0.0.1:{direct.port}"
    wired = {"UPSTREAM_BASE_URL": url, "HIVE_SOCK": str(hive.paths.socket)}
    relay = [shutil.which("node"), Path(__file__).parent / "baseline/relay.cjs"]
    mitm = [peer_program("mitmproxy", "mitmdump"), "-q", "--mode", f"reverse:{url}"]
    mitm += ["--set", "stream_large_bodies=1", "--listen-host", "127.0.0.1", "-p"]
    lite = [
        peer_program("litellm", "litellm"),
        "--model",
        "openai/gpt-4o",
        "--api_base",
        f"{url}/v1",
    ]
    lite += ["--host", "127.0.0.1", "--port"]
    offline = {"OPENAI_API_KEY": "dummy", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    offline |= {"LITELLM_MASTER_KEY": KEY, "SSL_CERT_FILE": certifi.where()}
    return direct, {
        "relay.cjs": start(relay, AGENT_ID="relay", **wired),
        "hivewire": start([HIVEWIRE, "proxy"], AGENT_ID="bob", **wired),
        "mitmproxy": start([*mitm, str(port := free_port())], port),
        "LiteLLM": start([*lite, str(port := free_port())], port, **offline),
    }


def measure(direct, targets, request, rounds):
    everyone = [direct, *targets.values()]
    jobs = [partial(target.turn, request) for target in everyone]
    for target in everyone:
        target.connect()
    medians(rounds // 5 + 1, *jobs)  # lets Node's compiler warm up
    before = [target.cpu_ms() for target in targets.values()]
    base, *times = medians(rounds, *jobs)
    return {
        name: (time - base, (target.cpu_ms() - cpu) / (rounds + 2), target.peak_mb())
        for (name, target), time, cpu in zip(targets.items(), times, before, strict=True)
    }


def main():
    with fresh_hive() as hive, ExitStack() as stack:
        hive.cli("deny", "--all", "Bash(git push*)")
        direct, targets = start_targets(stack, hive)
        for title, (*shape, rounds) in WORKLOADS.items():
            request, figures = request_for(*shape), {}
            quick = {name: targets[name] for name in ("relay.cjs", "hivewire")}
            figures |= measure(direct, quick, request, rounds)
            for name in ("mitmproxy", "LiteLLM"):
                figures |= measure(direct, {name: targets[name]}, request, max(rounds // 30, 1))
            table(title, "Added latency", "CPU per turn", "Peak memory")
            for name, (latency, cpu, memory) in figures.items():
                row(name, f"{latency:.2f} ms", f"{cpu:.2f} ms", f"{memory:.0f} MB")
            pairs = zip(figures["hivewire"], figures["relay.cjs"], strict=True)
            row("**hivewire / relay.cjs**", *(f"{ours / theirs:.2f}" for ours, theirs in pairs))
