"""Room on a disk: whether there is any, and some that is held back for when there is none."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from tempfile import TemporaryFile

#: As much as SQLite's log holds between two checkpoints.
RESERVE_BYTES = 4 * 2**20
#: A disk that cannot take this much has no room even for a small job.
_PROBE_BYTES = 2**18


def is_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def require_room(folder: Path) -> None:
    """Raise OSError if a small job would not fit. Unlike a count of free blocks, a write meets quotas."""
    with TemporaryFile(dir=folder) as probe:
        probe.write(bytes(_PROBE_BYTES))


def keep(reserve: Path) -> None:
    """Make the file `reserve` as large as it should be, or as the disk allows."""
    with suppress(OSError), reserve.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _fill(file)


@contextmanager
def lent(reserve: Path) -> Iterator[None]:
    """Free the room that `reserve` holds, and afterwards take back what is left of it."""
    with reserve.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.truncate(0)
        try:
            yield
        finally:
            with suppress(OSError):
                _fill(file)


def _fill(file: FileIO) -> None:
    missing = RESERVE_BYTES - os.fstat(file.fileno()).st_size
    if missing > 0:
        file.write(bytes(missing))
