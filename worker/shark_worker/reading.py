"""A job's typed table: read from the dataset once, and kept with it for later jobs."""

import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from shark_engine.columns.roles import text_columns
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions, Table, read_table
from shark_engine.tables.cache import TYPED_ALREADY, file_names, load_table, save_table
from shark_engine.tables.io.archives import write_tar
from shark_engine.tables.io.skipped import with_skipped
from shark_engine.tables.pieces.cutting import NO_LIMIT, estimated_bytes, is_larger_than
from shark_store import datasets
from shark_store.errors import UnavailableError
from shark_store.inputs import listing_of, open_input
from shark_store.machine import max_unsharded_bytes
from shark_store.rows import JobRow
from shark_store.sources.files import InputFile
from shark_store.store import Store

log = logging.getLogger(__name__)

_PIECE_BYTES = 2**23


@contextmanager
def typed_table(store: Store, job: JobRow, spec: Spec) -> Iterator[Table | None]:
    """Give the table, or None if it is to be cut into shards.

    A table that had to be read is stored when the block ends, so that its job does not wait for that.
    """
    keep_text = text_columns(spec)
    names = file_names(job.read_options, keep_text)
    most_bytes = max_unsharded_bytes(store.settings)
    cached = _cached(store, job.dataset_id, names)
    if cached and estimated_bytes(cached) <= most_bytes:
        yield cached
        return
    del cached
    options = parse_options(ReadOptions, job.read_options)
    dataset = datasets.get(store, job.dataset_id)
    files, skipped = listing_of(store, dataset)
    if sum(file.size for file in files) > most_bytes:
        yield None
        return
    if dataset.source:  # never kept: each job must find its files unchanged, and still allowed
        table = _read_source(store, job.owner, files, options, keep_text)
        yield None if table is None else with_skipped(table, skipped)
        return
    upload = datasets.source(store, job.dataset_id)
    if is_larger_than(upload, most_bytes, store.settings.limits):
        yield None
        return
    table = read_table(upload, options, store.settings.limits, keep_text=keep_text)
    yield table
    if table.format not in TYPED_ALREADY:
        _keep(store, job.dataset_id, table, names)


def _cached(store: Store, dataset_id: str, names: list[str]) -> Table | None:
    frame, facts = (datasets.derived(store, dataset_id, name) for name in names)
    return load_table(frame, facts) if frame and facts else None


def _keep(store: Store, dataset_id: str, table: Table, names: list[str]) -> None:
    try:
        with store.blobs.scratch() as scratch:
            if save_table(table, scratch / names[0], scratch / names[1]):
                datasets.keep_derived(store, dataset_id, scratch)
    except (OSError, UnavailableError) as error:  # the next job reads the file again
        log.warning("The table of dataset %s was not kept: %s", dataset_id, error)


def _read_source(
    store: Store, owner: str, files: list[InputFile], options: ReadOptions, keep_text: Collection[str]
) -> Table | None:
    """Return a source's table, or None if it is too large. The limit on uploads does not apply."""
    limits = store.settings.limits.model_copy(update={"max_file_bytes": NO_LIMIT})
    with store.blobs.scratch() as scratch:

        def copied(source: InputFile) -> Path:
            with open_input(store, owner, source) as file, (scratch / "file").open("wb") as copy:
                shutil.copyfileobj(file, copy, _PIECE_BYTES)
            return scratch / "file"

        if len(files) == 1:
            path = copied(files[0])
        else:
            path = scratch / "files"
            with path.open("wb") as out:
                write_tar(((file.name, copied(file)) for file in files), out)
        if is_larger_than(path, max_unsharded_bytes(store.settings), limits):
            return None
        return read_table(path, options, limits, keep_text=keep_text)
