"""What only the login that owns the team's tables can do. The database itself enforces that."""

import re
import secrets
from collections.abc import Mapping
from importlib.resources import files

import psycopg
from psycopg.sql import SQL, Identifier, Literal

from hivewire.errors import HiveError, did_you_mean
from hivewire.protocol.rule import MAX_RULES, Action, Rule, parse_rule
from hivewire.protocol.team import CapKind, Hello
from hivewire.team import database
from hivewire.team.database import Connection

MAX_CONNECTIONS = 10  # of one member
NAME_RULE = (
    "up to 40 letters, digits, dots, dashes, underscores and @, with a letter or digit first"
)


def member_name(typed: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]*", name := typed.strip().lower()) or len(name.encode()) > 40:
        raise HiveError(f'"{typed}" cannot be the name of a member: use {NAME_RULE}.')
    return name


def step(number: int) -> str:
    return files("hivewire.team").joinpath(f"format_{number}.sql").read_text(encoding="utf-8")


def _group(team: str) -> Identifier:
    """Roles belong to the whole server, which may hold several teams."""
    return Identifier(f"hivewire_{team}")


def set_up(connection: Connection, name: str | None, zone: str, own: str | None) -> bool:
    """Makes the team, or brings it to the newest format. Returns whether it is new. `own` is the
    team that the hive is in."""
    run = connection.execute
    with connection.transaction():
        [[is_new]] = run("SELECT NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'hivewire')")
        if is_new and own:
            raise HiveError("this hive is in another team. First: hivewire team leave")
        if is_new:
            team, done = secrets.token_hex(4), 0
            _check_rights(connection)
            run(SQL("CREATE ROLE {}").format(_group(team)))
            here = Identifier(connection.info.dbname)
            run(SQL("GRANT CONNECT ON DATABASE {} TO {}").format(here, _group(team)))
        else:
            try:
                [[team, done]] = run("SELECT id, format FROM hivewire.team FOR UPDATE")
            except psycopg.errors.InsufficientPrivilege:
                raise HiveError("that team has another admin. Use: hivewire team join") from None
        for number in range(done + 1, database.FORMAT + 1):
            run(step(number).replace("{members}", _group(team).as_string()).encode())
            if number == 1:
                run("SELECT now() AT TIME ZONE %s", [zone])  # which the server must know too
                run("INSERT INTO hivewire.team VALUES (%s, 1, 1, %s)", [team, zone])
                admin = member_name(name or connection.info.user)
                run("INSERT INTO hivewire.members VALUES (%s, session_user)", [admin])
            run("UPDATE hivewire.team SET format = %s", [number])
    return bool(is_new)


def _check_rights(connection: Connection) -> None:
    [[makes_roles, makes_schemas, encoding]] = connection.execute(
        "SELECT rolcreaterole OR rolsuper, has_database_privilege(current_database(), 'CREATE'),"
        " current_setting('server_encoding') FROM pg_roles WHERE rolname = current_user"
    )
    login, here = (
        Identifier(each).as_string() for each in (connection.info.user, connection.info.dbname)
    )
    lacking = [f"ALTER ROLE {login} CREATEROLE;"] * (not makes_roles)
    lacking += [f"GRANT CREATE ON DATABASE {here} TO {login};"] * (not makes_schemas)
    if lacking:
        raise HiveError(
            f"that login lacks rights. The server's admin gives them: {' '.join(lacking)}"
        )
    if encoding != "UTF8":
        raise HiveError(f"that database's encoding is {encoding}. Make one with ENCODING 'UTF8'.")


def _login_of(connection: Connection, name: str) -> str:
    query = "SELECT name, CASE WHEN NOT is_removed THEN login END FROM hivewire.members"
    if name not in (logins := dict(connection.execute(query))):
        hint = did_you_mean(name, filter(logins.get, logins))
        raise HiveError(f'the team has no member "{name}".{hint} See: hivewire team status')
    if not logins[name]:
        raise HiveError(f"{name} has been removed already.")
    return str(logins[name])


