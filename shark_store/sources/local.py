"""Sources on a file system. Every step is taken from an open folder, and none follows a link."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import BinaryIO

from shark_frames.bookkeeping import is_skipped
from shark_store import messages
from shark_store.ranges import ranged_file
from shark_store.sources.files import FOLDER, InputFile
from shark_store.store import Store

_OPEN_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW
_PASS_THROUGH = _OPEN_FOLDER | getattr(os, "O_PATH", os.O_RDONLY)  # which needs no right to list the folder
_OPEN_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY  # a pipe in its place must not block
#: Each level of a walk holds descriptors and stack frames.
_MAX_DEPTH = 64

#: Devices and inodes, by which a file is known under any name.
Identities = set[tuple[int, int]]


def listing(store: Store, path: str) -> Iterator[InputFile]:
    """Yield the regular files at or under `path`, which holds no link. Any other entry has the size 0."""
    store_files = _store_identities(store)
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        _reporting_errors(path),
        _open_parent(path, store_files) as (folder, name),
    ):
        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        is_file_or_folder = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
        if _identity(status) in store_files or not is_file_or_folder:
            raise messages.source_not_allowed(location=path)
        yield from _walk(folder, name, path, store_files, depth=0)


@contextmanager
def opened(store: Store, entry: InputFile) -> Iterator[BinaryIO]:
    with _locate_unchanged(store, entry) as (folder, name):
        descriptor = os.open(name, _OPEN_FILE, dir_fd=folder)

    def fetch(start: int, end: int) -> bytes:
        with _reporting_errors(entry.location):
            piece = os.pread(descriptor, end - start, start)
            _require_unchanged(os.fstat(descriptor), entry)
        return piece

    try:
        _require_unchanged(os.fstat(descriptor), entry)
        with ranged_file(fetch, entry.size) as file:
            yield file
    finally:
        os.close(descriptor)


def verify(store: Store, entry: InputFile) -> None:
    """Raise an error if the file is no longer as it was listed."""
    with _locate_unchanged(store, entry):
        pass


def _walk(folder: int, name: str, path: str, store_files: Identities, depth: int) -> Iterator[InputFile]:
    """Yield the entry `name` of the open folder, whose full path is `path`, and everything under it."""
    # An entry may vanish, or be replaced, during the walk.
    with suppress(FileNotFoundError, NotADirectoryError), _reporting_errors(path):
        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        if _identity(status) in store_files:
            return
        if not stat.S_ISDIR(status.st_mode):
            size = status.st_size if stat.S_ISREG(status.st_mode) else 0
            yield InputFile("", path, size, _version(status))
            return
        yield InputFile("", path, 0, FOLDER)
        if depth > 0 and is_skipped(name):  # a hidden folder is entered only if the caller named it
            return
        if depth == _MAX_DEPTH:
            raise messages.source_too_deep(location=path, limit=_MAX_DEPTH)
        inner = os.open(name, _OPEN_FOLDER, dir_fd=folder)
        try:
            with os.scandir(inner) as children:
                for child in children:
                    child_path = f"{path.rstrip('/')}/{child.name}"
                    yield from _walk(inner, child.name, child_path, store_files, depth + 1)
        finally:
            os.close(inner)


@contextmanager
def _locate_unchanged(store: Store, entry: InputFile) -> Iterator[tuple[int, str]]:
    """Yield the file's open folder and its name there, if it is as it was listed.

    It is checked before it is opened: to close the SQLite file would drop this process's locks on it.
    """
    store_files = _store_identities(store)
    try:
        with _reporting_errors(entry.location), _open_parent(entry.location, store_files) as (folder, name):
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            _require_unchanged(status, entry)
            if _identity(status) in store_files:
                raise messages.source_not_allowed(location=entry.location)
            yield folder, name
    except (FileNotFoundError, NotADirectoryError):
        raise messages.source_vanished(location=entry.location) from None


@contextmanager
def _open_parent(path: str, store_files: Identities) -> Iterator[tuple[int, str]]:
    """Yield the open folder that holds `path`, and its name there."""
    steps = list(PurePosixPath(path).parts[1:])
    name = steps.pop() if steps else "."
    folder = os.open("/", _PASS_THROUGH)
    try:
        for step in steps:
            outer = folder
            folder = os.open(step, _PASS_THROUGH, dir_fd=outer)
            os.close(outer)
            if _identity(os.fstat(folder)) in store_files:
                raise messages.source_not_allowed(location=path)
        yield folder, name
    finally:
        os.close(folder)


@contextmanager
def _reporting_errors(path: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ESTALE):
            raise messages.source_changed(location=path) from None
        raise messages.source_unreadable(location=path, system_error=str(error.strerror)) from None


def _require_unchanged(status: os.stat_result, entry: InputFile) -> None:
    if not stat.S_ISREG(status.st_mode) or not entry.is_still(status.st_size, _version(status)):
        raise messages.source_changed(location=entry.location)


def _version(status: os.stat_result) -> str:
    """Return text that changes whenever the file does.

    A writer can set the modification time back, but not the change time. The device is left out, since
    its number differs by machine.
    """
    return f"{status.st_mtime_ns}-{status.st_ino}/{status.st_ctime_ns}"


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _store_identities(store: Store) -> Identities:
    identities = set()
    for path in store.local_paths:
        with suppress(FileNotFoundError):
            identities.add(_identity(path.stat()))
    return identities
