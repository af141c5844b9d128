"""The words of the store's errors. Each decorator turns a wording into the function that makes its error."""

from shark_engine.errors import InputError, LimitError, SharkError, error
from shark_store.errors import (
    BacklogError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    SetupError,
    UnavailableError,
)

#: A caller can send an id or a path of any length, so a message quotes only its start.
_ID_CHARACTERS = 100
_PATH_CHARACTERS = 300
_TRY_AGAIN = "Try again shortly; the log has the cause."


# Settings, the database and the file store


@error(SetupError, "invalid_setting")
def blob_url_unusable(*, error_type: str) -> str:
    return f"SHARK_BLOB_URL must be a folder or s3://BUCKET/PREFIX ({error_type})."


@error(SetupError, "invalid_setting")
def database_url_unusable() -> str:
    return "SHARK_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."


@error(SetupError, "unsupported_database")
def sqlite_too_old(*, version: str) -> str:
    return f"This Python has SQLite {version}, and SHARK needs 3.35. Use a newer one, or PostgreSQL."


@error(SetupError, "unsupported_database")
def database_is_sql_ascii() -> str:
    return "The database's encoding is SQL_ASCII. Create it with `createdb -E UTF8 -T template0`."


@error(SetupError, "schema_mismatch")
def database_of_later_version(*, cause: str) -> str:
    return f"The database was written by a later version of SHARK ({cause}). Upgrade SHARK."


@error(SetupError, "schema_mismatch")
def database_not_migrated(*, revision: str | None, wanted: str | None) -> str:
    return f"The database is at revision {revision}, not {wanted}. Run `shark migrate`."


@error(UnavailableError, "database_unavailable")
def database_not_answering() -> str:
    return f"The database does not answer. {_TRY_AGAIN}"


@error(UnavailableError, "database_unavailable")
def database_read_only() -> str:
    return f"The database is read-only. {_TRY_AGAIN}"


@error(UnavailableError, "database_unavailable")
def database_locked() -> str:
    return f"The database is locked by another process. {_TRY_AGAIN}"


@error(UnavailableError, "storage_unavailable")
def file_store_not_answering() -> str:
    return f"The file store does not answer, or refuses. {_TRY_AGAIN}"


@error(UnavailableError, "storage_unavailable")
def file_store_refuses(*, cause: str) -> str:
    return f"The file store cannot be used: {cause}."


# Jobs, batches and datasets


@error(InputError, "k_above_limit")
def k_above_configured_limit(*, option: str, value: int, limit: int) -> str:
    return f"{option} = {value} is above the limit of {limit:,}. Lower it, or raise SHARK_MAX_K."


@error(BacklogError, "too_many_jobs")
def too_many_unfinished_jobs(*, limit: int) -> str:
    return (
        f"This would give you more than {limit:,} unfinished jobs. "
        "Wait for some to end, cancel some, or raise SHARK_MAX_UNFINISHED_JOBS."
    )


@error(InputError, "idempotency_key_reused")
def idempotency_key_reused(*, resource_id: str) -> str:
    return f"This Idempotency-Key created {resource_id}, from another file or other options. Use a new key."


@error(UnavailableError, "idempotency_key_busy")
def idempotency_key_busy() -> str:
    return "What this Idempotency-Key created was deleted during the request. Send it again."


@error(NotFoundError, "job_not_found")
def no_such_job(*, job_id: str) -> str:
    return (
        f"There is no job {job_id[:_ID_CHARACTERS]!r}. Check the id: GET /v1/jobs lists the jobs that exist."
    )


@error(NotFoundError, "job_not_found")
def parent_deleted_before_copy(*, parent_job_id: str) -> str:
    return f"The parent job {parent_job_id} was deleted before its rows were copied. Run it again."


@error(ConflictError, "job_failed")
def no_result_of_failed_job(*, job_id: str, cause: str) -> str:
    return f"Job {job_id} failed, so it has no result. {cause}"


@error(ConflictError, "job_canceled")
def no_result_of_canceled_job(*, job_id: str) -> str:
    return f"Job {job_id} was canceled, so it has no result. Submit it again."


@error(ConflictError, "job_not_done")
def no_result_yet(*, job_id: str, status: str) -> str:
    return f"Job {job_id} is still {status}. Ask again, or get the job with `Prefer: wait=60`."


@error(SharkError, "deadline_exceeded")
def job_past_deadline(*, seconds: float) -> str:
    return f"The job ran past its deadline of {seconds:g} s. Raise deadline_seconds, or lower restarts."


@error(SharkError, "worker_crashed")
def worker_crashed_too_often(*, crashes: int) -> str:
    return (
        f"The job's worker died {crashes} times, most often a sign of too little memory. "
        "Use fewer rows or columns, or give the workers more memory."
    )


@error(SharkError, "worker_lost")
def worker_lost_too_often(*, expiries: int) -> str:
    return (
        f"The job's worker stopped answering {expiries} times. "
        "Check the workers' logs, or raise SHARK_LEASE_SECONDS."
    )


@error(NotFoundError, "batch_not_found")
def no_such_batch(*, batch_id: str) -> str:
    return (
        f"There is no batch {batch_id[:_ID_CHARACTERS]!r}. Check the id. "
        "A batch goes when all its jobs are deleted."
    )


@error(NotFoundError, "dataset_not_found")
def no_such_dataset(*, dataset_id: str) -> str:
    return f"There is no dataset {dataset_id[:_ID_CHARACTERS]!r}. Check the id, or upload the file again."


