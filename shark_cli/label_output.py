"""Where labels go, and in what format. `shark jobs labels` and the predictions both follow it."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from shark_cli import messages
from shark_cli.outputs import LabelFormat, label_format
from shark_cli.printing import print_bytes, print_json, print_text, wants_json

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", dir_okay=False, help="Write here: .csv, .json, .ndjson or .parquet."),
]


def chosen_format(
    asked: LabelFormat | None, output: Path | None, as_json: bool, as_table: bool
) -> LabelFormat | None:
    """Return the format that the flags ask for, or None for a table."""
    if as_table and (asked or output):
        raise messages.flags_conflict(one="table", other="format" if asked else "output")
    if as_json and asked not in (None, "json"):
        raise messages.flags_conflict(one="json", other="format")
    if asked == "parquet" and output is None and sys.stdout.isatty():
        raise messages.not_for_a_terminal(what="Parquet", example="labels.parquet")
    if asked:
        return asked
    if output and not as_json:
        return label_format(output)
    return "json" if wants_json(as_json, as_table) else None


def deliver(pieces: Iterable[bytes], chosen: LabelFormat, output: Path | None) -> None:
    """Write the pieces of a file of labels to `output`, or else print them."""
    if output:
        with output.open("wb") as out:
            out.writelines(pieces)
    elif not sys.stdout.isatty():
        print_bytes(pieces)
    elif chosen == "json":
        print_json(json.loads(b"".join(pieces)))
    else:
        print_text(b"".join(pieces).decode())
