"""The memory that a unit of work answers for."""

import mmap
import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from shark_engine.job.limits import PROCESS_BYTES

_STATM_BYTES = 256  # more than its seven numbers take


class Footprint:
    """An idle worker's memory, plus what this process gains from now on.

    What earlier jobs left in the process is not counted.
    """

    def __init__(self) -> None:
        self._baseline = _private_bytes()

    def exceeds(self, limit: int) -> bool:
        now = _private_bytes()
        self._baseline = min(self._baseline, now)
        excess = PROCESS_BYTES + now - self._baseline - limit
        return excess > 0 and excess > _lazily_freed_bytes()


def _private_bytes() -> int:
    """Return the `private_memory` of this process, with one system call.

    psutil makes six, and the thread that watches must take the GIL from the job after each.
    """
    if sys.platform != "linux":
        return 0
    _, resident, shared, *_ = os.pread(_statm(os.getpid()), _STATM_BYTES, 0).split()
    return (int(resident) - int(shared)) * mmap.PAGESIZE


@cache
def _statm(pid: int) -> int:
    """Return a descriptor of this process's counts of pages. A forked child gets its own."""
    return os.open("/proc/self/statm", os.O_RDONLY)


def _lazily_freed_bytes() -> int:
    """Return the bytes that an allocator has given up, but that stay resident until they are wanted.

    Counting them is slow, and psutil does not do it.
    """
    with suppress(OSError):
        match = re.search(rb"LazyFree:\s*(\d+)", Path("/proc/self/smaps_rollup").read_bytes())
        if match:
            return 1024 * int(match[1])
    return 0
