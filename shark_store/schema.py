"""The SQL tables. A change here needs a migration. Times are Unix seconds on the database's clock."""

from typing import Literal

import sqlalchemy as sa

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
UNFINISHED = ("queued", "running")
#: Of a series without its baseline: whether its memory has only what its marked groups need, or more by now.
Expiry = Literal["done", "due_again"]

metadata = sa.MetaData()
_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _origin(table: str) -> list[sa.schema.SchemaItem]:
    """What a table needs for `idempotency.once`."""
    return [
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("fingerprint", sa.Text),
        sa.Index(f"{table}_by_key", "owner", "idempotency_key", unique=True),
    ]


datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("bytes", sa.BigInteger, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("read_options", sa.JSON, nullable=False),
    sa.Column("columns", sa.JSON, nullable=False),
    sa.Column("warnings", sa.JSON, nullable=False),
    sa.Column("came_with_job", sa.Boolean, nullable=False),
    sa.Column("source", sa.JSON(none_as_null=True)),  # as it was given; if set, the file is a list of files
    # As JSON, since PostgreSQL's text cannot hold every name.
    sa.Column("file_name", sa.JSON(none_as_null=True)),
    *_origin("datasets"),
    sa.Column("created_at", sa.Double, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("dataset_id", sa.Text, nullable=False),  # no foreign key: a finished job outlives its dataset
    sa.Column("file_name", sa.JSON(none_as_null=True)),  # its dataset's
    sa.Column("file_name_key", sa.Text),  # what a search looks in: see `searching`
    sa.Column("spec", sa.JSON, nullable=False),
    sa.Column("read_options", sa.JSON, nullable=False),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("deadline_seconds", sa.Double, nullable=False),
    sa.Column("spent_seconds", sa.Double, nullable=False, server_default="0"),  # of its deadline
    sa.Column("counted_at", sa.Double),  # when a worker last added to those
    sa.Column("previous_job_id", sa.Text),
    sa.Column("parent_job_id", sa.Text),  # of a child, which reads that job's rows and not its dataset
    sa.Column("parent_cluster", sa.Text),  # a cluster's id, in digits, or a key
    sa.Column("series", sa.Text),  # its name, among the owner's
    sa.Column("night", sa.BigInteger),  # its place in the series' order of submission
    sa.Column("novelties", sa.Integer),  # how many it found, if it looked for them
    sa.Column("recurring", sa.Integer),  # likewise
    sa.Column("silences", sa.Integer),  # likewise
    sa.Column("batch_id", sa.Text),
    sa.Column("webhook", sa.Text),
    sa.Column("progress", sa.Double, nullable=False),  # 0 to 1
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("pending", sa.Integer, nullable=False),  # units of the current round that are not done
    sa.Column("prepared", sa.Text),  # blob key of its checkpoint, once the job has several units
    sa.Column("output", sa.Text),  # blob folder of the result, labels and model
    sa.Column("error", sa.JSON),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    *_origin("jobs"),
    sa.Index("jobs_by_status", "status", "id"),
    sa.Index("jobs_by_dataset", "dataset_id", "id"),
    sa.Index("jobs_by_batch", "batch_id", "id"),
    sa.Index("jobs_by_owner", "owner", "status", "id"),
    sa.Index("jobs_by_end", "finished_at"),
    sa.Index("jobs_by_series", "owner", "series", "finished_at", "night"),
)

# The work of unfinished jobs. A job's units are deleted when it ends.
units = sa.Table(
    "units",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    sa.Column("task", sa.Text),  # the engine's name for it; null for the job's lead step
    sa.Column("status", sa.Text, nullable=False),  # queued, running or done
    sa.Column("attempt", sa.Integer, nullable=False),  # only fences; retries are counted below
    sa.Column("crashes", sa.Integer, nullable=False),
    sa.Column("expiries", sa.Integer, nullable=False),
    sa.Column("holder", sa.Text),
    sa.Column("lease_until", sa.Double),
    sa.Column("span", sa.Double, nullable=False),  # how much of the job's progress it fills
    sa.Column("progress", sa.Double, nullable=False),  # its own, 0 to 1
    sa.Column("output", sa.Text),  # blob key
    sa.Column("owner", sa.Text, nullable=False),  # these three place it in the queue: see `turns`
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("turn", sa.BigInteger, nullable=False),
    sa.Index("units_by_turn", "status", "owner", "turn", "id"),
    sa.Index("units_by_lane", "status", "owner", "lane", "turn"),
    sa.Index("units_by_job", "job_id"),
    sqlite_autoincrement=True,  # a reused id would let a stale attempt through
)

series = sa.Table(
    "series",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("submitted", sa.BigInteger, nullable=False),  # jobs, so far
    sa.Column("nights", sa.BigInteger, nullable=False),  # jobs that have succeeded, less the repeats
    sa.Column("job_ids", sa.JSON, nullable=False),  # of those that it remembers, oldest first
    sa.Column("memory", sa.Text),  # blob folder
    # Under a job's id, the keys of the groups that were forgotten while it ran.
    sa.Column("forgotten", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),  # when its last job succeeded
    sa.Column("used_at", sa.Double),  # when it was last sent a job, a verdict or rows to score
    sa.Column("expiry", sa.Text),  # null while it has its baseline: see `Expiry`
    sa.Index("series_by_name", "owner", "name", unique=True),
)

# The clusters, novelties and conditions that a series remembers.
series_groups = sa.Table(
    "series_groups",
    metadata,
    sa.Column("series_id", sa.Text, sa.ForeignKey("series.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("summary", sa.JSON, nullable=False),  # as JSON, since PostgreSQL's text cannot hold every cell
    sa.Column("name", sa.Text),
    sa.Column("note", sa.Text),
    sa.Column("verdict", sa.Text),
    sa.Column("first_job_id", sa.Text, nullable=False),
    sa.Column("last_night", sa.BigInteger, nullable=False),  # the series' `nights` when it last occurred
    sa.Column("history", sa.JSON, nullable=False),
    sa.Column("where", sa.JSON(none_as_null=True)),  # of a condition
    sa.Column("judged_after", sa.BigInteger),  # the series' `nights` when its verdict was last given
)

# Blob folders that no row points to any more. Listing them in the same transaction means none is forgotten.
trash = sa.Table(
    "trash",
    metadata,
    sa.Column("id", _SERIAL, primary_key=True),
    sa.Column("folder", sa.Text, nullable=False),
    sa.Column("due_at", sa.Double),  # of its last deletion; null until its first
    sqlite_autoincrement=True,
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("alive_until", sa.Double, nullable=False),
)

batches = sa.Table(
    "batches",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("job_ids", sa.JSON, nullable=False),
    sa.Column("pending", sa.Integer, nullable=False),  # jobs that have not ended
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("webhook", sa.Text),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double),
    *_origin("batches"),
)

owners = sa.Table(
    "owners",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("served_at", sa.Double, nullable=False),  # when a unit of theirs was last claimed
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("subject", sa.JSON, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("copy_of", sa.Text),  # the id of its job or batch, while `subject` is a whole copy of that
    sa.Index("outbox_by_due", "due_at"),
    sa.Index("outbox_by_copy", "copy_of"),
)

# Jobs of earlier releases whose files are not yet in today's layout. See migrations/results.py.
unconverted = sa.Table(
    "unconverted",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
)
