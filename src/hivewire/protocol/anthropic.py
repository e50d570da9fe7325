"""Anthropic's `usage` object, which the bridge and Claude Code's transcripts both carry."""

from hivewire.protocol.jsonio import Json, count, table, tables


def billed(usage: Json) -> list[Json]:
    """Fields of a `Sample`: the request's own, and then those of each advisor that it has asked."""
    own = _counts(usage)
    own["web_searches"] = count(table(usage.get("server_tool_use")).get("web_search_requests"))
    own["speed"] = "fast" if usage.get("speed") == "fast" else None
    own["region"] = "us" if usage.get("inference_geo") == "us" else None
    found = [own]
    # These two kinds of step are billed, but left out of the top-level counts.
    for step in tables(usage.get("iterations")):
        if step.get("type") == "compaction":
            own |= {name: own[name] + amount for name, amount in _counts(step).items()}
        elif step.get("type") == "advisor_message":
            model = str(step.get("model") or "")[:200] or None
            found.append(_counts(step) | {"model": model, "region": own["region"]})
    return found


def _counts(usage: Json) -> Json:
    lasting = table(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")
    return {
        "input": count(usage.get("input_tokens")),
        "output": count(usage.get("output_tokens")),
        "cache_read": count(usage.get("cache_read_input_tokens")),
        "cache_creation": count(usage.get("cache_creation_input_tokens")),
        "cache_creation_1h": count(lasting),
    }
