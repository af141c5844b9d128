"""The rows of a series' jobs, on which its rules are tried. A job that was deleted gives none."""

import logging
from collections.abc import Collection, Iterator

from polars.exceptions import PolarsError

from shark_engine.errors import SharkError
from shark_engine.results.layout import LABELS_FILE, TABLE_FILE
from shark_engine.results.rows import scan
from shark_engine.results.stored import StoredJob
from shark_engine.rules.backtest import EarlierJob
from shark_store import jobs, results
from shark_store.errors import NotFoundError, UnavailableError
from shark_store.rows import SeriesRow
from shark_store.store import Store

log = logging.getLogger(__name__)


def read(store: Store, series: SeriesRow, columns: Collection[str], but: str | None) -> Iterator[EarlierJob]:
    """Yield some columns of each job that the series remembers, the latest first, `but` for one."""
    for job_id in reversed(series.job_ids):
        if job_id == but:
            continue
        try:
            with results.opened(store, jobs.get(store, job_id)) as stored:
                job = _sample_of(stored, columns)
        except NotFoundError:
            continue
        except UnavailableError:
            raise
        except (FileNotFoundError, PolarsError, SharkError):  # one damaged job must not stop its series
            log.warning("Job %s cannot be read, so no rule is tried on it", job_id)
            continue
        yield job


def _sample_of(stored: StoredJob, columns: Collection[str]) -> EarlierJob:
    layout = stored.layout
    table = scan(stored.fetch(TABLE_FILE))
    return EarlierJob.of(
        table, scan(stored.fetch(LABELS_FILE)), layout.cluster_keys, layout.rows.rows, columns
    )
