"""Recorded responses of real providers. They are outside data, and skipped where absent."""

import asyncio
import json
import random
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hivewire.bridge import dialects
from hivewire.bridge.dialects.base import DENIED_TOOL
from hivewire.bridge.tap import Tap
from hivewire.daemon.usage.prices import Prices
from hivewire.platform.paths import HivePaths
from hivewire.protocol.usage import Sample
from tests.support.bridge import Proxy, chunk, head
from tests.support.hive import until

SHARED = Path(__file__).resolve().parents[3] / "shared"
FOLDERS = sorted(path.parent for path in SHARED.glob("wire/*/*/case.json"))
BUCKETS = ("input", "output", "cache_read", "cache_creation")
pytestmark = pytest.mark.skipif(not FOLDERS, reason="the recorded responses are not here")
every_case = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def load(folder):
    case = json.loads((folder / "case.json").read_text())
    case["api"] = case["dialect"].partition("-")[0]
    return case, (folder / "response.body").read_bytes()


def pieces(body, seed):
    dice, at = random.Random(seed), 0
    while at < len(body):
        size = seed if seed in (1, 10**9) else dice.choice([1, 2, 7, 100, 3000])
        yield body[at : (at := at + size)]


def through_a_tap(case, chunks, denial=lambda call: None):
    path = case["path"].partition("?")[0]
    dialect = next(each for each in dialects.BY_API[case["api"]] if each.paths.search(path))
    tap, out = Tap(dialect.reader(), lambda call: False), b""
    for data in [*chunks, None]:
        tap.finish() if data is None else tap.feed(data)
        for call in tap.due():
            tap.decide(call, denial(call))
        out += tap.take()
    assert not tap.unreadable
    return tap.reader, out


def calls_of(reader):
    return [{"name": call.name, "input": call.input} for call in reader.calls]


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    prices = Prices(HivePaths(tmp_path_factory.mktemp("hive")))
    asyncio.run(prices.load_list())
    return prices


@every_case
def test_it_is_read_right_however_it_is_cut(folder, prices):
    case, body = load(folder)
    expect = case["expect"]
    if case["status"] != 200:
        return
    for seed in (1, 2, 3, 10**9):
        reader, out = through_a_tap(case, pieces(body, seed))
        assert out == body
        usage = reader.usage and {bucket: getattr(reader.usage, bucket) for bucket in BUCKETS}
        assert (reader.model, usage, reader.failed) == tuple(
            expect[key] for key in ("model", "usage", "error")
        )
        assert calls_of(reader) == expect["tool_calls"]
    if expect["usd"] is not None:
        sample = Sample(
            time=datetime(2027, 1, 1, 12, tzinfo=UTC).timestamp(),
            upstream=f"https://{case['upstream_host']}",
            **{name: getattr(reader, name) for name in ("model", "usd", "service_tier")},
            **asdict(reader.usage),
        )
        assert prices.of(sample) == pytest.approx(expect["usd"])


@every_case
def test_denying_one_call_leaves_its_siblings_and_the_usage(folder):
    case, body = load(folder)
    expected = case["expect"]["tool_calls"]
    for denied, call in enumerate(expected):
        verdicts = iter("no" if number == denied else None for number in range(99))
        before, out = through_a_tap(case, pieces(body, 2), lambda _, rest=verdicts: next(rest))
        after, _ = through_a_tap(case, [out])
        stand_in = {"name": DENIED_TOOL, "input": {"tool": call["name"], "reason": "no"}}
        assert calls_of(after) == [*expected[:denied], stand_in, *expected[denied + 1 :]]
        assert (after.usage, after.finish_reason) == (before.usage, before.finish_reason)


@pytest.mark.parametrize("mode", ["alone", "ungated", "with a rule"])
def test_every_case_passes_a_real_bridge_byte_for_byte(hive, upstream, mode):
    if mode == "with a rule":
        hive.cli("deny", "--all", "Bash(shutdown*)")
    proxies = {api: Proxy(hive, upstream.url, api, mode != "alone") for api in dialects.BY_API}
    for folder in FOLDERS:
        case, body = load(folder)
        proxy, expect, request = proxies[case["api"]], case["expect"], folder / "request.json"
        kind = {"Content_Type": case["content_type"]} if case["content_type"] else {}
        reply = [head(case["status"], Transfer_Encoding="chunked", **kind)]
        reply += map(chunk, [*pieces(body, 4), b""])
        upstream.reply = lambda request, reply=reply: reply
        proxy.frames.clear()

        response = proxy.send(case["path"], request.read_bytes())
        assert (response.status, response.read()) == (case["status"], body), folder
        sent = upstream.requests[-1]
        assert (sent.target, sent.body) == (case["path"], request.read_bytes())
        if expect["usage"] or not expect["error"]:
            sample = proxy.emits("CostSample")
            assert sample["estimated"] == (expect["usage"] is None)
            assert sample.items() >= (expect["usage"] or {}).items()
        used = [{"name": f["tool_name"], "input": f["tool_input"]} for f in proxy.named("ToolUse")]
        assert used == expect["tool_calls"]
    if mode != "alone":
        billed = [
            c for c in (load(f)[0]["expect"] for f in FOLDERS) if c["usage"] or not c["error"]
        ]
        until(lambda: hive.op("cost")[0]["requests"] == len(billed))
