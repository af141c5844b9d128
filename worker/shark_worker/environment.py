"""How a worker process is started."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from shark_store.settings import Settings

#: What a process of the pool writes to its supervisor when it is ready, and after each unit.
REPORT = b"."
#: What it writes at intervals, to show that it is not frozen.
PULSE = b"~"
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",  # also the threads with which Arrow computes
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
#: The most threads with which a job uses idle cores. Each takes memory, and further ones gain little.
MOST_THREADS = 4
#: Left to itself, glibc gives each piece's arrays back to the system, which must clear them for the next.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
#: While memory is being spared, a block of this size or more goes back to the system when it is freed.
_SPARING_MMAP_THRESHOLD = 2**20
_M_MMAP_THRESHOLD = -3  # the number of that option of mallopt, in malloc.h


def command(module: str) -> list[str]:
    # -P keeps the working directory off the import path.
    return [sys.executable, "-P", "-m", module]


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector for a process's imports.

    What they make is no garbage, yet checking it takes a third of a start.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def volunteer_for_oom_kill() -> None:
    """Have Linux end this process, rather than the API or the database, when memory runs out."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


@cache
def cores() -> int:
    """Return how many cores this process may use, by its affinity and its cgroups' quotas."""
    # Celery's count includes nested cgroups, such as a systemd unit's. joblib's reads only the root one.
    from celery.utils.sysinfo import cpu_budget  # slow to load, so not before `gc_paused`

    return int(cpu_budget(use_cgroup_quota=True).count)


def pool_size(settings: Settings) -> int:
    """Return how many worker processes a command starts, less the spare."""
    return settings.workers or cores()


def environment(settings: Settings) -> dict[str, str]:
    """Return a worker's variables: one thread for the numerical libraries, and several for tables.

    A child forked after OpenMP has run threads can hang. Polars cannot resize its pool, so it has threads
    for the cores that may be idle, and the system shares the cores among the workers when they are not.
    The libraries read these variables as they load, hence a fresh interpreter.
    """
    share = max(1, cores() // pool_size(settings))
    for_polars = max(share, min(cores(), MOST_THREADS))
    # An operator's own values for these are kept.
    pools = {"POLARS_MAX_THREADS": str(for_polars), "ARROW_IO_THREADS": str(share)}
    threads = dict.fromkeys(_THREAD_COUNTS, "1")
    return {**pools, **_ALLOCATOR, **os.environ, **settings.as_environment(), **threads}


@contextmanager
def sparing_memory() -> Iterator[None]:
    """Undo `_ALLOCATOR` within the block, for arrays that are long and of many sizes, whose gaps add up."""
    libc = ctypes.CDLL(None)
    is_glibc = hasattr(libc, "malloc_trim")
    usual = os.environ.get("MALLOC_MMAP_THRESHOLD_")
    if not is_glibc or not usual:
        yield
        return
    libc.malloc_trim(0)
    libc.mallopt(_M_MMAP_THRESHOLD, _SPARING_MMAP_THRESHOLD)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_THRESHOLD, int(usual))
