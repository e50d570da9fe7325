"""Keep other users and other sites out. Every request passes through here first."""

from collections.abc import Callable
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from hivewire.protocol.bridging import LOOPBACK_HOST

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def same_site_only(public_url: Callable[[], str | None]) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, public = request.headers.get("Host", "").lower(), (public_url() or "").lower()
        public_host = urlsplit(public).netloc
        origins = {f"https://{public_host}"} if public_host else set()
        if LOOPBACK_HOST.fullmatch(host):
            origins.add(f"http://{host}")
        elif not public_host or host != public_host:
            raise web.HTTPForbidden(text="unknown host name; see web.public_url")
        if "Origin" in request.headers and request.headers["Origin"].lower() not in origins:
            raise web.HTTPForbidden(text="foreign origin")
        if request.method not in ("GET", "HEAD"):
            if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
                raise web.HTTPForbidden(text="foreign site")
            if request.content_type != "application/json":
                raise web.HTTPUnsupportedMediaType
        try:
            return await handler(request)
        except ConnectionError:  # it has hung up in mid-request, which is no fault of ours to log
            raise web.HTTPBadRequest from None

    return guard


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def bearer(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")
