"""The database's URL. It holds a password, so no error may quote it."""

import os
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from hivewire.errors import HiveError

Address = dict[str, str]  # libpq's parameters

EXAMPLE = "postgresql://USER:PASSWORD@HOST/DATABASE"
_LOCAL = ("", "localhost", "127.0.0.1", "::1")
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl", "passfile")
_PERSONAL = ("user", "password", "passfile", "sslcert", "sslkey", "sslpassword", "service")


def parse(url: str, folder: str) -> Address:
    """`folder` is where the names of files begin."""
    refusal = HiveError(
        f"that is not a URL like {EXAMPLE}. In a password, write @ as %40, / as %2F and % as %25."
    )
    url = url.strip().removeprefix("\ufeff")
    scheme, _, rest = url.partition("://")
    # libpq would take part of such a password for the host, and name that in its error.
    server, _, after = rest.partition("/")
    has_stray_at = server.count("@") > 1 or "@" in after.partition("?")[0]
    if scheme.lower() not in ("postgresql", "postgres") or has_stray_at:
        raise refusal
    try:
        address = {k: str(v) for k, v in conninfo_to_dict(f"postgresql://{rest}").items()}
    except (psycopg.Error, UnicodeError):
        raise refusal from None
    if not address.get("port", "0").replace(",", "").isdigit():
        raise refusal
    for key in _FILES:
        if address.get(key, "system") != "system":
            address[key] = os.path.join(folder, os.path.expanduser(address[key]))
    hosts = f"{address.get('host', '')},{address.get('hostaddr', '')}".split(",")
    is_remote = any(host not in _LOCAL and host[0] != "/" for host in hosts)
    if address.get("sslrootcert") == "system":
        address.setdefault("sslmode", "verify-full")
    elif is_remote:  # libpq would go on in the clear
        address.setdefault("sslmode", "require")
    return address


def title(address: Address) -> str:
    server = ":".join(filter(None, [address.get("host", "localhost"), address.get("port")]))
    return f"{address.get('dbname', address.get('user', ''))} on {server}"


def for_member(address: Address, database: str, login: str, password: str) -> str:
    """The admin's URL with another login, and nothing else of the admin's."""
    rest = {key: value for key, value in address.items() if key not in (*_PERSONAL, "dbname")}
    server = ""
    if "," not in (host := rest.get("host", ",")) and host[0] != "/":
        server = f"[{host}]" if ":" in rest.pop("host") else host
        server += f":{rest.pop('port')}" if "port" in rest else ""
    query = f"?{urlencode(rest, quote_via=quote, safe='/')}" if rest else ""
    return f"postgresql://{quote(login)}:{password}@{server}/{quote(database, safe='')}{query}"
