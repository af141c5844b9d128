"""`shark cluster`: one job, in this process or on a server."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple, get_args

import typer
from pydantic.fields import FieldInfo

from shark_cli.display import progress_bar, show
from shark_cli.failures import printable, reported, settings_from
from shark_cli.inputs import input_files, one_file, rewindable
from shark_cli.remote import connect
from shark_client import ClientError
from shark_engine.errors import InputError
from shark_engine.job.export import LabelFormat, LabelOptions, write_labels
from shark_engine.job.rule_files import RuleFormat, RuleOptions, write_rules
from shark_engine.progress import Progress
from shark_engine.result import Result
from shark_engine.spec import Options, Spec, parse_options
from shark_engine.tables import ReadOptions, read_table
from shark_service.intake.forms import from_text
from shark_store.settings import check_limits


class _Outputs(NamedTuple):
    labels: Path | None
    label_options: LabelOptions
    report: Path | None
    rules: Path | None
    rule_options: RuleOptions


def _with_every_option(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `**options` with a flag for each field of Spec and ReadOptions."""
    own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
    flags = [_flag(name, field) for name, field in (Spec.model_fields | ReadOptions.model_fields).items()]
    command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *flags]}
    return command


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    # Flags carry only text. The models convert it and supply the defaults.
    shown = "" if field.is_required() or field.default in (None, [], {}) else f" Default: {field.default}."
    option = typer.Option(
        f"--{name.replace('_', '-')}", metavar="VALUE", help=f"{field.description or ''}{shown}"
    )
    annotation = Annotated[list[str] | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


@_with_every_option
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
        typer.Option(dir_okay=False, help="Write the rules here: .json, .sql, .spl, .kql or .yml (Sigma)."),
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
    with reported(), TemporaryDirectory(prefix="shark-") as scratch:
        fields, reading = _fields(Spec, options), _fields(ReadOptions, options)
        spec, read_options = parse_options(Spec, fields), parse_options(ReadOptions, reading)
        if bool(parent_job_id) != bool(parent_cluster):
            raise InputError("invalid_parameter", "Give both --parent-job-id and --parent-cluster.")
        if sum(map(bool, (file, source, parent_job_id))) != 1:
            raise InputError("invalid_parameter", "Give either FILE or --source or --parent-job-id.")
        paths = rewindable(file or [], Path(scratch))
        files, skipped = input_files(paths)
        _check_outputs(files, labels=labels, report=report, rules=rules)
        outputs = _Outputs(
            labels, _label_options(labels, label_columns, label_unit), report, rules, _rule_options(rules)
        )
        job_id = None
        if server is not None:
            fields |= reading | {
                "previous_job_id": previous_job_id,
                "series": series,
                "source": source or None,
                "parent_job_id": parent_job_id,
                "parent_cluster": parent_cluster,
            }
            job_id, result = _on_server(server, paths, fields, outputs)
        elif previous_job_id:
            raise InputError("invalid_parameter", "--previous-job-id names a job on a server. Add --server.")
        elif parent_job_id:
            raise InputError("invalid_parameter", "--parent-job-id names a job on a server. Add --server.")
        elif source:
            raise InputError("invalid_parameter", "--source names files that a server reads. Add --server.")
        elif series:
            raise InputError("invalid_parameter", "--series names a series on a server. Add --server.")
        else:
            result = _here(files, skipped, Path(scratch), spec, read_options, outputs)
        if as_json:
            whole = ({"job_id": job_id} if job_id else {}) | result.model_dump(mode="json", by_alias=True)
            typer.echo(json.dumps(whole, indent=2))
        else:
            show(result)


def _here(
    files: list[Path], skipped: list[str], scratch: Path, spec: Spec, options: ReadOptions, outputs: _Outputs
) -> Result:
    labels, wanted, report, rules, language = outputs
    limits = settings_from().limits
    check_limits(spec, limits)
    with progress_bar("reading") as listener:
        from shark_engine.columns.roles import text_columns
        from shark_engine.job import pipeline
        from shark_engine.tables.io.skipped import with_skipped

        table = read_table(one_file(files, scratch, limits), options, limits, keep_text=text_columns(spec))
        outcome = pipeline.cluster(with_skipped(table, skipped), spec, Progress(listener))
    if labels:
        pieces = write_labels(outcome.labels.lazy(), wanted, outcome.kept)
        with labels.open("wb") as out:
            out.writelines(pieces)
    if report:
        from shark_service.report import render_report

        with TemporaryDirectory() as folder:
            outcome.save(Path(folder))
            title = files[0].name + (f" and {len(files) - 1} more" if files[1:] else "")
            report.write_text(render_report(Path(folder), printable(title)), encoding="utf-8")
    if rules:
        rules.write_text(write_rules(outcome.result, outcome.kept, language), encoding="utf-8")
    return outcome.result


def _on_server(url: str, files: list[Path], fields: dict[str, Any], outputs: _Outputs) -> tuple[str, Result]:
    labels, wanted, report, rules, language = outputs
    with connect(url) as client:
        with progress_bar("uploading" if files else "listing"):
            job = client.submit(files or None, **fields)
        try:
            typer.echo(f"Job {printable(job.id)}", err=True)
            with progress_bar("queued") as listener:
                job.wait(on_progress=lambda percent, stage: listener(percent / 100, stage))
        except KeyboardInterrupt:
            with suppress(ClientError):
                job.cancel()
            raise
        if labels:
            job.save_labels(labels, **wanted.model_dump(exclude_unset=True))
        if report:
            job.report(report)
        if rules:
            found = job.rules(language.format)
            rules.write_text(found if isinstance(found, str) else json.dumps(found), encoding="utf-8")
        return job.id, Result.model_validate(job.result())


def _check_outputs(files: list[Path], **outputs: Path | None) -> None:
    """Refuse now what would otherwise fail, or destroy a file, after the work is done."""
    taken = [("the input", file) for file in files]
    for flag, path in outputs.items():
        if path is None:
            continue
        if not path.parent.is_dir():
            raise InputError("invalid_parameter", f"--{flag}: there is no folder {path.parent}. Create it.")
        for name, other in taken:
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise InputError("invalid_parameter", f"--{flag} would overwrite {name}. Name another file.")
        taken.append((f"the {flag}", path))


def _fields(model: type[Options], options: dict[str, list[str] | None]) -> dict[str, Any]:
    return from_text(model, [(name, text) for name in model.model_fields for text in options[name] or []])


def _label_options(path: Path | None, columns: list[str] | None, unit: str | None) -> LabelOptions:
    given = {name: value for name, value in {"columns": columns, "unit": unit}.items() if value}
    if path is None:
        if given:
            raise InputError("invalid_parameter", f"--label-{min(given)} needs a file. Add --labels OUT.")
        return LabelOptions()
    suffix = path.suffix.lower().removeprefix(".").replace("jsonl", "ndjson")
    return parse_options(
        LabelOptions, given | {"format": suffix if suffix in get_args(LabelFormat) else "csv"}
    )


def _rule_options(path: Path | None) -> RuleOptions:
    suffix = path.suffix.lower().removeprefix(".") if path else "json"
    language = "sigma" if suffix in ("yml", "yaml") else suffix
    if language not in get_args(RuleFormat):
        raise InputError("invalid_parameter", "--rules must end in .json, .sql, .spl, .kql or .yml.")
    return parse_options(RuleOptions, {"format": language})
