"""The client side: where a request goes, and with which headers, proxy and certificates."""

import ipaddress
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from hivewire.errors import HiveError

CONNECT_SECONDS = 30
PROXY_PORT = 1080  # where a SOCKS proxy names none, as in curl
_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h", "socks")
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")  # and OpenSSL's own
_HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-connection", "proxy-authorization", "proxy-authenticate"),
    *("te", "trailer", "transfer-encoding", "upgrade", "http2-settings", "host", "expect"),
}


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    dropped = _HOP_BY_HOP | set(headers.get("Connection", "").lower().replace(" ", "").split(","))
    return CIMultiDict([pair for pair in headers.items() if pair[0].lower() not in dropped])


class SocksError(aiohttp.ClientError):
    pass


class Upstream:
    def __init__(self, base: URL) -> None:
        self.base = base
        self._prefix = str(base.with_query(None).with_fragment(None)).rstrip("/")
        proxy = _proxy_for(base)
        tls = _tls(base, proxy)
        self._proxy = proxy if proxy and proxy.scheme in ("http", "https") else None
        is_socks = proxy and not self._proxy
        self._session = aiohttp.ClientSession(
            connector=_through_socks(proxy, tls)
            if proxy and is_socks
            else aiohttp.TCPConnector(limit=0, ssl=tls),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent", "Content-Type"),
            max_line_size=65536,
            max_field_size=65536,
        )

    async def send(
        self,
        method: str,
        target: str,
        headers: CIMultiDict[str],
        body: bytes | AsyncIterator[bytes] | None,
    ) -> aiohttp.ClientResponse:
        if query := self.base.raw_query_string:
            target += ("&" if "?" in target else "?") + query
        url = URL(self._prefix + target, encoded=True)
        try:
            reply = await self._session.request(
                method, url, headers=headers, data=body, proxy=self._proxy, allow_redirects=False
            )
        except Exception as error:
            if type(error).__module__.startswith("aiohttp_socks"):  # which is imported only at need
                raise SocksError from None
            raise
        # Below this mark aiohttp re-enters its parser after every event that we take from its
        # buffer, which is half of a turn's CPU. We always take them all, so once is enough.
        with suppress(AttributeError):
            reply.content._low_water = 1
        return reply

    def explain(self, error: Exception) -> str:
        """Never the error's own text, which may quote a URL with a key in it."""
        cause = type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = "its certificate is not trusted"
        elif isinstance(error, aiohttp.ClientHttpProxyError):
            cause = f"the HTTP proxy answered {error.status}"
        elif isinstance(error, SocksError):
            cause = "the SOCKS proxy gave no connection"
        elif isinstance(error, aiohttp.ClientConnectorDNSError):
            cause = "no such host"
        elif isinstance(error, aiohttp.ClientConnectorError) and (error.errno or 0) > 1:
            cause = os.strerror(error.errno or 0)
        return f"hivewire cannot reach {self.base.host}:{self.base.port}: {cause}."

    async def close(self) -> None:
        await self._session.close()


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _proxy_for(base: URL) -> URL | None:
    """As curl chooses it. aiohttp's own `trust_env` would also send passwords from .netrc."""
    proxies = getproxies_environment()
    named = proxies.get(base.scheme) or proxies.get("all")
    if not named or _is_exempt(base, proxies):
        return None
    proxy = URL(named if "://" in named else f"http://{named}")
    if proxy.scheme not in _PROXY_SCHEMES:
        raise HiveError(f"a {proxy.scheme} proxy is not supported. Use an HTTP or a SOCKS proxy.")
    return proxy


def _is_exempt(base: URL, proxies: dict[str, str]) -> bool:
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(base.host or "") in ipaddress.ip_network(entry.strip(), False):
                return True
    return bool(proxy_bypass_environment(f"{base.host}:{base.port}", proxies))


def _through_socks(proxy: URL, tls: ssl.SSLContext | bool) -> aiohttp.BaseConnector:
    from aiohttp_socks import ProxyConnector, ProxyType

    return ProxyConnector(
        proxy_type=ProxyType.SOCKS5 if proxy.scheme.startswith("socks5") else ProxyType.SOCKS4,
        host=proxy.host or "",
        port=proxy.port or PROXY_PORT,
        username=proxy.user,
        password=proxy.password,
        rdns=proxy.scheme in ("socks4a", "socks5h"),  # the proxy looks the host up
        limit=0,
        ssl=tls,
    )


def _tls(base: URL, proxy: URL | None) -> ssl.SSLContext | bool:
    """True is aiohttp's own verifying context, which is loaded anyway."""
    extra = {os.environ.get(name) for name in CA_VARIABLES} - {os.environ.get("SSL_CERT_FILE")}
    bundles = [path for path in extra if path and os.path.isfile(path)]
    if not (bundles and "https" in (base.scheme, proxy and proxy.scheme)):
        return True
    context = ssl.create_default_context()
    for bundle in bundles:
        context.load_verify_locations(bundle)
    return context
