"""`shark rules`: the rules of a job on a server."""

from typing import Annotated

import typer

from shark_cli.failures import reported
from shark_cli.printing import print_json, print_text
from shark_cli.remote import LOCAL, Server, checked_name, connected

Language = Annotated[str, typer.Option("--format", help="json, sql, spl, kql, sigma or dsl.")]
Dialect = Annotated[str | None, typer.Option(help="Of sql: standard, mysql, clickhouse or spark.")]


def rules(
    job_id: str,
    language: Language = "json",
    dialect: Dialect = None,
    cluster: Annotated[str | None, typer.Option(help="The id or key of one cluster or novelty.")] = None,
    server: Server = LOCAL,
) -> None:
    """Print the rules of a job on a server."""
    with reported(), connected(server) as client:
        answer = client.job(checked_name(job_id)).rules(language, cluster, dialect)
        print_rules(answer)


def print_rules(answer: object) -> None:
    if isinstance(answer, str):
        print_text(answer + "\n")
    else:
        print_json(answer)
