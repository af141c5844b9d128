"""The words of the service's errors. Each decorator turns a wording into the function that makes it."""

from shark_engine.errors import InputError, LimitError, SharkError, error
from shark_store.errors import (
    BacklogError,
    DiskFullError,
    ForbiddenError,
    NotFoundError,
    SetupError,
    UnauthorizedError,
    UnavailableError,
)

#: A name that the caller chose may be of any length, so a message quotes only this much of it.
_QUOTED_CHARACTERS = 100
_JSON_BODY_REMEDY = (
    'Send an object such as {"k": 3, "dataset_id": "..."}, or a form: curl -F file=@FILE -F k=3.'
)


#: Why a parameter is refused. `invalid_request_parameters` puts the parameter's name before it.
NOT_A_DATE_OR_TIME = "Give a date such as 2025-03-31, or a time with its zone such as 2025-03-31T08:00:00Z"


def shortened(name: str) -> str:
    """Return as much of a caller's name for something as an error should hold."""
    return name[:_QUOTED_CHARACTERS]


# Access


@error(SetupError, "keys_required")
def exposed_without_keys(*, host: str) -> str:
    return (
        f"On {host!r}, anyone who can reach the port could read and delete every job. "
        "Set SHARK_API_KEYS=name:key, or pass --allow-unauthenticated."
    )


@error(UnauthorizedError, "unauthorized")
def api_key_missing_or_wrong() -> str:
    return "The API key is missing or wrong. A program sends it as `Authorization: Bearer KEY`."


@error(ForbiddenError, "foreign_host")
def foreign_host_header() -> str:
    return (
        "The Host header is not this service's. Use localhost, or set SHARK_ALLOWED_HOSTS or SHARK_API_KEYS."
    )


@error(ForbiddenError, "foreign_origin")
def foreign_origin_header() -> str:
    return "Pages of another origin may not call a service that has no keys. Set SHARK_API_KEYS."


# Routes and query parameters


@error(NotFoundError, "route_not_found")
def no_such_route() -> str:
    return "There is no such route. /docs lists them."


@error(SharkError, "method_not_allowed")
def route_lacks_method(*, method: str) -> str:
    return f"This route does not take {method}. /docs lists the routes."


@error(InputError, "invalid_parameter")
def invalid_request_parameters(*, faults: list[dict[str, str]]) -> str:
    return " ".join(f"{fault['name']}: {fault['reason']}." for fault in faults)


@error(InputError, "invalid_parameter")
def job_option_in_query(*, name: str) -> str:
    return f"{name!r} is in the query, but a job's options go in its form or JSON body."


@error(InputError, "invalid_parameter")
def batch_option_in_query(*, name: str) -> str:
    return f"{name!r} is in the query, but a batch's options go in its JSON body."


# The state of the service


@error(SharkError, "internal_error")
def unexpected_service_error() -> str:
    return "The service met an unexpected error. Its log has the details."


@error(DiskFullError, "storage_full")
def service_disk_full() -> str:
    return "The service's disk is full. Delete jobs or datasets, or add space."


@error(UnavailableError, "not_ready")
def service_stopping() -> str:
    return "The service is stopping. Send the request again."


@error(UnavailableError, "not_ready")
def readiness_check_timed_out(*, seconds: int) -> str:
    return f"The database or the file store has not answered in {seconds} s."


@error(UnavailableError, "not_ready")
def not_ready_with_full_disk() -> str:
    return "The disk is full. Delete jobs or datasets, or add space."


@error(UnavailableError, "not_ready")
def not_ready_with_unwritable_folder(*, reason: str | None) -> str:
    return f"The data folder cannot be written to: {reason}."


@error(UnavailableError, "not_ready")
def runner_not_ready(*, obstacle: str) -> str:
    return obstacle


@error(BacklogError, "busy")
def too_many_open_requests() -> str:
    return "The service has too many requests under way. Try again shortly."


# Request workers


@error(BacklogError, "busy")
def request_workers_busy() -> str:
    return "The service is busy with other requests. Send this one again shortly."


@error(UnavailableError, "not_ready")
def request_worker_did_not_start() -> str:
    return "A process did not start. Send the request again."


@error(UnavailableError, "request_interrupted")
def request_interrupted_while_recording() -> str:
    return "The request broke off as it was being recorded. Repeat it with an Idempotency-Key."


@error(LimitError, "request_too_large")
def request_needs_too_much_memory(*, limit_bytes: int) -> str:
    return (
        f"The request needs more than the {limit_bytes / 2**20:,.0f} MiB of memory that requests may take. "
        "Send or ask for less at a time, or raise SHARK_REQUEST_MEMORY_BYTES."
    )


@error(LimitError, "request_too_slow")
def table_takes_too_long_to_read() -> str:
    return (
        "Reading the table takes more time than a request of this size may. "
        "Submit it as a job, send less at a time, or raise SHARK_REQUEST_SECONDS."
    )


@error(LimitError, "request_too_slow")
def request_takes_too_long(*, seconds: float) -> str:
    return f"The request was stopped after {seconds:,g} s. Send or ask for less at a time."


# Bodies


@error(LimitError, "file_too_large")
def upload_too_large(*, limit_bytes: int, several_files: bool) -> str:
    subject = "The files together are" if several_files else "The file is"
    return f"{subject} larger than {limit_bytes:,} bytes. Send less, or raise SHARK_MAX_FILE_BYTES."


