"""`shark cluster`: one job, in this process."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from pydantic.fields import FieldInfo
from rich.console import Console
from rich.table import Table

from shark_cli.failures import printable, reported, settings_from
from shark_engine.errors import InputError
from shark_engine.export import LabelFormat, LabelOptions, write_labels
from shark_engine.result import Result
from shark_engine.spec import Options, Spec, parse_options
from shark_engine.tables import ReadOptions, read_table
from shark_service.forms import from_text
from shark_store.settings import check_limits

_FEATURES_SHOWN = 20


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
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The table.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole result as JSON.")] = False,
    labels: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write each row's cluster here: .csv, .json, .ndjson or .parquet."),
    ] = None,
    **options: list[str] | None,
) -> None:
    """Cluster FILE here, without a service. Repeat an option to give a list."""
    with reported():
        limits = settings_from().limits
        spec = parse_options(Spec, _fields(Spec, options))
        check_limits(spec, limits)
        read_options = parse_options(ReadOptions, _fields(ReadOptions, options))
        if labels and labels.exists() and labels.samefile(file):
            raise InputError("invalid_parameter", "--labels would overwrite the input. Name another file.")

        from shark_engine import pipeline
        from shark_engine.features.roles import text_columns

        outcome = pipeline.cluster(read_table(file, read_options, limits, keep_text=text_columns(spec)), spec)
        if labels:
            with labels.open("wb") as out:
                out.writelines(write_labels(outcome.labels.lazy(), _label_options(labels)))
        if as_json:
            typer.echo(outcome.result.model_dump_json(indent=2, by_alias=True))
        else:
            _show(outcome.result)


def _fields(model: type[Options], options: dict[str, list[str] | None]) -> dict[str, Any]:
    return from_text(model, [(name, text) for name in model.model_fields for text in options[name] or []])


def _label_options(path: Path) -> LabelOptions:
    suffix = path.suffix.lower().removeprefix(".").replace("jsonl", "ndjson")
    return LabelOptions.model_validate({"format": suffix if suffix in get_args(LabelFormat) else "csv"})


def _show(result: Result) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"{result.algorithm}: {result.rows:,} rows in {result.k} clusters")
    scores = [f"{name} {value:.3f}" for name, value in result.metrics if isinstance(value, float)]
    if scores:
        console.print(", ".join(scores))
    clusters = Table("cluster", "rows")
    for found in result.clusters:
        clusters.add_row(str(found.id), f"{found.size:,}")
    hidden = len(result.features) - _FEATURES_SHOWN
    features = Table("column", "relevance", "weight", caption=f"and {hidden} more" if hidden > 0 else None)
    for feature in result.features[:_FEATURES_SHOWN]:
        features.add_row(printable(feature.name), f"{feature.relevance:.3f}", f"{feature.weight:.3f}")
    console.print(clusters, features)
    for notice in result.warnings:
        typer.echo(f"Warning ({notice.code}): {printable(notice.message)}", err=True)
