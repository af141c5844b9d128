"""The headers on every answer that keep other sites, and the browser's cache, from using it."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Cache-Control": "no-store",  # or Back would show a caller's work after signing out
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # a page's address may hold a filter on users' rows
    "Vary": "Accept",  # one address has a page and JSON
    "X-Content-Type-Options": "nosniff",  # users' text is never taken for a page or a script
    "X-Frame-Options": "DENY",  # or another site could lay our buttons under the user's clicks
}


class BrowserHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "etag" in headers:  # a script or a stylesheet, which is kept until an upgrade changes it
                    headers["Cache-Control"] = "no-cache"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, send_with_headers)
