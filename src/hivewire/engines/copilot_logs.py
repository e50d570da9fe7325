"""Usage and endings in the events that GitHub Copilot CLI keeps of a session."""

import re
from collections.abc import Iterator

from hivewire.engines import payloads
from hivewire.engines.last_words import Record, from_json_lines, text_in
from hivewire.protocol import jsonio
from hivewire.protocol.jsonio import Json, dig
from hivewire.protocol.usage import Answered, Finding, LogFacts, Sample, TurnEnded

USD_PER_NANO_CREDIT = 0.01 / 1e9
MAX_REQUESTS = 100_000  # that one running total can stand for

_WANTED = re.compile(
    rb'"(session\.(usage_record|error|start|resume|context_changed|shutdown|compaction_complete)'
    rb'|abort|permission\.completed|assistant\.message)"'
)
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


def read_line(line: bytes, facts: LogFacts) -> list[Finding]:
    if not _WANTED.search(line):
        return []
    row = jsonio.loads(line)
    time, data = payloads.seconds(row["timestamp"]), jsonio.table(row.get("data"))
    match row["type"]:
        case "session.start" | "session.resume" | "session.context_changed":
            place = data.get("context") or data
            facts.session_id = facts.session_id or data.get("sessionId")
            facts.folder, facts.branch = place.get("cwd") or facts.folder, place.get("branch")
        case "assistant.message":
            facts.replies += 1
        case "session.usage_record":
            facts.itemised, usage = True, data["usage"]
            facts.provider = None if usage.get("isByok") else "github-copilot"
            found = _sample(time, row["id"], usage, facts)
            facts.totals = {"": [found.context_used, found.output]}
            is_main = usage.get("interactionType") in (None, "conversation-agent")
            found.moves_gauge = is_main and not row.get("agentId")
            return [found]
        case "session.compaction_complete" if facts.itemised and data.get("compactionTokensUsed"):
            found = _sample(time, row["id"], data["compactionTokensUsed"], facts)
            has_a_record = facts.totals == {"": [found.context_used, found.output]}
            return [] if has_a_record else [found]
        case "session.shutdown" if not facts.itemised:
            return list(_from_totals(time, row["id"], data.get("modelMetrics") or {}, facts))
        case "permission.completed":
            return [Answered(time)]
        case "session.error" | "abort" if not row.get("agentId"):
            return [TurnEnded(time, "interrupted" if row["type"] == "abort" else "error")]
    return []


def _from_totals(time: float, event: str, metrics: Json, facts: LogFacts) -> Iterator[Sample]:
    """Older versions record only totals, at their exit. Those are spread evenly over the requests,
    so that none looks long enough for a higher price."""
    totals = {
        model: [
            int(amount or 0)
            for amount in (
                dig(each, "requests", "count"),
                each.get("totalNanoAiu"),
                *map(each["usage"].get, _COUNTS),
            )
        ]
        for model, each in metrics.items()
    }
    before = facts.totals if _goes_on_from(facts, totals) else {}
    facts.totals, facts.replies = totals, 0
    for model, now in totals.items():
        requests, *amounts = (a - b for a, b in zip(now, before.get(model, [0] * 6), strict=True))
        shares = min(max(requests, 1), MAX_REQUESTS) if any(amounts) else 0
        for n in range(shares):
            credits, *counts = (each // shares + (n < each % shares) for each in amounts)
            usage = dict(zip(_COUNTS, counts, strict=True), model=model)
            billed = {"copilotUsage": {"totalNanoAiu": credits}}
            yield _sample(time, f"{event} {model} {n}", usage | billed, facts)


def _goes_on_from(facts: LogFacts, totals: dict[str, list[int]]) -> bool:
    """After a resume, some versions go on counting, and some start again from nothing."""
    before, now = (sum(each[0] for each in them.values()) for them in (facts.totals, totals))
    return now >= before + facts.replies and all(
        model in totals and all(a >= b for a, b in zip(totals[model], earlier, strict=True))
        for model, earlier in facts.totals.items()
    )


def _sample(time: float, request: str, usage: Json, facts: LogFacts) -> Sample:
    nano_credits = dig(usage, "copilotUsage", "totalNanoAiu")
    read, written = usage.get("cacheReadTokens"), usage.get("cacheWriteTokens")
    return payloads.sample(
        time=time,
        sample_id=request,
        model=usage.get("model"),
        provider=facts.provider,
        input=payloads.uncached(usage["inputTokens"], read, written),
        output=usage.get("outputTokens"),
        cache_read=read,
        cache_creation=written,
        usd=nano_credits * USD_PER_NANO_CREDIT if nano_credits else None,
        context_size=usage.get("maxPromptTokens"),
    )


@from_json_lines
def read_backwards(row: Json) -> Iterator[Record]:
    time, data = payloads.seconds(row["timestamp"]), row["data"]
    if row.get("agentId") or data.get("parentToolCallId"):  # a subagent's
        return
    if row["type"] == "session.error":
        yield Record("error", f"{data.get('statusCode') or ''} {data['message']}", time)
    elif row["type"] in ("user.message", "assistant.message"):
        yield Record(
            "prompt" if row["type"] == "user.message" else "text", text_in(data["content"]), time
        )
        if data.get("toolRequests"):
            yield Record("call", "", time)
