"""Takes blank query parameters and empty headers out of every request, before its route reads them."""

from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlencode

from starlette.types import ASGIApp, Receive, Scope, Send

from shark_service.intake.blanks import NULL, without_blanks

#: It maps each byte to one character and back, so that the other parameters keep their bytes.
_LOSSLESS = "latin-1"


class WithoutBlankParameters:
    """The OpenAPI document names the parameters, so a new route needs nothing of its own."""

    def __init__(self, app: ASGIApp, document: Callable[[], dict[str, Any]]) -> None:
        self._app = app
        self._optional = cache(lambda place: _optional_parameters(document(), place))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":  # the scope is not copied, since the log reads the route from it
            scope["query_string"] = self._query(scope["query_string"])
            scope["headers"] = [
                (name, value)
                for name, value in scope["headers"]
                if value or name.decode(_LOSSLESS) not in self._optional("header")
            ]
        await self._app(scope, receive, send)

    def _query(self, query: bytes) -> bytes:
        pairs = parse_qsl(query.decode(_LOSSLESS), keep_blank_values=True, encoding=_LOSSLESS)
        if not any(text in ("", NULL) for _, text in pairs):
            return query
        return urlencode(without_blanks(pairs, self._optional("query")), encoding=_LOSSLESS).encode()


def _optional_parameters(document: dict[str, Any], place: str) -> set[str]:
    """Return the names, in lower case, that any route takes in the `query` or as a `header`."""
    names = set()
    for operations in document["paths"].values():
        for operation in operations.values():
            for parameter in operation.get("parameters", ()):
                if parameter["in"] == place and not parameter.get("required"):
                    names.add(parameter["name"].lower())
    return names
