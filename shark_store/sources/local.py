"""Sources on a file system. Every step is taken from an open folder, and none follows a link."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import BinaryIO

from shark_frames.bookkeeping import is_skipped
from shark_store.ranges import ranged_file
from shark_store.sources.files import FOLDER, Input, changed, not_allowed, unreadable
from shark_store.store import Store

_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW
_PASSAGE = _FOLDER | getattr(os, "O_PATH", os.O_RDONLY)  # which needs no right to list the folder
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY  # a pipe in its place must not block
_MOST_DEPTH = 64

#: Devices and inodes, by which a file is known under any name.
Identities = set[tuple[int, int]]


def listing(store: Store, path: str) -> Iterator[Input]:
    """The regular files at or under `path`, which holds no link. Any other entry comes with the size 0."""
    own = _own(store)
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        _reading(path),
        _parent(path, own) as (folder, name),
    ):
        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        if _identity(status) in own or not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise not_allowed(path)
        yield from _walk(folder, name, path, own, 0)


@contextmanager
def opened(store: Store, one: Input) -> Iterator[BinaryIO]:
    with _unchanged(store, one) as (folder, name):
        descriptor = os.open(name, _FILE, dir_fd=folder)

    def fetch(start: int, end: int) -> bytes:
        with _reading(one.location):
            piece = os.pread(descriptor, end - start, start)
            _compare(os.fstat(descriptor), one)
        return piece

    try:
        _compare(os.fstat(descriptor), one)
        with ranged_file(fetch, one.size) as file:
            yield file
    finally:
        os.close(descriptor)


def verify(store: Store, one: Input) -> None:
    with _unchanged(store, one):
        pass


def _walk(folder: int, name: str, path: str, own: Identities, depth: int) -> Iterator[Input]:
    with suppress(FileNotFoundError, NotADirectoryError), _reading(path):  # gone, or replaced, since its stat
        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        if _identity(status) in own:
            return
        is_folder = stat.S_ISDIR(status.st_mode)
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        yield Input("", path, size, FOLDER if is_folder else _version(status))
        if is_folder and not (depth and is_skipped(name)):
            if depth == _MOST_DEPTH:
                raise unreadable(path, f"its folders are more than {_MOST_DEPTH} deep")
            inner = os.open(name, _FOLDER, dir_fd=folder)
            try:
                with os.scandir(inner) as entries:
                    for entry in entries:
                        below = f"{path.rstrip('/')}/{entry.name}"
                        yield from _walk(inner, entry.name, below, own, depth + 1)
            finally:
                os.close(inner)


@contextmanager
def _unchanged(store: Store, one: Input) -> Iterator[tuple[int, str]]:
    """Looks before anything is opened: to close the SQLite file would drop this process's locks on it."""
    own = _own(store)
    try:
        with _reading(one.location), _parent(one.location, own) as (folder, name):
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            _compare(status, one)
            if _identity(status) in own:
                raise not_allowed(one.location)
            yield folder, name
    except (FileNotFoundError, NotADirectoryError):
        raise changed(one.location, gone=True) from None


@contextmanager
def _parent(path: str, own: Identities) -> Iterator[tuple[int, str]]:
    """The open folder that holds `path`, and its name there."""
    *steps, name = PurePosixPath(path).parts[1:] or (".",)
    folder = os.open("/", _PASSAGE)
    try:
        for step in steps:
            outer, folder = folder, os.open(step, _PASSAGE, dir_fd=folder)
            os.close(outer)
            if _identity(os.fstat(folder)) in own:
                raise not_allowed(path)
        yield folder, name
    finally:
        os.close(folder)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ESTALE):
            raise changed(path) from None
        raise unreadable(path, str(error.strerror).lower()) from None


def _compare(status: os.stat_result, one: Input) -> None:
    if not stat.S_ISREG(status.st_mode) or not one.is_still(status.st_size, _version(status)):
        raise changed(one.location)


def _version(status: os.stat_result) -> str:
    """A writer can set the modification time back, but not the change time. Devices differ by machine."""
    return f"{status.st_mtime_ns}-{status.st_ino}/{status.st_ctime_ns}"


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _own(store: Store) -> Identities:
    found = set()
    for path in store.local_paths:
        with suppress(FileNotFoundError):
            found.add(_identity(path.stat()))
    return found
