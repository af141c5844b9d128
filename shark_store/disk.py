"""Getting files onto the disk."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_sync_file_range = getattr(ctypes.CDLL(None), "sync_file_range", None)  # only Linux has it
_BEGIN_WRITING = 2  # SYNC_FILE_RANGE_WRITE
#: How often `writing_behind` hands the disk what has been written since.
_FLUSH_INTERVAL_SECONDS = 0.05


def sync(path: Path) -> None:
    """Make the file's content, or the names in the folder, durable."""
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
