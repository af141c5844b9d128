"""`shark cluster`: one job, in this process or on a server."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from shark_cli import messages
from shark_cli.failures import reported
from shark_cli.flags import fields_from_flags, with_options_of
from shark_cli.inputs import input_files, rewindable
from shark_cli.outputs import Outputs, check_paths, label_options, rule_format
from shark_cli.printing import AsJson, AsTable, print_json, print_result, print_warnings, wants_json
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions


@with_options_of(Spec, ReadOptions)
def cluster(
    file: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True, allow_dash=True, help="The table: files, folders, or - for standard input."
        ),
    ] = None,
    as_json: AsJson = False,
    as_table: AsTable = False,
    labels: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write each row's cluster here: .csv, .json, .ndjson or .parquet."),
    ] = None,
    label_columns: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --labels: add this column. `*` is all.")
    ] = None,
    label_unit: Annotated[
        Literal["group", "event"] | None,
        typer.Option(
            metavar="UNIT", help="With --labels, of a grouped job: `group` (the default) or `event`."
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the HTML report here.")] = None,
    rules: Annotated[
        Path | None,
        typer.Option(
            dir_okay=False, help="Write the rules to .json, .sql, .spl, .kql, .dsl or .yml (Sigma)."
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the model here, for `shark predict`.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Run on this service, with any key in SHARK_API_KEY.")
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="With --server, in place of FILE: a file or prefix to read."),
    ] = None,
    parent_job_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="With --server, in place of FILE: open a cluster of that job."),
    ] = None,
    parent_cluster: Annotated[
        str | None, typer.Option(metavar="CLUSTER", help="The id or key of the cluster or novelty to open.")
    ] = None,
    previous_job_id: Annotated[
        str | None, typer.Option(metavar="ID", help="With --server: track the clusters of that job.")
    ] = None,
    series: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --server: join that series, and list what is new."),
    ] = None,
    **options: list[str] | None,
) -> None:
    """Cluster FILE, here or on a server. Repeat an option to give a list.

    Exit status: 0 done; 1 the job or a write failed; 2 the file or an option cannot be used; 3 the server is
    unreachable or busy; 4 it refused the key; 130 interrupted.
    """
    as_json = wants_json(as_json, as_table)
    with reported(), TemporaryDirectory(prefix="shark-") as folder:
        scratch = Path(folder)
        spec_fields = fields_from_flags(Spec, options)
        reader_fields = fields_from_flags(ReadOptions, options)
        spec = parse_options(Spec, spec_fields)
        read_options = parse_options(ReadOptions, reader_fields)
        if bool(parent_job_id) != bool(parent_cluster):
            raise messages.parent_flag_alone()
        if len([given for given in (file, source, parent_job_id) if given]) != 1:
            raise messages.not_exactly_one_input()
        paths = rewindable(file or [], scratch)
        files, skipped = input_files(paths)
        check_paths(files, labels=labels, report=report, rules=rules, model=model)
        options_of_labels = label_options(labels, label_columns, label_unit)
        outputs = Outputs(labels, options_of_labels, report, rules, rule_format(rules), model)
        server_fields = {
            "previous_job_id": previous_job_id,
            "parent_job_id": parent_job_id,
            "source": source or None,
            "series": series,
        }
        # Each way is imported only if it is taken: one loads the engine, and the other the HTTP client.
        if server is None:
            from shark_cli.local_job import run_here

            _refuse_server_fields(server_fields)
            result = run_here(files, skipped, scratch, spec, read_options, outputs)
        else:
            from shark_cli.remote_job import run_on_server

            fields = spec_fields | reader_fields | server_fields | {"parent_cluster": parent_cluster}
            result = run_on_server(server, paths, fields, outputs)
        if as_json:
            print_json(result)
        else:
            print_result(result)
        print_warnings(result["warnings"])


def _refuse_server_fields(fields: Mapping[str, object]) -> None:
    for name, value in fields.items():
        if value:
            raise messages.flag_needs_server(flag=name.replace("_", "-"))
