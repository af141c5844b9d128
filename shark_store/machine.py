"""How much memory a job may have, and how much a process has."""

from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import psutil

from shark_engine.job.limits import PROCESS_BYTES
from shark_store.settings import Settings

#: A table of up to the size of this many shards is clustered whole, by one worker.
_MOST_SHARDS_AS_ONE = 6
#: The memory that is allowed for such a job, as a multiple of its table's size.
_MEMORY_PER_BYTE = 5


def job_memory_limit(settings: Settings) -> int:
    return settings.max_job_memory_bytes or machine_memory()


def max_unsharded_bytes(settings: Settings) -> int:
    """Return the size above which a table is cut into shards. It is lower where memory is short."""
    fits_in_memory = (job_memory_limit(settings) - PROCESS_BYTES) // _MEMORY_PER_BYTE
    at_least_one_shard = max(settings.shard_bytes, fits_in_memory)
    return min(_MOST_SHARDS_AS_ONE * settings.shard_bytes, at_least_one_shard)


def private_memory(pid: int) -> int:
    """Return the resident bytes of a process, less mapped files, which can be dropped.

    It is 0 if the process has gone, and on systems other than Linux, which do not tell the two apart.
    """
    if not psutil.LINUX:
        return 0
    try:
        memory = _process(pid).memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - memory.shared)


@lru_cache
def _process(pid: int) -> psutil.Process:
    """Return psutil's handle, which takes longer to make than to ask."""
    return psutil.Process(pid)


@cache
def machine_memory(
    cgroup_root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> int:
    """Return the bytes of physical memory, or the lowest limit of this process's control groups."""
    limits: list[int] = [psutil.virtual_memory().total]
    for file in _limit_files(cgroup_root, membership):
        with suppress(OSError, ValueError):  # it is absent, or holds "max"
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(cgroup_root: Path, membership: Path) -> list[Path]:
    """Return the files that may hold a limit: the root's, in cgroup v2 and v1, and each enclosing group's."""
    files = [cgroup_root / "memory.max", cgroup_root / "memory/memory.limit_in_bytes"]
    with suppress(OSError):
        for line in membership.read_text().splitlines():
            if line.startswith("0::/"):  # the group in cgroup v2
                group = Path(line.removeprefix("0::/"))
                files += [cgroup_root / folder / "memory.max" for folder in (group, *group.parents)]
    return files
