"""A job's typed table: read from the dataset once and kept with it for later jobs, or else its parent's."""

import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from shark_engine.columns.roles import text_columns
from shark_engine.shards.parent import OpenedCluster
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions, Table, read_table
from shark_engine.tables.cache import TYPED_ALREADY, file_names, load_table, save_table
from shark_engine.tables.io.archives import write_tar
from shark_engine.tables.io.skipped import with_skipped
from shark_engine.tables.pieces.cutting import NO_LIMIT, is_heavier, weight_of_table
from shark_store import datasets, jobs, parents
from shark_store.errors import UnavailableError
from shark_store.inputs import Input, listing_of, open_input
from shark_store.machine import heaviest_unsharded
from shark_store.rows import JobRow
from shark_store.store import Store

log = logging.getLogger(__name__)

_PIECE_BYTES = 2**23


@contextmanager
def typed_table(store: Store, job: JobRow, spec: Spec) -> Iterator[Table | None]:
    """None if it is to be cut into shards.

    A table that had to be read is stored when the block ends, so that its job does not wait for that.
    """
    keep_text = text_columns(spec)
    names = file_names(job.read_options, keep_text)
    frame, about = (datasets.derived(store, job.dataset_id, name) for name in names)
    most = heaviest_unsharded(store.settings)
    if frame and about and weight_of_table(table := load_table(frame, about)) <= most:
        yield table
        return
    options = parse_options(ReadOptions, job.read_options)
    dataset = datasets.get(store, job.dataset_id)
    files, skipped = listing_of(store, dataset)
    if sum(one.size for one in files) > most:
        yield None
        return
    if dataset.source:  # never kept: each job must find its files unchanged, and still allowed
        read = _read_source(store, job.owner, files, options, keep_text)
        yield read and with_skipped(read, skipped)
        return
    source, limits = datasets.source(store, job.dataset_id), store.settings.limits
    if is_heavier(source, most, limits):
        yield None
        return
    yield (table := read_table(source, options, limits, keep_text=keep_text))
    if table.format in TYPED_ALREADY:
        return
    try:
        with store.blobs.scratch() as scratch:
            if save_table(table, scratch / names[0], scratch / names[1]):
                datasets.keep_derived(store, job.dataset_id, scratch)
    except (OSError, UnavailableError) as error:  # the next job reads the file again
        log.warning("The table of dataset %s was not kept: %s", job.dataset_id, error)


@contextmanager
def opened_cluster(store: Store, job: JobRow, spec: Spec) -> Iterator[OpenedCluster]:
    """The cluster that a child job opens. Its parent's files are read within the block."""
    assert job.parent_job_id is not None and job.opened_cluster is not None
    with parents.unless_deleted(store, job.parent_job_id):
        parent = parents.files_of(store, jobs.get(store, job.parent_job_id))
        options = parent.with_settled(parse_options(ReadOptions, job.read_options))
        yield OpenedCluster(parent, job.opened_cluster, spec, options)


def _read_source(
    store: Store, owner: str, files: list[Input], options: ReadOptions, keep_text: Collection[str]
) -> Table | None:
    """The limit on uploads does not apply."""
    limits = store.settings.limits.model_copy(update={"max_file_bytes": NO_LIMIT})
    with store.blobs.scratch() as scratch:

        def copied(one: Input) -> Path:
            with open_input(store, owner, one) as file, (scratch / "file").open("wb") as copy:
                shutil.copyfileobj(file, copy, _PIECE_BYTES)
            return scratch / "file"

        if len(files) == 1:
            path = copied(files[0])
        else:
            with (path := scratch / "files").open("wb") as out:
                write_tar(((one.name, copied(one)) for one in files), out)
        if is_heavier(path, heaviest_unsharded(store.settings), limits):
            return None
        return read_table(path, options, limits, keep_text=keep_text)
