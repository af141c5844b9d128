"""`shark jobs labels`: the cluster of each of a job's rows."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import typer

from shark_cli.failures import reported
from shark_cli.label_output import Output, chosen_format, deliver
from shark_cli.outputs import LabelFormat, check_paths
from shark_cli.printing import AsJson, AsTable, print_note
from shark_cli.progress import progress_bar
from shark_cli.remote import LOCAL, Server, checked_name, connected
from shark_cli.tables import show_records
from shark_client import Job

#: A table of this many rows fits on a screen.
_ROWS_SHOWN = 20
_PIECE_BYTES = 2**20
#: A table rounds only these. The other numbers are the user's own, such as ports and amounts.
_SCORES = ("distance", "anomaly")


def labels(
    job_id: str,
    cluster: Annotated[
        str | None, typer.Option(help="Only the rows of the cluster with this id or key.")
    ] = None,
    min_anomaly: Annotated[
        float | None, typer.Option(help="Only rows at least this anomalous, 0 to 1.")
    ] = None,
    novelty: Annotated[str | None, typer.Option(metavar="KEY", help="Only this novelty's rows.")] = None,
    verdict: Annotated[str | None, typer.Option(help="Only benign, suspicious or malicious rows.")] = None,
    where: Annotated[
        str | None, typer.Option(metavar="JSON", help="Only rows that meet this condition.")
    ] = None,
    sort: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A field or a column, with `-` before it for descending."),
    ] = None,
    offset: Annotated[int | None, typer.Option(help="Matching rows to skip.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(help=f"The most rows. By default {_ROWS_SHOWN} in a table, and otherwise all."),
    ] = None,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Add this column. Repeatable; `*` is all.")
    ] = None,
    unit: Annotated[
        Literal["group", "event"] | None, typer.Option(help="Of a grouped job: what gets a label.")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option(help="The labels of this algorithm from `compare`.")
    ] = None,
    escape: Annotated[
        bool, typer.Option(help="In CSV, put ' before text that a spreadsheet would run.")
    ] = True,
    label_format: Annotated[
        LabelFormat | None, typer.Option("--format", help="In place of a table, or of what the suffix names.")
    ] = None,
    output: Output = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
    as_table: AsTable = False,
) -> None:
    """Print or save the cluster of each row of a job."""
    filters = {
        "cluster": cluster,
        "min_anomaly": min_anomaly,
        "novelty": novelty,
        "verdict": verdict,
        "where": where,
        "sort": sort,
        "offset": offset,
        "limit": limit,
        "columns": columns,
        "unit": unit,
        "algorithm": algorithm,
        "escape": escape,
    }
    with reported(), connected(server) as client:
        chosen = chosen_format(label_format, output, as_json, as_table)
        check_paths([], output=output)
        job = client.job(checked_name(job_id))
        if chosen is None:
            _print_as_table(job, filters)
        elif output is None:
            _print_in_format(job, filters, chosen)
        else:
            with progress_bar("downloading"):
                job.save_labels(output, chosen, **filters)


def _print_in_format(job: Job, filters: dict[str, Any], chosen: LabelFormat) -> None:
    """Print the labels once they are whole, since a download that breaks off is started again."""
    with TemporaryDirectory(prefix="shark-") as folder:
        path = Path(folder, "labels")
        with progress_bar("downloading"):
            job.save_labels(path, chosen, **filters)
        with path.open("rb") as file:
            deliver(iter(partial(file.read, _PIECE_BYTES), b""), chosen, None)


def _print_as_table(job: Job, filters: dict[str, Any]) -> None:
    is_cut_to_fit = filters["limit"] is None
    if is_cut_to_fit:
        filters = filters | {"limit": _ROWS_SHOWN + 1}
    with progress_bar("downloading"):
        found = job.label_rows(**filters)
    if not found:
        print_note("No row matches.")
        return
    shown = found[:_ROWS_SHOWN] if is_cut_to_fit else found
    show_records("Labels", list(shown[0]), [_cells(label) for label in shown])
    if len(shown) < len(found):
        print_note(f"These are the first {_ROWS_SHOWN} rows. For more, add --limit or --output.")


def _cells(label: dict[str, Any]) -> list[object]:
    return [value if name in _SCORES else _in_full(value) for name, value in label.items()]


def _in_full(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
