"""List prices, from genai-prices: its bundled list, and one that `prices update` has fetched."""

import json
import logging
import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import genai_prices
from genai_prices import data_snapshot, types, units
from genai_prices.data_snapshot import DataSnapshot

from hivewire.protocol.usage import Rates, Sample

# Claude Code charges these, and the list lacks them.
_FAST_MODE = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}
_US_ONLY = 1.1

_STEADY_SECONDS = 1800  # prices change only on the half hour
_ON_BEDROCK = re.compile(r"([a-z-]+\.)?(anthropic|openai|amazon|meta|mistral|deepseek|qwen)\.[a-z]")
_LOCAL_SERVER = re.compile(r"(?i)(ollama(_chat)?|lm[-_ ]?studio|llama[-_.]?cpp|vllm|local|oss)$")
_ONLY_IN_THE_CLOUD = re.compile(r"claude|gemini|grok|gpt-(?!oss)|codex|\bo\d")


class Listing(NamedTuple):
    provider: types.Provider
    model: types.ModelInfo
    edition: str = ""  # of the list that has it


def parse(data: bytes) -> DataSnapshot:
    """Raises ValueError. The library has no public way to read a list that it has not fetched."""
    try:
        raw = json.loads(data)
        registry = units.UnitRegistry(raw["units"]) if "units" in raw else units._get_registry()
        providers = [
            provider
            for each in (raw["providers"] if isinstance(raw, dict) else raw)
            for provider in types._providers_from_raw([each], registry)
        ]
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(type(error).__name__) from None
    if not any(provider.models for provider in providers):
        raise ValueError("it has no models")
    return DataSnapshot(providers, from_auto_update=True)


