"""The files that a job reads: its source's, or the one that was uploaded."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from shark_store import datasets, messages
from shark_store.rows import DatasetRow, JobRow
from shark_store.sources import local, s3
from shark_store.sources.allowed import is_allowed
from shark_store.sources.files import InputFile, Listing
from shark_store.store import Store

_UPLOADED = "blob:"  # no source's location starts so


def inputs_of(store: Store, job: JobRow) -> list[InputFile]:
    """Return a source's files in name order, or the one uploaded file."""
    return files_of(store, datasets.get(store, job.dataset_id))


def files_of(store: Store, dataset: DatasetRow) -> list[InputFile]:
    return listing_of(store, dataset).files


def listing_of(store: Store, dataset: DatasetRow) -> Listing:
    if dataset.source is None:
        key = datasets.source_key(dataset.id)
        upload = InputFile(
            name="", location=_UPLOADED + key, size=store.blobs.size(key), version=dataset.sha256
        )
        return Listing(files=[upload], skipped=[])
    stored_manifest = datasets.source(store, dataset.id).read_bytes()
    entries = [InputFile(*fields) for fields in json.loads(stored_manifest)]
    files = [entry for entry in entries if entry.size]
    skipped = [entry.name for entry in entries if not entry.size]
    return Listing(files, skipped)


def manifest(listing: Listing) -> bytes:
    """Return what the dataset of a source stores in place of a file. What was skipped has the size 0."""
    skipped = [InputFile(name, location="", size=0, version="") for name in listing.skipped]
    return json.dumps(listing.files + skipped).encode()


@contextmanager
def open_input(store: Store, owner: str, entry: InputFile) -> Iterator[BinaryIO]:
    """Yield the file, seekable and buffered.

    Opening, reading and closing it raise `source_changed` if it is no longer as it was listed.
    """
    if entry.location.startswith(_UPLOADED):
        with store.blobs.open(entry.location.removeprefix(_UPLOADED)) as file:
            yield file
        return
    if not is_allowed(store, owner, entry.location):
        raise messages.source_not_allowed(location=entry.location)
    backend = s3 if entry.location.startswith(s3.SCHEME) else local
    with backend.opened(store, entry) as file:
        try:
            yield file
        except Exception:  # a reader may have taken the change for a damaged file
            backend.verify(store, entry)
            raise
    backend.verify(store, entry)
