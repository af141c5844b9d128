"""How a command fails: one line, and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from pydantic import ValidationError

from shark_engine.errors import InputError, SharkError
from shark_store.errors import SetupError
from shark_store.settings import Settings


@contextmanager
def reported() -> Iterator[None]:
    """Exit with 2 for input or settings that cannot be used, and with 1 for any other failure."""
    try:
        yield
    except SharkError as error:
        typer.echo(f"Error ({error.code}): {printable(error.detail)}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError | SetupError) else 1) from None
    except BrokenPipeError:
        raise  # as in `shark cluster | head`; Typer ends quietly
    except OSError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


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
