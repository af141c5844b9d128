"""How a command fails: one line, and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from pydantic import ValidationError

from shark_cli import messages
from shark_client import ProblemError, UnreachableError
from shark_engine.errors import InputError, SharkError
from shark_engine.escapes import visible
from shark_store.errors import SetupError
from shark_store.settings import Settings

# The exit statuses.
FAILED = 1  # the job or a write failed
UNUSABLE = 2  # the file, an option or a setting cannot be used
UNAVAILABLE = 3  # the server is unreachable or busy
REFUSED = 4  # the server refused the key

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
def reported() -> Iterator[None]:
    """Print a failure as one line, and exit with the status that stands for its kind."""
    try:
        yield
    except SharkError as error:
        typer.echo(f"Error ({error.code}): {visible(error.detail)}", err=True)
        raise typer.Exit(UNUSABLE if isinstance(error, InputError | SetupError) else FAILED) from None
    except ProblemError as error:
        typer.echo(visible(f"Error ({error.code}): {error.detail}"), err=True)
        raise typer.Exit(_EXIT_BY_HTTP_STATUS.get(error.status, FAILED)) from None
    except UnreachableError as error:
        typer.echo(visible(f"Error: {error}"), err=True)
        raise typer.Exit(UNAVAILABLE) from None
    except BrokenPipeError:
        raise  # as in `shark cluster | head`; Typer ends quietly
    except OSError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(FAILED) from None


def settings_from(**options: Any) -> Settings:
    """Return the environment's settings, overridden by the options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = [{"setting": str(fault["loc"][0]), "reason": fault["msg"]} for fault in error.errors()]
        raise messages.settings_invalid(faults=faults) from None
