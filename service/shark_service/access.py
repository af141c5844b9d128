"""Who may call: the holder of a key or a session or, where there are no keys, anyone on this machine."""

import hashlib
import hmac
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from shark_engine.errors import SharkError
from shark_service import messages
from shark_service.problems import problem_response
from shark_service.sessions import owner_of_session
from shark_store import logs
from shark_store.settings import Settings

DOCS_ASSETS = "/docs/assets"
PAGE_ASSETS = "/assets"
OPEN_PATHS = ("/healthz", "/readyz", "/docs", "/openapi.json")


def check_exposure(settings: Settings) -> None:
    """Refuse to listen beyond this machine without keys, unless the operator has allowed that."""
    if not (settings.api_keys or settings.allow_unauthenticated or _is_loopback(settings.host)):
        raise messages.exposed_without_keys(host=settings.host)


def bearer_key(headers: Headers) -> str:
    """Return the key that the request sends, or ''."""
    scheme, _, key = headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


class AccessControl:
    """Refuses a request by its headers, before its body is read, or else names its owner."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names_by_key = settings.names_by_key
        self._owners_by_digest = {_digest(key): name for key, name in settings.names_by_key.items()}
        host_list = (settings.allowed_hosts or "").lower()
        self._allowed_hosts = set(host_list.replace(",", " ").split())
        self._allows_any_address = settings.allow_unauthenticated

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        owner = ""
        if not self._owners_by_digest:
            error = self._cross_site_error(headers)
            if error:
                return await problem_response(error)(scope, receive, send)
        elif _needs_key(scope["path"]):
            if "authorization" in headers:
                owner = self._owner_of_key(bearer_key(headers))
            else:
                owner = owner_of_session(HTTPConnection(scope), self._names_by_key)
            if not owner:
                return await problem_response(messages.api_key_missing_or_wrong())(scope, receive, send)
        scope.setdefault("state", {})["owner"] = owner
        with logs.with_fields(caller=owner or None):
            await self._app(scope, receive, send)

    def _owner_of_key(self, key: str) -> str:
        """Return the name that goes with the key, or '' if the key is missing or wrong."""
        given = _digest(key)  # digests have one length, so the time taken does not tell a key's
        owners = [
            name for digest, name in self._owners_by_digest.items() if hmac.compare_digest(digest, given)
        ]
        return owners[0] if owners else ""

    def _cross_site_error(self, headers: Headers) -> SharkError | None:
        """Return the error for a request that a foreign web page may have sent, or None.

        A page can make a browser call loopback: from its own origin, or by a name that it rebinds.
        """
        host = headers.get("host", "localhost").lower()  # no browser leaves it out
        if not self._is_allowed_host(_host_name(host)):
            return messages.foreign_host_header()
        for origin in headers.getlist("origin"):
            _, _, authority = origin.lower().partition("://")
            if authority != host and _host_name(authority) not in self._allowed_hosts:
                return messages.foreign_origin_header()
        return None

    def _is_allowed_host(self, name: str) -> bool:
        if _is_loopback(name) or name in self._allowed_hosts:
            return True
        return self._allows_any_address and _address(name) is not None


def _needs_key(path: str) -> bool:
    return not (path in OPEN_PATHS or path.startswith((f"{DOCS_ASSETS}/", f"{PAGE_ASSETS}/")))


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _host_name(authority: str) -> str:
    """Return the host without its port, and without the brackets around an IPv6 address."""
    host = re.sub(r":[0-9]*$", "", authority)
    return host.removeprefix("[").removesuffix("]")


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"
