"""`shark series predict`: new rows, scored against a series."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from shark_cli.display import show_table, show_warning
from shark_cli.failures import reported
from shark_cli.flags import fields_from_flags, with_options_of
from shark_cli.inputs import rewindable
from shark_cli.remote import LOCAL, AsJson, Server, checked_name, connect
from shark_engine.tables import ReadOptions

#: The table has a line for the rows that agree in these, so that it stays short and hides no verdict.
_FIELDS = ["key", "name", "novelty", "verdict"]
_ROWS_SHOWN = 5


@with_options_of(ReadOptions)
def predict(
    series: str,
    file: Annotated[
        list[Path],
        typer.Argument(
            exists=True, allow_dash=True, help="The rows: files, folders, or - for standard input."
        ),
    ],
    server: Server = LOCAL,
    as_json: AsJson = False,
    **options: list[str] | None,
) -> None:
    """Score the rows of FILE against SERIES, which does not learn them. --json gives every row."""
    with reported(), TemporaryDirectory(prefix="shark-") as folder, connect(server) as client:
        fields = fields_from_flags(ReadOptions, options)
        paths = rewindable(file, Path(folder))
        prediction = client.series(checked_name(series)).predict(paths, **fields)
    labels = prediction.labels.to_dicts()
    if as_json:
        typer.echo(json.dumps(labels, indent=2))
    else:
        show_table(series, [*_FIELDS, "rows", "first rows"], _lines(labels))
    for warning in prediction.warnings:
        show_warning(warning["code"], warning["message"])


def _lines(labels: list[dict[str, Any]]) -> Iterator[tuple[object, ...]]:
    """Yield each combination of the fields, with how many rows have it and the first of those."""
    rows_by_answer: dict[tuple[object, ...], list[int]] = {}
    for label in labels:
        answer = tuple(label[field] for field in _FIELDS)
        rows_by_answer.setdefault(answer, []).append(label["row"])
    for answer, rows in rows_by_answer.items():
        yield *answer, len(rows), " ".join(map(str, rows[:_ROWS_SHOWN]))
