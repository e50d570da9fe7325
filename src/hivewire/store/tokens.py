"""Secrets for the dashboard. Only their digests are kept, and a look-up by digest takes the same
time however much of a guess is right."""

import secrets
import sqlite3
import time
from hashlib import sha256
from itertools import count
from typing import Literal

from hivewire.api.results import Device

Kind = Literal["browser", "device", "metrics"]

CODE_SECONDS = 300
MAX_BROWSERS = 100  # tabs come and go without signing out


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._codes: dict[str, tuple[float, str | None]] = {}

    def new_code(self, device: str | None) -> str:
        """Good once, and not for long. With a device's name, it buys a lasting token."""
        now, code = time.monotonic(), secrets.token_urlsafe(18)
        self._codes = {key: entry for key, entry in self._codes.items() if entry[0] > now}
        self._codes[digest(code)] = (now + CODE_SECONDS, device)
        return code

    def trade(self, code: str) -> tuple[str, bool] | None:
        """The token, and whether it is a lasting one."""
        expires, device = self._codes.pop(digest(code), (0, None))
        if expires <= time.monotonic():
            return None
        if not device:
            return self.grant("browser", None), False
        return self.grant("device", self.free_name(device)), True

    def free_name(self, stem: str) -> str:
        """So that pairing one device never signs another out."""
        taken = {device["name"] for device in self.named()}
        names = (stem + f"-{number}" * (number > 1) for number in count(1))
        return next(name for name in names if name not in taken)

    def grant(self, kind: Kind, name: str | None) -> str:
        """It takes the place of an earlier one of that name."""
        token = secrets.token_urlsafe(32)
        with self._database as database:
            row = [digest(token), kind, name, time.time()]
            database.execute("REPLACE INTO tokens VALUES (?, ?, ?, ?)", row)
            database.execute(
                "DELETE FROM tokens WHERE rowid IN (SELECT rowid FROM tokens"
                " WHERE kind = 'browser' ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                [MAX_BROWSERS],
            )
        return token

    def admits(self, token: str, *kinds: Kind) -> bool:
        query = "SELECT kind FROM tokens WHERE digest = ?"
        return any(kind in kinds for [kind] in self._database.execute(query, [digest(token)]))

    def named(self) -> list[Device]:
        query = "SELECT name, kind, created FROM tokens WHERE name IS NOT NULL ORDER BY name"
        return [
            Device(name=name, kind=kind, created=at)
            for name, kind, at in self._database.execute(query)
        ]

    def revoke(self, name: str | None) -> int:
        """Without a name, those of all browsers. Links that have not been used go too."""
        links = len(self._codes)
        self._codes = {
            key: entry
            for key, entry in self._codes.items()
            if not (entry[1] == name or (name and name.startswith(f"{entry[1]}-")))
        }
        with self._database as database:
            gone = database.execute("DELETE FROM tokens WHERE name IS ?", [name]).rowcount
        return gone + links - len(self._codes)
