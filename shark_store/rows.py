"""The rows of the tables in `schema`, which says what the columns mean.

A new field of a job or batch needs a default: the outbox holds copies that an earlier version made.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

import sqlalchemy as sa

from shark_engine.result import Verdict
from shark_engine.spec import Condition
from shark_store.schema import Expiry, Status


class Row:
    @classmethod
    def of(cls, row: sa.Row[*tuple[Any, ...]]) -> Self:
        return cls(**row._asdict())


@dataclass(frozen=True)
class Resource(Row):
    """What a request creates."""

    id: str
    owner: str
    idempotency_key: str | None
    fingerprint: str | None
    created_at: float


ResourceT = TypeVar("ResourceT", bound=Resource)


@dataclass(frozen=True)
class DatasetRow(Resource):
    format: str
    bytes: int
    sha256: str
    read_options: dict[str, Any]
    columns: list[dict[str, Any]]
    warnings: list[dict[str, Any]]
    came_with_job: bool
    source: list[str] | None = None
    file_name: str | None = None


@dataclass(frozen=True)
class JobRow(Resource):
    status: Status
    dataset_id: str
    spec: dict[str, Any]
    read_options: dict[str, Any]
    metadata: dict[str, Any]
    deadline_seconds: float
    previous_job_id: str | None
    batch_id: str | None
    webhook: str | None
    progress: float
    stage: str
    pending: int
    prepared: str | None
    output: str | None
    error: dict[str, Any] | None
    started_at: float | None
    finished_at: float | None
    series: str | None = None
    night: int | None = None
    novelties: int | None = None
    recurring: int | None = None
    silences: int | None = None
    parent_job_id: str | None = None
    parent_cluster: str | None = None
    file_name: str | None = None
    file_name_key: str | None = None
    spent_seconds: float = 0
    counted_at: float | None = None

    @property
    def opened_cluster(self) -> int | str | None:
        """The `parent_cluster` as it was given: an id or a key."""
        if self.parent_cluster and self.parent_cluster.isdecimal():
            return int(self.parent_cluster)
        return self.parent_cluster


@dataclass(frozen=True)
class SeriesRow(Row):
    id: str
    owner: str
    name: str
    submitted: int
    nights: int
    job_ids: list[str]
    memory: str | None
    forgotten: dict[str, list[str]]
    created_at: float
    updated_at: float
    used_at: float | None
    expiry: Expiry | None


@dataclass(frozen=True)
class GroupRow(Row):
    series_id: str
    key: str
    summary: str
    name: str | None
    note: str | None
    verdict: Verdict | None
    first_job_id: str
    last_night: int
    history: list[dict[str, Any]]  # job_id and size, oldest first
    where: Condition | None
    judged_after: int | None


@dataclass(frozen=True)
class BatchRow(Resource):
    job_ids: list[str]
    pending: int
    metadata: dict[str, Any]
    webhook: str | None
    finished_at: float | None


@dataclass(frozen=True, kw_only=True)
class CountedBatch(BatchRow):
    counts: dict[str, int]  # of its jobs, by status


@dataclass(frozen=True)
class UnitRow(Row):
    id: int
    job_id: str
    task: str | None
    status: Literal["queued", "running", "done"]
    attempt: int
    crashes: int
    expiries: int
    holder: str | None
    lease_until: float | None
    span: float
    progress: float
    output: str | None
    owner: str
    lane: str
    turn: int


@dataclass(frozen=True)
class Message(Row):
    id: str
    url: str
    event: str
    subject: dict[str, Any]  # the fields of a JobRow or a CountedBatch
    attempts: int
    due_at: float
    copy_of: str | None
