"""`shark predict` and `shark series predict`: new rows, against a job, a saved model or a series."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from shark_cli import messages
from shark_cli.failures import reported
from shark_cli.flags import fields_from_flags, with_options_of
from shark_cli.inputs import input_files, rewindable
from shark_cli.label_output import Output, chosen_format, deliver
from shark_cli.outputs import LabelFormat, check_paths
from shark_cli.printing import AsJson, AsTable, print_json, print_table, print_warnings
from shark_cli.progress import progress_bar
from shark_cli.remote import LOCAL, Server, checked_name, connected
from shark_engine.spec import parse_options
from shark_engine.tables import ReadOptions

Files = Annotated[
    list[Path],
    typer.Argument(exists=True, allow_dash=True, help="The rows: files, folders, or - for standard input."),
]
Rows = list[dict[str, Any]]

#: A table has a line for the rows that agree in these, so that it stays short and hides no odd row.
_MODEL_FIELDS = ["cluster", "novel", "unusual"]
_SERIES_FIELDS = ["key", "name", "novelty", "verdict"]
_ROWS_SHOWN = 5


@with_options_of(ReadOptions)
def predict(
    model: Annotated[str, typer.Argument(help="A saved model's file, or the id of a job on a server.")],
    file: Files,
    output: Output = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
    as_table: AsTable = False,
    **options: list[str] | None,
) -> None:
    """Put the rows of FILE into the clusters of MODEL. A table counts them; JSON and --output give each."""
    with reported(), TemporaryDirectory(prefix="shark-") as folder:
        chosen = chosen_format(None, output, as_json, as_table)
        fields = fields_from_flags(ReadOptions, options)
        paths = rewindable(file, Path(folder))
        files, _ = input_files(paths)
        check_paths([Path(model), *files], output=output)
        if _names_a_file(model):
            warnings = _predict_here(Path(model), files, Path(folder), fields, chosen, output)
        else:
            with connected(server) as client, progress_bar("predicting"):
                labels, warnings = client.job(checked_name(model)).predict_rows(paths, **fields)
            _give(labels, model, _MODEL_FIELDS, chosen, output)
        print_warnings(warnings)


@with_options_of(ReadOptions)
def predict_in_series(
    series: str,
    file: Files,
    output: Output = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
    as_table: AsTable = False,
    **options: list[str] | None,
) -> None:
    """Score the rows of FILE against SERIES. A table counts them; JSON and --output give each."""
    with reported(), TemporaryDirectory(prefix="shark-") as folder:
        chosen = chosen_format(None, output, as_json, as_table)
        fields = fields_from_flags(ReadOptions, options)
        paths = rewindable(file, Path(folder))
        check_paths(input_files(paths).files, output=output)
        with connected(server) as client, progress_bar("predicting"):
            labels, warnings = client.series(checked_name(series)).predict_rows(paths, **fields)
        _give(labels, series, _SERIES_FIELDS, chosen, output)
        print_warnings(warnings)


def _names_a_file(model: str) -> bool:
    """Return whether the text is a path. A job's id has no suffix and no folder."""
    path = Path(model)
    return bool(path.suffix) or len(path.parts) > 1 or path.is_file()


def _predict_here(
    path: Path,
    files: list[Path],
    scratch: Path,
    fields: dict[str, Any],
    chosen: LabelFormat | None,
    output: Path | None,
) -> Rows:
    """Give the labels by the model in the file at `path`, and return the warnings."""
    from shark_worker.environment import gc_paused

    if not path.exists():
        raise messages.model_file_missing(path=str(path))
    options = parse_options(ReadOptions, fields)
    with progress_bar("predicting"):
        with gc_paused():
            from shark_cli.joining import one_file
            from shark_cli.settings import settings_from
            from shark_engine.model import Model
            from shark_engine.results.predictions import write_predictions

        limits = settings_from().limits
        model = Model.load(path)
        labels, warnings = model.predict(model.read(one_file(files, scratch, limits), options, limits))
    if chosen:
        deliver(write_predictions(labels, chosen), chosen, output)
    else:
        _print_counts(labels.select("row", *_MODEL_FIELDS).to_dicts(), path.name, _MODEL_FIELDS)
    return [warning.model_dump() for warning in warnings]


def _give(
    labels: Rows, title: str, fields: list[str], chosen: LabelFormat | None, output: Path | None
) -> None:
    """Print or write the labels that a server gave. Only a file needs Polars."""
    if chosen is None:
        _print_counts(labels, title, fields)
    elif output is None:
        print_json(labels)
    else:
        _write(labels, chosen, output)


def _write(labels: Rows, chosen: LabelFormat, output: Path) -> None:
    """Write a server's labels with the types of a saved model's. A field that is always null is text."""
    import polars as pl

    from shark_engine.results.predictions import write_predictions

    frame = pl.DataFrame(labels, infer_schema_length=None, schema_overrides={"cluster": pl.Int32})
    deliver(write_predictions(frame.cast({pl.Null: pl.String}), chosen), chosen, output)


def _print_counts(labels: Rows, title: str, fields: list[str]) -> None:
    print_table(title, [*fields, "rows", "first rows"], _lines(labels, fields))


def _lines(labels: Rows, fields: list[str]) -> Iterator[tuple[object, ...]]:
    """Yield each combination of the fields in order, with how many rows have it and the first of those."""
    rows_by_answer: dict[tuple[object, ...], list[int]] = {}
    for label in labels:
        answer = tuple(label[field] for field in fields)
        rows_by_answer.setdefault(answer, []).append(label["row"])
    for answer in sorted(rows_by_answer, key=lambda answer: [(value is None, value) for value in answer]):
        rows = rows_by_answer[answer]
        yield *answer, len(rows), " ".join(map(str, rows[:_ROWS_SHOWN]))
