"""The job and the cluster that a child job opens."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("parent_job_id", sa.Text))
    op.add_column("jobs", sa.Column("parent_cluster", sa.Text))
