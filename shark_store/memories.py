"""A series' memory and latest model, in the forms that the engine takes.

Importing this loads Numba, which the API's own process must not do.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from polars.exceptions import PolarsError

from shark_engine.errors import SharkError
from shark_engine.exports import Source
from shark_engine.model import Model
from shark_engine.results.layout import MODEL_FILE
from shark_engine.series.memory import Memory, MemoryInfo, RememberedGroup
from shark_engine.series.past import Past
from shark_store import earlier_jobs, jobs, messages, results, series
from shark_store.errors import NotFoundError
from shark_store.rows import GroupRow, SeriesRow
from shark_store.store import Store

T = TypeVar("T")

#: A read is repeated only if a job ended during it, and a job takes far longer than a read.
_MOST_READS = 5
_SOURCE_FILE = "source.json"


def save(folder: Path, memory: Memory, model: Model | None, source: Source) -> None:
    """Write the files of a memory's folder. With these, predictions and exports need none of the jobs."""
    memory.save(folder)
    if model:
        model.save(folder / MODEL_FILE)
    (folder / _SOURCE_FILE).write_text(source.model_dump_json(), encoding="utf-8")


def source(store: Store, row: SeriesRow) -> Source | None:
    """Return what the series knows of its source table. One that format 2 stored knows nothing of it."""
    path = store.blobs.find(f"{row.memory}/{_SOURCE_FILE}") if row.memory else None
    if path is None and not _is_current(store, row):
        raise messages.series_keeps_changing(series=row.name)
    return Source.model_validate_json(path.read_bytes()) if path else None


def info(store: Store, name: str, owner: str) -> MemoryInfo | None:
    """Return all of the series' memory but its rows, or None if no job of it has succeeded."""
    return read_latest(store, name, owner, _info)


def past(store: Store, name: str, owner: str) -> Past:
    """Return what the series' next job is held against."""
    return read_latest(store, name, owner, past_of)


def model_and_past(store: Store, name: str, owner: str) -> tuple[Model, Past]:
    """Return the model of the series' latest job, and what the series has known since that job."""
    return read_latest(store, name, owner, _model_and_past)


def read_latest(store: Store, name: str, owner: str, read: Callable[[Store, SeriesRow], T]) -> T:
    """Return what `read` makes of the series, and begin again if a job replaces its memory meanwhile."""
    for _ in range(_MOST_READS):
        row = series.get(store, name, owner)
        try:
            return read(store, row)
        except (OSError, PolarsError, SharkError):
            if _is_current(store, row):
                raise
    raise messages.series_keeps_changing(series=name)


def _is_current(store: Store, row: SeriesRow) -> bool:
    return series.get(store, row.name, row.owner).memory == row.memory


def _info(store: Store, row: SeriesRow) -> MemoryInfo | None:
    return MemoryInfo.load(partial(store.blobs.file_of, row.memory)) if row.memory else None


def past_of(store: Store, row: SeriesRow) -> Past:
    groups = {group.key: _remembered(group) for group in series.groups(store, row)}
    if not _is_current(store, row):  # the groups may be those of a later job
        raise messages.series_keeps_changing(series=row.name)
    memory = Memory.load(partial(store.blobs.file_of, row.memory)) if row.memory else Memory()
    reader = partial(earlier_jobs.read, store, row)
    return Past(memory, groups, store.settings.series_jobs, earlier_jobs=reader)


def _remembered(group: GroupRow) -> RememberedGroup:
    return RememberedGroup(
        key=group.key,
        summary=group.summary,
        first_job_id=group.first_job_id,
        name=group.name,
        note=group.note,
        verdict=group.verdict,
        where=group.where,
        judged_after=group.judged_after,
    )


def _model_and_past(store: Store, row: SeriesRow) -> tuple[Model, Past]:
    if not row.memory:
        raise messages.series_without_finished_job(series=row.name)
    if row.expiry:
        raise messages.expired_series_without_model(series=row.name)
    known = past_of(store, row)
    model_file = store.blobs.find(f"{row.memory}/{MODEL_FILE}")
    model = Model.load(model_file) if model_file else _model_of_latest_job(store, row)
    return model, known


def _model_of_latest_job(store: Store, row: SeriesRow) -> Model:
    """Return the model of a series that format 2 stored, which kept it only with the job."""
    job_id = row.job_ids[-1]
    try:
        with results.opened(store, jobs.get(store, job_id)) as stored:
            return stored.model
    except NotFoundError:
        raise messages.series_model_deleted(series=row.name, job_id=job_id) from None
