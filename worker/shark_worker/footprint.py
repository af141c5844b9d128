"""The memory that a unit of work answers for."""

import re
from contextlib import suppress
from pathlib import Path

from shark_engine.job.limits import PROCESS_BYTES
from shark_store.machine import private_memory


class Footprint:
    """An idle worker's memory, plus what this process gains from now on.

    What earlier jobs left in the process is not counted.
    """

    def __init__(self) -> None:
        self._baseline = private_memory()

    def exceeds(self, limit: int) -> bool:
        now = private_memory()
        self._baseline = min(self._baseline, now)
        excess = PROCESS_BYTES + now - self._baseline - limit
        return excess > 0 and excess > _lazily_freed_bytes()


def _lazily_freed_bytes() -> int:
    """Return the bytes that an allocator has given up, but that stay resident until they are wanted.

    Counting them is slow, and psutil does not do it.
    """
    with suppress(OSError):
        match = re.search(rb"LazyFree:\s*(\d+)", Path("/proc/self/smaps_rollup").read_bytes())
        if match:
            return 1024 * int(match[1])
    return 0
