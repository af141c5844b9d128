"""Checks a file, as far as its first part shows, and records it as a dataset."""

from dataclasses import replace
from typing import Any

from shark_engine.result import notices_of
from shark_engine.spec import parse_options
from shark_engine.tables import ReadOptions, Table, preview
from shark_service import messages
from shark_service.intake.checks import check_storable
from shark_service.intake.fingerprints import request_fingerprint
from shark_service.intake.previews import empty_preview
from shark_service.intake.uploads import Upload
from shark_service.request_workers.process import mark_recording
from shark_store import datasets
from shark_store.datasets import NewDataset
from shark_store.idempotency import Origin
from shark_store.rows import DatasetRow
from shark_store.store import Store


def accept_dataset(store: Store, fields: dict[str, Any], upload: Upload, origin: Origin) -> DatasetRow:
    """Return the new dataset, or the one that the first request with this idempotency key made."""
    if not upload.path.exists():
        raise messages.form_without_file()
    limits = store.settings.limits
    check_storable(fields, limits)
    options = parse_options(ReadOptions, fields)
    if origin.idempotency_key is not None:
        origin = replace(origin, fingerprint=request_fingerprint(ReadOptions, fields, upload, limits))

    def create() -> DatasetRow:
        table = preview(upload.path, options, limits) if upload.may_preview else empty_preview(options)
        mark_recording()
        return datasets.create(store, new_dataset(upload, table, options), origin)

    return datasets.once(store, origin, create)


def new_dataset(upload: Upload, table: Table, options: ReadOptions) -> NewDataset:
    return NewDataset(
        folder=upload.path.parent,
        format=table.format,
        bytes=upload.size,
        sha256=upload.sha256,
        read_options=given_options(options),
        columns=[{"name": name} for name in table.frame.columns],
        warnings=[notice.model_dump(mode="json") for notice in notices_of(table.warnings)],
        source=upload.source,
        file_name=upload.file_name,
    )


def given_options(options: ReadOptions) -> dict[str, Any]:
    """Return, as JSON, the reader options that the caller gave. The rest are left to be detected."""
    return options.model_dump(mode="json", by_alias=True, exclude_unset=True)
