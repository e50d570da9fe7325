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

CONNECT_SECONDS = 30
CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")  # and OpenSSL's own
_HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-connection", "proxy-authorization", "proxy-authenticate"),
    *("te", "trailer", "transfer-encoding", "upgrade", "http2-settings", "host", "expect"),
}


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    dropped = _HOP_BY_HOP | set(headers.get("Connection", "").lower().replace(" ", "").split(","))
    return CIMultiDict([pair for pair in headers.items() if pair[0].lower() not in dropped])


class Upstream:
    def __init__(self, base: URL) -> None:
        self.base = base
        self._prefix = str(base.with_query(None).with_fragment(None)).rstrip("/")
        self._proxy = _proxy_for(base)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_tls(base, self._proxy)),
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
        reply = await self._session.request(
            method, url, headers=headers, data=body, proxy=self._proxy, allow_redirects=False
        )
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
    """Read here, since aiohttp's own `trust_env` would also send passwords from .netrc."""
    proxies = getproxies_environment()
    proxy = proxies.get(base.scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(f"{base.host}:{base.port}", proxies):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")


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
