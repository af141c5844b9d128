"""Requests that are repeated until the service answers. Each must be safe to repeat."""

import io
import json
import random
import sys
import time
from typing import IO, Any
from urllib.parse import quote

import httpx

from shark_client.errors import ProblemError, UnreachableError

#: The statuses of a service, or a proxy, that is busy or restarting.
_TRANSIENT = (429, 502, 503, 504)
#: The pause between attempts, in seconds, doubles from the first up to the longest.
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 60.0
#: More doublings would only pass the longest pause, and in the end overflow.
_MOST_DOUBLINGS = 10
#: The service gives no more items in one page of a list.
_LARGEST_PAGE = 1000


class Transport:
    def __init__(self, http: httpx.Client, retries: int) -> None:
        self.http = http
        self.retries = retries
        self._address = http.base_url.copy_with(userinfo=b"")  # for messages

    def json(self, method: str, path: str, **request: Any) -> Any:
        body = self.read(method, path, **request)
        try:
            return json.loads(body)
        except ValueError:
            raise self._not_shark("something other than JSON") from None

    def pages(self, path: str, limit: int | None = None, **filters: str) -> list[dict[str, Any]]:
        """Return the first `limit` items of a list, or all of them, from as many pages as that takes."""
        if limit is not None and limit < 0:
            raise ValueError(f"limit must be 0 or more, not {limit}.")
        wanted = sys.maxsize if limit is None else limit
        query = filters
        items: list[dict[str, Any]] = []
        while len(items) < wanted:
            page_size = min(wanted - len(items), _LARGEST_PAGE)
            page = self.json("GET", path, params={**query, "limit": page_size})
            items += page["items"]
            if not page["next"]:
                break
            query = filters | {"cursor": page["next"]}
        return items

    def read(self, method: str, path: str, **request: Any) -> bytes:
        body = io.BytesIO()
        self.send(method, path, body, **request)
        return body.getvalue()

    def send(self, method: str, path: str, out: IO[bytes], **request: Any) -> None:
        """Write the answer's body to `out`, which must be seekable."""
        failure: Exception
        for attempt in range(self.retries + 1):
            pause = _backoff(attempt)
            try:
                response = self._send_once(method, path, out, request)
            except httpx.RequestError as error:
                failure = self._no_answer(error)
            else:
                if response.is_success:
                    return
                if attempt > 0 and method == "DELETE" and response.status_code == 404:
                    return  # an earlier attempt did it, and its answer was lost
                failure = self._error_of(response)
                if response.status_code not in _TRANSIENT:
                    break
                pause = max(pause, _retry_after(response))
            if attempt < self.retries:
                time.sleep(pause)
        raise failure

    def _send_once(self, method: str, path: str, out: IO[bytes], request: dict[str, Any]) -> httpx.Response:
        """Return the response. Only a success's body is written to `out`, in place of what that holds."""
        with self.http.stream(method, path, **request) as response:
            if response.is_success:
                out.seek(0)
                out.truncate()
                out.writelines(response.iter_bytes())
            else:
                response.read()
        return response

    def _no_answer(self, error: httpx.RequestError) -> UnreachableError:
        cause = str(error) or type(error).__name__
        return UnreachableError(
            f"No answer from {self._address}: {cause}. Check the address, and that the service is running."
        )

    def _error_of(self, response: httpx.Response) -> Exception:
        try:
            return ProblemError(response.json())
        except (ValueError, KeyError, TypeError):
            return self._not_shark(f"{response.status_code} {response.reason_phrase}")

    def _not_shark(self, answer: str) -> UnreachableError:
        return UnreachableError(
            f"{self._address} answered with {answer}, and not as SHARK does. Check the address and any proxy."
        )


def segment(identifier: str) -> str:
    """Return the id as one step of a URL's path. `.` and `..` would lead to another resource."""
    if not identifier.strip("."):
        raise ValueError(f"{identifier!r} is not an id.")
    return quote(identifier, safe="")


def _backoff(attempt: int) -> float:
    """Return the seconds to pause after an attempt. They vary, so that clients do not all return at once."""
    doubled: float = _FIRST_PAUSE * 2 ** min(attempt, _MOST_DOUBLINGS)
    return min(doubled, _LONGEST_PAUSE) * random.uniform(0.5, 1)


def _retry_after(response: httpx.Response) -> float:
    """Return the seconds that the service asks for, or 0 if it names none."""
    seconds = response.headers.get("retry-after", "")
    return min(float(seconds), _LONGEST_PAUSE) if seconds.isdecimal() else 0
