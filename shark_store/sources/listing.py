"""The files that a job's `source` stands for."""

import posixpath
import re
from itertools import islice
from typing import Any

from shark_engine.errors import InputError
from shark_engine.tables.io.archives import MAX_FILES, too_many_files
from shark_frames.bookkeeping import bookkeeping_in, is_skipped
from shark_store.sources import local, s3
from shark_store.sources.allowed import is_own, resolve
from shark_store.sources.files import FOLDER, Input, Listing
from shark_store.store import Store

_MOST_SEEN = 10 * MAX_FILES  # with those that are passed over
_MAX_NAME = 300


def list_source(store: Store, owner: str, source: list[str]) -> Listing:
    """In the order given, and under a prefix in order of name. A file that is named twice counts once."""
    locations = {resolve(store, owner, given): given for given in source}
    files: dict[str, Input] = {}
    skipped: dict[str, str] = {}  # each location's name
    for location, given in locations.items():
        found, left_out = _under(store, location, as_folder=given.endswith("/"))
        if not found:
            detail = (
                f"There is no file with content at or under {given[:300]!r}. Check the path. "
                "Under a folder, links, hidden files and bookkeeping such as `_SUCCESS` are skipped."
            )
            raise InputError("source_not_found", detail)
        files |= {one.location: one for one in sorted(found, key=_natural_order)}
        start = location if len(locations) == 1 else posixpath.dirname(location)
        skipped |= {one: one.removeprefix(start.rstrip("/") + "/") for one in left_out}
        if len(files) > MAX_FILES:
            raise too_many_files()
    named = [one._replace(name=name) for one, name in zip(files.values(), _names(list(files)), strict=True)]
    return Listing(named, sorted(_printable(name) for one, name in skipped.items() if one not in files))


def _under(store: Store, location: str, *, as_folder: bool) -> tuple[list[Input], set[str]]:
    """Return the files to read, and the locations of what is left out."""
    kind = s3 if location.startswith(s3.SCHEME) else local
    entries = list(islice(kind.listing(store, location), _MOST_SEEN + 1))
    if len(entries) > _MOST_SEEN:
        raise too_many_files()
    folders = {posixpath.dirname(one.location) for one in entries}  # which an empty object may mark
    files = []
    skipped = set()
    for one in entries:
        if is_own(store, one.location):
            continue
        if one.location == location:
            # In a bucket, an object may have the name of a folder.
            unwanted = (as_folder and len(entries) > 1) or bookkeeping_in(posixpath.basename(location))
            part = location if one.size and unwanted else None
        else:
            part = _skipped_part(one.location, location)
        if part:
            skipped.add(part)
        elif one.size and one.location in folders and not s3.exists(store, one):
            skipped.add(one.location)  # its key ends in a slash, which cannot be asked for
        elif one.size:
            files.append(one)
        elif one.version != FOLDER and one.location not in folders:
            skipped.add(one.location)
    return files, skipped


def _skipped_part(location: str, folder: str) -> str | None:
    """Return the location up to the first name below `folder` that is hidden or bookkeeping, if any."""
    reached = folder.rstrip("/")
    for name in location.removeprefix(f"{reached}/").split("/"):
        reached += f"/{name}"
        if is_skipped(name):
            return reached
    return None


def _natural_order(one: Input) -> list[Any]:
    """Hour 2 comes before hour 10, as when the client uploads a folder."""
    pieces = re.split("([0-9]+)", one.location)
    return [(int(piece), piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _names(locations: list[str]) -> list[str]:
    """With their folders, if that is needed to tell them apart."""
    names = [posixpath.basename(location) for location in locations]
    if len(set(names)) < len(names):
        shared = posixpath.commonprefix([location.split("/")[:-1] for location in locations])
        names = ["/".join(location.split("/")[len(shared) :]).lstrip("/") for location in locations]
    return [_printable(name) for name in names]


def _printable(name: str) -> str:
    return "".join(sign if sign.isprintable() else "?" for sign in name[-_MAX_NAME:])
