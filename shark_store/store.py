"""The database and the files, opened together."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from shark_store import erasure, messages
from shark_store.blobs import Blobs
from shark_store.database import MOST_CONNECTIONS, Database, Now
from shark_store.errors import UnavailableError
from shark_store.schema import datasets, jobs, series, trash
from shark_store.settings import Settings

#: Each id is a parameter of its statement, and a database takes only so many.
_IDS_PER_STATEMENT = 500
#: Files that no row has come to point to in this time were stored by a process that died.
_UNRECORDED_SECONDS = 3600
#: Files that are due sooner than this may be deleted before their row is committed.
_COMMIT_SECONDS = 60

# These statements are built once, since building one takes longer than running it.
_DELETE_LATER = trash.insert().values(due_at=Now() + _UNRECORDED_SECONDS)
_KEEP = trash.delete().where(trash.c.folder == sa.bindparam("kept"), trash.c.due_at > Now() + _COMMIT_SECONDS)


class Store:
    def __init__(self, settings: Settings, connections: int = MOST_CONNECTIONS) -> None:
        folder = settings.data_dir.resolve()
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.settings = settings
        self.blobs = Blobs(settings.blob_url or str(folder / "blobs"), folder)
        self.db = Database(
            settings.database_url or sa.URL.create("sqlite", database=str(folder / "shark.db")),
            connections,
            settings.database_timeout_seconds,
        )

    @cached_property
    def local_paths(self) -> list[Path]:
        """Return the folders and files that hold the store on this machine, with their links resolved."""
        paths = [self.settings.data_dir]
        if "://" not in self.blobs.place:
            paths.append(Path(self.blobs.place))
        url = sa.make_url(self.settings.database_url or "sqlite://")
        if url.get_backend_name() == "sqlite" and url.database:
            file = Path(url.database.removeprefix("file:")).resolve()
            paths += [Path(f"{file}{ending}") for ending in ("", "-wal", "-shm", "-journal")]
        return [path.resolve() for path in paths]

    def put_for_now(self, sources: Mapping[str, Path]) -> None:
        """Move local folders into the blob folders that name them. They are deleted unless `keep` follows."""
        if not sources:
            return
        with self.db.write() as connection:
            connection.execute(_DELETE_LATER, [{"folder": folder} for folder in sources])
        for folder, source in sources.items():
            self.blobs.put(folder, source)

    def delete(self, remove: Callable[[sa.Connection], object]) -> None:
        """Commit `remove`, even on a full disk, and delete the files that it puts in the trash."""

        def remove_for_good(connection: sa.Connection) -> None:
            remove(connection)
            erasure.note_deletion(connection)

        self._commit_even_if_full(remove_for_good)
        with suppress(UnavailableError, OSError):  # the reconciler and the sweeper try again
            self.blobs.prune_scratch()
            self.empty_trash()
            erasure.empty_log(self.db)

    def empty_trash(self) -> None:
        """Delete the files that committed transactions have given up.

        Each folder is deleted again after a lease, since a worker may store files there and then be killed.
        """
        due = sa.select(trash).where(trash.c.due_at.is_(None) | (trash.c.due_at <= Now()))
        with self.db.read() as connection:
            entries = connection.execute(due.limit(_IDS_PER_STATEMENT)).all()
        for entry in entries:
            self.blobs.delete(entry.folder)
        new_ids = [entry.id for entry in entries if entry.due_at is None]
        other_ids = [entry.id for entry in entries if entry.due_at is not None]

        def record(connection: sa.Connection) -> None:
            again_at = Now() + self.settings.lease_seconds
            connection.execute(trash.update().where(trash.c.id.in_(new_ids)).values(due_at=again_at))
            connection.execute(trash.delete().where(trash.c.id.in_(other_ids)))

        if entries:
            self._commit_even_if_full(record)

    def drop_deleted_copies(self) -> None:
        """Remove this machine's copies of what was deleted through another."""
        for table in (datasets, jobs, series):
            ids = self.blobs.copied(table.name)
            for start in range(0, len(ids), _IDS_PER_STATEMENT):
                copied = set(ids[start : start + _IDS_PER_STATEMENT])
                with self.db.read() as connection:
                    existing = set(connection.scalars(sa.select(table.c.id).where(table.c.id.in_(copied))))
                for deleted_id in copied - existing:
                    self.blobs.drop_copy(f"{table.name}/{deleted_id}")
        self._drop_replaced_memories()

    def close(self) -> None:
        self.db.close()

    def _drop_replaced_memories(self) -> None:
        """Remove this machine's copies of what a series knew before its latest job, or before it expired."""
        for series_id in self.blobs.copied(series.name):
            folder = f"{series.name}/{series_id}"
            copies = {f"{folder}/{name}" for name in self.blobs.copied(folder)}
            with self.db.read() as connection:
                current = connection.scalar(sa.select(series.c.memory).where(series.c.id == series_id))
            for copy in copies:
                if copy != current:
                    self.blobs.drop_copy(copy)

    def _commit_even_if_full(self, change: Callable[[sa.Connection], object]) -> None:
        def commit() -> None:
            with self.db.write() as connection:
                change(connection)

        self.db.even_if_full(commit)


def keep(connection: sa.Connection, folders: Collection[str]) -> None:
    """Keep what `Store.put_for_now` has stored, since this transaction makes rows point to it."""
    for folder in folders:
        if not connection.execute(_KEEP, {"kept": folder}).rowcount:
            raise messages.file_store_not_answering()
