"""What a job would make of its table."""

from itertools import chain

import polars as pl

from shark_engine.columns.roles import text_columns
from shark_engine.job.limits import memory_needed
from shark_engine.result import notices_of
from shark_engine.transform.derived import may_be_derived
from shark_engine.transform.requests import named_columns
from shark_engine.transform.shape import shape_preview
from shark_service import messages
from shark_service.intake.capacity import as_one_shard, check_memory
from shark_service.intake.examples import converted_columns, examples_of
from shark_service.intake.job_checker import JobChecker
from shark_service.intake.parsed_jobs import CheckedJob, parse_job
from shark_service.intake.previews import Previews, TableSource
from shark_service.intake.uploads import RequestBody
from shark_service.models import DryRun, JobRequest, JobSpec
from shark_service.request_workers.time_limit import limit_reading_time, share_of_time_used
from shark_store.store import Store

#: Reading the file again takes up to as long as all that came before, and only serves the examples' spelling.
_MOST_TIME_BEFORE_REREADING = 0.4


def plan_job(store: Store, sent: RequestBody, owner: str) -> DryRun:
    """Return what the job would make of its table, and record nothing."""
    limit_reading_time(store.settings, sent.size)
    checker = JobChecker(store, owner)
    job = parse_job(store, sent.fields(JobRequest), sent.upload, owner, checker.previews)
    if job.source and job.source.size > sent.size:  # a stored table gets the time of one that is sent
        limit_reading_time(store.settings, job.source.size)
    checked = checker.with_preview(job)
    lacking = _lacking_columns(checked)
    if job.source and lacking:
        job = job._replace(source=job.source._replace(wanted=lacking))
        checked = checker.with_preview(job)
    request = checked.request
    table = checked.table
    if not table.frame.width:
        raise messages.dry_run_without_preview()
    shaped = shape_preview(table, checked.spec, checked.parent)
    if job.source:
        check_memory(table, checked.spec, store.settings)
    detected = dict(shaped.source.options)
    if table.sampled:  # the log may begin in a part that was not read
        detected["year_start"] = table.options.year_start
    resolved = JobSpec(
        **dict(checked.spec),
        **detected,
        deadline_seconds=request.deadline_seconds,
        previous_job_id=request.previous_job_id,
        parent_job_id=request.parent_job_id,
        parent_cluster=request.parent_cluster,
        series=request.series,
        webhook=request.webhook,
    )
    return DryRun(
        spec=resolved,
        format=table.format,
        sampled=table.sampled,
        rows=table.estimated_rows,
        groups=None if shaped.recipe.rollup is None else shaped.rows.frame.height,
        columns=shaped.roles.columns,
        examples=examples_of(shaped, _as_written(checked, job.source, checker.previews)),
        memory_bytes=memory_needed(as_one_shard(table, store.settings), shaped.roles),
        warnings=notices_of(shaped.roles.warnings),
    )


def _lacking_columns(checked: CheckedJob) -> tuple[str, ...]:
    """Return the columns that the spec names and the preview lacks, if the whole table may have them."""
    if checked.table.columns_final:
        return ()
    columns = set(checked.table.frame.columns)
    named = chain(checked.spec.group_by, *named_columns(checked.spec).values())
    return tuple(name for name in named if name not in columns and not may_be_derived(name, columns))


def _as_written(checked: CheckedJob, source: TableSource | None, previews: Previews) -> pl.DataFrame:
    """Return the preview's numbers and booleans as the file spells them. A child has no file to read."""
    converted = converted_columns(checked.table)
    if source is None or not converted or share_of_time_used() > _MOST_TIME_BEFORE_REREADING:
        return pl.DataFrame()
    wanted = {*text_columns(checked.spec), *converted}
    table = previews.table(source, dict.fromkeys(checked.table.frame.columns))  # so none is typed again
    if table is None:
        return pl.DataFrame()
    return pl.DataFrame([column for column in table.frame if column.name in wanted])
