"""A refusal as a page, in the API's words. The want of a key is the page for signing in."""

from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shark_service import problems
from shark_service.models import Problem
from shark_service.pages.browsers import HOME, wants_page
from shark_service.pages.rendering import page

_KEPT_HEADERS = ("allow", "retry-after", "www-authenticate")


class RefusalPages:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not wants_page(scope):
            return await self._app(scope, receive, send)
        refusal_headers: Headers | None = None

        async def send_as_page(message: Message) -> None:
            nonlocal refusal_headers
            headers = Headers(raw=message.get("headers", []))
            if headers.get("content-type") == problems.MEDIA_TYPE:
                refusal_headers = headers
            elif refusal_headers is None:
                await send(message)
            else:  # a problem's body is sent in one piece
                problem = Problem.model_validate_json(message["body"])
                await _response(problem, refusal_headers, scope)(scope, receive, send)

        await self._app(scope, receive, send_as_page)


def _response(problem: Problem, headers: Headers, scope: Scope) -> Response:
    if problem.status == HTTPStatus.UNAUTHORIZED:
        reply = page("sign_in.html", "", HTTPStatus.OK if scope["path"] == HOME else problem.status)
    else:
        caller = scope.get("state", {}).get("owner", "")
        reply = page("refusal.html", caller, problem.status, problem=problem)
    kept = {name: headers[name] for name in _KEPT_HEADERS if name in headers}
    return Response(reply.body, reply.status, reply.headers | kept, reply.media_type)
