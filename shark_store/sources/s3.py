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
from shark_store import s3_client
from shark_store.errors import UnavailableError
from shark_store.ranges import ranged_file
from shark_store.sources.files import Input, changed, unreadable
from shark_store.store import Store

if TYPE_CHECKING:
    from obstore import GetOptions, ObjectMeta

log = logging.getLogger(__name__)

SCHEME = "s3://"


def listing(store: Store, location: str) -> Iterator[Input]:
    """The object at `location`, and those under it."""
    bucket, key = _split(location)
    refusal = None
    is_object = False
    try:
        with suppress(FileNotFoundError), _reading(location):
            if key and (found := _input(bucket, obstore.head(_client(store, bucket), key))).size:
                is_object = True  # an empty one may only mark a folder
                yield found
    except InputError as error:  # keys with rights to `logs/*` have none to `logs`
        refusal = error
    with suppress(FileNotFoundError), _reading(location):
        try:
            for page in obstore.list(_client(store, bucket), key or None, chunk_size=1000):
                for entry in page:
                    refusal = None
                    is_object = False
                    yield _input(bucket, entry)
        except BaseError as error:
            if not (is_object and _is_refusal(error)):  # keys may have rights to that object alone
                raise
    if refusal:
        raise refusal


def opened(store: Store, one: Input) -> AbstractContextManager[BinaryIO]:
    bucket, key = _split(one.location)

    def fetch(start: int, end: int) -> obstore.Bytes:
        options: GetOptions = {"range": (start, end), "if_match": one.version or None}
        with _unchanged(one):
            answer = obstore.get(_client(store, bucket), key, options=options)
            _compare(bucket, answer.meta, one)  # not every server heeds If-Match
            return answer.bytes()

    verify(store, one)
    return ranged_file(fetch, one.size)


def verify(store: Store, one: Input) -> None:
    bucket, key = _split(one.location)
    with _unchanged(one):
        _compare(bucket, obstore.head(_client(store, bucket), key), one)


def exists(store: Store, one: Input) -> bool:
    bucket, key = _split(one.location)
    with suppress(FileNotFoundError), _reading(one.location):
        obstore.head(_client(store, bucket), key)
        return True
    return False


def _compare(bucket: str, entry: "ObjectMeta", one: Input) -> None:
    now = _input(bucket, entry)
    if (now.size, now.version) != (one.size, one.version):
        raise changed(one.location)


def _input(bucket: str, entry: "ObjectMeta") -> Input:
    tag = (entry["e_tag"] or "").strip('"')  # some servers list it without its quotes
    return Input("", f"{SCHEME}{bucket}/{entry['path']}", entry["size"], tag and f'"{tag}"')


def _is_refusal(error: BaseError) -> bool:
    return isinstance(error, PermissionDeniedError | UnauthenticatedError) or "403 Forbidden" in str(error)


def _split(location: str) -> tuple[str, str]:
    bucket, _, key = location.removeprefix(SCHEME).partition("/")
    return bucket, key


@lru_cache(maxsize=16)
def _client(store: Store, bucket: str) -> S3Store:
    """One for each store, which keeps its connections as long as the store's own."""
    return S3Store(bucket, retry_config=s3_client.RETRIES, client_options=s3_client.options())


@contextmanager
def _unchanged(one: Input) -> Iterator[None]:
    try:
        with _reading(one.location):
            yield
    except FileNotFoundError:
        raise changed(one.location, gone=True) from None


@contextmanager
def _reading(location: str) -> Iterator[None]:
    try:
        yield
    except PreconditionError:
        raise changed(location) from None
    except InvalidPathError:
        raise unreadable(location, "a key has `//`, `..` or a control character in it") from None
    except BaseError as error:
        # A listing that is refused raises the same as one that gets no answer, but for its text.
        if "<Code>NoSuchBucket</Code>" in str(error):
            raise FileNotFoundError(location) from None
        log.warning("The source %s failed: %s", location, error)
        if _is_refusal(error):
            raise unreadable(location, "the bucket refuses the service's keys") from None
        detail = f"The store of {location!r} does not answer. Try again shortly; the log has the cause."
        raise UnavailableError("source_unavailable", detail) from error
