"""What every request passes before Streamlit sees it."""

import logging
from typing import Final
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit import config

from ui.server.cookies import is_page_load, with_cookie
from ui.server.launch_key import (
    PARAMETER,
    STORED_AS,
    cookie_name,
    cookie_pass,
    holds_pass,
    is_key,
    launch_key,
    use_ticket,
)
from ui.server.network import (
    host_and_port,
    is_loopback,
    is_open_to_others,
    public_url,
    trusted_hosts,
)

_LEFT_BY_PROXIES: Final = ("forwarded", "x-forwarded-", "x-real-ip", "via")
_OTHER_SITE: Final = (
    "Refused a connection from a page at %r. If that is this app's address behind a proxy, start "
    "it with --url and that address."
)
_NO_KEY: Final = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>A key is needed</title>
<body style="font: 1.1rem/1.5 system-ui; max-width: 32rem; margin: 15vh auto; padding: 0 1.5rem">
<h1>A key is needed</h1>
<p>Open the link, or scan the QR code, in the terminal where this app was started. This browser
will then remember the key, if it accepts cookies.</p>
<p>No link there? Start the app with <code style="white-space: nowrap">--url</code>
and the address of this page.</p>
"""


class NeedsKey:
    """Unless the app is open to this machine only, a browser without the key gets nothing."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        offered = request.query_params.get(PARAMETER) if scope["type"] == "http" else None
        has_link = use_ticket(offered or "") or is_key(offered or "")
        held = has_link or holds_pass(request.cookies)
        if held and (offered or is_page_load(request)):
            send = with_cookie(send, request, cookie_name(), cookie_pass())

        reply: ASGIApp
        if has_link and is_page_load(request):
            reply = _handing_over_the_key(request)
        elif held or _is_from_this_machine(request) or _is_health_check(request):
            reply = self.app if offered is None else RedirectResponse(_without_key(request), 303)
        elif scope["type"] == "websocket":
            reply = WebSocketClose()
        else:
            reply = HTMLResponse(_NO_KEY, 403, {"cache-control": "no-store"})
        await reply(scope, receive, send)


def _handing_over_the_key(request: HTTPConnection) -> HTMLResponse:
    """All that goes into the script is hexadecimal or percent-encoded."""
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">'
        f'<title>shapewise</title><script>try {{ localStorage.setItem("{STORED_AS}", '
        f'"{launch_key()}") }} finally {{ location.replace("{_without_key(request)}") }}</script>',
        headers={"referrer-policy": "no-referrer"},
    )


def _is_from_this_machine(request: HTTPConnection) -> bool:
    """A proxy connects from loopback too, and so does a site that points its name at 127.0.0.1."""
    return (
        not is_open_to_others()
        and is_loopback(request.client.host if request.client else "")
        and is_loopback(host_and_port(request.headers.get("host", ""))[0])
        and not any(name.startswith(_LEFT_BY_PROXIES) for name in request.headers)
    )


def _is_health_check(request: HTTPConnection) -> bool:
    base = config.get_option("server.baseUrlPath").strip("/")
    return bool(request.scope["path"] == f"/{base}/_stcore/health".replace("//", "/"))


def _without_key(request: HTTPConnection) -> str:
    """Relative, so that it holds whatever host and prefix a proxy puts in front."""
    page = quote(request.scope["path"].rpartition("/")[2])
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != PARAMETER])
    return f"./{page}?{query}" if query else f"./{page}"


class OwnPagesOnly:
    """Refuses a WebSocket that another site's page opens, and lets one through a proxy.

    Streamlit has such a check, but it knows nothing of proxies, and before it refuses it asks an
    outside host for this machine's address. So it is only ever shown what it will accept.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and config.get_option("server.enableCORS"):
            headers = MutableHeaders(scope=scope)
            origin = headers.get("origin")
            if origin is not None and _is_own(origin, headers):
                headers["host"] = urlsplit(origin).netloc
            elif origin is not None and host_and_port(origin)[0] not in trusted_hosts():
                logging.getLogger(__name__).warning(_OTHER_SITE, origin[:100])
                return await WebSocketClose()(scope, receive, send)
        await self.app(scope, receive, send)


def _is_own(origin: str, headers: MutableHeaders) -> bool:
    """A page cannot set X-Forwarded-Host on a WebSocket, so it is the proxy's word."""
    forwarded = headers.get("x-forwarded-host", "").partition(",")[0].strip()
    own = map(host_and_port, (headers.get("host", ""), forwarded, public_url()))
    host, port = host_and_port(origin)
    return "://" in origin and bool(host) and (host, port) in own
