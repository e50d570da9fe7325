"""Read a model request only as far as needed, and tell whose it is."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Raw

from hivewire.bridge.dialects.base import Dialect, Said, texts_in
from hivewire.protocol import jsonio
from hivewire.protocol.bridging import Role, Sign
from hivewire.protocol.jsonio import Json, table

_SMALL_FIELD = 2048


class ModelRequest:
    """The messages stay undecoded but for the few that are looked at."""

    def __init__(self, dialect: Dialect, path: str, body: bytes | None) -> None:
        self.dialect = dialect
        self.size = len(body or b"")
        self.changed = False
        self._in_path = found.groupdict() if (found := dialect.paths.search(path)) else {}
        self._fields: dict[str, Any] = {}
        self._messages: list[Any] = []
        self.readable = False
        try:
            self._fields = jsonio.loads(body or b"", dict[str, Raw])
            messages = jsonio.loads(self._fields[dialect.messages_key], list[Raw] | str)
        except (ValueError, KeyError):
            return
        self._messages = [dialect.user_message(messages)] if isinstance(messages, str) else messages
        self.readable = True

    @cached_property
    def options(self) -> Json:
        small = {key: raw for key, raw in self._fields.items() if len(raw) < _SMALL_FIELD}
        return {key: jsonio.loads(raw) for key, raw in small.items()}

    @property
    def model(self) -> str | None:
        model = self._in_path.get("model") or self.options.get("model")
        return model if isinstance(model, str) else None

    @property
    def streamed(self) -> bool:
        return bool(self._in_path.get("stream")) or self.options.get("stream") is True

    @property
    def offers_tools(self) -> bool:
        return any(
            key in self._fields and bool(self.options.get(key, True))
            for key in ("tools", "functions")
        )

    @cached_property
    def system(self) -> str:
        texts = [
            text
            for key in self.dialect.system_keys
            if key in self._fields
            for text in texts_in(jsonio.loads(self._fields[key]))
        ]
        if self._messages and (first := self.said(0)).role == "system":
            texts += first.texts
        return "\n".join(texts)

    def __len__(self) -> int:
        return len(self._messages)

    def _decoded(self, index: int) -> Json:
        message = self._messages[index]
        return table(jsonio.loads(message) if isinstance(message, Raw) else message)

    def said(self, index: int) -> Said:
        return self.dialect.said(self._decoded(index))

    @cached_property
    def news(self) -> list[tuple[int, Said]]:
        """What the user and the tools have added since the model last spoke, last first."""
        news = []
        for index in reversed(range(len(self._messages))):
            said = self.said(index)
            if said.role == "user":
                news.append((index, said))
            elif said.role == "assistant" and news:
                break
        return news

    def fits(self, sign: Sign, headers: Mapping[str, str]) -> bool:
        last_texts = self.news[0][1].texts if self.news else []
        return (
            sign.offers_tools in (None, self.offers_tools)
            and sign.streamed in (None, self.streamed)
            and len(self) <= (sign.most_messages or len(self))
            and (sign.header is None or sign.header in headers)
            and (sign.system is None or sign.system in self.system)
            and (sign.last_user is None or any(t.startswith(sign.last_user) for t in last_texts))
        )

    def add_note(self, after: int, text: str) -> None:
        if amended := self.dialect.with_note(self._decoded(after), text):
            self._messages[after], self.changed = amended, True
        else:
            self.insert(after + 1, [self.dialect.user_message(text)])

    def insert(self, index: int, messages: list[Any]) -> None:
        self._messages[index:index] = messages
        self.changed = True

    def set(self, fields: Json) -> None:
        self._fields |= fields
        self.changed |= bool(fields)

    @property
    def messages(self) -> list[Any]:
        return self._messages

    def encode(self) -> bytes:
        return msgspec.json.encode(self._fields | {self.dialect.messages_key: self._messages})


class Roles:
    def __init__(self, signs: tuple[Sign, ...]) -> None:
        self._signs = signs
        self._tools_were_offered = False

    def of(self, request: ModelRequest, headers: Mapping[str, str]) -> Role:
        if not request.readable:
            return "main"
        for sign in self._signs:
            if request.fits(sign, headers):
                return sign.role
        self._tools_were_offered |= request.offers_tools
        return "side" if self._tools_were_offered and not request.offers_tools else "main"
