"""A repeated request names its source as the first did, but the files there may be others by now."""

from shark_engine.errors import SharkError
from shark_service import messages
from shark_store import datasets, jobs
from shark_store.inputs import files_of
from shark_store.sources.listing import list_source
from shark_store.store import Store


def check_not_rewritten(store: Store, owner: str, created_id: str, job_id: str) -> None:
    """Refuse to answer with what was created if a file of the job's source has changed."""
    try:
        location = _first_rewritten_file(store, owner, job_id)
    except SharkError:  # what can no longer be listed shows no change
        return
    if location is not None:
        raise messages.source_changed_since_key_was_used(created_id=created_id, location=location)


def _first_rewritten_file(store: Store, owner: str, job_id: str) -> str | None:
    """Return the location of a file that has changed, or None. Files that came or went do not count."""
    job = jobs.get(store, job_id)
    dataset = datasets.get(store, job.dataset_id)
    if not dataset.source:
        return None
    recorded = {file.location: file for file in files_of(store, dataset)}
    for file in list_source(store, owner, dataset.source).files:
        if file.location in recorded and not recorded[file.location].is_still(file.size, file.version):
            return file.location
    return None
