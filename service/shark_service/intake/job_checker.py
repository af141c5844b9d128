"""A job's request, checked against the first part of its table."""

from itertools import chain

from shark_engine.columns.roles import text_columns
from shark_engine.errors import InputError
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.transform.derived import may_be_derived
from shark_engine.transform.requests import named_columns
from shark_engine.transform.shape import check_shape, event_filters, is_checked_on_rows
from shark_engine.transform.spec_checks import check_spec
from shark_service.intake.capacity import check_memory
from shark_service.intake.children import Children
from shark_service.intake.parsed_jobs import CheckedJob, ParsedJob
from shark_service.intake.previews import Previews, empty_preview
from shark_service.request_workers.time_limit import share_of_time_used
from shark_store.store import Store

#: Jobs that differ only in these fields of the spec cluster the same rows and columns.
_FITTING_FIELDS = {"algorithm", "params", "compare", "k", "k_min", "k_max", "seed", "restarts", "max_iter"}
#: A filter that cannot be applied to a column fails on its first rows.
_ROWS_TO_TRY = 20
#: The rest of a request's time is kept for finishing without further previews.
_SHARE_OF_TIME_FOR_PREVIEWS = 2 / 3


class JobChecker:
    """Checks the jobs of one request. What they have in common is checked once.

    When time is short, the remaining tables are left for their jobs to check.
    """

    def __init__(self, store: Store, owner: str, *, may_preview: bool = True) -> None:
        self.previews = Previews(store, owner)
        self._children = Children(store, owner)
        self._store = store
        self._may_preview = may_preview
        self._passed: set[tuple[object, ...]] = set()

    def check(self, job: ParsedJob) -> CheckedJob:
        if job.source is None:
            return self._check_child(job)
        checked = self.with_preview(job)
        if not checked.table.frame.width:
            return checked
        in_series = job.request.series is not None
        key = (job.source.key, job.spec.model_dump_json(exclude=_FITTING_FIELDS), in_series)
        if key not in self._passed:
            check_shape(checked.table, job.spec, in_series=in_series)
            check_memory(checked.table, job.spec, self._store.settings)
            self._passed.add(key)
        return checked

    def with_preview(self, job: ParsedJob) -> CheckedJob:
        """Return the job with the first part of its table. Only a child has been checked against that."""
        request, spec, source = job
        if source is None:
            return self._children.with_preview(request)
        table = self.previews.table(source, text_columns(spec)) if self._may_read() else None
        if table is None:
            table = empty_preview(source.options)
        return CheckedJob(request, spec, source.options, table, source.file_name, request.dataset_id)

    def can_wait(self, job: ParsedJob) -> bool:
        """Return whether the job's check is slow, and a quick look finds no fault for it to show."""
        if job.source is None or not self._may_read():
            return True
        if not is_checked_on_rows(job.spec):
            return False
        table = self.previews.any_table(job.source, text_columns(job.spec))
        return table is None or _seems_to_fit(table, job.spec)

    def _check_child(self, job: ParsedJob) -> CheckedJob:
        key = (job.request.model_dump_json(exclude={*_FITTING_FIELDS, "metadata"}, exclude_unset=True),)
        if key in self._passed or not self._may_read():
            return self._children.without_preview(job.request)
        checked = self._children.with_preview(job.request)
        self._passed.add(key)
        return checked

    def _may_read(self) -> bool:
        return self._may_preview and not is_time_short()


def is_time_short() -> bool:
    return share_of_time_used() > _SHARE_OF_TIME_FOR_PREVIEWS


def _seems_to_fit(table: Table, spec: Spec) -> bool:
    columns = table.frame.columns
    try:
        check_spec(table, spec)
        of_events, _ = event_filters(columns, spec)
        if set(of_events.columns).issubset(columns):
            of_events.passes(table.frame.head(_ROWS_TO_TRY), table.options)
    except InputError:
        return False
    other_names = set(chain(*named_columns(spec).values())).difference(columns)
    return all(may_be_derived(name, columns) for name in other_names)
