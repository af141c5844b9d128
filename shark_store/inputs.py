"""The files that a job reads: its source's, or the one that was uploaded."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from shark_store import datasets
from shark_store.rows import DatasetRow, JobRow
from shark_store.sources import local, s3
from shark_store.sources.allowed import is_allowed
from shark_store.sources.files import Input, Listing, not_allowed
from shark_store.store import Store

__all__ = ["Input", "Listing", "files_of", "inputs_of", "listing_of", "manifest", "open_input"]

_UPLOADED = "blob:"  # no source's location starts so


def inputs_of(store: Store, job: JobRow) -> list[Input]:
    """A source's files in name order, or the one uploaded file."""
    return files_of(store, datasets.get(store, job.dataset_id))


def files_of(store: Store, dataset: DatasetRow) -> list[Input]:
    return listing_of(store, dataset).files


def listing_of(store: Store, dataset: DatasetRow) -> Listing:
    if dataset.source is None:
        key = datasets.source_key(dataset.id)
        return Listing([Input("", _UPLOADED + key, store.blobs.size(key), dataset.sha256)], [])
    entries = [Input(*fields) for fields in json.loads(datasets.source(store, dataset.id).read_bytes())]
    return Listing([one for one in entries if one.size], [one.name for one in entries if not one.size])


def manifest(listing: Listing) -> bytes:
    """What the dataset of a source stores in place of a file. What was skipped has the size 0."""
    return json.dumps(listing.files + [Input(name, "", 0, "") for name in listing.skipped]).encode()


@contextmanager
def open_input(store: Store, owner: str, one: Input) -> Iterator[BinaryIO]:
    """Seekable and buffered. Opening, reading and closing raise `source_changed` if it is not as listed."""
    if one.location.startswith(_UPLOADED):
        with store.blobs.open(one.location.removeprefix(_UPLOADED)) as file:
            yield file
        return
    if not is_allowed(store, owner, one.location):
        raise not_allowed(one.location)
    kind = s3 if one.location.startswith(s3.SCHEME) else local
    with kind.opened(store, one) as file:
        try:
            yield file
        except Exception:  # a reader may have taken the change for a damaged file
            kind.verify(store, one)
            raise
    kind.verify(store, one)
