"""A damaged database is set aside whole, and what can still be read goes into a new one."""

import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from hivewire.core.agent import Gates
from hivewire.core.hive import EVERYONE
from hivewire.store.database import open_database, write_setting
from hivewire.store.state import Garbled, StateStore

RESCUED = "rescued from"  # the setting that names the damaged file
_STATE = ("agents", "sessions", "gates", "steers", "cursors")  # of use only as a whole
_RECORDS = ("ledger", "mail", "settings", "tokens", "journal", "states", "contexts")


def is_damage(error: BaseException) -> bool:
    code = getattr(error.__cause__ or error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, Garbled)


def suspicion(path: Path) -> Path:
    """A daemon that meets damage leaves this mark, and stops."""
    return path.with_suffix(".damaged")


def rescue(path: Path, pause_if_lost: bool) -> bool:
    """Returns whether the agents and their gates were lost."""
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("damaged-%Y%m%d-"), dir=path.parent))
    for ending in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{ending}").rename(aside / f"{path.name}{ending}")
    read_only = f"{(aside / path.name).as_uri()}?mode=ro"
    with closing(open_database(path)) as new, closing(sqlite3.connect(read_only, uri=True)) as old:
        lost = False
        try:
            with new:
                for table in _STATE:
                    _copy(old, new, table)
                StateStore(new).load()
        except (sqlite3.DatabaseError, Garbled):
            lost = True
            with new:
                gates = msgspec.json.encode(Gates(paused=pause_if_lost)).decode()
                new.execute("INSERT INTO gates VALUES (?, ?)", [EVERYONE, gates])
        for table in _RECORDS:
            for order in ("ASC", "DESC"):  # up to the damage, from either end
                with new, suppress(sqlite3.DatabaseError):
                    _copy(old, new, table, order)
        write_setting(new, RESCUED, str(aside))
    suspicion(path).unlink(missing_ok=True)
    return lost


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, table: str, order: str = "ASC") -> None:
    for row in old.execute(f"SELECT * FROM {table} ORDER BY rowid {order}"):
        new.execute(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))}) ON CONFLICT DO NOTHING", row
        )
