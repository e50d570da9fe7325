"""The database's formats. Step n makes format n. Never edit a released step: add one."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import psutil

from hivewire.core.projects import Projects
from hivewire.git.projects import project_root
from hivewire.platform import processes


def _rolled_up(row: str, sign: int) -> str:
    """Adds a ledger row to three levels of sums; '' is "any" or "unknown"."""
    whose = ", ".join(
        f"coalesce({row}.{key}, '')" for key in ("agent_id", "project", "engine", "model")
    )
    counts = ("input", "output", "cache_read", "cache_creation", "estimated", "subscription")
    amounts = [
        "1",
        f"({row}.usd IS NULL)",
        f"coalesce({row}.usd, 0)",
        *(f"{row}.{c}" for c in counts),
    ]
    added = ", ".join(f"{sign} * {amount}" for amount in amounts)
    sums = ", ".join(f"{c} = {c} + excluded.{c}" for c in ("requests", "unpriced", "usd", *counts))
    return f"""
        INSERT INTO rollup VALUES
            ('detail', {row}.day, {whose}, coalesce({row}.session_id, ''), {added}),
            ('ever', '', {whose}, '', {added}),
            ('days', {row}.day, '', '', '', '', '', {added})
        ON CONFLICT (level, day, agent_id, project, engine, model, session_id) DO UPDATE SET {sums};
    """


_FORMAT_1 = f"""
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE agents (agent_id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE sessions (agent_id TEXT PRIMARY KEY, session_id TEXT);
    CREATE TABLE gates (agent_id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE steers (
        id INTEGER PRIMARY KEY, agent_id TEXT NOT NULL, text TEXT NOT NULL, sender TEXT,
        mail INTEGER, topic TEXT
    );
    CREATE TABLE mail (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, sender TEXT NOT NULL,
        recipient TEXT NOT NULL, subject TEXT, body TEXT NOT NULL, in_reply_to INTEGER,
        thread INTEGER, hops INTEGER NOT NULL, source TEXT, seen INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX mail_by_source ON mail (source);
    CREATE INDEX mail_by_sender ON mail (sender);
    CREATE INDEX mail_by_recipient ON mail (recipient);
    CREATE INDEX mail_by_pair ON mail (sender, recipient);
    CREATE INDEX mail_unseen ON mail (id) WHERE recipient = 'human' AND NOT seen;
    CREATE TABLE cursors (
        agent_id TEXT NOT NULL, path TEXT NOT NULL, checksum INTEGER NOT NULL,
        position INTEGER NOT NULL, PRIMARY KEY (agent_id, path)
    );
    CREATE TABLE states (agent_id TEXT NOT NULL, time REAL NOT NULL, state TEXT NOT NULL);
    CREATE INDEX states_by_agent ON states (agent_id, time);
    CREATE TABLE contexts (agent_id TEXT NOT NULL, time REAL NOT NULL, used INTEGER NOT NULL);
    CREATE INDEX contexts_by_agent ON contexts (agent_id, time);
    CREATE TABLE tokens (
        digest TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT UNIQUE, created REAL NOT NULL
    );
    CREATE TABLE journal (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, agent_id TEXT,
        event TEXT NOT NULL, tool_name TEXT, summary TEXT, decision TEXT
    );
    CREATE INDEX journal_by_agent ON journal (agent_id, seq);
    CREATE TABLE ledger (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, agent_id TEXT NOT NULL, project TEXT,
        engine TEXT, subscription INTEGER NOT NULL, session_id TEXT, model TEXT,
        input INTEGER NOT NULL, output INTEGER NOT NULL, cache_read INTEGER NOT NULL,
        cache_creation INTEGER NOT NULL, estimated INTEGER NOT NULL, usd REAL, reported_usd REAL,
        sample_id TEXT, source TEXT, twin_id TEXT, day TEXT NOT NULL
    );
    CREATE UNIQUE INDEX ledger_by_sample ON ledger (agent_id, sample_id);
    CREATE INDEX ledger_by_twin ON ledger (agent_id, twin_id, input) WHERE source IS NOT NULL;
    CREATE INDEX ledger_by_time ON ledger (time);
    CREATE INDEX ledger_unpriced ON ledger (model) WHERE usd IS NULL;
    CREATE TABLE rollup (
        level, day, agent_id, project, engine, model, session_id, requests, unpriced, usd, input,
        output, cache_read, cache_creation, estimated, subscription,
        PRIMARY KEY (level, day, agent_id, project, engine, model, session_id)
    ) WITHOUT ROWID;
    CREATE TRIGGER roll_up AFTER INSERT ON ledger BEGIN {_rolled_up("new", 1)} END;
    CREATE TRIGGER roll_up_again AFTER UPDATE ON ledger
    BEGIN {_rolled_up("old", -1)} {_rolled_up("new", 1)} END;
    """


_KEYS_2 = ("agent_id", "project", "engine", "model", "branch")
_COUNTS_2 = ("input", "output", "cache_read", "cache_creation", "estimated", "subscription")


def _roll_up_2() -> str:
    """Whatever is inserted into the view `additions` is added to three levels of sums and to the
    spans of days. Triggers do that for each ledger row, unless `batching` has a row: whoever
    inserts many at once adds them up first."""
    amounts = ("requests", "unpriced", "usd", *_COUNTS_2)
    columns = ", ".join(("day", *_KEYS_2, "session_id", *amounts, "first", "last"))
    key = f"level, day, {', '.join(_KEYS_2)}, session_id"
    whose = ", ".join(f"coalesce(new.{each}, '')" for each in _KEYS_2)
    outside = "iif(new.agent_id GLOB '* (outside)', ' (outside)', '')"
    added = ", ".join(f"new.{each}" for each in amounts)

    def addition(row: str, sign: int) -> str:
        place = (f"{row}.{each}" for each in ("day", *_KEYS_2, "session_id"))
        own = ("1", f"({row}.usd IS NULL)", f"coalesce({row}.usd, 0)")
        signed = (f"{sign} * {each}" for each in (*own, *(f"{row}.{c}" for c in _COUNTS_2)))
        values = ", ".join((*place, *signed, f"{row}.time", f"{row}.time"))
        return f"INSERT INTO additions ({columns}) VALUES ({values});"

    return f"""
        CREATE VIEW additions AS SELECT *, 0 AS first, 0 AS last FROM rollup WHERE 0;
        CREATE TRIGGER add_up INSTEAD OF INSERT ON additions BEGIN
            INSERT INTO rollup ({key}, {", ".join(amounts)}) VALUES
                ('detail', new.day, {whose}, coalesce(new.session_id, ''), {added}),
                ('ever', '', {whose}, '', {added}),
                ('days', new.day, {outside}, '', '', '', '', '', {added})
            ON CONFLICT ({key})
            DO UPDATE SET {", ".join(f"{each} = {each} + excluded.{each}" for each in amounts)};
            INSERT INTO days VALUES (new.day, new.first, new.last) ON CONFLICT (day)
            DO UPDATE SET first = min(first, new.first), last = max(last, new.last);
        END;
        CREATE TRIGGER roll_up AFTER INSERT ON ledger WHEN NOT EXISTS (SELECT 1 FROM batching)
        BEGIN {addition("new", 1)} END;
        CREATE TRIGGER roll_back AFTER DELETE ON ledger BEGIN {addition("old", -1)} END;
        CREATE TRIGGER roll_up_again AFTER UPDATE OF usd, project, subscription ON ledger
        BEGIN {addition("old", -1)} {addition("new", 1)} END;
    """


_FORMAT_2 = f"""
    ALTER TABLE journal ADD COLUMN call_id TEXT;
    ALTER TABLE journal ADD COLUMN cause TEXT;
    ALTER TABLE journal ADD COLUMN session_id TEXT;
    ALTER TABLE journal ADD COLUMN turn INTEGER;
    CREATE INDEX journal_removals ON journal (agent_id, seq) WHERE event = 'removed';
    CREATE INDEX mail_replies ON mail (thread) WHERE thread IS NOT NULL;
    CREATE TABLE projects (root TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, mark TEXT);
    CREATE TABLE scopes (
        kind TEXT NOT NULL, name TEXT NOT NULL, gates TEXT NOT NULL, PRIMARY KEY (kind, name)
    );
    CREATE TABLE days (day TEXT PRIMARY KEY, first REAL NOT NULL, last REAL NOT NULL);
    INSERT INTO days SELECT day, min(time), max(time) FROM ledger GROUP BY day;

    DROP TABLE cursors;
    CREATE TABLE cursors (
        agent_id TEXT NOT NULL, path BLOB NOT NULL, stamp TEXT, record TEXT NOT NULL,
        PRIMARY KEY (agent_id, path)
    );
    DROP TRIGGER roll_up;
    DROP TRIGGER roll_up_again;
    DROP INDEX ledger_by_sample;
    DROP INDEX ledger_by_twin;
    ALTER TABLE ledger ADD COLUMN branch TEXT;
    ALTER TABLE ledger ADD COLUMN terms TEXT;
    UPDATE ledger SET source = iif(engine = 'opencode', 'plugin', 'bridge') WHERE source IS NULL
        AND (engine = 'opencode' OR length(sample_id) = 24 AND sample_id NOT GLOB '*[^0-9a-f]*');
    CREATE UNIQUE INDEX ledger_by_sample ON ledger (sample_id, agent_id);
    CREATE INDEX ledger_by_twin ON ledger (twin_id, input + cache_read + cache_creation, time)
        WHERE source IS NOT NULL;
    ALTER TABLE rollup RENAME TO rollup_1;
    CREATE TABLE rollup (
        level, day, agent_id, project, engine, model, session_id, requests, unpriced, usd, input,
        output, cache_read, cache_creation, estimated, subscription, branch,
        PRIMARY KEY (level, day, agent_id, project, engine, model, branch, session_id)
    ) WITHOUT ROWID;
    INSERT INTO rollup SELECT *, '' FROM rollup_1;
    DROP TABLE rollup_1;
    CREATE TABLE tasks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, state TEXT NOT NULL,
        is_open INTEGER NOT NULL, updated REAL NOT NULL, usd REAL, record TEXT NOT NULL,
        text TEXT NOT NULL
    );
    CREATE INDEX tasks_by_state ON tasks (state, updated, project, usd);
    CREATE INDEX tasks_open ON tasks (id) WHERE is_open;
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, ended REAL,
        record TEXT NOT NULL
    );
    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL, time REAL NOT NULL,
        UNIQUE (id, time)
    );
    CREATE TABLE batching (is_on INTEGER);
    {_roll_up_2()}
    """

# Where the fields of format 1's flat record of an agent go: their part, and their name in it.
_MOVED = {
    "launched": ("launch", "time"),
    "owed_since": ("launch", "unreported_since"),
    "unheard_requests": ("launch", "unreported_requests"),
    "unwoken": ("launch", "waking_failed"),
    "spend": ("spending", "total"),
    "unpriced": ("spending", "last_unpriced"),
    **{name: ("spending", name) for name in ("over_budget", "warned_of")},
    **{name: ("session", name) for name in "model context_used context_size context_time".split()},
    **{
        name: ("launch", name)
        for name in (
            "program had_arguments options hivewire tmux_session lost link bridge upstream can"
            " link_lost subscription account transcripts subagent_transcripts introduced traces"
            " holds"
        ).split()
    },
}


def _statements(script: str) -> Iterator[str]:
    """One by one, since `executescript` would commit the step before its end."""
    statement = ""
    for piece in script.split(";"):
        if sqlite3.complete_statement(statement := f"{statement}{piece};"):
            yield statement
            statement = ""


def _to_format_1(database: sqlite3.Connection) -> None:
    for statement in _statements(_FORMAT_1):
        database.execute(statement)


def _to_format_2(database: sqlite3.Connection) -> None:
    for statement in _statements(_FORMAT_2):
        database.execute(statement)
    for name, record in database.execute("SELECT * FROM gates").fetchall():
        gates = json.loads(record)
        gates["switches"] = [each for each in ("paused", "halted") if gates.pop(each, False)]
        scope = ("hive", "") if name == "*" else ("agent", name)
        database.execute("INSERT INTO scopes VALUES (?, ?, ?)", [*scope, json.dumps(gates)])
    database.execute("DROP TABLE gates")
    projects = Projects()
    for name, record in database.execute("SELECT * FROM agents ORDER BY rowid").fetchall():
        agent = _in_parts(json.loads(record))
        if (label := agent.pop("project", None)) and agent.get("cwd"):
            agent["project"] = projects.add(project_root(agent["cwd"]))
            if (unique := projects.name_of(agent["project"])).endswith(f"/{label}"):
                query = "UPDATE ledger SET project = ? WHERE agent_id = ? AND project = ?"
                database.execute(query, [unique, name, label])
        database.execute(
            "UPDATE agents SET record = ? WHERE agent_id = ?", [json.dumps(agent), name]
        )
    database.executemany("INSERT INTO projects VALUES (?, ?, NULL)", projects.names.items())


def _in_parts(flat: dict[str, Any]) -> dict[str, Any]:
    agent: dict[str, Any] = {}
    if process := flat.pop("launch", None):
        renamed = {"id": "launch_id", "doomed": "being_killed", "spoke": "has_reported"}
        agent["process"] = {renamed.get(name, name): value for name, value in process.items()}
        agent["process"]["birth"] = _birth(process["pid"], process["birth"])
    if bridge := flat.get("bridge"):
        flat["bridge"] = [bridge[0], _birth(*bridge)]
    for name, value in flat.items():
        part, name = _MOVED.get(name, (None, name))
        (agent.setdefault(part, {}) if part else agent)[name] = value
    return agent


def _birth(pid: int, psutils_hash: int) -> str:
    """Format 1 knew a process by that hash. One that has ended gets a birth that none has."""
    with suppress(psutil.Error):
        if hash(psutil.Process(pid)) == psutils_hash:
            return processes.birth(pid) or ""
    return ""


STEPS: list[Callable[[sqlite3.Connection], None]] = [_to_format_1, _to_format_2]
