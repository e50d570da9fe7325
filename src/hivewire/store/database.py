"""Opening the database and bringing it up to date."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from hivewire.protocol.errors import HiveError


def _rolled_up(row: str, sign: int) -> str:
    """Part of format 1. Adds a ledger row to three levels of sums; '' is "any" or "unknown"."""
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


# Step n makes format n. Never edit a released step: add one.
MIGRATIONS = [
    f"""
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
    """,
]


def open_database(path: Path) -> sqlite3.Connection:
    try:
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(sqlite3.connect(path, timeout=0.5)))
            _migrate(database, path)
            on_failure.pop_all()
    except sqlite3.Error as error:
        raise HiveError(f"cannot open {path}: {error}.") from error
    database.row_factory = sqlite3.Row
    return database


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise HiveError(f"{path} was written by a newer hivewire. Upgrade this one.")
    # NORMAL loses nothing when the process dies; only a power cut can cost the last commits.
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    database.execute("PRAGMA secure_delete = ON")  # or delivered steers would stay in the file
    # Usually `checkpoint` has done the work by then, and this only starts the log afresh.
    database.execute("PRAGMA wal_autocheckpoint = 16000")
    for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
        database.executescript(f"BEGIN; {step}; PRAGMA user_version = {number}; COMMIT")


def checkpoint(path: Path, erase: bool) -> bool:
    """For another thread, so that no hook waits for the disk. With `erase`, it then also empties
    the log of what has been deleted, and returns whether it could."""
    existing = f"{path.as_uri()}?mode=rw"
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(existing, uri=True, timeout=0)) as database,
    ):
        database.execute("PRAGMA wal_checkpoint(PASSIVE)")
        return erase and not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    return False


def read_setting(database: sqlite3.Connection, name: str) -> str | None:
    row = database.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
    return str(row[0]) if row else None


def write_setting(database: sqlite3.Connection, name: str, value: str) -> str:
    with database:
        database.execute("REPLACE INTO settings VALUES (?, ?)", [name, value])
    return value
