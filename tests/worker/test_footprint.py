import mmap
import sys

import numpy as np
import pytest

from shark_engine.job.limits import PROCESS_BYTES
from shark_worker.footprint import Footprint

SIZE = 64 * 2**20
LIMIT = PROCESS_BYTES + SIZE // 2

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells mapped files from memory")


def test_memory_that_is_filled_counts():
    footprint = Footprint()
    assert not footprint.exceeds(LIMIT)
    held = np.ones(SIZE, np.uint8)
    assert footprint.exceeds(LIMIT)
    assert not footprint.exceeds(LIMIT + held.nbytes)


def test_a_mapped_file_does_not_count(tmp_path):
    path = tmp_path / "table"
    path.write_bytes(b"\x01" * SIZE)
    footprint = Footprint()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        assert mapped.find(b"\x00") == -1  # which reads every page
        assert not footprint.exceeds(LIMIT)
