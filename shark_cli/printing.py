"""What a command prints: tables for people, and JSON for pipes.

The modules of the tables are imported on use, since a pipe has no need of them.
"""

import json
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from shark_engine.escapes import visible

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, even on a terminal.")]
AsTable = Annotated[bool, typer.Option("--table", help="Print tables, even into a pipe or a file.")]


def wants_json(as_json: bool, as_table: bool) -> bool:
    """Return whether to print JSON. Without a flag, all but a terminal get it."""
    if as_json and as_table:
        raise typer.BadParameter("Give --json or --table, not both.")
    return as_json or not (as_table or sys.stdout.isatty())


def print_json(value: object) -> None:
    """Print JSON in printable ASCII, so that none of it acts on a terminal."""
    typer.echo(json.dumps(value, indent=2))


def print_text(text: str) -> None:
    """Print lines as they are, but on a terminal with an escape for each control character in them."""
    if sys.stdout.isatty():
        typer.echo("\n".join(map(visible, text.split("\n"))), nl=False)
    else:
        print_bytes([text.encode()])


def print_bytes(pieces: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()  # now, so that a closed pipe or a full disk is the command's to report


def print_items(title: str, fields: list[str], items: list[dict[str, Any]], as_json: bool) -> None:
    """Print the items whole as JSON, or these fields of them as a table."""
    if as_json:
        print_json(items)
    else:
        print_table(title, fields, ([item[field] for field in fields] for item in items))


def print_table(title: str, headers: list[str], rows: Iterable[Iterable[object]]) -> None:
    from shark_cli.tables import plain_console, table_of

    plain_console().print(table_of(visible(title), headers, rows))


def print_result(result: dict[str, Any]) -> None:
    """Print a job's result as tables."""
    from shark_cli.result_tables import show_result
    from shark_engine.result import Result

    show_result(Result.model_validate(result))


def print_note(text: str) -> None:
    """Print a line on standard error, where it does not mix with the answer."""
    typer.echo(visible(text), err=True)


def print_warnings(warnings: Iterable[dict[str, Any]]) -> None:
    for warning in warnings:
        print_note(f"Warning ({warning['code']}): {warning['message']}")
