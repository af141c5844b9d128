"""The database and the files, opened together."""

import sqlalchemy as sa

from shark_store.blobs import Blobs
from shark_store.database import Database
from shark_store.schema import trash
from shark_store.settings import Settings


class Store:
    def __init__(self, settings: Settings) -> None:
        folder = settings.data_dir.resolve()
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.settings = settings
        self.blobs = Blobs(settings.blob_url or str(folder / "blobs"), folder)
        self.db = Database(
            settings.database_url or sa.URL.create("sqlite", database=str(folder / "shark.db"))
        )

    def empty_trash(self) -> None:
        """Delete the files that committed transactions have given up."""
        with self.db.read() as connection:
            entries = connection.execute(sa.select(trash).limit(500)).all()
        for entry in entries:
            self.blobs.delete(entry.folder)
        if entries:
            with self.db.write() as connection:
                connection.execute(trash.delete().where(trash.c.id.in_([entry.id for entry in entries])))

    def close(self) -> None:
        self.db.close()
