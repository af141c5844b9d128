import pytest

from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, read_table, source


@pytest.fixture
def read(tmp_path):
    def read(content, limits=None, keep_text=(), reader=read_table, **options):
        path = tmp_path / "data[1]"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(path, ReadOptions(**options), limits or Limits(), keep_text=keep_text)

    return read


@pytest.fixture
def small_head(monkeypatch):
    """Makes a file of a few kilobytes take the route of a large one."""
    monkeypatch.setattr(source, "HEAD_BYTES", 256)
