"""An agent and a journal entry in a few words, the same in every terminal view."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hivewire import text

if TYPE_CHECKING:
    from hivewire.api.results import (
        AgentView,
        Approval,
        EntryView,
        Outsider,
        PlanView,
        TeamStanding,
        WindowView,
    )

AGENT_COLUMNS = ("NAME", "PROJECT", "STATE", "DOING", "CONTEXT", "COST")


def quota_line(quota: PlanView, now: float) -> str:
    def window(title: str, reading: WindowView | None) -> str:
        if reading is None:
            return f"{title} unknown"
        resets = reading["resets_at"] and f", resets in {text.duration(reading['resets_at'] - now)}"
        return f"{title} {reading['used_percentage']:.0f}%{resets or ''}"

    windows = f"{window('5 hours', quota['five_hour'])}; {window('week', quota['seven_day'])}"
    return f"{quota['account']} plan: {windows} (read {text.duration(quota['age'])} ago)"


def agent_cells(agent: AgentView, now: float) -> list[str]:
    marks = agent["marks"]
    doing = agent["doing"] or agent["error"] or agent["stop_reason"]
    if agent["question"] and not agent["doing"]:
        doing = "has a question"
    elif marks and doing in ("halted", "budget", "quota", "breaker"):
        doing = "cut short"
    cells = [
        agent["agent_id"],
        ":".join(filter(None, [agent["project"], agent["branch"]])) or "-",
        f"{agent['state']} {text.duration(now - agent['since'])}",
        " ".join(filter(None, [*(f"[{mark}]" for mark in marks), doing])) or "-",
        text.gauge(agent["context"]["used"], agent["context"]["size"]),
        text.dollars(agent["usd"], agent["unpriced"]),
    ]
    return [text.printable(cell) for cell in cells]


def work_line(agent: AgentView) -> str:
    """What it was asked, what it has answered and what it has changed, as far as they are known."""
    asked, answer, files = agent["asked"], agent["answer"], agent["files"]
    size = files and text.change(files, agent["added"] or 0, agent["removed"] or 0)
    parts = [
        size and size + ", merged" * agent["merged"],
        asked and f"asked: {text.shorten(asked, 50) if answer else asked}",
        answer and f"answer: {answer}",
    ]
    return text.printable(" · ".join(part for part in parts if part))


def outsider_line(cli: Outsider) -> str:
    sentences = [f"{cli['engine']} (pid {cli['pid']}) is running outside hivewire.", cli["advice"]]
    return " ".join(filter(None, [*sentences, f"Quit it, and then: {cli['command']}"]))


def team_problems(team: TeamStanding, now: float) -> list[str]:
    lines = []
    if team["trouble"]:
        lines.append(
            f"Offline, under the policy of {text.duration(now - team['heard'])} ago. Requests that "
            f"wait to be sent: {team['unsent']:,}. The cause: {team['trouble']}"
        )
    if unknown := team["not_understood"]:
        lines.append(f"Paused until you upgrade hivewire, which cannot read: {text.some(unknown)}.")
    return lines


def agent_colour(agent: AgentView) -> str | None:
    if agent["state"] != "exited" and agent["marks"]:
        return "red"
    if agent["state"] != "working" and (agent["error"] or agent["question"]):
        return "red" if agent["error"] else "yellow"
    return {"waiting": "yellow", "working": "green", "exited": "bright_black"}.get(agent["state"])


def hold_lines(hold: Approval, now: float) -> list[str]:
    if hold["status"] == "lapsed":
        way = (
            "approving allows one retry"
            if hold["whole"]
            else "only its summary is left, so it can only be rejected"
        )
        standing = f"timed out; {way}"
    elif hold["expires_at"]:
        standing = f"{text.duration(hold['expires_at'] - now)} left"
    else:
        standing = "answer it in its terminal"
    cause = f"rule {hold['rule']}" if hold["rule"] else "its own prompt"
    lines = [f"{hold['id']}  {hold['agent_id']}  {hold['tool_name'] or '-'}  ({cause}; {standing})"]
    for field in hold["fields"]:
        first, *rest = field["text"].split("\n")
        lines += [f"    {field['name']}: {first}", *(f"      | {line}" for line in rest)]
    return lines


def entry_line(entry: EntryView) -> str:
    from datetime import datetime

    clock = datetime.fromisoformat(entry["time"]).astimezone().strftime("%H:%M:%S")
    detail = ": ".join(filter(None, [entry.get("tool_name"), entry.get("summary")]))
    verdict = f"[{entry['decision']}] " if "decision" in entry else ""
    line = f"{clock}  {entry['agent_id'] or '-':14}  {entry['event']:18}  {verdict}{detail}"
    return text.printable(line).rstrip()
