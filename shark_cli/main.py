"""The `shark` command. A subcommand is imported only when it is called, so that each starts quickly."""

import atexit
import gc
import os
from typing import Annotated, Any

import typer

from shark_cli.lazy import Entry, group_with

COMMANDS = {
    "cluster": Entry("shark_cli.cluster:cluster", "Cluster a table, here or on a server."),
    "predict": Entry(
        "shark_cli.predict:predict", "Put new rows into the clusters of a job or a saved model."
    ),
    "jobs": Entry("shark_cli.jobs:jobs", "The jobs on a server, and what they found."),
    "series": Entry("shark_cli.series:series", "The series on a server, and their verdicts."),
    "rules": Entry("shark_cli.rules:rules", "Print the rules of a job on a server."),
    "serve": Entry("shark_cli.serving:serve", "Run the service."),
    "worker": Entry("shark_cli.serving:worker", "Run a Celery worker."),
    "migrate": Entry("shark_cli.serving:migrate", "Create or upgrade the database and the stored results."),
}


class _Program(typer.Typer):
    """The command as a process of its own."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # OpenBLAS would start a thread for each core, and they spin while idle. A worker has one thread too.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Python would search all the libraries' objects for garbage, several times, as it exits.
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)


app = _Program(
    cls=group_with(COMMANDS),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"shark {version('shark-clustering')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
)


@app.callback()
def shark(version: Annotated[bool, _VERSION] = False) -> None:
    """Cluster tables with SHARK, as a service or from the command line."""
