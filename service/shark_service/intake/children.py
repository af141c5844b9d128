"""A request that opens a cluster of a finished job, in place of sending a table."""

from functools import lru_cache
from typing import NamedTuple

from shark_engine.job.inheritance import child_read_options, child_spec
from shark_engine.job.parent import OpenedCluster
from shark_engine.result import Result
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions
from shark_engine.transform.shape import check_shape
from shark_service.intake.parsed_jobs import CheckedJob
from shark_service.intake.previews import empty_preview
from shark_service.models import JobRequest
from shark_store import jobs, results
from shark_store.rows import JobRow
from shark_store.store import Store

#: A result may be large, and a batch's children have few parents.
_MAX_KEPT_PARENTS = 4


class _Parent(NamedTuple):
    """What a child inherits from."""

    row: JobRow
    spec: Spec
    result: Result
    columns: list[str]


class Children:
    """Checks the children of one request."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._owner = owner
        self._parent = lru_cache(_MAX_KEPT_PARENTS)(self._read_parent)

    def without_preview(self, request: JobRequest) -> CheckedJob:
        """Return the child with what it inherits. None of its rows is read."""
        parent = self._parent(request.parent_job_id)
        given = request.model_dump(include=set(Spec.model_fields), exclude_unset=True)
        reading = request.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
        options = parse_options(ReadOptions, child_read_options(parent.row.read_options, reading))
        spec = parse_options(Spec, child_spec(parent.spec, parent.result, given, parent.columns))
        table = empty_preview(options)
        return CheckedJob(request, spec, options, table, parent.row.file_name, parent.row.dataset_id)

    def with_preview(self, request: JobRequest) -> CheckedJob:
        """Return the child, checked against the first part of its rows."""
        assert request.parent_job_id is not None and request.parent_cluster is not None
        child = self.without_preview(request)
        with results.opened_as_parent(self._store, request.parent_job_id) as job:
            opened = OpenedCluster(job, request.parent_cluster, child.spec, job.with_settled(child.options))
            table, parent = opened.preview()
        check_shape(table, child.spec, parent, in_series=request.series is not None)
        return child._replace(table=table, parent=parent)

    def _read_parent(self, job_id: str) -> _Parent:
        jobs.require_success(self._store, job_id, self._owner)
        row = jobs.get(self._store, job_id, self._owner)
        with results.opened_as_parent(self._store, job_id) as job:
            return _Parent(row, job.spec, job.stored.result, job.schema.names())
