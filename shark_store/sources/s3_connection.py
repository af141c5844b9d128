"""The S3 client that reads sources, and the errors that its failures become.

It is botocore's. The file store's client, obstore, can neither list nor fetch a key with `//`, and drops the
slash at either end of one. Only SHARK chooses the keys of the file store, but anyone may those of a source.
"""

import logging
import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, PartialCredentialsError

from shark_engine.errors import SharkError
from shark_store import messages, s3_causes, s3_client
from shark_store.store import Store

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
_ATTEMPTS = 3
#: The units of AWS_READ_TIMEOUT, by how their names begin.
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
#: How obstore lets an option be switched on.
_TRUE = ("true", "1", "on", "yes", "y")
#: The keys and endpoints in ~/.aws are a person's, and not the service's. Each of these settings has its
#: name in a profile, its variable, its default and its type.
_WITHOUT_PROFILES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


@lru_cache(maxsize=1)
def client_of(store: Store) -> Any:
    """Return a client for the AWS_* variables, whose connections are kept from one request to the next."""
    from botocore.config import Config  # large, and only buckets need it
    from botocore.session import Session

    session = Session(_WITHOUT_PROFILES)
    session.get_component("credential_provider").remove("boto-config")  # which is ~/.boto
    # No time is used, and parsing them would be most of a listing's work.
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=str)
    options = s3_client.options()
    config = Config(
        connect_timeout=_CONNECT_SECONDS,
        read_timeout=_seconds(options["read_timeout"]),
        retries={"mode": "standard", "total_max_attempts": _ATTEMPTS},
        proxies=dict.fromkeys(("http", "https"), options["proxy_url"]) if "proxy_url" in options else None,
    )
    session.register("before-call.s3.HeadBucket", _do_not_ask_for_region)
    client = session.create_client(
        "s3",
        endpoint_url=os.environ.get("AWS_ENDPOINT") or None,
        region_name=os.environ.get("AWS_REGION") or None,
        verify=os.environ.get("AWS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile,
        config=config,
    )
    allows_http = options.get("allow_http", "").lower() in _TRUE
    if not (allows_http or client.meta.endpoint_url.startswith("https:")):
        raise messages.source_endpoint_without_tls()
    return client


def _do_not_ask_for_region(**_: Any) -> None:
    """Stop the HEAD that botocore sends after a redirect that names no region. It repeats without end."""
    raise ClientError({"ResponseMetadata": {"HTTPHeaders": {}}}, "HeadBucket")


def _seconds(duration: str) -> float:
    """Return the length of a time such as `500ms` or `1m 30s`."""
    parts = re.findall(rf"([\d.]+)\s*({'|'.join(_SECONDS_IN)})", duration)
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)


def status_of(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])


def is_denial(error: ClientError) -> bool:
    """Return whether the keys are sound, and only lack the right to what was asked."""
    return _cause_of(error) == s3_causes.NO_RIGHT


@contextmanager
def reporting_errors(location: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        log.warning("The source %s failed: %s", location, error)
        raise _failure(location, error) from error


def _failure(location: str, error: BotoCoreError | ClientError) -> SharkError:
    if isinstance(error, NoCredentialsError | PartialCredentialsError):
        return messages.source_refused(location=location, cause=s3_causes.NO_KEYS)
    if isinstance(error, BotoCoreError):
        return messages.source_not_answering(location=location)
    if _code_of(error) == "NoSuchBucket":
        return messages.source_bucket_missing(location=location)
    if _may_pass(error):
        return messages.source_failing(location=location, cause=_cause_of(error))
    return messages.source_refused(location=location, cause=_cause_of(error))


def _may_pass(error: ClientError) -> bool:
    """Return whether the same request may succeed later."""
    status = status_of(error)
    return (
        status >= HTTPStatus.INTERNAL_SERVER_ERROR
        or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
        or _code_of(error) in ("RequestTimeout", "KMS.ThrottlingException")
    )


def _code_of(error: ClientError) -> str:
    """Return S3's code, or the HTTP status of an answer that has none."""
    return str(error.response.get("Error", {}).get("Code") or status_of(error))


def _cause_of(error: ClientError) -> str:
    code = _code_of(error)
    if code == str(HTTPStatus.FORBIDDEN):
        return s3_causes.NO_RIGHT
    return s3_causes.cause_of(code, str(error))
