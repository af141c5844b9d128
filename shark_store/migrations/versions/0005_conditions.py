"""Judged conditions, when a verdict was given, what a running job must forget, and a job's further counts."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("recurring", sa.Integer))
    op.add_column("jobs", sa.Column("silences", sa.Integer))
    op.add_column("series", sa.Column("forgotten", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("series_groups", sa.Column("where", sa.JSON))
    op.add_column("series_groups", sa.Column("judged_after", sa.BigInteger))
