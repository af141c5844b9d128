"""Sources in a bucket. The endpoint and the keys are those of the AWS_* variables."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, BinaryIO

import obstore
from obstore.exceptions import (
    BaseError,
    InvalidPathError,
    PermissionDeniedError,
    PreconditionError,
    UnauthenticatedError,
)
from obstore.store import S3Store

from shark_engine.errors import InputError
from shark_store import messages, s3_client
from shark_store.ranges import ranged_file
from shark_store.sources.files import InputFile
from shark_store.store import Store

if TYPE_CHECKING:
    from obstore import GetOptions, ObjectMeta

log = logging.getLogger(__name__)

SCHEME = "s3://"
#: The most that S3 gives in one answer.
_KEYS_PER_PAGE = 1000


def listing(store: Store, location: str) -> Iterator[InputFile]:
    """Yield the object at `location`, and those under it.

    Credentials may have rights to only one of the two, so a refusal counts only if the other gives nothing.
    """
    bucket, key = _split(location)
    exact = None
    refusal = None
    try:
        exact = _object_at(store, location)
    except InputError as error:
        refusal = error
    if exact is not None:
        yield exact
    listed_any = False
    with suppress(FileNotFoundError), _reporting_errors(location):
        try:
            for page in obstore.list(_client(store, bucket), key or None, chunk_size=_KEYS_PER_PAGE):
                for meta in page:
                    listed_any = True
                    yield _as_input(bucket, meta)
        except BaseError as error:
            is_single_object = exact is not None and not listed_any
            if not (is_single_object and _is_refusal(error)):
                raise
    if refusal and not listed_any:
        raise refusal


def _object_at(store: Store, location: str) -> InputFile | None:
    """Return the object with exactly this key, unless it is empty and so may only mark a folder."""
    bucket, key = _split(location)
    if not key:
        return None
    with suppress(FileNotFoundError), _reporting_errors(location):
        entry = _as_input(bucket, obstore.head(_client(store, bucket), key))
        if entry.size:
            return entry
    return None


def opened(store: Store, entry: InputFile) -> AbstractContextManager[BinaryIO]:
    bucket, key = _split(entry.location)

    def fetch(start: int, end: int) -> obstore.Bytes:
        options: GetOptions = {"range": (start, end), "if_match": entry.version or None}
        with _expecting_object(entry):
            answer = obstore.get(_client(store, bucket), key, options=options)
            _require_unchanged(bucket, answer.meta, entry)  # not every server heeds If-Match
            return answer.bytes()

    verify(store, entry)
    return ranged_file(fetch, entry.size)


def verify(store: Store, entry: InputFile) -> None:
    """Raise an error if the object is no longer as it was listed."""
    bucket, key = _split(entry.location)
    with _expecting_object(entry):
        _require_unchanged(bucket, obstore.head(_client(store, bucket), key), entry)


def exists(store: Store, entry: InputFile) -> bool:
    bucket, key = _split(entry.location)
    with suppress(FileNotFoundError), _reporting_errors(entry.location):
        obstore.head(_client(store, bucket), key)
        return True
    return False


def _require_unchanged(bucket: str, meta: "ObjectMeta", entry: InputFile) -> None:
    now = _as_input(bucket, meta)
    if (now.size, now.version) != (entry.size, entry.version):
        raise messages.source_changed(location=entry.location)


def _as_input(bucket: str, meta: "ObjectMeta") -> InputFile:
    tag = (meta["e_tag"] or "").strip('"')  # some servers list it without its quotes
    version = f'"{tag}"' if tag else ""
    return InputFile("", f"{SCHEME}{bucket}/{meta['path']}", meta["size"], version)


def _is_refusal(error: BaseError) -> bool:
    return isinstance(error, PermissionDeniedError | UnauthenticatedError) or "403 Forbidden" in str(error)


def _split(location: str) -> tuple[str, str]:
    bucket, _, key = location.removeprefix(SCHEME).partition("/")
    return bucket, key


@lru_cache(maxsize=16)
def _client(store: Store, bucket: str) -> S3Store:
    """Return the bucket's client. Each store has its own, whose connections last as long as the store's."""
    return S3Store(bucket, retry_config=s3_client.RETRIES, client_options=s3_client.options())


@contextmanager
def _expecting_object(entry: InputFile) -> Iterator[None]:
    try:
        with _reporting_errors(entry.location):
            yield
    except FileNotFoundError:
        raise messages.source_vanished(location=entry.location) from None


@contextmanager
def _reporting_errors(location: str) -> Iterator[None]:
    try:
        yield
    except PreconditionError:
        raise messages.source_changed(location=location) from None
    except InvalidPathError:
        raise messages.source_key_invalid(location=location) from None
    except BaseError as error:
        # A listing that is refused raises the same as entry that gets no answer, but for its text.
        if "<Code>NoSuchBucket</Code>" in str(error):
            raise FileNotFoundError(location) from None
        log.warning("The source %s failed: %s", location, error)
        if _is_refusal(error):
            raise messages.source_bucket_refuses(location=location) from None
        raise messages.source_not_answering(location=location) from error
