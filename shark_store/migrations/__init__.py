"""Alembic migrations. Add one as versions/NNNN_name.py, beside the change to schema.py."""

from contextlib import ExitStack
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from shark_store import messages
from shark_store.database import Database

_FOLDER = Path(__file__).parent
_POSTGRESQL_LOCK = int.from_bytes(b"SHARK")


def upgrade(db: Database) -> None:
    """Bring the schema up to date, in one transaction. Several processes may call this at once."""
    db.even_if_full(lambda: _upgrade(db))  # a service that cannot start cannot be asked to delete


def _upgrade(db: Database) -> None:
    db.use_write_ahead_log()
    with db.write() as connection, ExitStack() as stack:
        if not db.is_sqlite:
            from shark_store.postgresql import unhurried

            stack.enter_context(unhurried(connection))
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise messages.database_of_later_version(cause=str(error)) from None


def require_current(db: Database) -> None:
    """Upgrade SQLite. PostgreSQL is shared with other machines, so it is only checked."""
    if db.is_sqlite:
        return upgrade(db)
    with db.read() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    wanted = ScriptDirectory(_FOLDER).get_current_head()
    if revision != wanted:
        raise messages.database_not_migrated(revision=revision, wanted=wanted)
