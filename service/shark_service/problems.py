"""Every failure, answered as application/problem+json."""

import errno
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shark_engine.errors import SharkError
from shark_service import messages
from shark_service.models import Problem
from shark_store.errors import record_of

log = logging.getLogger(__name__)

Query = TypeVar("Query", bound=BaseModel)

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER = {"Retry-After": "1"}
_RETRY_AFTER_BUSY = {"Retry-After": "5"}
_MEANINGS = {
    401: "The service has API keys, and the request has none of them.",
    403: "The Host or Origin header is foreign to a service without keys, or a source is not allowed.",
    404: "There is no such resource.",
    409: "The resource is not in a state that allows this.",
    413: "The input is past a limit.",
    422: "The input cannot be used as it is.",
    429: "The caller has too many unfinished jobs, or the service is busy.",
    503: "The service cannot do this just now.",
    507: "The disk is full.",
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` for these errors."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def problem_from(record: Mapping[str, Any]) -> Problem:
    """Return the body for an error as `record_of` gives it."""
    code = record["code"]
    title = code.replace("_", " ").capitalize()
    return Problem(type=f"urn:shark:problem:{code}", title=title, **record)


def answer_with_problems(app: FastAPI) -> None:
    for kind in (SharkError, RequestValidationError, HTTPException, ClientDisconnect, OSError, Exception):
        app.add_exception_handler(kind, _answer)


def parse_query(model: type[Query], parameters: Mapping[str, Any]) -> Query:
    """Return the parameters as `model`, or refuse them as a route with that query would."""
    try:
        return model.model_validate(parameters)
    except ValidationError as error:
        raise _invalid_parameters(error.errors()) from None


def _invalid_parameters(errors: Sequence[Any]) -> SharkError:
    faults = []
    for fault in errors:
        name = messages.shortened(_last_name(fault["loc"]))
        faults.append({"name": name, "reason": fault["msg"].removeprefix("Value error, ")})
    return messages.invalid_request_parameters(faults=faults)


def _last_name(location: Sequence[str | int]) -> str:
    """Return the name of a faulty parameter. That of a repeated one is followed by a position."""
    return next((part for part in reversed(location) if isinstance(part, str)), "")


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case SharkError():
            return problem_response(error)
        case RequestValidationError():
            return problem_response(_invalid_parameters(error.errors()))
        case HTTPException(status_code=HTTPStatus.METHOD_NOT_ALLOWED):
            refusal = messages.route_lacks_method(method=request.method)
            return problem_response(refusal, error.status_code, error.headers)
        case HTTPException(status_code=HTTPStatus.NOT_FOUND):
            return problem_response(messages.no_such_route())
        case ClientDisconnect():
            return Response(status_code=HTTPStatus.BAD_REQUEST)  # nobody is left to read it
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return problem_response(messages.service_disk_full())
        case OSError():  # the server logs the other kinds itself
            log.error("A request failed", exc_info=error)
    return problem_response(messages.unexpected_service_error())


def problem_response(
    error: SharkError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """Return the response for an error. Unless it is given, the status follows from the error's class."""
    record = record_of(error)
    if status:
        record["status"] = int(status)
    problem = problem_from(record)
    if problem.status == HTTPStatus.SERVICE_UNAVAILABLE or problem.code == "job_not_done":
        headers = RETRY_AFTER
    if problem.status == HTTPStatus.UNAUTHORIZED:
        headers = {"WWW-Authenticate": "Bearer"}
    if problem.status == HTTPStatus.TOO_MANY_REQUESTS:
        headers = _RETRY_AFTER_BUSY
    return Response(problem.model_dump_json(exclude_none=True), problem.status, headers, MEDIA_TYPE)
