"""Datasets, jobs, their units, batches and webhooks."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _origin(table: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("fingerprint", sa.Text),
        sa.Index(f"{table}_by_key", "owner", "idempotency_key", unique=True),
    ]


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "datasets",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("read_options", sa.JSON, nullable=False),
        sa.Column("columns", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("came_with_job", sa.Boolean, nullable=False),
        *_origin("datasets"),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("dataset_id", sa.Text, nullable=False),
        sa.Column("spec", sa.JSON, nullable=False),
        sa.Column("read_options", sa.JSON, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("deadline_seconds", sa.Double, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("previous_job_id", sa.Text),
        sa.Column("batch_id", sa.Text),
        sa.Column("webhook", sa.Text),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("pending", sa.Integer, nullable=False),
        sa.Column("prepared", sa.Text),
        sa.Column("output", sa.Text),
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
    )
    op.create_table(
        "units",
        sa.Column("id", serial, primary_key=True),
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
        sa.Column("task", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("expiries", sa.Integer, nullable=False),
        sa.Column("holder", sa.Text),
        sa.Column("lease_until", sa.Double),
        sa.Column("span", sa.Double, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("output", sa.Text),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("turn", sa.BigInteger, nullable=False),
        sa.Index("units_by_turn", "status", "owner", "turn", "id"),
        sa.Index("units_by_lane", "status", "owner", "lane", "turn"),
        sa.Index("units_by_job", "job_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "trash",
        sa.Column("id", serial, primary_key=True),
        sa.Column("folder", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("alive_until", sa.Double, nullable=False),
    )
    op.create_table(
        "batches",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("job_ids", sa.JSON, nullable=False),
        sa.Column("pending", sa.Integer, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("webhook", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
        *_origin("batches"),
    )
    op.create_table(
        "owners",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("served_at", sa.Double, nullable=False),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("subject", sa.JSON, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Index("outbox_by_due", "due_at"),
    )
