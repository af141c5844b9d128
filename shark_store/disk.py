"""Getting files onto the disk."""

import ctypes
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_sync_file_range = getattr(ctypes.CDLL(None), "sync_file_range", None)  # only Linux has it
_BEGIN_WRITING = 2  # SYNC_FILE_RANGE_WRITE
#: How often `writing_behind` hands the disk what has been written since.
_FLUSH_INTERVAL_SECONDS = 0.05
#: Enough for all the files of a result.
_SYNCS_AT_ONCE = 8


def sync(*paths: Path) -> None:
    """Make each file's content, or the names in each folder, durable. They wait for the disk together."""
    list(_threads(os.getpid()).map(_sync_one, paths))


@cache
def _threads(pid: int) -> ThreadPoolExecutor:
    """Return a process's own pool, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(_SYNCS_AT_ONCE, "sync")


def _sync_one(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


def begin_writing(path: Path) -> None:
    """Have the disk start on what the file holds so far, so that `sync` waits less. It promises nothing."""
    if _sync_file_range:
        with _opened(path) as descriptor:
            _sync_file_range(descriptor, ctypes.c_int64(0), ctypes.c_int64(0), _BEGIN_WRITING)


@contextmanager
def writing_behind(folder: Path) -> Iterator[None]:
    """Keep the disk at work on the folder's files while the block writes them."""
    done = threading.Event()

    def flush_repeatedly() -> None:
        while not done.wait(_FLUSH_INTERVAL_SECONDS):
            with suppress(OSError):
                for file in folder.iterdir():
                    begin_writing(file)

    threading.Thread(target=flush_repeatedly, name="disk", daemon=True).start()
    try:
        yield
    finally:
        done.set()


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
