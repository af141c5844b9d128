"""Takes the baseline from the series that nobody has used. Importing this loads Numba."""

import logging
from dataclasses import replace

from shark_engine.exports import Source
from shark_engine.exports.translation.remembering import without_examples
from shark_engine.series.expiry import conditions_of, summaries_of, without_baseline
from shark_store import memories, records, retention, series, series_rules
from shark_store.errors import ConflictError, NotFoundError
from shark_store.rows import SeriesRow
from shark_store.store import Store

log = logging.getLogger(__name__)


def expire_all(store: Store, cutoff: float) -> None:
    """Reduce each series that is due to what its marked groups need."""
    for row in retention.expiring_series(store, cutoff):
        try:
            expire(store, row)
        except (NotFoundError, ConflictError):  # it was deleted or used meanwhile
            continue
        except Exception:  # one damaged series must not keep the others from expiring
            log.exception("The series %s could not be made to expire", row.id)


def expire(store: Store, row: SeriesRow) -> None:
    """Replace the series' memory, unless the series is no longer as `row` has it."""
    past = memories.past_of(store, row)
    marked = {key: group for key, group in past.groups.items() if group.is_marked}
    source = memories.source(store, row)
    if source is None:  # format 2 kept a series' source and rules only with its jobs
        source = series_rules.source_in_jobs(store, row)
        past.memory.records.rules = series_rules.rules_in_jobs(store, row, list(marked.values()))
    past = replace(past, groups=marked)
    summaries = summaries_of(past)
    memory = without_baseline(past)
    conditions = conditions_of(replace(past, memory=memory))
    source = without_examples(source, conditions, memory.info.settled.templates) if marked else Source()

    # Among them may be memories of workers that died before they could record theirs.
    obsolete = store.blobs.folders_in(series.folder_of(row))
    folder = f"{series.folder_of(row)}/{records.new_id('expired')}"
    with store.blobs.scratch() as scratch:
        memories.save(scratch, memory, None, source)
        store.put_for_now({folder: scratch})
    try:
        store.delete(lambda connection: series.record_expiry(connection, row, summaries, folder, obsolete))
    except (NotFoundError, ConflictError):
        store.blobs.delete(folder)
        raise
