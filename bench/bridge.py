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
from urllib.parse import urlsplit

import certifi
import psutil

from bench.measure import fresh_hive, medians, row, table
from tests.support.bridge import TOOLS
from tests.support.hive import until
from tests.support.ports import free_port, listens
from tools.install_clis import TOOLS as TOOLS_FOLDER
from tools.install_clis import install_python_program

PEERS = {"mitmproxy": "mitmproxy==12.3.2", "litellm": "litellm[proxy]==1.108.22"}
KEY = f"sk-{secrets.token_hex(32)}"  # LiteLLM wants one

# The request's bytes, the reply's events, how many come at once, milliseconds between, and rounds.
WORKLOADS = {
    "An agent's turn: a 400 KB request, 1,000 events in bursts of 40": (400_000, 1000, 40, 1, 150),
    "The same, with the events 1 ms apart": (400_000, 1000, 1, 1, 5),
    "The same, with all the events at once": (400_000, 1000, 2000, 0, 300),
    "A tiny request: 5 events": (0, 5, 10, 0, 600),
    "Ten times a turn: 4 MB, 10,000 events at once": (4_000_000, 10_000, 20_000, 0, 30),
}
LEAST_ROUNDS = 5  # for the slow peers


def request_for(size, events, burst, pace):
    """170 messages in 400 KB, with escapes and accents."""
    text = 'def parse(line):\n\treturn line.split("=", 1)  # clé, größe → "\\d"\n' * 30
    history = [{"role": role, "content": text} for role in ("user", "assistant")] * (size // 4700)
    messages = [*history, {"role": "user", "content": "go on"}]
    fields = {"model": "gpt-4o", "seed": events, "n": burst, "temperature": pace, "stream": True}
    body = json.dumps(fields | {"tools": TOOLS, "messages": messages}, ensure_ascii=False).encode()
    headers = {"Host": "127.0.0.1", "Authorization": f"Bearer {KEY}", "Content-Length": len(body)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    head = f"/v1/chat/completions HTTP/1.1\r\n{lines}Content-Type: application/json\r\n\r\n"
    return head.encode() + body


class Target:
    """The client only looks for the reply's end, so that its own work hides nothing."""

    def __init__(self, port, process=None, prefix=""):
        self.port, self.process = port, process and psutil.Process(process.pid)
        self._start = f"POST {prefix}".encode()

    def connect(self):
        self._socket = socket.create_connection(("127.0.0.1", self.port))

    def turn(self, request):
        self._socket.sendall(self._start + request)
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
        """With that of its keeper, which is its parent."""
        parent = self.process.parent()
        family = [self.process, *[parent] * ("hivewire.bridge" in parent.cmdline())]
        statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in family)
        return sum(int(re.search(r"VmHWM:\s*(\d+)", each)[1]) for each in statuses) * 1.024e-3


def launched_bridge(hive, url):
    """As `run` starts one, with its keeper."""
    way = ("--bridge", "openai", "--upstream", url, "--base-url-env", "ITS_URL")
    agent = psutil.Process(hive.start("run", "--name", "bob", *way, "sleep", "9999").pid)
    bridge = psutil.Process(until(lambda: hive.agent().get("bridge_pid")))
    until(lambda: agent.name() == "sleep")
    address = urlsplit(agent.environ()["ITS_URL"])
    return Target(address.port, bridge, address.path)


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
        "hivewire": launched_bridge(hive, url),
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
                figures |= measure(
                    direct, {name: targets[name]}, request, max(rounds // 30, LEAST_ROUNDS)
                )
            table(title, "Added latency", "CPU per turn", "Peak memory")
            for name, (latency, cpu, memory) in figures.items():
                row(name, f"{latency:.2f} ms", f"{cpu:.2f} ms", f"{memory:.0f} MB")
            pairs = zip(figures["hivewire"], figures["relay.cjs"], strict=True)
            row("**hivewire / relay.cjs**", *(f"{ours / theirs:.2f}" for ours, theirs in pairs))
