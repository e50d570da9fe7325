"""List prices: whose price a request gets, and fetching newer ones."""

import json
import random
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot

from hivewire.price_list import PriceList
from hivewire.protocol.usage import Sample
from tests.support.hive import bash, denial

LIST = PriceList(Path("/no/fetched/list"))
NOW = datetime(2027, 1, 2, 3, 45, tzinfo=UTC)


def price(model, **terms):
    sample = Sample(time=NOW.timestamp(), model=model, input=100_000, output=10_000, **terms)
    return (rates := LIST.rates_for(sample)) and round(rates.price_of(sample), 6)


def test_our_sums_are_the_librarys_for_every_model():
    dice, compared = random.Random(1), 0
    for name in [model.id for provider in get_snapshot().providers for model in provider.models]:
        if not (found := LIST.find(name, None, None)):
            continue
        counts = [dice.randrange(dice.choice([1000, 200_000])) for _ in range(4)]
        sample = Sample(time=NOW.timestamp(), model=name, web_searches=dice.randrange(3))
        sample.input, sample.output, sample.cache_read, sample.cache_creation = counts
        sample.cache_creation_1h = sample.cache_creation // 2
        sample.service_tier = dice.choice([None, "priority", "flex"])
        usage = Usage(
            input_tokens=sample.context_used,
            output_tokens=sample.output,
            cache_read_tokens=sample.cache_read,
            cache_write_tokens=sample.cache_creation,
            cache_write_1h_tokens=sample.cache_creation_1h,
            web_searches=sample.web_searches,
        )
        terms = sample.service_tier and {"service_tier": sample.service_tier}
        theirs = found.model.calc_price(
            usage, found.provider, genai_request_timestamp=NOW, price_context=terms
        )
        ours = LIST.rates_for(sample).price_of(sample)
        assert ours == pytest.approx(float(theirs.total_price)), name
        compared += 1
    assert compared > 500


@pytest.mark.parametrize(
    ("model", "terms", "usd"),
    [
        ("openai/gpt-4o", {"upstream": "https://gateway.example.com"}, 0.35),
        ("litellm_proxy/openai/GPT-4o", {"upstream": "http://localhost:4000"}, 0.35),
        ("anthropic/claude-sonnet-4-5", {}, 0.45),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 0.45),
        ("bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 0.495),
        ("deepseek-r1", {"upstream": "http://localhost:11434"}, None),
        ("deepseek-r1", {"upstream": "http://192.168.1.9:8000"}, None),
        ("deepseek-r1", {"provider": "ollama"}, None),
        ("ollama/deepseek-r1", {}, None),
        ("openai/gpt-oss-20b", {"upstream": "http://127.0.0.1:1234"}, None),
        ("gpt-5.5", {"service_tier": "priority"}, 2.0),
    ],
)
def test_whose_price_a_request_gets(model, terms, usd):
    assert price(model, **terms) == usd


def test_bedrock_and_copilot_have_prices_of_their_own():
    assert price("global.openai.gpt-6-sol") and price("deepseek-r1")
    assert LIST.find("gpt-5.4", None, "github-copilot").provider.id == "github-copilot"


@pytest.fixture
def mirror(tmp_path):
    """The URL of a file that is served from the test's folder."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}/prices.json"
        server.shutdown()


def test_an_update_prices_earlier_requests_and_frees_their_agent(hive, mirror, tmp_path):
    hive.send("CostSample", model="acme-9", input=10**6, cache_read=10**6, service_tier="flex")
    hive.cli("budget", "bob", "--usd", "5")
    advice = denial(hive.send("PreToolUse", **bash("ls")))
    assert "prices update" in advice and "cache_read" in advice
    assert "no price" in hive.error("prices", "acme-9") and "?" in hive.cli("prices").stdout

    assert "cannot fetch" in hive.error("prices", "update", "--url", mirror)
    for wrong in ("<html>", "[]", '{"providers": [1]}', "7"):
        (tmp_path / "prices.json").write_text(wrong)
        assert "no price list" in hive.error("prices", "update", "--url", mirror)
    flex = {"when": {"service_tier": "flex"}, "prices": {"input_mtok": 1}}
    model = {"id": "acme-9", "match": {"equals": "acme-9"}, "price_variants": [flex]}
    model["prices"] = {"input_mtok": 2, "output_mtok": 8, "cache_read_mtok": 0.25}
    odd = {"id": "odd", "match": {"equals": "odd"}, "prices": {"input_mtok": -100}}
    acme = {"id": "acme", "name": "Acme", "api_pattern": "https://acme", "models": [model, odd]}
    (tmp_path / "prices.json").write_text(json.dumps([acme]))
    assert "now have a price: 1" in hive.cli("prices", "update", "--url", mirror).stdout
    assert hive.agent()["usd"] == 1.25 and not denial(hive.send("PreToolUse", **bash("ls")))

    hive.cli("restart")
    [shown] = hive.json("prices", "acme-9")
    assert (shown["input"], shown["cache_read"], "the list of" in shown["source"]) == (
        2,
        0.25,
        True,
    )
    assert hive.json("prices", "gpt-4o")[0]["source"].startswith("genai-prices")
    assert "no price" in hive.error("prices", "odd")
    hive.configure('prices."acme*" = {input = 7, output = 7}')
    assert "config.toml" in hive.cli("prices", "acme-9").stdout