@error(ConflictError, "dataset_in_use")
def dataset_in_use(*, job_id: str) -> str:
    return f"Job {job_id} still needs this dataset. Wait for it to end, or cancel it."


# Series


@error(NotFoundError, "series_not_found")
def no_such_series(*, name: str) -> str:
    return (
        f"There is no series {name[:_ID_CHARACTERS]!r}. Its first job makes it: GET /v1/series lists yours."
    )


@error(NotFoundError, "cluster_not_found")
def no_such_group_in_series(*, series: str, key: str) -> str:
    return (
        f"The series has no cluster or novelty {key[:_ID_CHARACTERS]!r}, nor such a condition. "
        f"GET /v1/series/{series}/clusters lists them."
    )


@error(ConflictError, "series_in_use")
def series_in_use(*, job_id: str) -> str:
    return f"Job {job_id} of the series has not ended. Wait, or cancel it."


@error(ConflictError, "series_empty")
def series_without_finished_job(*, series: str) -> str:
    return f"No job of the series {series!r} has succeeded yet, so it knows no columns. Wait for one."


@error(ConflictError, "series_without_model")
def series_model_deleted(*, series: str, job_id: str) -> str:
    return (
        f"An earlier release kept the model of the series {series!r} only with job {job_id}, "
        "which has been deleted. Run another job in the series."
    )


@error(ConflictError, "series_empty")
def expired_series_without_columns(*, series: str) -> str:
    return f"The series {series!r} has expired, so it cannot test a new condition. Run another job in it."


@error(ConflictError, "series_without_model")
def expired_series_without_model(*, series: str) -> str:
    return f"The series {series!r} has expired, and its model went with its baseline. Run another job in it."


@error(ConflictError, "series_in_use")
def series_used_meanwhile(*, series: str) -> str:
    return f"The series {series!r} was used while it was about to expire."


@error(UnavailableError, "not_ready")
def series_keeps_changing(*, series: str) -> str:
    return f"Jobs of the series {series!r} kept ending while it was being read. Send the request again."


@error(LimitError, "too_many_conditions")
def series_has_too_many_conditions(*, series: str, limit: int) -> str:
    return (
        f"The series has {limit:,} conditions, which is the most. Join some into one with a list of values, "
        f"or DELETE /v1/series/{series}/clusters/KEY."
    )


# Sources


@error(ForbiddenError, "source_not_allowed")
def source_not_allowed(*, location: str) -> str:
    # The words are the same whatever the reason, so that they do not tell what exists.
    return (
        f"{location[:_PATH_CHARACTERS]!r} is not among the sources that you may read. Give a whole path, "
        "without `..`, under a prefix in SHARK_SOURCE_ALLOW; or upload the file."
    )


@error(InputError, "source_not_found")
def source_has_no_file(*, location: str) -> str:
    return (
        f"There is no file with content at or under {location[:_PATH_CHARACTERS]!r}. Check the path. "
        "Under a folder, links, hidden files and bookkeeping such as `_SUCCESS` are skipped."
    )


@error(LimitError, "too_many_files")
def source_has_too_many_bucket_entries(*, limit: int) -> str:
    return f"The source has more than {limit:,} `s3://` entries. Name their folders instead."


@error(InputError, "source_not_found")
def source_bucket_missing(*, location: str) -> str:
    return f"The bucket of {location[:_PATH_CHARACTERS]!r} does not exist. Check its name."


@error(InputError, "source_unreadable")
def source_unreadable(*, location: str, system_error: str) -> str:
    return f"{location!r} cannot be read: {system_error.lower()}."


@error(InputError, "source_unreadable")
def source_too_deep(*, location: str, limit: int) -> str:
    return f"{location!r} cannot be read: its folders are more than {limit} deep."


@error(InputError, "source_unreadable")
def source_refused(*, location: str, cause: str) -> str:
    return f"{location[:_PATH_CHARACTERS]!r} cannot be read: {cause}."


@error(InputError, "source_unreadable")
def source_endpoint_without_tls() -> str:
    return "No bucket can be read: the service's AWS_ENDPOINT has no TLS, and AWS_ALLOW_HTTP is not true."


@error(InputError, "source_unreadable")
def source_ignores_ranges(*, location: str) -> str:
    return f"{location!r} cannot be read: its store does not answer requests for a part of an object."


@error(InputError, "source_unreadable")
def source_listing_too_long(*, location: str, pages: int) -> str:
    return f"{location!r} cannot be read: its listing has more than {pages:,} pages. Give a longer prefix."


@error(UnavailableError, "source_unavailable")
def source_failing(*, location: str, cause: str) -> str:
    return f"{location!r} cannot be read for now: {cause}. Try again shortly."


@error(UnavailableError, "source_unavailable")
def source_not_answering(*, location: str) -> str:
    return f"The store of {location!r} does not answer. {_TRY_AGAIN}"


@error(ConflictError, "source_changed")
def source_changed(*, location: str) -> str:
    return f"{location!r} has changed since the job was submitted. Submit it again once it is at rest."


@error(ConflictError, "source_changed")
def source_vanished(*, location: str) -> str:
    return f"{location!r} has vanished since the job was submitted. Submit it again once it is at rest."


@error(SharkError, "internal_error")
def result_not_converted(*, job_id: str) -> str:
    return (
        f"Job {job_id} was stored by an earlier release, and its rows could not be converted. "
        "The service's log has the cause. Mend that, and ask again."
    )
