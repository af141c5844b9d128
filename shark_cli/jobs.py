"""`shark jobs`: find, read, stop and delete the jobs on a server."""

import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from shark_cli import messages
from shark_cli.failures import print_error, reported
from shark_cli.job_labels import labels
from shark_cli.outputs import check_paths
from shark_cli.printing import (
    AsJson,
    AsTable,
    print_bytes,
    print_json,
    print_note,
    print_result,
    print_table,
    print_text,
    print_warnings,
    wants_json,
)
from shark_cli.progress import progress_bar
from shark_cli.remote import LOCAL, Server, checked_name, connected, exit_status
from shark_cli.remote_job import wait_for
from shark_client import Job, ProblemError
from shark_engine.escapes import visible

jobs = typer.Typer(
    help="The jobs on a server, and what they found.", no_args_is_help=True, rich_markup_mode=None
)

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
#: A table of this many jobs fits on a screen.
_JOBS_SHOWN = 20
_NOT_FOUND = 404


@jobs.command("list")
def list_jobs(
    status: Annotated[Status | None, typer.Option(help="Only jobs with this status.")] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only jobs whose file or series has this in its name.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only jobs created from this date or RFC 3339 time on.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Only jobs created up to then.")] = None,
    series: Annotated[str | None, typer.Option(metavar="NAME", help="Only the jobs of this series.")] = None,
    dataset_id: Annotated[str | None, typer.Option(metavar="ID", help="Only jobs on this dataset.")] = None,
    batch_id: Annotated[str | None, typer.Option(metavar="ID", help="Only the jobs of this batch.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=0, help=f"The most jobs. By default {_JOBS_SHOWN} in a table, and all in JSON."),
    ] = None,
    server: Server = LOCAL,
    as_json: AsJson = False,
    as_table: AsTable = False,
) -> None:
    """List your jobs, newest first."""
    as_json = wants_json(as_json, as_table)
    is_cut_to_fit = limit is None and not as_json
    with reported(), connected(server) as client:
        found = client.jobs(
            limit=_JOBS_SHOWN + 1 if is_cut_to_fit else limit,
            status=status,
            search=search,
            since=since,
            until=until,
            series=series,
            dataset_id=dataset_id,
            batch_id=batch_id,
        )
        shown = found[:_JOBS_SHOWN] if is_cut_to_fit else found
        _print_jobs(shown, as_json)
        if len(shown) < len(found):
            print_note(f"These are the newest {_JOBS_SHOWN} jobs. For more, add --limit.")


@jobs.command()
def show(
    job_id: str,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until it ends, and fail if it does.")] = False,
    server: Server = LOCAL,
    as_json: AsJson = False,
    as_table: AsTable = False,
) -> None:
    """Print a job, with its result or its error."""
    as_json = wants_json(as_json, as_table)
    with reported(), connected(server) as client:
        job = client.job(checked_name(job_id))
        if wait:
            wait_for(job)
        if as_json:
            print_json(job.state)
        else:
            _print_job(job)
        if job.status == "succeeded":
            print_warnings(job.result()["warnings"])


jobs.command()(labels)


@jobs.command()
def report(
    job_id: str,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="Write it here.")
    ] = None,
    server: Server = LOCAL,
) -> None:
    """Save a job's HTML report, or print it into a pipe."""
    with reported(), connected(server) as client:
        if output is None and sys.stdout.isatty():
            raise messages.not_for_a_terminal(what="The report's HTML", example="report.html")
        check_paths([], output=output)
        with progress_bar("downloading"):
            page = client.job(checked_name(job_id)).report(output)
        if output is None:
            print_bytes([page.encode()])


@jobs.command()
def cancel(
    job_id: list[str], server: Server = LOCAL, as_json: AsJson = False, as_table: AsTable = False
) -> None:
    """Stop jobs, and print them. One that has ended stays as it is."""
    as_json = wants_json(as_json, as_table)
    with reported():
        found, status = _apply(Job.cancel, job_id, server)
        _print_jobs(found, as_json)
    raise typer.Exit(status)


@jobs.command()
def delete(job_id: list[str], server: Server = LOCAL) -> None:
    """Stop jobs, and delete them with their files."""
    with reported():
        _, status = _apply(Job.delete, job_id, server)
    raise typer.Exit(status)


def _apply(action: Callable[[Job], object], job_ids: list[str], server: str) -> tuple[list[Job], int]:
    """Return the jobs that were acted on, and the exit status. An unknown id does not stop the others."""
    distinct_ids = [checked_name(job_id) for job_id in dict.fromkeys(job_ids)]
    found = []
    status = 0
    with connected(server) as client:
        for job_id in distinct_ids:
            try:
                job = client.job(job_id)
                action(job)
            except ProblemError as error:
                if error.status != _NOT_FOUND:
                    raise
                print_error(error.detail, error.code)
                status = exit_status(error)
            else:
                found.append(job)
    return found, status


def _print_jobs(found: list[Job], as_json: bool) -> None:
    states = [job.state for job in found]
    if as_json:
        print_json(states)
        return
    rows = [(state["id"], _status(state), _time(state["created_at"]), state["file_name"]) for state in states]
    print_table("Jobs", ["job", "status", "created", "file"], rows)


def _print_job(job: Job) -> None:
    state = job.state
    error = state["error"]
    facts = {
        "Job": job.id,
        "Status": _status(state),
        "Stage": state["progress"]["stage"] if job.status == "running" else None,
        "Error": f"{error['detail']} ({error['code']})" if error else None,
        "File": state["file_name"],
        "Series": state["spec"].get("series"),
        "Batch": state["batch_id"],
        "Created": _time(state["created_at"]),
        "Finished": _time(state["finished_at"]) if state["finished_at"] else None,
    }
    width = max(map(len, facts))
    print_text("".join(f"{name:{width}}  {visible(text)}\n" for name, text in facts.items() if text))
    if job.status == "succeeded":
        print_text("\n")
        print_result(job.result())


def _status(state: dict[str, Any]) -> str:
    if state["status"] == "running":
        return f"running, {state['progress']['percent']:.0f}%"
    return str(state["status"])


def _time(text: str) -> str:
    """Return one of the API's times, which are in UTC, to the minute."""
    return f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M}Z"
