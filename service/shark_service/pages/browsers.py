"""Which requests are a person's, and get a page."""

from fastapi.routing import APIRoute
from starlette.datastructures import Headers, QueryParams
from starlette.routing import Match
from starlette.types import Scope

HOME = "/"


def wants_page(scope: Scope) -> bool:
    """Return whether a browser is opening the address, or a program asks for HTML and nothing else.

    To name HTML is not enough, since some HTTP libraries do so beside `*/*`. Browsers also name XHTML.
    """
    if scope["method"] != "GET":
        return False
    if scope["path"] == HOME:
        return True
    accepted = Headers(scope=scope).get("accept", "").lower()
    if "text/html" not in accepted or "json" in accepted:
        return False
    return is_browser(scope) or "*/*" not in accepted


def is_browser(scope: Scope) -> bool:
    return "application/xhtml+xml" in Headers(scope=scope).get("accept", "").lower()


class PageRoute(APIRoute):
    """It leaves programs to the API's route of the same path, and so too a browser that names a `format`."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if wants_page(scope) and not QueryParams(scope["query_string"]).get("format"):
            return super().matches(scope)
        return Match.NONE, {}
