"""The ledger: prices, sums, and each request once."""

import csv
import json
import random
import sqlite3
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from hivewire.platform.clock import midnight
from tests.support.hive import until

MILLION = {"input": 10**6, "output": 0, "cache_read": 0, "cache_creation": 0}


def usd_by_model(hive):
    return {row["key"]: row["usd"] for row in hive.json("cost", "--by", "model")}


def test_price_order(cold_hive):
    hive = cold_hive
    hive.configure('[prices.Mine]\ninput = 7\noutput = 1\n[prices."local/*"]\ninput=0\noutput=0\n')
    hive.cli("up")
    figures = {"mine": 99, "local/x": 99, "gpt-4o": 1.5, "gpt-4o-mini": 0, "new": 0, "other": None}
    for model, usd in figures.items():
        hive.send("CostSample", model=model, usd=usd, **MILLION)
    expected = {"mine": 7, "local/x": 0, "gpt-4o": 1.5, "gpt-4o-mini": 0.15}
    assert usd_by_model(hive) == expected | {"new": None, "other": None}
    assert (hive.agent()["usd"], hive.agent()["unpriced"]) == (8.65, 2)
    assert "$8.65+?" in hive.cli("ps").stdout


def test_the_four_buckets_are_disjoint(hive):
    counts = {"input": 1000, "output": 100, "cache_read": 10_000, "cache_creation": 2000}
    hive.send("CostSample", model="claude-sonnet-4-5[1m]", estimated=True, **counts)
    [row] = hive.json("cost")
    assert row["usd"] == pytest.approx((1000 * 3 + 100 * 15 + 10_000 * 0.3 + 2000 * 3.75) / 1e6)
    assert row.items() >= (counts | {"requests": 1, "unpriced": 0, "estimated": 1}).items()


def test_no_price_is_unknown_until_one_is_configured(hive):
    hive.send("CostSample", model="homemade", **MILLION)
    assert hive.agent()["usd"] is None and "$0" not in hive.cli("cost").stdout
    hive.configure("[prices.homemade]\ninput = 2\noutput = 2\n")
    hive.cli("up")
    assert (usd_by_model(hive), hive.agent()["usd"]) == ({"homemade": 2}, 2)
    assert hive.agent()["unpriced"] == 0


def test_keys_and_periods(hive):
    hive.send("CostSample", usd=1, session_id="s1", cwd=str(hive.project))
    today = date.today()
    monday = today - timedelta(days=today.weekday())
    for by, key in {"project": "shop", "session": "s1", "day": today, "week": monday}.items():
        assert hive.json("cost", "--by", by)[0]["key"] == str(key)
    for flags in (["--since", "7d"], ["--since", "Today"], ["--until", today]):
        assert len(hive.json("cost", *flags)) == 1
    for flags in (["--until", "1h"], ["--until", "yesterday"], ["--since", "2999-01-01T00:00Z"]):
        assert hive.json("cost", *flags) == []


def test_csv_holds_no_formulas(hive):
    for model in ("=1+1", "+a", "-a", "@a", "\t=a", 'a,"b"'):
        hive.send("CostSample", model=model, usd=1)
    rows = csv.DictReader(hive.cli("cost", "--by", "model", "--csv").stdout.splitlines())
    assert {row["key"] for row in rows} == {"'=1+1", "'+a", "'-a", "'@a", "' =a", 'a,"b"'}


def reply_line(request, output):
    usage = {"input_tokens": 10, "output_tokens": output}
    message = {"id": f"msg_{request}", "model": "claude-sonnet-4-5", "usage": usage}
    row = {"type": "assistant", "requestId": request, "message": message}
    return json.dumps(row | {"timestamp": datetime.now(UTC).isoformat()}) + "\n"


def test_a_transcript_is_read_as_it_grows_and_each_reply_counts_once(hive):
    def counted():
        return [(row["requests"], row["output"]) for row in hive.op("cost")]

    def append(text):
        with transcript.open("a") as file:
            file.write(text)

    transcript = hive.root / "session.jsonl"
    hive.shim("UserPromptSubmit", {"transcript_path": str(transcript)})
    append(reply_line("a", 2) * 2 + 'not JSON "usage"\n["usage"]\n')
    assert counted() == [(1, 2)]
    last, next_one = reply_line("a", 400), reply_line("b", 7)
    append(last + next_one[:40])
    assert counted() == [(1, 400)]
    hive.kill_daemon()
    append(next_one[40:])
    hive.cli("up")
    hive.send("CostSample", sample_id="a", model="claude-sonnet-4-5", input=10, output=400)
    assert counted() == [(2, 407)]

    transcript.unlink()
    append(next_one + "".join(reply_line(f"c{number}", 1) for number in range(1000)))
    until(lambda: counted() == [(1002, 1407)])
    assert hive.agent()["usd"] == pytest.approx(hive.op("cost")[0]["usd"])


def test_the_rollup_agrees_with_the_rows_for_any_period(hive):
    hive.fill(3000)
    now, dice = time.time(), random.Random(1)
    with closing(sqlite3.connect(hive.paths.database)) as database:
        for _ in range(40):
            since = now - 86400 * dice.choice([0.3, 2, 300]) * dice.random()
            until = dice.choice([None, dice.uniform(since, now), midnight(date.today())])
            name, by = dice.choice([None, "a3"]), dice.choice(["agent", "model", "session", "week"])
            rows = hive.op("cost", name=name, by=by, since=since, until=until)
            query = "SELECT count(*) FROM ledger WHERE time >= ? AND time < ? AND agent_id LIKE ?"
            [expected] = database.execute(query, [since, until or now + 9, name or "%"]).fetchone()
            assert sum(row["requests"] for row in rows) == expected
            assert sum(row["usd"] for row in rows) == pytest.approx(expected * 0.01)
