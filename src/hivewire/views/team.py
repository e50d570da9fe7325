"""The team's members, agents and caps as they are shown. A colleague's text is only ever text."""

import msgspec

from hivewire import text
from hivewire.api.results import CapView, TeamAgent, TeamHive, TeamMember
from hivewire.protocol.team import HeardHive, Member, Overview, SharedFloor
from hivewire.views.spending import amount_text

SILENT_SECONDS = 60
FORGOTTEN_SECONDS = 14 * 86400  # after which a hive is not shown, if its member has a later one

_floors = msgspec.json.Decoder(SharedFloor)


def _floor(hive: HeardHive) -> SharedFloor | None:
    try:
        return _floors.decode(hive.agents)
    except (msgspec.DecodeError, RecursionError):
        return None


def _hives(member: Member) -> list[HeardHive]:
    kept = [hive for hive in member.hives if not hive.has_left and hive.age < FORGOTTEN_SECONDS]
    return kept or member.hives[:1]


def _state(hive: HeardHive) -> str:
    return "left" if hive.has_left else "silent" if hive.age > SILENT_SECONDS else "online"


def _hive(hive: HeardHive, now: float) -> TeamHive:
    floor = _floor(hive)
    return {
        "host": hive.host,
        "version": hive.release,
        "state": _state(hive),
        "heard": now - hive.age,
        "agents": len(floor.agents) + floor.left_out if floor else None,
        "left_out": floor.left_out if floor else 0,
    }


def members(overview: Overview, now: float) -> list[TeamMember]:
    found: list[TeamMember] = []
    for member in overview.members:
        hives = [_hive(hive, now) for hive in _hives(member)]
        state = "removed" if member.is_removed else hives[0]["state"] if hives else "invited"
        found.append(
            {
                "name": member.name,
                "state": state,
                "heard": hives[0]["heard"] if hives else None,
                "usd": round(member.usd, 9),
                "unpriced": member.unpriced,
                "cost_text": text.dollars(member.usd, member.unpriced),
                "hives": hives,
            }
        )
    return found


def agents(overview: Overview, now: float) -> list[TeamAgent]:
    """Those who wait come first, and those of silent hives last."""
    found: list[TeamAgent] = [
        {
            "user": member.name,
            "host": hive.host,
            "silent": _state(hive) == "silent",
            "heard": now - hive.age,
            "agent_id": agent.agent_id,
            "project": agent.project,
            "engine": agent.engine,
            "model": agent.model,
            "state": agent.state,
            "since": now - hive.age - agent.seconds,
            "marks": agent.marks,
            "context": {"used": agent.context_used, "size": agent.context_size},
            "usd": agent.usd,
            "unpriced": agent.unpriced,
            "cost_text": text.dollars(agent.usd, agent.unpriced),
        }
        for member in overview.members
        for hive in _hives(member)
        if (floor := _floor(hive))
        for agent in floor.agents
    ]
    return sorted(
        found, key=lambda a: (a["silent"], a["state"] != "waiting", a["user"], a["agent_id"])
    )


def caps(overview: Overview, resets_at: float) -> list[CapView]:
    found: list[CapView] = []
    for cap in overview.caps:
        spenders = [m for m in overview.members if cap.kind == "team" or m.name == cap.member]
        is_counted = cap.kind in ("team", "member") and cap.unit in ("usd", "tokens")
        used = round(sum(getattr(each, cap.unit) for each in spenders), 9) if is_counted else None
        who = {"team": "the team", "each": "each member", "offline": "each hive"}
        found.append(
            {
                "agent_id": None,
                "project_root": None,
                "who": who.get(cap.kind, f"member {cap.member}"),
                "unit": cap.unit,
                "cap": cap.amount,
                "used": used,
                "period": "offline" if cap.kind == "offline" else "day",
                "resets_at": None if cap.kind == "offline" else resets_at,
                "cap_text": amount_text(cap.unit, cap.amount),
                "used_text": None if used is None else amount_text(cap.unit, used),
                "source": "team",
            }
        )
    return found
