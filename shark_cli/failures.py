"""How a command fails: one line, and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from pydantic import ValidationError

from shark_client import ProblemError, UnreachableError
from shark_engine.errors import InputError, SharkError
from shark_store.errors import SetupError
from shark_store.settings import Settings

FAILED, UNUSABLE, UNAVAILABLE, REFUSED = 1, 2, 3, 4
_EXIT_BY_STATUS = {
    **dict.fromkeys((404, 413, 422), UNUSABLE),
    **dict.fromkeys((429, 503), UNAVAILABLE),
    **dict.fromkeys((401, 403), REFUSED),
}


@contextmanager
def reported() -> Iterator[None]:
    """Print a failure as one line, and exit with the status that stands for its kind."""
    try:
        yield
    except SharkError as error:
        typer.echo(f"Error ({error.code}): {printable(error.detail)}", err=True)
        raise typer.Exit(UNUSABLE if isinstance(error, InputError | SetupError) else FAILED) from None
    except ProblemError as error:
        typer.echo(printable(f"Error ({error.code}): {error.detail}"), err=True)
        raise typer.Exit(_EXIT_BY_STATUS.get(error.status, FAILED)) from None
    except UnreachableError as error:
        typer.echo(printable(f"Error: {error}"), err=True)
        raise typer.Exit(UNAVAILABLE) from None
    except BrokenPipeError:
        raise  # as in `shark cluster | head`; Typer ends quietly
    except OSError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(FAILED) from None


def settings_from(**options: Any) -> Settings:
    """The environment's settings, overridden by the options that were given."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (f"SHARK_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise SetupError("invalid_setting", " ".join(faults)) from None


def printable(text: str) -> str:
    """`text` without the control characters by which a file could drive the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
