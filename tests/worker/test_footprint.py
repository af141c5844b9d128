import mmap
import sys

import pytest

from shark_engine.job.limits import PROCESS_BYTES
from shark_worker import footprint

SIZE = 64 * 2**20
LIMIT = PROCESS_BYTES + SIZE // 2

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells mapped files from memory")


@pytest.fixture(autouse=True)
def nothing_lazily_freed(monkeypatch):
    """What earlier tests have freed would be allowed on top of the limit."""
    monkeypatch.setattr(footprint, "_lazily_freed_bytes", lambda: 0)


def test_memory_that_is_filled_counts():
    watched = footprint.Footprint()
    with mmap.mmap(-1, SIZE, flags=mmap.MAP_PRIVATE) as fresh:  # the heap may reuse resident pages
        assert not watched.exceeds(LIMIT)
        fresh[:: mmap.PAGESIZE] = b"\x01" * (SIZE // mmap.PAGESIZE)
        assert watched.exceeds(LIMIT)
        assert not watched.exceeds(LIMIT + SIZE)


def test_a_mapped_file_does_not_count(tmp_path):
    path = tmp_path / "table"
    path.write_bytes(b"\x01" * SIZE)
    watched = footprint.Footprint()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        assert mapped.find(b"\x00") == -1  # which reads every page
        assert not watched.exceeds(LIMIT)
