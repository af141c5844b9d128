"""The words of the worker's errors. Each decorator turns a wording into the function that makes its error."""

from shark_engine.errors import SharkError, error
from shark_store.errors import DiskFullError, SetupError, UnavailableError


@error(SetupError, "invalid_setting")
def broker_url_not_redis() -> str:
    return "Set SHARK_BROKER_URL to a Redis URL, such as redis://localhost:6379/0."


@error(SetupError, "invalid_setting")
def broker_url_unusable(*, cause: str | None) -> str:
    explanation = "" if cause is None else f" ({cause})"
    return f"SHARK_BROKER_URL has a port or an option that cannot be used{explanation}."


@error(SharkError, "out_of_memory")
def worker_out_of_memory() -> str:
    return "The worker ran out of memory. Use fewer rows or columns, or give the workers more memory."


@error(DiskFullError, "storage_full")
def worker_disk_full() -> str:
    return "The worker's disk is full. Delete jobs or datasets, or add space, and submit the job again."


@error(SharkError, "internal_error")
def worker_failed_unexpectedly(*, error_type: str) -> str:
    return f"The worker met an unexpected {error_type}. Its log has the details, under the job's id."


def outage_on_last_try(outage: SharkError, *, tries: int) -> UnavailableError:
    """Return the error of a job that met this outage on its last try. It keeps the outage's code."""
    return _AFTER_TRIES[outage.code](tries=tries, cause=outage.detail)


@error(UnavailableError, "database_unavailable")
def database_failed_last_try(*, tries: int, cause: str) -> str:
    return _after_tries(tries, cause)


@error(UnavailableError, "storage_unavailable")
def file_store_failed_last_try(*, tries: int, cause: str) -> str:
    return _after_tries(tries, cause)


@error(UnavailableError, "source_unavailable")
def source_failed_last_try(*, tries: int, cause: str) -> str:
    return _after_tries(tries, cause)


def _after_tries(tries: int, cause: str) -> str:
    return f"The job was tried {tries} times. {cause}"


#: By its code, each outage that a unit of work can meet.
_AFTER_TRIES = {
    "database_unavailable": database_failed_last_try,
    "storage_unavailable": file_store_failed_last_try,
    "source_unavailable": source_failed_last_try,
}
