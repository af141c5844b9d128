"""The database and the files, opened together."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from shark_store.blobs import Blobs
from shark_store.database import MOST_CONNECTIONS, Database
from shark_store.errors import UnavailableError
from shark_store.schema import datasets, jobs, series, trash
from shark_store.settings import Settings

#: Each id is a parameter of its statement, and a database takes only so many.
_IDS_PER_STATEMENT = 500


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

    def delete(self, remove: Callable[[sa.Connection], object]) -> None:
        """Commit `remove`, even on a full disk, and delete the files that it puts in the trash."""
        self._commit_even_if_full(remove)
        with suppress(UnavailableError, OSError):  # the reconciler tries again
            self.blobs.prune_scratch()
            self.empty_trash()

    def empty_trash(self) -> None:
        """Delete the files that committed transactions have given up."""
        with self.db.read() as connection:
            entries = connection.execute(sa.select(trash).limit(_IDS_PER_STATEMENT)).all()
        for entry in entries:
            self.blobs.delete(entry.folder)
        if entries:
            emptied = trash.delete().where(trash.c.id.in_([entry.id for entry in entries]))
            self._commit_even_if_full(lambda connection: connection.execute(emptied))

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

    def close(self) -> None:
        self.db.close()

    def _commit_even_if_full(self, change: Callable[[sa.Connection], object]) -> None:
        def commit() -> None:
            with self.db.write() as connection:
                change(connection)

        self.db.even_if_full(commit)
