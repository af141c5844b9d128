"""Which findings a job has, and what the series says of them now."""

import hashlib
import json
from typing import Literal, NamedTuple

from shark_engine.result import Novelty, Result, Silence, new_key
from shark_service.marks import remembered_groups, with_present_marks
from shark_service.report.findings import has_returned
from shark_store.rows import JobRow
from shark_store.store import Store

Kind = Literal["new", "returned", "recurring", "known_bad", "silence"]

#: 128 bits in hexadecimal. Two events with one id would overwrite each other in an index.
_UID_LENGTH = 32


class Listed(NamedTuple):
    uid: str  # of the event
    key: str  # of the finding, in every job that has it
    kind: Kind
    finding: Novelty | Silence  # with the name, note and verdict that it has now
    is_update: bool  # whether an earlier job listed it, or it was judged after this one


def listed_findings(store: Store, job: JobRow, result: Result) -> list[Listed]:
    """Return the job's novelties, then its recurring findings, then its silences."""
    remembered = remembered_groups(store, job)
    kinds: list[tuple[Novelty, Kind]] = [(novelty, _kind(novelty, result)) for novelty in result.novelties]
    kinds += [(novelty, "recurring") for novelty in result.recurring]
    listed = []
    for novelty, kind in kinds:
        present = with_present_marks(novelty, remembered)
        is_update = kind in ("returned", "recurring") or len(novelty.history) > 1 or present != novelty
        listed.append(Listed(_uid(job, result, novelty.key), novelty.key, kind, present, is_update))
    for silence in result.silences:
        key = new_key(job.series, json.dumps(silence.where, sort_keys=True), kind="s")
        listed.append(Listed(_uid(job, result, key), key, "silence", silence, is_update=False))
    return listed


def _kind(novelty: Novelty, result: Result) -> Kind:
    if novelty.verdict:
        return "known_bad"
    return "returned" if has_returned(novelty, result) else "new"


def _uid(job: JobRow, result: Result, key: str) -> str:
    """Return an id for this finding in this table. A job that repeats the table gets the same."""
    digest = result.series.digest if result.series else None
    parts = [job.owner, job.series, digest or job.id, key]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:_UID_LENGTH]
