"""aider, through the bridge. It makes no tool calls, so it can be stopped but not denied."""

import json
import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from hivewire.engines import files
from hivewire.engines.descriptor import Attachment, Bridge, Engine, Release, Route
from hivewire.engines.invocation import Invocation
from hivewire.engines.last_words import Record, lines_backwards
from hivewire.errors import HiveError
from hivewire.git.projects import checkout_root
from hivewire.protocol.bridging import Api, Sign, Traits
from hivewire.protocol.jsonio import dig

# By litellm's name for the provider: its API, its variables (strongest first) and its default.
_PROVIDERS: dict[str, tuple[Api, tuple[str, ...], str]] = {
    "openai": ("openai", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"),
    "anthropic": (
        "anthropic",
        ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
        "https://api.anthropic.com",
    ),
    "gemini": ("gemini", ("GEMINI_API_BASE",), "https://generativelanguage.googleapis.com/v1beta"),
    "deepseek": ("openai", ("DEEPSEEK_API_BASE",), "https://api.deepseek.com/beta"),
    "openrouter": ("openai", ("OPENROUTER_API_BASE",), "https://openrouter.ai/api/v1"),
}
_ALIASES = {
    "anthropic": "sonnet haiku opus",
    "openai": "4 4o 4-turbo 35turbo 35-turbo 3 mini o1-mini o1-preview",
    "deepseek": "deepseek r1",
    "gemini": "gemini flash flash-lite gemini-exp gemini-2.5-pro gemini-3-pro-preview",
}
_BY_ALIAS = {alias: provider for provider, names in _ALIASES.items() for alias in names.split()}
_BY_PREFIX = {"anthropic": ("claude",), "openai": ("gpt-", "chatgpt-", "o1", "o3", "o4")}
_DEFAULT_ORDER = ("openrouter", "anthropic", "deepseek", "openai", "gemini")  # by which key is set
_STARTED = "# aider chat started at"


class _Options:
    """aider's options: a flag beats the environment and `.env`, which beat its config files."""

    def __init__(self, invocation: Invocation) -> None:
        self.invocation, self.env = invocation, dict(invocation.env)
        given = invocation.value("--config", "-c")
        paths = [invocation.cwd / given] if given else self.search(".aider.conf.yml")
        self._configs = [files.read_yaml(path) for path in paths]
        self.dotenv: dict[str, str] = {}
        for path in [invocation.home / ".aider/oauth-keys.env", *self.search(".env", "env-file")]:
            self.dotenv |= files.read_dotenv(path, interpolate=True)
        self.env |= self.dotenv

    def search(self, name: str, option: str | None = None) -> list[Path]:
        """Weakest first."""
        invocation = self.invocation
        paths = [
            folder / name
            for folder in (invocation.home, checkout_root(invocation.cwd), invocation.cwd)
            if folder
        ]
        return paths + [invocation.cwd / path for path in (self.all(option)[-1:] if option else [])]

    def all(self, option: str) -> list[str]:
        if flags := self.invocation.values(f"--{option}"):
            return flags
        value: Any = self.env.get("AIDER_" + option.upper().replace("-", "_"))
        if value is None:
            value = files.last_set(self._configs, option)
        elif value.startswith("[") and value.endswith("]"):
            value = [item.strip(" \"'") for item in value[1:-1].split(",")]
        return (
            [] if value is None else list(map(str, value if isinstance(value, list) else [value]))
        )

    def last(self, option: str) -> str | None:
        return next(reversed(self.all(option)), None)


def locate(invocation: Invocation) -> Route:
    options = _Options(invocation)
    env = options.env | _pairs(options.all("set-env"), "=")
    if base := options.last("openai-api-base"):
        env["OPENAI_API_BASE"] = base
    provider, model = _provider_and_model(options, env)
    api, variables, default = _PROVIDERS[provider]
    for path in options.search(".aider.model.settings.yml", "model-settings-file"):
        for entry in files.read_yaml(path) or []:
            pinned = any(dig(entry, "extra_params", key) for key in ("api_base", "base_url"))
            if pinned and (model is None or entry.get("name") in (model, "aider/extra_params")):
                raise HiveError(
                    f"api_base in {path} beats any setting of ours, so aider would go round the "
                    f"bridge. Move that URL to {variables[0]}."
                )
    upstream = next((env[name] for name in variables if env.get(name)), default)
    named = model.partition("/")[2] if model else None  # an alias would tell us nothing
    return Route(api, upstream, lambda url, wiring: _point(options, f"{variables[0]}={url}"), named)


def _provider_and_model(options: _Options, env: dict[str, str]) -> tuple[str, str | None]:
    model = options.last("model")
    if model is None:
        for alias, provider in _BY_ALIAS.items():
            if (
                options.invocation.has_flag(f"--{alias}", f"-{alias}")
                or options.last(alias) == "True"
            ):
                return provider, None
        keyed = {name.lower() for name in _pairs(options.all("api-key"), "=")}
        for provider in _DEFAULT_ORDER:
            key = env.get(f"{provider.upper()}_API_KEY") or options.last(f"{provider}-api-key")
            if key or provider in keyed:
                return provider, None
        raise HiveError("cannot tell which model aider would use. Pass it --model.")
    model = _pairs(options.all("alias"), ":").get(model, model)
    by_prefix = (name for name, prefixes in _BY_PREFIX.items() if model.startswith(prefixes))
    provider = (
        model.partition("/")[0] if "/" in model else _BY_ALIAS.get(model) or next(by_prefix, "")
    )
    if provider not in _PROVIDERS:
        raise HiveError(
            f'cannot tell where aider sends "{model}". Start it with one of '
            f"{', '.join(f'{name}/' for name in _PROVIDERS)}; "
            "or give --base-url-env and --upstream."
        )
    return provider, model


def _point(options: _Options, assignment: str) -> Attachment:
    """Only `--set-env` beats the user's `.env`. Ours must not displace theirs."""
    if options.invocation.has_flag("--set-env"):
        return Attachment(last_flags=["--set-env", assignment])
    if "AIDER_SET_ENV" in options.dotenv:
        raise HiveError("AIDER_SET_ENV in a .env file would beat ours. Set those variables there.")
    return Attachment(env={"AIDER_SET_ENV": json.dumps([*options.all("set-env"), assignment])})


def _pairs(texts: list[str], separator: str) -> dict[str, str]:
    parts = (text.partition(separator) for text in texts)
    return {name.strip(): value.strip() for name, _, value in parts}


def _chat_history(invocation: Invocation) -> Path:
    usual = (checkout_root(invocation.cwd) or invocation.cwd) / ".aider.chat.history.md"
    return invocation.cwd / (_Options(invocation).last("chat-history-file") or usual)


def _read_backwards(path: str, session_id: str | None) -> Iterator[Record]:
    """It marks the user's lines and its own at both ends, and leaves the model's as they are."""

    def mark_of(line: str) -> str:
        is_marked = line.endswith("  ") or line.startswith(_STARTED)
        return next((m for m in ("#### ", "> ", _STARTED) if is_marked and line.startswith(m)), "")

    lines = (line.decode(errors="replace").removesuffix("\r") for line in lines_backwards(path))
    for mark, group in groupby(lines, mark_of):
        block = [line.removeprefix(mark) for line in group][::-1]
        words, time = (
            "\n".join(map(str.rstrip, block) if mark else block).strip(),
            os.path.getmtime(path),
        )
        if mark == _STARTED:
            return
        if mark != "> ":
            yield Record("prompt" if mark else "text", words, time)
        elif errors := [line for line in block if line.startswith("litellm.")]:
            yield Record("error", errors[-1].strip(), time)


ENGINE = Engine(
    name="aider",
    title="aider",
    programs=("aider",),
    release=Release("pypi", "aider-chat", "0.86.2"),
    plain_commands="--list-models --models --shell-completions --upgrade",
    auto_flags=("--yes-always",),
    resume_flags=lambda session_id: ["--restore-chat-history"],
    prompt_arguments=lambda invocation, prompt, has_terminal: [f"--message={prompt}"],
    transcript_at_launch=_chat_history,
    read_backwards=_read_backwards,
    interrupt_keys=("C-c",),
    makes_tool_calls=False,
    bridge=Bridge(
        api="openai",
        base_url_env="OPENAI_BASE_URL",
        locate=locate,
        traits=Traits(
            ask_for_usage=True,
            signs=(
                Sign("main", system="Act as an expert"),
                Sign("main", system="You are an expert on the AI coding tool called Aider"),
                Sign("side", system="one-line Git commit"),
                Sign("side", system="summarize this partial conversation"),
                # Models that take no system prompt get it as the first user message, and the
                # commit prompt can be the user's own. Side requests are never streamed.
                Sign("side", streamed=False, most_messages=2),
            ),
        ),
    ),
)
