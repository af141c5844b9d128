"""The connection to a server, and the exit status for each way in which it can fail."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from shark_cli import messages
from shark_cli.failures import FAILED, REFUSED, UNAVAILABLE, UNUSABLE, print_error
from shark_client import Client, ProblemError, UnreachableError

Server = Annotated[
    str, typer.Option(metavar="URL", envvar="SHARK_URL", help="The service, with any key in SHARK_API_KEY.")
]
LOCAL = "http://127.0.0.1:8000"
#: Fewer than the client's default, since someone is waiting at the terminal.
_RETRIES = 3
_EXIT_BY_HTTP_STATUS = {
    401: REFUSED,
    403: REFUSED,
    404: UNUSABLE,
    413: UNUSABLE,
    422: UNUSABLE,
    429: UNAVAILABLE,
    503: UNAVAILABLE,
}


@contextmanager
def connected(url: str) -> Iterator[Client]:
    """Yield a client. Print its failure as one line, and exit with the status that stands for its kind."""
    try:
        client = Client(url, os.environ.get("SHARK_API_KEY"), retries=_RETRIES)
    except ValueError as error:
        raise messages.client_arguments_refused(reason=str(error)) from None
    try:
        with client:
            yield client
    except ProblemError as error:
        print_error(error.detail, error.code)
        raise typer.Exit(exit_status(error)) from None
    except UnreachableError as error:
        print_error(str(error))
        raise typer.Exit(UNAVAILABLE) from None


def exit_status(error: ProblemError) -> int:
    return _EXIT_BY_HTTP_STATUS.get(error.status, FAILED)


def checked_name(text: str) -> str:
    """Return the text, unless it is empty or all dots, which no URL can hold as a name."""
    if not text.strip("."):
        raise messages.argument_is_no_name(text=text)
    return text
