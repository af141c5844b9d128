"""The failures that are not the engine's, and the form in which any failure is recorded."""

from typing import Any

from shark_engine.errors import InputError, LimitError, SharkError


class NotFoundError(SharkError):
    """There is no such resource."""


class UnauthorizedError(SharkError):
    """The caller has not shown who it is."""


class ForbiddenError(SharkError):
    """The caller may not have what it asks for."""


class ConflictError(SharkError):
    """The resource is not in a state that allows the request."""


class UnavailableError(SharkError):
    """Something that the service depends on does not answer. Trying again may succeed."""


class BacklogError(SharkError):
    """The caller has too much unfinished work."""


class DiskFullError(SharkError):
    """There is no room to write."""


class SetupError(SharkError):
    """The process cannot start as it is configured."""


#: A subclass comes before its base, since the first match counts.
_STATUSES = {
    LimitError: 413,
    InputError: 422,
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    BacklogError: 429,
    UnavailableError: 503,
    DiskFullError: 507,
}


def record_of(error: SharkError) -> dict[str, Any]:
    """Return the error as JSON, with the HTTP status that stands for its kind."""
    return {
        "status": _status_of(error),
        "code": error.code,
        "detail": _valid_unicode(error.detail),
        "row": error.row,
        "column": None if error.column is None else _valid_unicode(error.column),
    }


def _status_of(error: SharkError) -> int:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status
    return 500


def _valid_unicode(text: str) -> str:
    """Return the text with lone surrogates escaped. An error may quote a caller's text, whatever it holds."""
    return text.encode(errors="backslashreplace").decode()
