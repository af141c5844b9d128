"""The name of the file of a dataset and of a job."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("file_name", sa.JSON))
    op.add_column("jobs", sa.Column("file_name", sa.JSON))
    op.add_column("jobs", sa.Column("file_name_key", sa.Text))
