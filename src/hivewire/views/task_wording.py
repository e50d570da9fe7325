"""Tasks in words: the report, and a task in full."""

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from hivewire import text
from hivewire.api.results import RunView, TaskDetails, TaskList, TaskView

REPORTED = dict.fromkeys(("merged", "dropped", "ready", "review", "blocked"), 30)  # at most
_SECTIONS = {
    "blocked": "Blocked",
    "review": "Waiting for your review",
    "merged": "Merged",
    "working": "Still working",
    "checking": "Being checked",
    "ready": "Waiting for a run",
}
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&#!@$]")


class _Entry(NamedTuple):
    title: str
    facts: str
    detail: str | None
    commands: list[str]


def size_of(task: TaskView) -> str:
    return text.change(task["files"], task["added"], task["removed"])


def facts_of(task: TaskView) -> str:
    sent_back = f"sent back {task['tries']} time{'s' * (task['tries'] != 1)}"
    cost = text.dollars(task["usd"], task["unpriced"])
    parts = [
        size_of(task) * bool(task["files"]),
        cost * (cost != "-"),
        sent_back * bool(task["tries"]),
        {"merged": f"in {task['target']}", "review": f"for {task['target']}"}.get(task["state"]),
    ]
    return ", ".join(filter(None, parts))


def change_line(task: TaskView) -> str:
    state = "sent back" if task["state"] == "working" and task["tries"] else task["state"]
    is_in_hand = task["state"] in ("working", "checking")
    more = task["reason"] or (None if is_in_hand else facts_of(task))
    return f"task {task['id']} {state}: {task['title']}" + f" ({more})" * bool(more)


def spent_by(run: RunView) -> str:
    cap = run["usd_cap"]
    return text.dollars(run["usd"]) + ("" if cap is None else f" of {text.dollars(cap)}")


def next_steps(task: TaskView) -> list[str]:
    id = task["id"]
    if task["state"] == "review":
        return [f"hivewire diff {task['agent_id']}", f"hivewire task merge {id}"]
    if task["state"] == "blocked":
        answer = " ANSWER" if (task["reason"] or "").startswith("It asks") else ""
        return [f"hivewire task show {id}", f"hivewire task retry {id}{answer}"]
    return []


def _clock(moment: float) -> str:
    is_recent = time.time() - moment < 6 * 86400
    return time.strftime("%a %H:%M" if is_recent else "%Y-%m-%d %H:%M", time.localtime(moment))


def _summary(found: TaskList) -> list[str]:
    counts = text.task_counts(found["counts"]) or "no task"
    cost = text.dollars(found["usd"], sum(task["unpriced"] for task in found["tasks"]))
    lines = [f"Since {_clock(found['since'])}: {counts}. That has cost {cost}."]
    for run in found["runs"]:
        began, took = _clock(run["started"]), (run["ended"] or time.time()) - run["started"]
        if not run["ended"]:
            lines.append(f"A run has been going since {began}, and has spent {spent_by(run)}.")
        elif run["ended"] >= found["since"]:
            why = f" It ended early, since {run['ending'].rstrip('.')}." if run["ending"] else ""
            lines.append(
                f"The last run began {began}, took {text.duration(took)} "
                f"and spent {spent_by(run)}.{why}"
            )
    return lines


def _sections(found: TaskList) -> Iterator[tuple[str, list[_Entry], str | None]]:
    has_several = len({task["project"] for task in found["tasks"]}) > 1
    for state, heading in _SECTIONS.items():
        entries = [
            _Entry(
                f"{task['id']}. " + f"{task['project']}: " * has_several + task["title"],
                facts_of(task),
                task["reason"] or (state in ("review", "merged") and _gist(task["result"])) or None,
                next_steps(task),
            )
            for task in found["tasks"]
            if task["state"] == state
        ]
        if entries:
            more = found["counts"][state] - len(entries)
            yield (
                heading,
                entries,
                f"… and {more:,} more. See: hivewire task list --all" * bool(more),
            )


def _gist(answer: str | None) -> str:
    return text.shorten(" ".join((answer or "")[:1000].split()), 200)


def report(found: TaskList) -> list[str]:
    lines = _summary(found)
    for heading, entries, more in _sections(found):
        lines += ["", heading]
        for title, facts, detail, commands in entries:
            lines.append(f"  {title}" + f"  ({facts})" * bool(facts))
            lines += [f"     {each}" for each in (detail, "  ·  ".join(commands)) if each]
        lines += [f"  {more}"] * bool(more)
    return lines


def report_as_markdown(found: TaskList) -> list[str]:
    def plain(words: str) -> str:
        return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", words)

    lines = ["# hivewire report", "", *map(plain, _summary(found))]
    for heading, entries, more in _sections(found):
        lines += ["", f"## {heading}", ""]
        for title, facts, detail, commands in entries:
            parts = [
                f"**{plain(title)}**" + f" ({plain(facts)})" * bool(facts),
                plain(detail or ""),
            ]
            lines.append(
                "- " + " — ".join(filter(None, [*parts, ", ".join(f"`{c}`" for c in commands)]))
            )
        lines += [f"- {more}"] * bool(more)
    return lines


def in_full(task: TaskDetails) -> list[str]:
    branch = task["branch"] and f"{task['branch']}, for {task['target']}"
    facts = {
        "State": ". ".join(filter(None, [task["state"], task["reason"]])),
        "After": ", ".join(task["after"]),
        "Added by": task["added_by"],
        "Agent": task["agent_id"],
        "Branch": branch,
        "So far": facts_of(task),
        "Check": task["verdict"],
        "Next": "  ·  ".join(each for each in next_steps(task) if " show " not in each),
    }
    lines = [f"Task {task['id']}: {task['title']}"]
    lines += [f"{name + ':':10}{value}" for name, value in facts.items() if value]
    texts = {
        "The task": task["text"] != task["title"] and task["text"],
        "Its question": task["question"] != task["result"] and task["question"],
        "Its answer": task["result"],
        "Last output": task["output"],
        "For its agent, in the next run": task["state"] == "ready" and task["message"],
    }
    for name, words in texts.items():
        lines += (
            ["", name, *(f"  | {line}" for line in words.expandtabs().split("\n"))] if words else []
        )
    return lines
