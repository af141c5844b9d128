"""`shark series`: what a server remembers, and what an analyst says of it."""

import json
from typing import Annotated, Any

import typer

from shark_cli import messages
from shark_cli.failures import reported
from shark_cli.lazy import Entry, group_with
from shark_cli.printing import AsJson, AsTable, print_items, wants_json
from shark_cli.remote import LOCAL, Server, checked_name, connected
from shark_cli.rules import Dialect, Language, print_rules

_PREDICT = Entry(
    "shark_cli.predict:predict_in_series", "Score new rows against SERIES, which does not learn them."
)
series = typer.Typer(
    cls=group_with({"predict": _PREDICT}),
    help="The series on a server, and their verdicts.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

#: The table shows a group's size in this many jobs, which is a week of nightly ones.
_SIZES_SHOWN = 7


@series.command("list")
def list_series(server: Server = LOCAL, as_json: AsJson = False, as_table: AsTable = False) -> None:
    """Your series."""
    as_json = wants_json(as_json, as_table)
    with reported(), connected(server) as client:
        states = [entry.state for entry in client.all_series()]
        print_items("Series", ["name", "jobs", "updated_at"], states, as_json)


@series.command()
def show(series: str, server: Server = LOCAL, as_json: AsJson = False, as_table: AsTable = False) -> None:
    """The clusters, novelties and judged conditions that SERIES remembers."""
    as_json = wants_json(as_json, as_table)
    with reported(), connected(server) as client:
        groups = client.series(checked_name(series)).clusters()
        if not as_json:
            groups = [group | {"history": _recent_sizes(group["history"])} for group in groups]
        print_items(series, ["key", "name", "verdict", "history", "summary"], groups, as_json)


@series.command()
def mark(
    series: str,
    key: str,
    name: str | None = None,
    note: str | None = None,
    verdict: Annotated[str | None, typer.Option(help="benign, suspicious or malicious.")] = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
    as_table: AsTable = False,
) -> None:
    """Name or judge the cluster, novelty or condition KEY. An empty value clears a field."""
    as_json = wants_json(as_json, as_table)
    given = {"name": name, "note": note, "verdict": verdict}
    with reported(), connected(server) as client:
        fields = {field: text or None for field, text in given.items() if text is not None}
        group = client.series(checked_name(series)).mark(checked_name(key), **fields)
        print_items(series, ["key", "name", "verdict", "summary"], [group], as_json)


@series.command()
def judge(
    series: str,
    where: str,
    verdict: Annotated[str, typer.Option(help="benign, suspicious or malicious.")],
    name: str | None = None,
    note: str | None = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
    as_table: AsTable = False,
) -> None:
    """Judge the rows that meet WHERE, a condition in JSON such as '{"user": "root"}'."""
    as_json = wants_json(as_json, as_table)
    with reported(), connected(server) as client:
        condition = _parsed_condition(where)
        group = client.series(checked_name(series)).judge(condition, verdict, name=name, note=note)
        print_items(series, ["key", "name", "verdict", "summary"], [group], as_json)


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
    with reported(), connected(server) as client:
        answer = client.series(checked_name(series)).rules(language, dialect=dialect, verdict=verdict)
        print_rules(answer)


@series.command()
def forget(series: str, key: str, server: Server = LOCAL) -> None:
    """Forget the cluster, novelty or condition KEY, with its name and verdict."""
    with reported(), connected(server) as client:
        client.series(checked_name(series)).forget(checked_name(key))


@series.command()
def delete(series: str, server: Server = LOCAL) -> None:
    """Forget SERIES, with its names and verdicts. Its jobs stay."""
    with reported(), connected(server) as client:
        client.series(checked_name(series)).delete()


def _parsed_condition(text: str) -> Any:
    """Return the JSON in the text. The server checks that it is a condition."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise messages.condition_not_json(reason=str(error)) from None


def _recent_sizes(history: list[dict[str, Any]]) -> str:
    return " ".join(str(sighting["size"]) for sighting in history[-_SIZES_SHOWN:])