def invite(connection: Connection, hello: Hello, name: str, again: bool) -> tuple[str, str]:
    """The member's login and new password. The server gets only the password's hash."""
    login, password, run = (
        f"hivewire_{hello.team}_{name}",
        secrets.token_hex(20),
        connection.execute,
    )
    if name == hello.member:
        raise HiveError(f"{name} is the admin. On another machine, join with your own URL.")
    hashed = connection.pgconn.encrypt_password(password.encode(), login.encode(), b"scram-sha-256")
    with connection.transaction():
        known = run("SELECT is_removed FROM hivewire.members WHERE name = %s", [name]).fetchone()
        if again and not known:  # or a typo would leave a leaked URL working
            _login_of(connection, name)
        if known and not (known[0] or again):
            raise HiveError(
                f"{name} is invited already. For a new URL, which ends the old one, add --again."
            )
        if not known:  # as a member of that role, the admin may end its sessions
            run(SQL("CREATE ROLE {0}; GRANT {0} TO SESSION_USER").format(Identifier(login)))
        allow = SQL("ALTER ROLE {0} LOGIN CONNECTION LIMIT {1} PASSWORD {2}; GRANT {3} TO {0}")
        most, secret = Literal(MAX_CONNECTIONS), Literal(hashed.decode())
        run(allow.format(Identifier(login), most, secret, _group(hello.team)))
        run(
            "INSERT INTO hivewire.members VALUES (%s, %s)"
            " ON CONFLICT (name) DO UPDATE SET is_removed = false",
            [name, login],
        )
    _end_sessions(connection, login)
    return login, password


def remove(connection: Connection, hello: Hello, name: str) -> None:
    """What they have spent stays. So does their role, without any right."""
    if name == hello.member:
        raise HiveError(f"{name} is the admin, and cannot be removed.")
    login = _login_of(connection, name)
    _end_sessions(connection, login)  # first too, since one could hold a lock on its own role
    with connection.transaction():
        connection.execute("UPDATE hivewire.members SET is_removed = true WHERE name = %s", [name])
        connection.execute("DELETE FROM hivewire.caps WHERE member = %s", [name])
        shut = SQL("ALTER ROLE {0} NOLOGIN PASSWORD NULL; REVOKE {1} FROM {0}")
        connection.execute(shut.format(Identifier(login), _group(hello.team)))
    _end_sessions(connection, login)


def _end_sessions(connection: Connection, login: str) -> None:
    query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s"
    connection.execute(query, [login])


def _twins(connection: Connection, rule: Rule) -> tuple[dict[int, str], list[str]]:
    """The action of each stored rule that is the same, by its number, and all rules."""
    connection.execute("LOCK hivewire.rules IN EXCLUSIVE MODE")
    rows = connection.execute("SELECT number, action, rule FROM hivewire.rules").fetchall()
    return {n: action for n, action, text in rows if _is_same(rule, text)}, [r[2] for r in rows]


def _is_same(rule: Rule, text: str) -> bool:
    try:
        return rule.same_as(parse_rule(text))
    except HiveError:  # of a later release
        return False


def add_rule(connection: Connection, action: Action, rule: Rule) -> set[str]:
    """Returns all the actions that the rule now has."""
    with connection.transaction():
        twins, every = _twins(connection, rule)
        if action not in twins.values():
            if len(every) >= MAX_RULES:
                raise HiveError(f"there are {MAX_RULES} rules already. See: hivewire rules")
            query = "INSERT INTO hivewire.rules (action, rule) VALUES (%s, %s)"
            connection.execute(query, [action, rule.text])
    return {action, *twins.values()}


def remove_rule(connection: Connection, action: Action | None, rule: Rule) -> str:
    """Returns its action."""
    with connection.transaction():
        twins, every = _twins(connection, rule)
        meant = {number: each for number, each in twins.items() if action in (None, each)}
        if not meant:
            hint = did_you_mean(rule.text, every)
            raise HiveError(f"the team has no such rule.{hint} See: hivewire rules")
        if len(meant) > 1:
            raise HiveError(f"{rule.text} is both denied and asked about. Add --deny or --ask.")
        connection.execute("DELETE FROM hivewire.rules WHERE number = %s", list(meant))
    return next(iter(meant.values()))


def set_pause(connection: Connection, is_on: bool) -> bool:
    """Returns whether that is a change."""
    query = "UPDATE hivewire.team SET is_paused = %s WHERE is_paused != %s"
    return bool(connection.execute(query, [is_on, is_on]).rowcount)


def set_caps(connection: Connection, kind: CapKind, member: str, caps: Mapping[str, float]) -> None:
    """By unit. With none, all of that kind are removed."""
    with connection.transaction():
        if member:
            _login_of(connection, member)
        if not caps:
            query = "DELETE FROM hivewire.caps WHERE kind = %s AND member = %s"
            connection.execute(query, [kind, member])
        for unit, amount in caps.items():
            connection.execute(
                "INSERT INTO hivewire.caps VALUES (%s, %s, %s, %s)"
                " ON CONFLICT (kind, member, unit) DO UPDATE SET amount = excluded.amount",
                [kind, member, unit, amount],
            )
