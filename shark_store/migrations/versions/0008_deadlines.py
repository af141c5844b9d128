"""The time that counts against a job's deadline."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("spent_seconds", sa.Double, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("counted_at", sa.Double))
