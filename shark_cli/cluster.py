"""`shark cluster`: one job, in this process or on a server."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from shark_cli import messages
from shark_cli.display import progress_bar, show
from shark_cli.failures import reported, settings_from
from shark_cli.flags import fields_from_flags, with_options_of
from shark_cli.inputs import input_files, one_file, rewindable
from shark_cli.outputs import Outputs, check_paths, label_options, rule_options
from shark_cli.remote import connect
from shark_client import ClientError
from shark_engine.escapes import visible
from shark_engine.progress import Progress
from shark_engine.result import Result
from shark_engine.results.export import write_labels
from shark_engine.results.rule_files import write_rules
from shark_engine.results.rule_source import source_of_rows
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions, read_table
from shark_store.settings import check_limits


@with_options_of(Spec, ReadOptions)
def cluster(
    file: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True, allow_dash=True, help="The table: files, folders, or - for standard input."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole result as JSON.")] = False,
    labels: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write each row's cluster here: .csv, .json, .ndjson or .parquet."),
    ] = None,
    label_columns: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --labels: add this column. `*` is all.")
    ] = None,
    label_unit: Annotated[
        str | None,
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
        check_paths(files, labels=labels, report=report, rules=rules)
        outputs = Outputs(
            labels, label_options(labels, label_columns, label_unit), report, rules, rule_options(rules)
        )
        server_fields = {
            "previous_job_id": previous_job_id,
            "parent_job_id": parent_job_id,
            "source": source or None,
            "series": series,
        }
        if server is None:
            _refuse_server_fields(server_fields)
            _print(_run_here(files, skipped, scratch, spec, read_options, outputs), None, as_json)
        else:
            fields = spec_fields | reader_fields | server_fields | {"parent_cluster": parent_cluster}
            job_id, result = _run_on_server(server, paths, fields, outputs)
            _print(result, job_id, as_json)


def _refuse_server_fields(fields: Mapping[str, object]) -> None:
    for name, value in fields.items():
        if value:
            raise messages.flag_needs_server(flag=name.replace("_", "-"))


def _print(result: Result, job_id: str | None, as_json: bool) -> None:
    if not as_json:
        show(result)
        return
    fields = result.model_dump(mode="json", by_alias=True)
    if job_id:
        fields = {"job_id": job_id, **fields}
    typer.echo(json.dumps(fields, indent=2))


def _run_here(
    files: list[Path], skipped: list[str], scratch: Path, spec: Spec, options: ReadOptions, outputs: Outputs
) -> Result:
    limits = settings_from().limits
    check_limits(spec, limits)
    with progress_bar("reading") as listener:
        # These load the kernels, which takes long enough for the bar to be welcome.
        from shark_engine.columns.roles import text_columns
        from shark_engine.job import run
        from shark_engine.tables.io.skipped import with_skipped

        table = read_table(one_file(files, scratch, limits), options, limits, keep_text=text_columns(spec))
        outcome = run.cluster(with_skipped(table, skipped), spec, Progress(listener))
    if outputs.labels:
        pieces = write_labels(outcome.job_labels(), outputs.label_options)
        with outputs.labels.open("wb") as out:
            out.writelines(pieces)
    if outputs.report:
        from shark_engine.results.stored import StoredJob
        from shark_service.report import JobView, render_report

        title = files[0].name if len(files) == 1 else f"{files[0].name} and {len(files) - 1} more"
        with TemporaryDirectory() as folder:
            outcome.save(Path(folder))
            page = render_report(JobView(StoredJob(Path(folder).joinpath), title))
        outputs.report.write_text(page, encoding="utf-8")
    if outputs.rules:
        source = partial(source_of_rows, outcome.kept, outcome.model.recipe)
        outputs.rules.write_text(write_rules(outcome.result, source, outputs.rule_options), encoding="utf-8")
    return outcome.result


def _run_on_server(
    url: str, files: list[Path], fields: dict[str, Any], outputs: Outputs
) -> tuple[str, Result]:
    """Return the job's id and its result. Ctrl-C cancels it."""
    with connect(url) as client:
        with progress_bar("uploading" if files else "listing"):
            job = client.submit(files or None, **fields)
        try:
            typer.echo(f"Job {visible(job.id)}", err=True)
            with progress_bar("queued") as listener:
                job.wait(on_progress=lambda percent, stage: listener(percent / 100, stage))
        except KeyboardInterrupt:
            with suppress(ClientError):
                job.cancel()
            raise
        if outputs.labels:
            job.save_labels(outputs.labels, **outputs.label_options.model_dump(exclude_unset=True))
        if outputs.report:
            job.report(outputs.report)
        if outputs.rules:
            rules = job.rules(outputs.rule_options.format)
            outputs.rules.write_text(rules if isinstance(rules, str) else json.dumps(rules), encoding="utf-8")
        return job.id, Result.model_validate(job.result())
