"""The first part of a job's table, wherever the table comes from."""

from collections.abc import Collection

import polars as pl

from shark_engine.messages import in_jobs
from shark_engine.tables import ReadOptions, Table, preview
from shark_service.intake.sources import preview_source
from shark_service.intake.uploads import Upload
from shark_store import datasets
from shark_store.sources.files import Listing
from shark_store.sources.listing import list_source
from shark_store.store import Store

#: Each job of a batch may have a table of its own, and a request's memory is limited.
_MAX_KEPT_PREVIEWS = 16


def empty_preview(options: ReadOptions) -> Table:
    """Return what stands for a table that was not previewed: no columns, and a warning."""
    warnings = [in_jobs.not_previewed()]
    return Table(pl.DataFrame(), options.format or "unknown", options, warnings, sampled=True)


class Previews:
    """The previews and listings of one request. They are kept, since a batch's jobs often share them."""

    def __init__(self, store: Store, owner: str) -> None:
        self._store = store
        self._owner = owner
        self._tables: dict[tuple[str, ...], Table] = {}  # by file, reader options and text columns
        self._listings: dict[tuple[str, ...], Listing] = {}  # by source

    def listing(self, source: list[str]) -> Listing:
        key = tuple(source)
        if key not in self._listings:
            self._listings[key] = list_source(self._store, self._owner, source)
        return self._listings[key]

    def table(
        self,
        upload: Upload,
        dataset_id: str | None,
        listing: Listing | None,
        options: ReadOptions,
        keep_text: Collection[str],
    ) -> Table | None:
        """Return the preview of the listed files, or else of the dataset, or else of the upload.

        It is None if the listed files show nothing.
        """
        key = (dataset_id or upload.sha256, str(upload.source), options.model_dump_json(), *keep_text)
        if key in self._tables:
            return self._tables[key]
        if len(self._tables) == _MAX_KEPT_PREVIEWS:
            self._tables.popitem()
        if listing is not None:
            table = preview_source(self._store, self._owner, listing, options, keep_text)
        else:
            path = upload.path if dataset_id is None else datasets.source(self._store, dataset_id)
            table = preview(path, options, self._store.settings.limits, keep_text=keep_text)
        if table is not None:
            self._tables[key] = table
        return table
