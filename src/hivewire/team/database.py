"""A short visit to the team's database, and what any member may ask there. It all blocks.

No connection is kept, so that a small server is enough for a large team.
"""

import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date
from typing import Any, TypeVar

import msgspec
import psycopg
from psycopg.conninfo import make_conninfo

from hivewire.api.results import CostRow
from hivewire.errors import HiveError
from hivewire.protocol.team import Hello, Overview, Policy, Report
from hivewire.team.address import Address, title

FORMAT = 1  # the newest that this release knows; format_N.sql makes format N
OLDEST_FORMAT = 1  # that it can work with
CONNECT_SECONDS = 5
VISIT_SECONDS = 10

Connection = psycopg.Connection[Any]
Answer = TypeVar("Answer")

_OUT = " If you were removed or invited again, you need a new URL from the admin."


@contextmanager
def connected(address: Address, seconds: float = VISIT_SECONDS) -> Iterator[Connection]:
    """Raises HiveError for whatever goes wrong inside."""
    own = {"connect_timeout": str(CONNECT_SECONDS), "application_name": "hivewire"}
    settings = make_conninfo("", **own | address | {"client_encoding": "utf8"})
    is_late = threading.Event()
    try:
        # Prepared statements would fail behind a pooler.
        connection = psycopg.connect(settings, autocommit=True, prepare_threshold=None)
        with closing(connection), _cut_off_after(seconds, connection, is_late):
            yield connection
    except psycopg.Error as error:
        why = f"no answer within {seconds:g} s." if is_late.is_set() else _cause(error, address)
        is_ours = isinstance(error, psycopg.errors.RaiseException)
        raise HiveError(why if is_ours else f"the database {title(address)}: {why}") from None


@contextmanager
def _cut_off_after(seconds: float, connection: Connection, late: threading.Event) -> Iterator[None]:
    """libpq has no timeout for a server that has stopped answering."""

    def cut_off() -> None:
        late.set()
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    with socket.socket(fileno=socket.dup(connection.fileno())) as line:
        timer = threading.Timer(seconds, cut_off)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _cause(error: psycopg.Error, address: Address) -> str:
    if isinstance(error, psycopg.errors.InvalidSchemaName):
        return "it has no team. Its admin sets one up with: hivewire team init"
    words = error.diag.message_primary or str(error).partition("\n")[0].rpartition(" failed: ")[2]
    words = words.removeprefix("FATAL:").strip().rstrip(".")
    if isinstance(error, psycopg.errors.RaiseException):
        return words
    is_invited = address.get("user", "").startswith("hivewire_")
    is_out = is_invited and ("password auth" in words or "not permitted" in words)
    return f"{words}.{_OUT * is_out}"


def _call(connection: Connection, shape: type[Answer], function: str, *arguments: Any) -> Answer:
    query = f"SELECT hivewire.{function}({', '.join(['%s'] * len(arguments))})::text"
    [[answer]] = connection.execute(query.encode(), arguments)
    try:
        return msgspec.json.decode(answer, type=shape)
    except msgspec.DecodeError as error:
        raise HiveError(
            f"the team's database has given an answer of another shape: {error}"
        ) from None


def greet(connection: Connection, team: str | None) -> Hello:
    """First on each visit. `team` is the one that the caller expects."""
    hello = _call(connection, Hello, "hello")
    if team not in (None, hello.team):
        raise HiveError("that database holds another team than yours. First: hivewire team leave")
    if hello.oldest_client > FORMAT:
        raise HiveError("the team's database needs a newer hivewire. Upgrade this one.")
    if hello.format < OLDEST_FORMAT:
        raise HiveError(
            "the team's database is too old for this hivewire. "
            "Its admin upgrades it by running this again: hivewire team init"
        )
    return hello


def exchange(connection: Connection, report: Report) -> Policy:
    """One statement, so all of it is stored or none."""
    return _call(connection, Policy, "exchange", msgspec.json.encode(report).decode())


def overview(connection: Connection) -> Overview:
    return _call(connection, Overview, "overview")


def costs(
    connection: Connection,
    by: str,
    first: date | None,
    last: date | None,
    member: str | None,
    project: str | None,
) -> list[CostRow]:
    return _call(connection, list[CostRow], "costs", by, first, last, member, project)
