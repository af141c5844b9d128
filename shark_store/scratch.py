"""Temporary folders that are removed even if their process is killed.

A folder is locked while it is in use. A lock ends with its process, so an unlocked folder is abandoned.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def locked_folder(parent: Path) -> Iterator[Path]:
    """Yield a new, empty folder in `parent`, and remove it afterwards."""
    while True:
        with TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            with _try_lock(folder) as locked:
                if locked:  # otherwise `remove_abandoned` came between its making and its lock
                    yield folder
                    return


def remove_abandoned(parent: Path) -> None:
    for folder in list(parent.iterdir()):
        with _try_lock(folder) as locked:
            if locked:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _try_lock(folder: Path) -> Iterator[bool]:
    """Yield whether the folder could be locked. It cannot if it is in use or gone."""
    with ExitStack() as stack:
        locked = False
        with suppress(FileNotFoundError, BlockingIOError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = folder.exists()
        yield locked
