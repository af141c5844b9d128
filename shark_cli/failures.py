"""How a command fails: one line, and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from shark_engine.errors import InputError, SharkError
from shark_engine.escapes import visible
from shark_store.errors import SetupError

# The exit statuses.
FAILED = 1  # the job or a write failed
UNUSABLE = 2  # the file, an option or a setting cannot be used
UNAVAILABLE = 3  # the server is unreachable or busy
REFUSED = 4  # the server refused the key


@contextmanager
def reported() -> Iterator[None]:
    """Print a failure as one line, and exit with the status that stands for its kind."""
    try:
        yield
    except SharkError as error:
        print_error(error.detail, error.code)
        raise typer.Exit(UNUSABLE if isinstance(error, InputError | SetupError) else FAILED) from None
    except UnicodeEncodeError as error:  # Python keeps an argument's undecodable bytes, which no URL can hold
        characters = error.object[error.start : error.end]
        print_error(f"{characters!r} cannot be written in {error.encoding}. Check the terminal's encoding.")
        raise typer.Exit(UNUSABLE) from None
    except BrokenPipeError:
        raise  # as in `shark cluster | head`; Typer ends quietly
    except OSError as error:
        print_error(str(error))
        raise typer.Exit(FAILED) from None


def print_error(detail: str, code: str | None = None) -> None:
    typer.echo(visible(f"Error ({code}): {detail}" if code else f"Error: {detail}"), err=True)