@error(LimitError, "body_too_large")
def json_body_too_large(*, limit_bytes: int) -> str:
    return (
        f"The JSON body is larger than {limit_bytes:,} bytes. "
        "Send the rows as a file (curl -F file=@FILE), or raise SHARK_MAX_INLINE_BYTES."
    )


@error(InputError, "invalid_json")
def body_nested_too_deeply() -> str:
    return f"The body is nested too deeply. {_JSON_BODY_REMEDY}"


@error(InputError, "invalid_json")
def body_not_json(*, reason: str) -> str:
    return f"The body is not valid JSON: {reason}. {_JSON_BODY_REMEDY}"


@error(InputError, "invalid_json")
def body_not_an_object() -> str:
    return f"The body is not a JSON object. {_JSON_BODY_REMEDY}"


@error(InputError, "invalid_spec")
def inline_data_not_rows() -> str:
    return (
        "data must be an array of objects, or an array of arrays, with one for each row. "
        "A file goes in the form field `file`."
    )


# Forms


@error(InputError, "invalid_form")
def form_without_boundary() -> str:
    return "Content-Type has no boundary. Let your HTTP client set that header."


@error(InputError, "invalid_form")
def form_malformed(*, reason: str) -> str:
    return f"The multipart form is malformed, or stops before its closing boundary: {reason}."


@error(InputError, "invalid_form")
def form_field_not_utf8() -> str:
    return "A form field is not UTF-8. Only `file` may be in another encoding."


@error(LimitError, "body_too_large")
def form_fields_too_large(*, limit_bytes: int) -> str:
    return f"The form's fields exceed {limit_bytes:,} bytes. Send the table in the field `file`."


@error(InputError, "invalid_spec")
def form_field_repeated(*, name: str, times: int) -> str:
    return f"{name} is given {times} times. Give it once."


@error(InputError, "invalid_json")
def form_field_not_json(*, name: str, reason: str) -> str:
    return f"{name} is not valid JSON: {reason}."


@error(InputError, "invalid_json")
def form_data_nested_too_deeply() -> str:
    return "data is nested too deeply. Flatten it."


@error(InputError, "no_data")
def form_without_file() -> str:
    return "The form has no field `file`. With curl: -F file=@FILE."


# Options


@error(InputError, "invalid_spec")
def request_field_nested_too_deeply(*, name: str, max_depth: int) -> str:
    return f"{name} is nested more than {max_depth} deep. Flatten it."


@error(InputError, "invalid_spec")
def request_field_not_strict_json(*, name: str) -> str:
    return f"{name} holds NaN, Infinity or broken Unicode. Use finite numbers and valid text."


@error(LimitError, "body_too_large")
def request_field_too_large(*, name: str, limit_bytes: int) -> str:
    return f"{name} is larger than {limit_bytes:,} bytes. Shorten it."


@error(InputError, "no_data")
def request_without_rows(*, choices: list[str]) -> str:
    return f"The request has no rows. Give one of: {', '.join(choices)}."


@error(InputError, "conflicting_data")
def request_with_several_tables(*, given: list[str]) -> str:
    return f"The request has both {' and '.join(given)}. Give only one."


@error(InputError, "invalid_spec")
def series_name_only_dots() -> str:
    return "A series' name cannot be only dots, which a URL's path would drop."


@error(InputError, "invalid_spec")
def both_series_and_previous_job() -> str:
    return "Give `series` or `previous_job_id`, not both: a series knows its previous job."


@error(LimitError, "request_too_large")
def dry_run_without_preview() -> str:
    return "The source's first files show no rows, or cannot be read in part. Submit the job itself."


@error(InputError, "idempotency_key_reused")
def source_changed_since_key_was_used(*, created_id: str, location: str) -> str:
    return f"This Idempotency-Key created {created_id}, and {location!r} has changed since. Use a new key."


# Batches


@error(InputError, "invalid_spec")
def batch_jobs_not_objects() -> str:
    return 'jobs must be an array of one or more objects: {"jobs": [{"dataset_id": "...", "k": 3}]}.'


@error(LimitError, "batch_too_large")
def batch_has_too_many_jobs(*, jobs: int, max_jobs: int) -> str:
    return f"The batch has {jobs:,} jobs. Split it: {max_jobs:,} fit in one."


# Webhooks


@error(InputError, "webhooks_disabled")
def webhooks_are_off() -> str:
    return "Webhooks are off. Leave `webhook` out, or set SHARK_WEBHOOK_ALLOW and SHARK_WEBHOOK_SECRET."


@error(InputError, "invalid_spec")
def webhook_url_invalid() -> str:
    return "webhook must be an http or https URL, without a user or password."


@error(InputError, "webhook_not_allowed")
def webhook_host_not_allowed(*, host: str, port: int) -> str:
    return f"Webhooks may not go to {host}:{port}. Use another host, or add it to SHARK_WEBHOOK_ALLOW."


@error(LimitError, "file_too_large")
def predict_file_too_large(*, limit: int) -> str:
    return _too_much_to_predict(limit)


@error(LimitError, "body_too_large")
def predict_body_too_large(*, limit: int) -> str:
    return _too_much_to_predict(limit)


def _too_much_to_predict(limit: int) -> str:
    return (
        f"Predict takes at most {limit:,} bytes, after decompression. "
        "Send the rows in parts, export the model, or raise SHARK_MAX_PREDICT_BYTES."
    )
