"""The bodies of requests and responses."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field, field_validator

from shark_engine.result import Column, Notice, Result
from shark_engine.spec import NotBoolean, Options, Spec
from shark_engine.tables import ReadOptions
from shark_engine.tables.io.archives import MAX_FILES
from shark_store.schema import Status

MAX_BATCH_JOBS = 1000
_SERIES_NAME = "[A-Za-z0-9._-]{1,100}"


class JobOptions(Options):
    """What a job has beside the engine's spec."""

    dataset_id: str | None = Field(default=None, description="A stored dataset to cluster.")
    data: list[dict[str, Any] | list[Any]] | None = Field(
        default=None, description="The rows themselves: an array of objects, or of arrays."
    )
    source: list[Annotated[str, Field(max_length=4096)]] | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_FILES,
        description="Files or prefixes to read in place, local or `s3://`, under SHARK_SOURCE_ALLOW.",
    )
    parent_job_id: str | None = Field(
        default=None, description="In place of a table: a job that has succeeded, with `parent_cluster`."
    )
    parent_cluster: Annotated[int | Annotated[str, Field(max_length=100)], NotBoolean] | None = Field(
        default=None, description="Its cluster or novelty, by id or key, whose rows are clustered again."
    )
    previous_job_id: str | None = Field(default=None, description="A job to carry cluster keys over from.")
    series: str | None = Field(
        default=None,
        json_schema_extra={"pattern": f"^{_SERIES_NAME}$"},
        description="The series that it joins, or makes: up to 100 letters, digits, `.`, `_` and `-`.",
    )
    metadata: dict[str, Any] = Field(default={}, description="Anything of yours; echoed back.")
    webhook: str | None = Field(default=None, max_length=2000, description="A URL to call when the job ends.")
    deadline_seconds: Annotated[float, Field(gt=0, le=30 * 86400), NotBoolean] = Field(
        default=3600, description="The job fails if it is still running this long after it started."
    )

    @field_validator("series")
    @classmethod
    def _fits_in_a_path(cls, name: str | None) -> str | None:
        """Pydantic's own words for a pattern would quote the regular expression."""
        if name is not None and not re.fullmatch(_SERIES_NAME, name):
            raise ValueError("use up to 100 of the letters A to Z, digits, `.`, `_` and `-`, without spaces")
        return name

    @field_validator("parent_cluster")
    @classmethod
    def _id_as_a_number(cls, value: int | str | None) -> int | str | None:
        """A form sends an id as text."""
        return int(value) if isinstance(value, str) and value.isdecimal() else value


class JobRequest(JobOptions, ReadOptions, Spec):
    """The spec and reader options, with one of `dataset_id`, `data`, `source` and `parent_job_id`."""


class JobSpec(ReadOptions, Spec):
    """The job's options, with defaults filled in. A reader option that is null is detected."""

    deadline_seconds: float
    previous_job_id: str | None
    parent_job_id: str | None = None
    parent_cluster: int | str | None = None
    series: str | None = None
    webhook: str | None


class BatchOptions(Options):
    metadata: dict[str, Any] = Field(default={}, description="Anything of yours; echoed back.")
    webhook: str | None = Field(
        default=None, max_length=2000, description="A URL to call when every job has ended."
    )


class BatchRequest(BatchOptions):
    jobs: list[JobRequest] = Field(min_length=1, max_length=MAX_BATCH_JOBS)


class Problem(BaseModel):
    """An error, as RFC 9457 describes it."""

    type: str
    title: str
    status: int
    code: str = Field(description="Stable; for programs to compare.")
    detail: str = Field(description="The cause and the remedy.")
    row: int | None = None
    column: str | None = None


class JobProgress(BaseModel):
    percent: float = Field(description="0 to 100. It never falls.")
    stage: str


class JobSummary(BaseModel):
    id: str
    status: Status
    done: bool
    progress: JobProgress
    dataset_id: str
    file_name: str | None = Field(default=None, description="That of its dataset, even once that is deleted.")
    batch_id: str | None = None
    spec: JobSpec
    metadata: dict[str, Any]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    links: dict[str, str]
    error: Problem | None
    novelties: int | None = Field(
        default=None, description="How many its result has, with a series or a previous job."
    )
    recurring: int | None = Field(default=None, description="Likewise, how many recurring findings.")
    silences: int | None = Field(default=None, description="Likewise, how many silences.")


class Job(JobSummary):
    result: Result | None = Field(description="Null until the job has succeeded.")


class DryRun(BaseModel):
    """What a job would make of its table."""

    spec: JobSpec = Field(description="With the defaults, and the reader options that were detected.")
    format: str
    sampled: bool = Field(
        description="True if only the first part was read, so later rows may change a role."
    )
    rows: int = Field(description="An estimate if `sampled`.")
    groups: int | None = Field(default=None, description="Of a grouped job, among the rows that were read.")
    columns: list[Column]
    examples: dict[str, list[str]] = Field(
        description="For each of `columns`, up to three distinct cells as text, cut to 100 characters."
    )
    memory_bytes: int = Field(description="An estimate of the most memory that a worker would use.")
    warnings: list[Notice]


class JobPage(BaseModel):
    items: list[JobSummary]
    next: str | None = Field(description="Pass it as `cursor` for the next page.")


class BatchCounts(BaseModel):
    queued: int
    running: int
    succeeded: int
    failed: int
    canceled: int


class Batch(BaseModel):
    id: str
    done: bool = Field(description="True once every job has ended, in whatever way.")
    counts: BatchCounts = Field(description="Of the jobs that have not been deleted.")
    job_ids: list[str] = Field(description="In the order of the request.")
    metadata: dict[str, Any]
    webhook: str | None
    created_at: datetime
    finished_at: datetime | None
    links: dict[str, str]


class DatasetColumn(BaseModel):
    name: str


class Dataset(BaseModel):
    id: str
    file_name: str | None = Field(
        default=None, description="Without its folder. For several files, such as `a.log and 2 more`."
    )
    format: str
    bytes: int
    sha256: str
    columns: list[DatasetColumn] = Field(description="As seen in the first rows.")
    warnings: list[Notice]
    read_options: ReadOptions = Field(description="Those given with the file. Its jobs inherit them.")
    source: list[str] | None = Field(
        default=None, description="What its job read in place. `sha256` is then that of the list of files."
    )
    created_at: datetime


class DatasetPage(BaseModel):
    items: list[Dataset]
    next: str | None = Field(description="Pass it as `cursor` for the next page.")


class Health(BaseModel):
    status: str
