"""The jobs whose results are yet to be converted to the one layout."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "unconverted",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    )
    op.execute("INSERT INTO unconverted SELECT id FROM jobs WHERE status = 'succeeded'")
