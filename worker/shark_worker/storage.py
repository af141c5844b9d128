"""The store, as one unit of work lends it to the engine."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from shark_engine.job.context import Folder, Inputs
from shark_engine.job.parent import OpenedCluster
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions
from shark_engine.tables.pieces.cutting import NO_LIMIT
from shark_store import datasets, disk, results
from shark_store.inputs import inputs_of, listing_of, open_input
from shark_store.queue.units import Claim
from shark_store.sources.files import InputFile
from shark_store.store import Store
from shark_worker.committing import putting


class UnitStorage:
    """The engine's `Storage`. Its folders are stored when `pending` closes. Scratch lasts to `afterwards`."""

    def __init__(
        self, store: Store, claim: Claim, spec: Spec, pending: ExitStack, afterwards: ExitStack
    ) -> None:
        self._store = store
        self._claim = claim
        self._spec = spec
        self._pending = pending
        self._afterwards = afterwards
        self._folders: dict[str, Folder] = {}
        self.shard_bytes = store.settings.shard_bytes
        self.work_key = claim.work_folder

    @cached_property
    def inputs(self) -> Inputs:
        job = self._claim.job
        options = parse_options(ReadOptions, job.read_options)
        limits = self._store.settings.limits
        dataset = datasets.get(self._store, job.dataset_id)
        total_limits = limits
        if dataset.source:  # the limit on uploads does not apply
            total_limits = limits.model_copy(update={"max_file_bytes": NO_LIMIT})
        several = len(self._inputs) > 1
        files = [(file.name if several else "", file.size) for file in self._inputs]
        return Inputs(files, listing_of(self._store, dataset).skipped, options, limits, total_limits)

    def work_folder(self, name: str = "") -> Folder:
        return self._folder(f"{self.work_key}/{name}" if name else self.work_key)

    def result_folder(self) -> Folder:
        return self._folder(self._claim.shard_folder)

    def scratch_folder(self) -> Path:
        folder = self._afterwards.enter_context(self._store.blobs.scratch())
        self._afterwards.enter_context(disk.writing_behind(folder))
        return folder

    def open(self, where: int | str) -> AbstractContextManager[BinaryIO]:
        if isinstance(where, str):
            return self._store.blobs.open(where)
        return open_input(self._store, self._claim.job.owner, self._inputs[where])

    def fetch(self, key: str) -> Path:
        return self._store.blobs.file(key)

    @contextmanager
    def opened_cluster(self) -> Iterator[OpenedCluster]:
        job = self._claim.job
        assert job.parent_job_id is not None and job.opened_cluster is not None
        with results.opened_as_parent(self._store, job.parent_job_id) as parent:
            options = parent.with_settled(parse_options(ReadOptions, job.read_options))
            yield OpenedCluster(parent, job.opened_cluster, self._spec, options)

    @cached_property
    def _inputs(self) -> list[InputFile]:
        return inputs_of(self._store, self._claim.job)

    def _folder(self, key: str) -> Folder:
        if key not in self._folders:
            self._folders[key] = Folder(self._pending.enter_context(putting(self._store, key)), key)
        return self._folders[key]
