"""Who may call: the holder of a key or, where there are no keys, a program on this machine."""

import hashlib
import hmac
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from shark_engine.errors import SharkError
from shark_service.problems import problem_response
from shark_store import logs
from shark_store.errors import SetupError
from shark_store.settings import Settings

ASSETS = "/docs/assets"
OPEN_PATHS = ("/healthz", "/readyz", "/docs", "/openapi.json")


def check_exposure(settings: Settings) -> None:
    if not (settings.api_keys or settings.allow_unauthenticated or _is_loopback(settings.host)):
        detail = (
            f"On {settings.host!r}, anyone who can reach the port could read and delete every job. "
            "Set SHARK_API_KEYS=name:key, or pass --allow-unauthenticated."
        )
        raise SetupError("keys_required", detail)


class Gate:
    """Refuses a request by its headers, before its body is read, or else names its owner."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names = {_digest(key): name for key, name in settings.names_by_key.items()}
        self._hosts = set((settings.allowed_hosts or "").lower().replace(",", " ").split())
        self._any_address = settings.allow_unauthenticated

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, owner = Headers(scope=scope), ""
        if not self._names:
            if error := self._foreign(headers):
                return await problem_response(error, 403)(scope, receive, send)
        elif _needs_key(scope["path"]) and not (owner := self._holder(headers)):
            detail = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            challenge = {"WWW-Authenticate": "Bearer"}
            return await problem_response(SharkError("unauthorized", detail), 401, challenge)(
                scope, receive, send
            )
        scope.setdefault("state", {})["owner"] = owner
        with logs.about(caller=owner or None):
            await self._app(scope, receive, send)

    def _holder(self, headers: Headers) -> str:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        given = _digest(key.strip())  # digests have one length, so the time taken does not tell a key's
        names = [name for digest, name in self._names.items() if hmac.compare_digest(digest, given)]
        return names[0] if names and scheme.lower() == "bearer" else ""

    def _foreign(self, headers: Headers) -> SharkError | None:
        """A web page can make a browser call loopback: from its own origin, or by a name that it rebinds."""
        host = headers.get("host", "localhost").lower()  # no browser leaves it out
        name = _host_name(host)
        if not (_is_loopback(name) or name in self._hosts or (self._any_address and _address(name))):
            detail = (
                "The Host header is not this service's. "
                "Use localhost, or set SHARK_ALLOWED_HOSTS or SHARK_API_KEYS."
            )
            return SharkError("foreign_host", detail)
        for origin in headers.getlist("origin"):
            authority = origin.lower().partition("://")[2]
            if not (authority == host or _host_name(authority) in self._hosts):
                detail = (
                    "Pages of another origin may not call a service that has no keys. Set SHARK_API_KEYS."
                )
                return SharkError("foreign_origin", detail)
        return None


def _needs_key(path: str) -> bool:
    return not (path in OPEN_PATHS or path.startswith(f"{ASSETS}/"))


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _host_name(authority: str) -> str:
    return re.sub(r":[0-9]*$", "", authority).removeprefix("[").removesuffix("]")


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"
