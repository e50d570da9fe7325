"""A damaged database is set aside whole, and what can still be read goes into a new one."""

import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from hivewire.core.gates.scopes import HIVE
from hivewire.store.agents import Garbled
from hivewire.store.database import Store, open_database
from hivewire.store.migrations import STEPS

RESCUED = "rescued from"  # the setting that names the damaged file
_STATE = ("agents", "sessions", "gates", "scopes", "steers", "cursors")  # of use only as a whole
_DERIVED = ("rollup", "days")  # the ledger's triggers fill these again


def is_damage(error: BaseException) -> bool:
    code = getattr(error.__cause__ or error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, Garbled)


def suspicion(path: Path) -> Path:
    """A daemon that meets damage leaves this mark, and stops."""
    return path.with_suffix(".damaged")


def rescue(path: Path, pause_if_lost: bool) -> bool:
    """Returns whether the agents and their gates were lost."""
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("damaged-%Y%m%d-"), dir=path.parent))
    for file in _files_of(path):
        file.rename(aside / file.name)
    lost = False
    try:
        _rebuild(aside / path.name, path, with_state=True)
    except (sqlite3.DatabaseError, Garbled):
        lost = True
        for file in _files_of(path):
            file.unlink()
        _rebuild(aside / path.name, path, with_state=False)
    with closing(Store(path)) as store:
        if lost and pause_if_lost:
            (hive := store.agents.load()).edit_gates(HIVE).switches.add("paused")
            store.agents.write(hive)
        store.settings.set(RESCUED, str(aside))
    suspicion(path).unlink(missing_ok=True)
    return lost


def _files_of(path: Path) -> list[Path]:
    return [file for end in ("-wal", "-shm", "") if (file := Path(f"{path}{end}")).exists()]


def _rebuild(damaged: Path, path: Path, with_state: bool) -> None:
    """In the damaged file's own format, which is then migrated as usual."""
    with closing(sqlite3.connect(f"{damaged.as_uri()}?mode=ro", uri=True)) as old:
        version = len(STEPS)
        with suppress(sqlite3.DatabaseError):
            version = old.execute("PRAGMA user_version").fetchone()[0] or version
        with closing(open_database(path, version)) as new:
            query = (
                "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
            )
            for [table] in new.execute(query).fetchall():
                if table in _STATE and with_state:
                    with new:
                        _copy(old, new, table, "ASC")
                elif table not in _STATE + _DERIVED:
                    for order in ("ASC", "DESC"):  # up to the damage, from either end
                        with new, suppress(sqlite3.DatabaseError):
                            _copy(old, new, table, order)
    with closing(Store(path)) as store:
        store.agents.load()


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, table: str, order: str) -> None:
    for row in old.execute(f"SELECT * FROM {table} ORDER BY rowid {order}"):
        new.execute(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))}) ON CONFLICT DO NOTHING", row
        )