class PriceList:
    def __init__(self, fetched: Path) -> None:
        """The newer list is asked first, and the other has its say on what that one lacks."""
        self._bundled = data_snapshot.get_snapshot()
        self._lists = {f"genai-prices {genai_prices.__version__}": self._bundled}  # by edition
        try:
            when = fetched.stat().st_mtime
            own = {f"the list of {date.fromtimestamp(when)}": parse(fetched.read_bytes())}
            is_newer = when > Path(genai_prices.__file__).stat().st_ctime
            self._lists = own | self._lists if is_newer else self._lists | own
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            logging.error("%s cannot be used: %s", fetched, error)
        self.find = lru_cache(maxsize=1024)(self._find)
        self.window_of = lru_cache(maxsize=1024)(self._window_of)
        self._tiers = lru_cache(maxsize=16384)(self._tiers_of)

    def is_a_provider(self, upstream: str | None) -> bool:
        return any(_provider(each, None, upstream) for each in self._lists.values())

    def _find(self, model: str, upstream: str | None, provider: str | None) -> Listing | None:
        name = model.lower().partition("[")[0].removeprefix("models/")  # `[1m]` is the same model
        runs_here = _is_local(upstream) or any(
            map(_LOCAL_SERVER.match, [provider or "", name.rpartition("/")[0].partition("/")[0]])
        )
        if runs_here and not _ONLY_IN_THE_CLOUD.search(name):
            return None  # its maker's price is for its maker's machines
        for edition, each in self._lists.items():
            found = _listing(each, name, upstream, provider)
            if not (found or each is self._bundled or self.is_a_provider(upstream)):
                # A new model's name may not yet tell its maker.
                sellers = _sellers(each, name) if not _sellers(self._bundled, name) else []
                found = sellers[0] if len(sellers) == 1 else None
            if found:
                return found._replace(edition=edition)
        return None

    def _window_of(self, model: str, upstream: str | None) -> int | None:
        for host in (upstream, None):
            if (found := self.find(model, host, None)) and found.model.context_window:
                return found.model.context_window
        sellers = (
            found for each in self._lists.values() for found in _sellers(each, model.lower())
        )
        windows = {found.model.context_window for found in sellers} - {None}
        return windows.pop() if len(windows) == 1 else None  # where hosts differ, we cannot tell

    def rates_for(self, sample: Sample) -> Rates | None:
        """The library's own sum takes thirty times as long, which an import would feel."""
        terms = sample.upstream, sample.provider, sample.service_tier, sample.speed, sample.region
        for start, rates in self._tiers(sample.model or "", sample.time // _STEADY_SECONDS, *terms):
            if start < 0 or sample.context_used > start:
                return rates
        return None

    def _tiers_of(
        self,
        name: str,
        period: float,
        upstream: str | None,
        provider: str | None,
        service_tier: str | None,
        speed: str | None,
        region: str | None,
    ) -> list[tuple[int, Rates]]:
        """The rates above each size of context, the largest first."""
        if not (found := self.find(name, upstream, provider)):
            return []
        is_own = any(found.model is each for each in found.provider.models)
        terms = {"service_tier": service_tier, "speed": speed} if is_own else {}
        when = datetime.fromtimestamp(period * _STEADY_SECONDS, UTC)
        prices = found.model.get_prices(when, {k: v for k, v in terms.items() if v})
        factor = _US_ONLY if region == "us" else 1
        if speed == "fast" and not any("speed" in v.when for v in found.model.price_variants or ()):
            factor *= _FAST_MODE.get(found.model.id, 1)
        return _as_tiers(vars(prices), factor)


def _as_tiers(prices: dict[str, Any], factor: float) -> list[tuple[int, Rates]]:
    def rates_above(start: int) -> Rates:
        def rate(*fallbacks: str) -> float:
            price = next((prices[unit] for unit in fallbacks if prices.get(unit) is not None), 0)
            if isinstance(price, types.TieredPrices):
                price = [price.base, *(t.price for t in price.tiers if t.start <= start)][-1]
            return float(price)

        return Rates(
            factor * rate("input_mtok"),
            factor * rate("output_mtok"),
            factor * rate("cache_read_mtok", "input_mtok"),
            factor * rate("cache_write_mtok", "input_mtok"),
            factor * rate("cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
            rate("web_searches_kcount"),
            rate("requests_kcount"),
        )

    tiered = (price for price in prices.values() if isinstance(price, types.TieredPrices))
    starts = {-1, *(tier.start for price in tiered for tier in price.tiers)}
    tiers = [(start, rates_above(start)) for start in sorted(starts, reverse=True)]
    return tiers if all(0 <= rate < 1e9 for _, rates in tiers for rate in rates) else []


def _provider(
    snapshot: DataSnapshot, name: str | None, upstream: str | None
) -> types.Provider | None:
    with suppress(LookupError):
        return snapshot.find_provider(None, name, upstream)
    return None


def _sellers(snapshot: DataSnapshot, name: str) -> list[Listing]:
    return [Listing(each, model) for each in snapshot.providers if (model := each.find_model(name))]


def _listing(
    snapshot: DataSnapshot, name: str, upstream: str | None, provider: str | None
) -> Listing | None:
    """At a provider that the list knows, only its own price counts. Any other host is taken for a
    gateway, to the provider that the model's name begins with or else to its maker."""
    tries: list[tuple[types.Provider | None, str]]
    if host := _provider(snapshot, None, upstream):
        tries = [(host, name)]
    else:
        prefix, _, rest = name.partition("/")
        bare = name.rpartition("/")[2]
        named = [(provider == "github-copilot" and provider, name), (rest and prefix, rest)]
        named.append((bool(_ON_BEDROCK.match(bare)) and "aws", bare))
        tries = [(p, model) for id, model in named if id and (p := _provider(snapshot, id, None))]
        tries += [(None, name), (None, bare)]
    for each, model in tries:
        with suppress(LookupError):
            return Listing(*snapshot.find_provider_model(model, each, None, None))
    return None


def _is_local(upstream: str | None) -> bool:
    host = urlsplit(upstream or "").hostname or ""
    with suppress(ValueError):
        return not ip_address(host).is_global
    return host.endswith(("localhost", ".local", "host.docker.internal"))
