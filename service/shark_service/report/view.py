"""A finished job, as the templates see it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from shark_engine.result import Cluster, Group, Result, Verdict
from shark_engine.results.stored import StoredJob
from shark_service.marks import remembered_groups, with_present_marks
from shark_service.report.findings import kind_of
from shark_store import jobs, results
from shark_store.rows import GroupRow, JobRow
from shark_store.store import Store

#: Of clusters, findings, changes or warnings. Nobody would read more, and the job's result has them all.
MOST_LISTED = 200
#: The typical rows of all groups together show about this many cells, and so do the report's tables of rows.
_MOST_CELLS = 40_000


@dataclass(frozen=True)
class JobView:
    """`shark cluster` has only a job's files and a title. The service knows the rest."""

    stored: StoredJob
    title: str
    record: JobRow | None = None
    service_url: str = ""  # what links begin with
    remembered: Mapping[str, GroupRow] = field(default_factory=dict)  # its series' groups, by key
    related: Mapping[str, JobRow] = field(default_factory=dict)  # its parent and its series' jobs, by id

    @property
    def result(self) -> Result:
        return self.stored.result

    @property
    def url(self) -> str | None:
        return self.url_of(self.record.id) if self.record else None

    @property
    def unit(self) -> str:
        """What was clustered."""
        return "row" if self.result.events is None else "group"

    @cached_property
    def clustered(self) -> int:
        return sum(cluster.size for cluster in self.result.clusters)

    @cached_property
    def clusters_by_key(self) -> dict[str, Cluster]:
        return {cluster.key: cluster for cluster in self.result.clusters}

    @cached_property
    def rows_for_each_group(self) -> int:
        """How many whole rows each group can show, before the page grows too large."""
        result = self.result
        lists = (result.clusters, result.novelties, result.recurring)
        groups = sum(min(len(listed), MOST_LISTED) for listed in lists)
        return max(1, _MOST_CELLS // (groups * len(result.columns)))

    def marked(self, group: Group) -> Group:
        return with_present_marks(group, self.remembered)

    def having_verdict(self, groups: list[Group], *verdicts: Verdict | None) -> list[Group]:
        """Return the groups whose verdict is now one of these."""
        return [group for group in groups if self.marked(group).verdict in verdicts]

    def url_of(self, job_id: str) -> str:
        return f"{self.service_url}/v1/jobs/{job_id}"

    def rows_url(self, group: Group) -> str:
        parameter = "cluster" if isinstance(group, Cluster) else "novelty"
        return f"{self.url}/labels?{parameter}={group.key}"

    def title_of(self, job_id: str) -> str:
        """Return the name of a related job, or its id if it has been deleted."""
        return job_title(self.related[job_id]) if job_id in self.related else job_id


def job_title(job: JobRow) -> str:
    """Return what people know a job by: its file, and the part of it that a child opens."""
    name = job.file_name or f"Job {job.id}"
    if job.parent_cluster is None:
        return name
    return f"{name}, inside {kind_of(job.parent_cluster)} {job.parent_cluster}"


@contextmanager
def opened_view(store: Store, job: JobRow, service_url: str = "") -> Iterator[JobView]:
    """Give the view of a job that has succeeded. Its files are read within the block."""
    with results.opened(store, job) as stored:
        related_ids = list(stored.result.series.job_ids) if stored.result.series else []
        if job.parent_job_id:
            related_ids.append(job.parent_job_id)
        related = {other.id: other for other in jobs.get_many(store, related_ids, job.owner)}
        yield JobView(stored, job_title(job), job, service_url, remembered_groups(store, job), related)
