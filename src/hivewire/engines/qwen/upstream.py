"""Where Qwen Code would send its requests, and how to point it at the bridge instead."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from hivewire.engines.descriptor import Attachment, Route, Wiring
from hivewire.engines.invocation import Invocation
from hivewire.engines.qwen.settings import DEFAULTS_VARIABLE, SYSTEM_VARIABLE, Settings
from hivewire.errors import HiveError
from hivewire.protocol.bridging import SDK_DEFAULTS, Api
from hivewire.protocol.jsonio import dig, tables

_APIS: dict[str, Api] = {"openai": "openai", "openai-responses": "openai", "anthropic": "anthropic"}
_MODEL_VARIABLES = {"openai": ("OPENAI_MODEL", "QWEN_MODEL"), "anthropic": ("ANTHROPIC_MODEL",)}
# It knows these providers by their host names.
_SHAPED_BY_HOST = re.compile(
    r"(^|\.)(api\.cerebras\.ai|api\.fireworks\.ai|api\.mistral\.ai|api\.deepseek\.com|z\.ai"
    r"|bigmodel\.cn|modelscope\.cn|xiaomimimo\.com|minimax\.io|minimaxi\.com|openrouter\.ai)$"
)
_ALIBABA = re.compile(r"(dashscope[\w-]*|maas)\.aliyuncs\.com$|\.alicloudapi\.com$")


@dataclass(frozen=True)
class _Choice:
    api: Api
    url: str | None
    from_providers: bool  # then the flag and the variable are silently ignored
    model: str | None


def locate(invocation: Invocation) -> Route:
    settings = Settings(invocation)
    choice = _choose(invocation, settings)
    upstream = choice.url
    if _SHAPED_BY_HOST.search(host := urlsplit(upstream or "").hostname or ""):
        raise HiveError(f"Qwen Code shapes its requests for {host}, which a bridge would hide.")
    own = Settings(invocation, with_project=False)
    if own.get("security", "folderTrust", "enabled") and _choose(invocation, own) != choice:
        upstream = None  # it depends on whether the user trusts this folder
    return Route(choice.api, upstream, partial(_point, settings, choice), choice.model)


def _choose(invocation: Invocation, settings: Settings) -> _Choice:
    env = settings.env
    by_key = (api for api in _MODEL_VARIABLES if env.get(f"{api.upper()}_API_KEY"))
    auth = invocation.value("--auth-type") or settings.get("security", "auth", "selectedType")
    auth = auth or ("qwen-oauth" if env.get("QWEN_OAUTH") else next(by_key, "openai"))
    if auth not in _APIS:
        raise HiveError(f"the bridge cannot front its {auth} sign-in.")
    api = _APIS[auth]
    in_env = (env[name] for name in _MODEL_VARIABLES[api] if env.get(name))
    model = invocation.value("--model", "-m") or settings.get("model", "name") or next(in_env, None)
    protocols = settings.get("providerProtocol") or {}
    entries = [
        entry
        for provider, listed in (settings.get("modelProviders") or {}).items()
        if _APIS.get(protocols.get(provider, provider)) == api
        for entry in _entries(listed)
    ]
    if model is None and entries:
        return _Choice(api, None, True, None)
    urls = [entry.get("baseUrl") for entry in entries if entry.get("id") == model]
    chosen = None if invocation.has_flag("--model", "-m") else settings.get("model", "baseUrl")
    if url := chosen if chosen and chosen in urls else next(iter(urls), None):
        return _Choice(api, url, True, model)
    url = invocation.value("--openai-base-url") or env.get(SDK_DEFAULTS[api][0])
    return _Choice(api, url or settings.get("security", "auth", "baseUrl"), False, model)


def _entries(listed: Any) -> list[dict[str, Any]]:
    return tables(dig(listed, "models") or listed)


def _point(settings: Settings, choice: _Choice, url: str, wiring: Wiring) -> Attachment:
    attachment = Attachment()
    if _ALIBABA.search(urlsplit(choice.url or "").hostname or ""):
        attachment.env["DASHSCOPE_PROXY_BASE_URL"] = url  # keeps its prompt caching switched on
    if not choice.from_providers:
        attachment.env[SDK_DEFAULTS[choice.api][0]] = url
        attachment.dropped_flags = ("--openai-base-url",)
        return attachment
    if choice.url is None:
        raise HiveError(
            "cannot tell which of its modelProviders Qwen Code would use. Pass --model."
        )
    # System settings are the strongest, and replace this table whole. Only the entries for this
    # upstream are turned, so that no other provider's key is sent to it.
    providers = settings.get("modelProviders")
    for listed in providers.values():
        for entry in _entries(listed):
            entry.update({"baseUrl": url} if entry.get("baseUrl") == choice.url else {})
    content = settings.system | {"modelProviders": providers}
    if settings.get("model", "baseUrl") == choice.url:
        content["model"] = (content.get("model") or {}) | {"baseUrl": url}
    path = wiring.folder / "system-settings.json"
    attachment.files[path] = settings.by_reference(content, attachment.env, "SYSTEM")
    attachment.env |= {SYSTEM_VARIABLE: str(path), DEFAULTS_VARIABLE: str(settings.defaults_path)}
    return attachment
