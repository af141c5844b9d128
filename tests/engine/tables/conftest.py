import pytest

from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, read_table
from shark_engine.tables.io import source
from shark_engine.tables.typing.meanings import with_meanings


@pytest.fixture
def read(tmp_path):
    """Gives the table with the numbers and booleans that a model takes from it."""

    def read(content, limits=None, keep_text=(), reader=read_table, **options):
        path = tmp_path / "data[1]"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return with_meanings(reader(path, ReadOptions(**options), limits or Limits(), keep_text=keep_text))

    return read


@pytest.fixture
def small_head(monkeypatch):
    """Makes a file of a few kilobytes take the route of a large one."""
    monkeypatch.setattr(source, "HEAD_BYTES", 256)
