"""A request that opens a cluster of a finished job, in place of sending a table."""

from typing import Any, NamedTuple

from shark_engine.job.inheritance import child_read_options, child_spec
from shark_engine.job.parent import OpenedCluster
from shark_engine.messages import in_jobs
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions, Table
from shark_engine.transform.shape import Parent, check_shape
from shark_service.models import JobRequest
from shark_store import jobs, results
from shark_store.store import Store


class Child(NamedTuple):
    spec: Spec  # with what it inherits, as are the options
    options: ReadOptions
    table: Table  # a preview of the parent's rows
    parent: Parent
    dataset_id: str  # the parent's, which may have been deleted
    file_name: str | None  # the parent's


def names_a_parent(fields: dict[str, Any]) -> bool:
    """Return whether the fields name a cluster to open. One of its two fields alone is refused."""
    has_job = fields.get("parent_job_id") is not None
    if has_job != (fields.get("parent_cluster") is not None):
        raise in_jobs.half_a_parent()
    return has_job


def check_child(store: Store, request: JobRequest, owner: str) -> Child:
    assert request.parent_job_id is not None and request.parent_cluster is not None
    jobs.require_success(store, request.parent_job_id, owner)
    row = jobs.get(store, request.parent_job_id, owner)
    given = request.model_dump(include=set(Spec.model_fields), exclude_unset=True)
    reading = request.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
    options = parse_options(ReadOptions, child_read_options(row.read_options, reading))
    with results.opened_as_parent(store, row.id) as job:
        spec = parse_options(Spec, child_spec(job.spec, job.stored.result, given, job.schema))
        table, parent = OpenedCluster(job, request.parent_cluster, spec, job.with_settled(options)).preview()
    check_shape(table, spec, parent, in_series=request.series is not None)
    return Child(spec, options, table, parent, row.dataset_id, row.file_name)
