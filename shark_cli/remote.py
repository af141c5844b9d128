"""`shark series` and `shark rules`: what a server remembers, and what an analyst says of it."""

import json
import os
from typing import Annotated, Any

import typer

from shark_cli import messages
from shark_cli.display import show_table
from shark_cli.failures import reported
from shark_client import Client

series = typer.Typer(
    help="The series on a server, and their verdicts.", no_args_is_help=True, rich_markup_mode=None
)

Server = Annotated[
    str, typer.Option(metavar="URL", envvar="SHARK_URL", help="With any key in SHARK_API_KEY.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Language = Annotated[str, typer.Option("--format", help="json, sql, spl, kql, sigma or dsl.")]
Dialect = Annotated[str | None, typer.Option(help="Of sql: standard, mysql, clickhouse or spark.")]
LOCAL = "http://127.0.0.1:8000"
#: Fewer than the client's default, since someone is waiting at the terminal.
_RETRIES = 3
#: The table shows a group's size in this many jobs, which is a week of nightly ones.
_SIZES_SHOWN = 7


def connect(url: str) -> Client:
    try:
        return Client(url, os.environ.get("SHARK_API_KEY"), retries=_RETRIES)
    except ValueError as error:
        raise messages.client_arguments_refused(reason=str(error)) from None


@series.command("list")
def list_series(server: Server = LOCAL, as_json: AsJson = False) -> None:
    """Your series."""
    with reported(), connect(server) as client:
        states = [entry.state for entry in client.all_series()]
    _show("Series", ["name", "jobs", "updated_at"], states, as_json)


@series.command()
def show(series: str, server: Server = LOCAL, as_json: AsJson = False) -> None:
    """The clusters, novelties and judged conditions that SERIES remembers."""
    with reported(), connect(server) as client:
        groups = client.series(checked_name(series)).clusters()
    if not as_json:
        groups = [group | {"history": _recent_sizes(group["history"])} for group in groups]
    _show(series, ["key", "name", "verdict", "history", "summary"], groups, as_json)


@series.command()
def mark(
    series: str,
    key: str,
    name: str | None = None,
    note: str | None = None,
    verdict: Annotated[str | None, typer.Option(help="benign, suspicious or malicious.")] = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
) -> None:
    """Name or judge the cluster, novelty or condition KEY. An empty value clears a field."""
    given = {"name": name, "note": note, "verdict": verdict}
    with reported(), connect(server) as client:
        fields = {field: text or None for field, text in given.items() if text is not None}
        group = client.series(checked_name(series)).mark(checked_name(key), **fields)
    _show(series, ["key", "name", "verdict", "summary"], [group], as_json)


@series.command()
def judge(
    series: str,
    where: str,
    verdict: Annotated[str, typer.Option(help="benign, suspicious or malicious.")],
    name: str | None = None,
    note: str | None = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
) -> None:
    """Judge the rows that meet WHERE, a condition in JSON such as '{"user": "root"}'."""
    with reported(), connect(server) as client:
        condition = _parsed_condition(where)
        group = client.series(checked_name(series)).judge(condition, verdict, name=name, note=note)
    _show(series, ["key", "name", "verdict", "summary"], [group], as_json)


@series.command("rules")
def series_rules(
    series: str,
    language: Language = "json",
    dialect: Dialect = None,
    verdict: Annotated[
        list[str] | None, typer.Option(help="Only those with this verdict. Repeatable.")
    ] = None,
    server: Server = LOCAL,
) -> None:
    """Print the rules of all that SERIES remembers."""
    with reported(), connect(server) as client:
        answer = client.series(checked_name(series)).rules(language, dialect=dialect, verdict=verdict)
    _print_rules(answer)


@series.command()
def forget(series: str, key: str, server: Server = LOCAL) -> None:
    """Forget the cluster, novelty or condition KEY, with its name and verdict."""
    with reported(), connect(server) as client:
        client.series(checked_name(series)).forget(checked_name(key))


@series.command()
def delete(series: str, server: Server = LOCAL) -> None:
    """Forget SERIES, with its names and verdicts. Its jobs stay."""
    with reported(), connect(server) as client:
        client.series(checked_name(series)).delete()


def rules(
    job_id: str,
    language: Language = "json",
    dialect: Dialect = None,
    cluster: Annotated[str | None, typer.Option(help="The id or key of one cluster or novelty.")] = None,
    server: Server = LOCAL,
) -> None:
    """Print the rules of a job on a server."""
    with reported(), connect(server) as client:
        answer = client.job(checked_name(job_id)).rules(language, cluster, dialect)
    _print_rules(answer)


def _print_rules(answer: object) -> None:
    typer.echo(answer if isinstance(answer, str) else json.dumps(answer, indent=2))


def checked_name(text: str) -> str:
    """Return the text, unless it is empty or all dots, which no URL can hold as a name."""
    if not text.strip("."):
        raise messages.argument_is_no_name(text=text)
    return text


def _parsed_condition(text: str) -> Any:
    """Return the JSON in the text. The server checks that it is a condition."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise messages.condition_not_json(reason=str(error)) from None


def _recent_sizes(history: list[dict[str, Any]]) -> str:
    return " ".join(str(sighting["size"]) for sighting in history[-_SIZES_SHOWN:])


def _show(title: str, fields: list[str], items: list[dict[str, object]], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(items, indent=2))
    else:
        show_table(title, fields, ([item[field] for field in fields] for item in items))
