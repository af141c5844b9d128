"""The data folders that the releases wrote, unpacked for a test."""

import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from shark_store import migrations
from shark_store.database import Database

FROZEN = sorted(Path(__file__).parent.glob("version-*"))


def expected_of(frozen):
    return json.loads((frozen / "expected.json").read_text())


def unpack(frozen, folder):
    with tarfile.open(frozen / "data.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
        archive.extractall(folder)


def move_to_postgresql(folder, url):
    """Give PostgreSQL the tables and rows of the folder's SQLite file, at the revision that this has."""
    sqlite = sa.create_engine(f"sqlite:///{folder / 'shark.db'}")
    with sqlite.connect() as source, closing(Database(url)) as database, database.write() as target:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, source.scalar(sa.text("SELECT version_num FROM alembic_version")))
        old, new = sa.MetaData(), sa.MetaData()
        old.reflect(source)
        new.reflect(target)
        for table in new.sorted_tables:
            rows = [row._asdict() for row in source.execute(sa.select(old.tables[table.name]))]
            target.execute(table.delete())
            for row in rows:
                target.execute(
                    table.insert().values(
                        {name: sa.null() if cell is None else cell for name, cell in row.items()}
                    )
                )
            if table.autoincrement_column is not None and "id" in table.c:
                sequence = sa.func.pg_get_serial_sequence(table.name, "id")
                target.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))
    sqlite.dispose()
    (folder / "shark.db").unlink()


def assert_keeps(new, old, where=""):
    """A later version may add fields, and round differently."""
    if isinstance(old, dict):
        for name in old:
            assert_keeps(new[name], old[name], f"{where}.{name}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_keeps(*pair, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, rel=1e-4, abs=1e-6) if isinstance(old, float) else old), where
