"""The first part of a job's table, wherever the table comes from."""

from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from shark_engine.messages import in_jobs
from shark_engine.tables import ReadOptions, Table, preview
from shark_service.intake.sources import preview_source
from shark_service.intake.uploads import Upload
from shark_service.request_workers.time_limit import not_counted
from shark_store import datasets
from shark_store.inputs import listing_of
from shark_store.rows import DatasetRow
from shark_store.sources.files import Listing
from shark_store.sources.listing import list_source
from shark_store.store import Store

#: Each job of a batch may have a table of its own, and a request's memory is limited.
_MAX_KEPT_PREVIEWS = 16


def empty_preview(options: ReadOptions) -> Table:
    """Return what stands for a table that was not previewed: no columns, and a warning."""
    warnings = [in_jobs.not_previewed()]
    return Table(pl.DataFrame(), options.format or "unknown", options, warnings, sampled=True)


class TableSource(NamedTuple):
    """Where a job's table is, and how it is read: in the listed files, or else the dataset, or the upload."""

    upload: Upload
    dataset: DatasetRow | None
    listing: Listing | None
    options: ReadOptions
    wanted: tuple[str, ...] = ()  # columns for which a preview looks further than it usually does

    @property
    def key(self) -> str:
        """It is the same for sources with the same table."""
        content = self.dataset.id if self.dataset else self.upload.sha256
        return f"{content} {self.upload.source} {self.options.model_dump_json()} {self.wanted}"

    @property
    def size(self) -> int:
        return self.dataset.bytes if self.dataset else self.upload.size

    @property
    def file_name(self) -> str | None:
        return self.dataset.file_name if self.dataset else self.upload.file_name


class Previews:
    """The datasets, listings and previews of one request. They are kept, since a batch's jobs share them."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._owner = owner
        self._datasets: dict[str, tuple[DatasetRow, Listing | None]] = {}  # by id
        self._listings: dict[tuple[str, ...], Listing] = {}  # by source
        self._tables: dict[tuple[str, ...], Table | None] = {}  # by the source's key and the text columns

    def dataset(self, dataset_id: str) -> tuple[DatasetRow, Listing | None]:
        """Return a dataset, with its files if it was made from a source."""
        if dataset_id not in self._datasets:
            dataset = datasets.get(self._store, dataset_id, self._owner)
            self._datasets[dataset_id] = (
                dataset,
                listing_of(self._store, dataset) if dataset.source else None,
            )
        return self._datasets[dataset_id]

    def listing(self, source: list[str]) -> Listing:
        key = tuple(source)
        if key not in self._listings:
            with not_counted():  # no job can do without it, and it has limits of its own
                self._listings[key] = list_source(self._store, self._owner, source)
        return self._listings[key]

    def table(self, source: TableSource, keep_text: Collection[str]) -> Table | None:
        """Return the preview. It is None if the listed files show nothing."""
        key = (source.key, *keep_text)
        if key not in self._tables:
            if len(self._tables) == _MAX_KEPT_PREVIEWS:
                self._tables.popitem()
            self._tables[key] = self._read(source, keep_text)
        return self._tables[key]

    def any_table(self, source: TableSource, keep_text: Collection[str]) -> Table | None:
        """Return what `table` does, or a preview at hand that differs only in its columns of text."""
        source_key = source.key
        for (key, *_), table in self._tables.items():
            if key == source_key:
                return table
        return self.table(source, keep_text)

    def _read(self, source: TableSource, keep_text: Collection[str]) -> Table | None:
        if source.listing is not None:
            return preview_source(
                self._store, self._owner, source.listing, source.options, keep_text, source.wanted
            )
        path = datasets.source(self._store, source.dataset.id) if source.dataset else source.upload.path
        return preview(
            path, source.options, self._store.settings.limits, keep_text=keep_text, wanted=source.wanted
        )
