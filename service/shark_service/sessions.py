"""Signing a browser in. Its cookie holds a ticket that the key has signed, and never the key.

Nothing is stored, so a ticket holds across restarts and API processes, and ends when its key is removed.
"""

import hmac
import time
from collections.abc import Mapping

from starlette.requests import HTTPConnection

COOKIE = "shark_session"
#: A long shift. A ticket that has been copied cannot be called back, so it should not last longer.
LIFETIME_SECONDS = 12 * 3600
#: Another site can make a browser send its cookies, but not a header, unless we allowed that through CORS.
PAGE_HEADER = "Shark-Page"
_READING_METHODS = ("GET", "HEAD")


def new_ticket(key: str) -> str:
    return _ticket(key, str(int(time.time()) + LIFETIME_SECONDS))


def owner_of_session(request: HTTPConnection, names_by_key: Mapping[str, str]) -> str:
    """Return the name that the request's ticket stands for, or '' if it has none that counts."""
    if request.scope["method"] not in _READING_METHODS and PAGE_HEADER not in request.headers:
        return ""
    ticket = request.cookies.get(COOKIE, "")
    expiry, _, _ = ticket.partition(".")
    for key, name in names_by_key.items():
        if hmac.compare_digest(ticket.encode(), _ticket(key, expiry).encode()):
            return name if time.time() < int(expiry) else ""
    return ""


def _ticket(key: str, expiry: str) -> str:
    signature = hmac.digest(key.encode(), f"{COOKIE} until {expiry}".encode(), "sha256")
    return f"{expiry}.{signature.hex()}"
