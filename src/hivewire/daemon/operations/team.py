"""Operations on the team. Agents may not look at it: a colleague's text must not reach a model."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, TypeVar

from hivewire import team as remote
from hivewire import text
from hivewire.api import operations as api
from hivewire.api.results import (
    Breakdown,
    CapView,
    CostRow,
    TeamKey,
    TeamPage,
    TeamStanding,
    TeamView,
)
from hivewire.daemon.operations.registry import Context, handles
from hivewire.daemon.team import sharing
from hivewire.daemon.team.syncing import check_zone
from hivewire.errors import HiveError
from hivewire.platform.loops import aside
from hivewire.protocol.rule import Action, check_rule, parse_rule
from hivewire.protocol.team import CapKind, Hello, Overview
from hivewire.protocol.values import Count, Dollars, FilePath, Label, Time
from hivewire.views import periods, spending
from hivewire.views import team as views

if TYPE_CHECKING:
    from hivewire.team.address import Address
    from hivewire.team.database import Connection

Answer = TypeVar("Answer")

SET_UP_SECONDS = 300  # since a migration may have much to do
SOON = "Every hive that is online has it within 30 s."
PAGE_KEYS: tuple[TeamKey, ...] = ("user", "project", "model")


async def _join(context: Context, where: "Address") -> list[str]:
    def greet() -> tuple[Hello, bool]:
        with remote.database.connected(where) as connection:
            return remote.database.greet(connection, None), connection.pgconn.ssl_in_use

    link, (hello, is_encrypted) = context.watcher.team, await aside(greet)
    await link.join(where, hello)
    role, line = ", its admin" * hello.is_admin, "over TLS" if is_encrypted else "without TLS"
    lines = [f"Joined the team in {remote.address.title(where)} as {hello.member}{role}, {line}."]
    try:
        await link.sync()
    except HiveError as error:
        lines.append(f"But the first exchange has failed, and will be tried again: {error}")
    lines.append(
        f"Its days are those of {hello.zone}. For its gates, see: hivewire rules, or budget"
    )
    lines += ["The team is paused."] * bool(link.team.gates.switches)
    return lines + sharing.WHAT_IS_SHARED


@handles(api.team_init)
async def team_init(
    context: Context, *, url: FilePath, cwd: FilePath, name: Label | None, zone: Label
) -> list[str]:
    def set_up() -> bool:
        with remote.database.connected(where, SET_UP_SECONDS) as connection:
            return remote.admin.set_up(connection, name, zone, known.team if known else None)

    check_zone(zone)
    known, where = context.hive.team, await aside(lambda: remote.address.parse(url, cwd))
    said = "The team was there already, and keeps its admin's name and its time zone."
    if await aside(set_up):
        said = "The team is set up. Add its members with: hivewire team invite NAME"
    return [said, *await _join(context, where)]


@handles(api.team_join)
async def team_join(context: Context, *, url: FilePath, cwd: FilePath) -> list[str]:
    return await _join(context, await aside(lambda: remote.address.parse(url, cwd)))


@handles(api.team_leave)
async def team_leave(context: Context) -> list[str]:
    trouble = await context.watcher.team.leave()
    lines = ["Left the team. Its gates no longer hold here, and it keeps what it has been sent."]
    lines += [f"But it could not be told, and will see this hive as silent: {trouble}"] * bool(
        trouble
    )
    if unsent := context.runtime.store.outbox.count():
        lines.append(f"Requests that it gets only if you join it again: {unsent:,}.")
    return lines


@handles(api.team_sync, fresh=True)
async def team_sync(context: Context) -> list[str]:
    sent = await context.watcher.team.sync()
    context.runtime.commit_or_raise()
    return [f"Sent {sent:,} request{'s' * (sent != 1)}, and took up the team's policy."]


@handles(api.team_private, writes=True)
async def team_private(context: Context, *, project: FilePath, is_on: bool) -> list[str]:
    runtime = context.runtime
    name = context.hive.projects.name_of(context.scope(None, project).name)
    chosen = sharing.chosen_as_private(runtime)
    sharing.choose_as_private(runtime, chosen | {name} if is_on else chosen - {name})
    if not is_on and name in sharing.private_projects(runtime):
        raise HiveError(
            f"{name} stays private, since a folder above it is. See: hivewire team status"
        )
    if not is_on:
        return [f"The team sees the name of {name} from now on."]
    lines = [
        f"The team sees {name}, any project inside it, and their agents as (private).",
        "That holds on this machine only. Its costs and the team's gates still count.",
    ]
    if context.hive.team:
        lines.append("Requests that the team has already keep their project's name.")
        with suppress(HiveError):
            await context.watcher.team.sync()
    return lines


# The admin's


async def _as_admin(context: Context, errand: Callable[["Connection", Hello], Answer]) -> Answer:
    """It holds here before the command returns."""

    def checked(connection: "Connection", hello: Hello) -> Answer:
        if not hello.is_admin:
            raise HiveError(f"only the team's admin may do that, and you are {hello.member}.")
        return errand(connection, hello)

    answer = await context.watcher.team.visit(checked)
    with suppress(HiveError):  # it is stored, and the next exchange brings it
        await context.watcher.team.sync()
    return answer


@handles(api.team_invite)
async def team_invite(context: Context, *, name: Label, again: bool) -> str:
    def invite(connection: "Connection", hello: Hello) -> str:
        login = remote.admin.invite(connection, hello, remote.admin.member_name(name), again)
        return remote.address.for_member(
            context.watcher.team.address(), connection.info.dbname, *login
        )

    return await _as_admin(context, invite)


@handles(api.team_remove)
async def team_remove(context: Context, *, name: Label) -> list[str]:
    def remove(connection: "Connection", hello: Hello) -> list[str]:
        remote.admin.remove(connection, hello, member := remote.admin.member_name(name))
        return [f"{member} is removed, and their login has ended. What they have spent stays."]

    return await _as_admin(context, remove)


@handles(api.team_rule)
async def team_rule(context: Context, *, rule: str, action: Action) -> list[str]:
    def add(connection: "Connection", hello: Hello) -> set[str]:
        return remote.admin.add_rule(connection, action, parsed)

    remarks, parsed = check_rule(rule), parse_rule(rule)
    is_beaten = "deny" in await _as_admin(context, add) and action == "ask"
    effect = "is denied" if action == "deny" else "needs its member's approval"
    lines = [f"{parsed.text} {effect} for the team. {SOON}"]
    lines += ["but it is also denied, which wins. See: hivewire rules"] * is_beaten
    return lines + [f"note: {remark}" for remark in remarks]


@handles(api.team_unrule)
async def team_unrule(context: Context, *, rule: str, action: Action | None) -> list[str]:
    def remove(connection: "Connection", hello: Hello) -> str:
        return remote.admin.remove_rule(connection, action, parsed)

    parsed = parse_rule(rule)
    return [f"{await _as_admin(context, remove)} {parsed.text} removed for the team. {SOON}"]


@handles(api.team_pause)
async def team_pause(context: Context, *, is_on: bool) -> list[str]:
    def switch(connection: "Connection", hello: Hello) -> bool:
        return remote.admin.set_pause(connection, is_on)

    if not (await _as_admin(context, switch) or is_on):
        return ["the team was not paused"]
    return [f"the team is {'paused' if is_on else 'no longer paused'}. {SOON}"]


@handles(api.team_budget)
async def team_budget(
    context: Context,
    *,
    kind: CapKind,
    member: Label | None,
    usd: Dollars | None,
    tokens: Count | None,
) -> list[str]:
    def change(connection: "Connection", hello: Hello) -> None:
        caps = {unit: cap for unit, cap in (("usd", usd), ("tokens", tokens)) if cap is not None}
        remote.admin.set_caps(
            connection, kind, remote.admin.member_name(member) if member else "", caps
        )

    await _as_admin(context, change)
    return [SOON]


# Looking


async def _overview(context: Context) -> Overview:
    def read(connection: "Connection", hello: Hello) -> Overview:
        return remote.database.overview(connection)

    await context.watcher.team.sync()
    return await context.watcher.team.visit(read)


def _standing(context: Context) -> TeamStanding:
    team = context.watcher.team.team
    return {
        "member": team.member,
        "admin": team.is_admin,
        "zone": team.zone,
        "heard": team.heard,
        "trouble": team.trouble,
        "unsent": context.runtime.store.outbox.count(),
        "paused": bool(team.gates.switches),
        "not_understood": team.not_understood,
        "private": sorted(sharing.chosen_as_private(context.runtime)),
    }


@handles(api.team_standing)
async def team_standing(context: Context) -> TeamStanding | None:
    return _standing(context) if context.hive.team else None


@handles(api.team_view, fresh=True)
async def team_view(context: Context) -> TeamView:
    overview, now = await _overview(context), context.now
    members, agents = await aside(
        lambda: (views.members(overview, now), views.agents(overview, now))
    )
    return {**_standing(context), "members": members, "agents": agents}


@handles(api.team_caps, fresh=True)
async def team_caps(context: Context) -> list[CapView]:
    return views.caps(await _overview(context), context.hive.team_day[1])


@handles(api.team_cost, fresh=True)
async def team_cost(
    context: Context,
    *,
    name: Label | None = None,
    project: FilePath | None = None,
    by: TeamKey = "user",
    since: Time | None = None,
    until: Time | None = None,
) -> list[CostRow]:
    def read(connection: "Connection", hello: Hello) -> list[CostRow]:
        return remote.database.costs(connection, by, first, last, name and name.lower(), label)

    day_of = context.watcher.team.team.date_of
    first = None if since is None else day_of(since)
    last = None if until is None else day_of(max(until - 0.001, 0))
    label = project and sharing.project_name(
        context.hive.projects.name_of(context.project(project))
    )
    if context.runtime.store.outbox.count():
        await context.watcher.team.sync()
    return await context.watcher.team.visit(read)


@handles(api.team_page)
async def team_page(context: Context, *, period: Label, most: Count = 50) -> TeamPage | None:
    if not (team := context.hive.team):
        return None
    now, standing, resets_at = context.now, _standing(context), context.hive.team_day[1]
    first, last = periods.days_of(period, team.date_of(now), date(1970, 1, 1))

    def read(connection: "Connection", hello: Hello) -> TeamPage:
        def breakdown(key: TeamKey) -> Breakdown:
            rows = remote.database.costs(connection, key, since, until, None, None)
            return spending.breakdown(key, rows, most)

        since, until = (None, None) if period == "all" else (first, last)
        overview = remote.database.overview(connection)
        members, agents = views.members(overview, now), views.agents(overview, now)
        members.sort(key=lambda member: (member["state"] != "silent", -member["usd"]))
        today = sum(each["usd"] for each in members), sum(each["unpriced"] for each in members)
        return {
            **standing,
            "members": members[:most],
            "agents": agents[:most],
            "member_count": len(members),
            "agent_count": len(agents),
            "online": sum(each["state"] == "online" for each in members),
            "silent": sum(hive["state"] == "silent" for each in members for hive in each["hives"]),
            "working": sum(each["state"] == "working" and not each["silent"] for each in agents),
            "today_text": text.dollars(*today),
            "caps": views.caps(overview, resets_at),
            "breakdowns": list(map(breakdown, PAGE_KEYS)),
        }

    return await context.watcher.team.visit(read)
