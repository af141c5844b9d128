"""The files that a job's `source` stands for."""

import posixpath
from itertools import islice

from shark_engine.tables.io.archives import MAX_FILES, too_many_files
from shark_frames.bookkeeping import bookkeeping_in, is_skipped
from shark_frames.ordering import natural_order
from shark_store import messages
from shark_store.sources import local, s3
from shark_store.sources.allowed import is_in_store, resolve
from shark_store.sources.files import FOLDER, FOLDER_WITH_CONTENT, InputFile, Listing
from shark_store.store import Store

#: Bounds the work of a listing. It also counts folders, and the files that are skipped.
_MOST_SEEN = 10 * MAX_FILES
#: Each costs two requests, one after the other, where a folder costs one for a thousand objects.
_MAX_BUCKET_ENTRIES = 1000
#: A longer name keeps only its end, which is the part that tells files apart.
_MAX_NAME_CHARACTERS = 300


def list_source(store: Store, owner: str, source: list[str]) -> Listing:
    """Return the files in the order given, and those under one prefix in order of name.

    A file that is named twice counts once.
    """
    given_by_location = {resolve(store, owner, given): given for given in source}
    if sum(location.startswith(s3.SCHEME) for location in given_by_location) > _MAX_BUCKET_ENTRIES:
        raise messages.source_has_too_many_bucket_entries(limit=_MAX_BUCKET_ENTRIES)
    files: dict[str, InputFile] = {}  # by location
    skipped_names: dict[str, str] = {}  # by location
    for location, given in given_by_location.items():
        entries, left_out = _files_under(store, location, as_folder=given.endswith("/"))
        if not entries:
            raise messages.source_has_no_file(location=given)
        entries.sort(key=lambda entry: natural_order(entry.location))
        files |= {entry.location: entry for entry in entries}
        if len(files) > MAX_FILES:
            raise too_many_files()
        # Where several locations were given, a skipped name shows which of them it is in.
        base = location if len(given_by_location) == 1 else posixpath.dirname(location)
        for path in left_out:
            skipped_names[path] = path.removeprefix(base.rstrip("/") + "/")
    names = _distinct_names(list(files))
    named = [entry._replace(name=name) for entry, name in zip(files.values(), names, strict=True)]
    skipped = [_printable(name) for path, name in skipped_names.items() if path not in files]
    return Listing(named, sorted(skipped))


def _files_under(store: Store, location: str, *, as_folder: bool) -> tuple[list[InputFile], set[str]]:
    """Return the files to read, and the locations of what is left out."""
    entries = _entries_under(store, location)
    # An empty object may mark a folder with its name alone.
    folders = {entry.location.rpartition("/")[0] for entry in entries}
    # In a bucket, an object may have the name of a folder.
    folder_is_meant = as_folder and len(entries) > 1
    is_bookkeeping = bookkeeping_in(posixpath.basename(location)) is not None
    files = []
    skipped = set()
    for entry in entries:
        if is_in_store(store, entry.location):
            continue
        if entry.location != location:
            skipped_part = _skipped_part(entry.location, location)
        elif entry.size and (folder_is_meant or is_bookkeeping):
            skipped_part = location
        else:
            skipped_part = None

        if skipped_part:
            skipped.add(skipped_part)
        elif entry.size:
            files.append(entry)
        elif entry.version == FOLDER_WITH_CONTENT:
            skipped.add(entry.location)
        elif entry.version != FOLDER and entry.location not in folders:
            skipped.add(entry.location)  # an empty file, a link or a pipe
    return files, skipped


def _entries_under(store: Store, location: str) -> list[InputFile]:
    backend = s3 if location.startswith(s3.SCHEME) else local
    entries = list(islice(backend.listing(store, location), _MOST_SEEN + 1))
    if len(entries) > _MOST_SEEN:
        raise too_many_files()
    return entries


def _skipped_part(location: str, folder: str) -> str | None:
    """Return the location up to the first name below `folder` that is hidden or bookkeeping, if any."""
    reached = "" if folder == "/" else folder
    for name in location.removeprefix(f"{reached}/").split("/"):
        reached += f"/{name}"
        if is_skipped(name):
            return reached
    return None


def _distinct_names(locations: list[str]) -> list[str]:
    """Return the files' names, with their folders if that is needed to tell them apart."""
    names = [posixpath.basename(location) for location in locations]
    if len(set(names)) < len(names):
        paths = [location.removeprefix("/").split("/") for location in locations]
        shared = posixpath.commonprefix([steps[:-1] for steps in paths])
        names = ["/".join(steps[len(shared) :]) for steps in paths]
    return [_printable(name) for name in names]


def _printable(name: str) -> str:
    ending = name[-_MAX_NAME_CHARACTERS:]
    return "".join(character if character.isprintable() else "?" for character in ending)
