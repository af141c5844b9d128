"""A repeated request names its source as the first did, but the files there may be others by now."""

from contextlib import suppress

from shark_engine.errors import InputError, SharkError
from shark_store import datasets, jobs
from shark_store.inputs import files_of
from shark_store.sources.listing import list_source
from shark_store.store import Store


def check_not_rewritten(store: Store, owner: str, created: str, job_id: str) -> None:
    """Refuse to answer with `created` if a file of the job's source has changed. Files may come and go."""
    rewritten = []
    with suppress(SharkError):  # what can no longer be listed shows no change
        dataset = datasets.get(store, jobs.get(store, job_id).dataset_id)
        if dataset.source:
            before = {one.location: one for one in files_of(store, dataset)}
            now = list_source(store, owner, dataset.source).files
            rewritten = [
                one for one in now if not before.get(one.location, one).is_still(one.size, one.version)
            ]
    if rewritten:
        detail = (
            f"This Idempotency-Key created {created}, and {rewritten[0].location!r} has changed since. "
            "Use a new key."
        )
        raise InputError("idempotency_key_reused", detail)
