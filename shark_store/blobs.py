"""Files, in a folder or an object store. A key is written once, so a local copy is never stale."""

import errno
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, S3Store, from_url

from shark_store import disk, messages, room, s3_causes, s3_client
from shark_store.errors import UnavailableError
from shark_store.ranges import ranged_file
from shark_store.scratch import locked_folder, remove_abandoned

log = logging.getLogger(__name__)

#: A local copy that has not been used for this long is removed.
_IDLE_SECONDS = 6 * 3600
#: Pruning walks the whole cache, so downloads do it no more often than this.
_PRUNE_INTERVAL_SECONDS = 600
#: A file is stored before its database row is committed. A copy this new may still be waiting for its row.
_SETTLED_SECONDS = 60
#: How often a folder is made again, when `delete` removes one of its empty parents at that moment.
_MKDIR_RETRIES = 3


class Blobs:
    def __init__(self, location: str, data_dir: Path) -> None:
        self._scratch = data_dir / "scratch"
        self._scratch.mkdir(parents=True, exist_ok=True)
        self._cache = data_dir / "cache"
        self._next_prune = 0.0
        self._remote = "://" in location and not location.startswith("file://")
        self._store: ObjectStore
        if self._remote:
            self._root = self._cache
            self._store = _connect(location)
        else:
            self._root = Path(location.removeprefix("file://")).resolve()
            self._store = LocalStore(self._root, mkdir=True)

    @property
    def place(self) -> str:
        """Return s3://BUCKET/PREFIX, however the setting spells it, or else the local folder."""
        if isinstance(self._store, S3Store):
            return f"s3://{self._store.config['bucket']}/{self._store.prefix or ''}"
        return str(self._root)

    def scratch(self) -> AbstractContextManager[Path]:
        """Return an empty local folder for a `with` block, for files on their way to `put`."""
        return locked_folder(self._scratch)

    @contextmanager
    def as_temporary_folder(self) -> Iterator[None]:
        """Make this process's temporary files in scratch, where they do not outlast it, however it dies."""
        with self.scratch() as folder:
            usual = tempfile.tempdir
            tempfile.tempdir = str(folder)
            try:
                yield
            finally:
                tempfile.tempdir = usual

    def put(self, folder: str, source: Path) -> None:
        """Move the files of the local folder `source` into `folder`. They are durable on return."""
        target = self._root / folder
        _make_folder(target)
        files = list(source.iterdir())
        if self._remote:
            for file in files:
                with _reporting_outage():
                    obstore.put(self._store, f"{folder}/{file.name}", file)
                file.replace(target / file.name)
            return
        disk.sync(*files)  # before they get their names, so that a key is whole or absent
        for file in files:
            _move_into(target, file)
        depth = folder.count("/") + 1
        disk.sync(target, *target.parents[:depth])  # any of them may be new

    def file(self, key: str) -> Path:
        """Return a local path for `key`. The processes of a machine share one copy."""
        path = self._root / key
        if self._remote:
            try:
                os.utime(path)  # tells `prune` that the copy is in use
            except FileNotFoundError:
                self._download(key, path)
        return path

    def file_of(self, folder: str, name: str) -> Path:
        """Return a local path for a file that must exist. A `name` with a slash is a whole key."""
        return self.file(name if "/" in name else f"{folder}/{name}").resolve(strict=True)

    def open(self, key: str) -> BinaryIO:
        """Return a seekable, buffered file. Without a local copy, it fetches only what is read."""
        try:
            return (self._root / key).open("rb")
        except FileNotFoundError:
            if not self._remote:
                raise

        def fetch(start: int, end: int) -> obstore.Bytes:
            with _reporting_outage():
                return obstore.get_range(self._store, key, start=start, end=end)

        return ranged_file(fetch, self.size(key))

    def size(self, key: str) -> int:
        with suppress(FileNotFoundError):
            return (self._root / key).stat().st_size
        with _reporting_outage():  # the answer to a HEAD has no body to name the cause of a failure
            return obstore.get(self._store, key).meta["size"]

    def find(self, key: str) -> Path | None:
        """Return a local path for `key`, or None if there is no such key."""
        with suppress(FileNotFoundError):
            return self.file(key).resolve(strict=True)
        return None

    def folder(self, folder: str) -> Path:
        """Return a local folder with every file of `folder`."""
        if self._remote:
            for key in self._keys(folder):
                self.file(key)
        return self._root / folder

    def folders_in(self, folder: str) -> list[str]:
        """Return the folders below `folder` that have files."""
        return sorted({key.rpartition("/")[0] for key in self._keys(folder)} - {folder})

    def delete(self, folder: str) -> None:
        self._remove_local(folder)
        keys = self._keys(folder)
        if keys:
            with _reporting_outage(), suppress(FileNotFoundError):
                obstore.delete(self._store, keys)

    def delete_file(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)
        if self._remote:
            with _reporting_outage(), suppress(FileNotFoundError):
                obstore.delete(self._store, key)

    def check(self) -> None:
        """Raise an error if the store does not answer."""
        try:
            self._keys("probe")
        except UnavailableError:
            with _reporting_outage():  # some stores make their bucket at the first write
                obstore.put(self._store, "probe", b"")

    def require_room(self) -> None:
        room.require_room(self._scratch)
        if not self._remote:
            room.require_room(self._root)

    def copied(self, folder: str) -> list[str]:
        """Return the names in `folder` that have local copies, except the very newest."""
        if not self._remote:
            return []
        settled_before = time.time() - _SETTLED_SECONDS
        names = []
        for path in (self._cache / folder).glob("*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < settled_before:
                    names.append(path.name)
        return names

    def drop_copy(self, folder: str) -> None:
        shutil.rmtree(self._cache / folder, ignore_errors=True)

    def prune_scratch(self) -> None:
        """Remove the scratch folders of killed processes."""
        remove_abandoned(self._scratch)

    def prune(self) -> None:
        """Remove local copies that nobody has used lately, and the scratch folders of killed processes."""
        self._next_prune = time.monotonic() + _PRUNE_INTERVAL_SECONDS
        self.prune_scratch()
        paths: list[Path] = []
        # Unlike a glob, a walk bears with folders that vanish meanwhile.
        for parent, folders, files in os.walk(self._cache):
            paths.extend(Path(parent, name) for name in folders + files)
        for path in paths:
            with suppress(OSError):  # it is not empty, or another process came first
                _remove_if_idle(path)

    def _download(self, key: str, path: Path) -> None:
        if time.monotonic() > self._next_prune:
            self.prune()
        with self.scratch() as scratch, _reporting_outage():
            partial = scratch / "part"
            with partial.open("wb") as out:
                out.writelines(obstore.get(self._store, key).stream())
            _make_folder(path.parent)
            partial.replace(path)

    def _remove_local(self, folder: str) -> None:
        """Remove the folder and the parents that this leaves empty, except the outermost, such as `jobs`."""
        shutil.rmtree(self._root / folder, ignore_errors=True)
        for parent in Path(folder).parents[:-2]:
            with suppress(OSError):
                (self._root / parent).rmdir()

    def _keys(self, folder: str) -> list[str]:
        with _reporting_outage():
            return [entry["path"] for entry in obstore.list(self._store, folder).collect()]


def _connect(url: str) -> ObjectStore:
    try:
        if url.startswith("memory:"):
            return from_url(url)
        if not url.startswith("s3"):
            return from_url(url, retry_config=s3_client.RETRIES)
        return S3Store.from_url(
            url,
            retry_config=s3_client.RETRIES,
            client_options=s3_client.options(),
            disable_bulk_delete=True,  # SeaweedFS refuses it to keys that are limited to a prefix
        )
    except (BaseError, ValueError) as error:
        raise messages.blob_url_unusable(error_type=type(error).__name__) from None


@contextmanager
def _reporting_outage() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        # obstore raises the same for a missing key and a missing bucket. Only S3's answer tells them apart.
        if isinstance(error, FileNotFoundError) and "<Code>NoSuchBucket</Code>" not in str(error):
            raise
        log.warning("The file store failed: %s", error)
        cause = s3_causes.cause_in(str(error))
        if cause:
            raise messages.file_store_refuses(cause=cause) from error
        raise messages.file_store_not_answering() from error


def _move_into(folder: Path, file: Path) -> None:
    """Rename the file into the folder, or copy it there durably if that is on another file system."""
    try:
        file.replace(folder / file.name)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        partial = folder / f"{file.parent.name}.part"
        shutil.copyfile(file, partial)
        disk.sync(partial)
        partial.replace(folder / file.name)


def _remove_if_idle(path: Path) -> None:
    if path.stat().st_mtime >= time.time() - _IDLE_SECONDS:
        return
    if path.is_dir():
        path.rmdir()
    else:
        path.unlink()


def _make_folder(folder: Path) -> None:
    for _ in range(_MKDIR_RETRIES):
        with suppress(FileNotFoundError, FileExistsError):
            folder.mkdir(parents=True, exist_ok=True)
            return
    folder.mkdir(parents=True, exist_ok=True)
