"""When a series was used and whether it has expired, when trash is due, and what a webhook is about."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("series", sa.Column("used_at", sa.Double))
    op.add_column("series", sa.Column("expiry", sa.Text))
    op.add_column("trash", sa.Column("due_at", sa.Double))
    op.add_column("outbox", sa.Column("copy_of", sa.Text))
    op.create_index("outbox_by_copy", "outbox", ["copy_of"])
    outbox = sa.table("outbox", sa.column("id"), sa.column("subject", sa.JSON), sa.column("copy_of"))
    connection = op.get_bind()
    # PostgreSQL's own functions refuse JSON that has a NUL anywhere.
    for message_id, subject in connection.execute(sa.select(outbox.c.id, outbox.c.subject)).all():
        connection.execute(outbox.update().where(outbox.c.id == message_id).values(copy_of=subject["id"]))
