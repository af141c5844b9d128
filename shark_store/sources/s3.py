"""Sources in a bucket. No request is a HEAD, since its answer has no body to name the cause of a failure."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from http import HTTPStatus
from itertools import islice
from typing import Any, BinaryIO

from botocore.exceptions import ClientError

from shark_store import messages
from shark_store.ranges import ranged_file
from shark_store.sources.files import FOLDER, FOLDER_WITH_CONTENT, InputFile
from shark_store.sources.s3_connection import client_of, is_denial, reporting_errors, status_of
from shark_store.store import Store

SCHEME = "s3://"
#: A page has up to 1,000 keys. But it may have none and still not be the last, as among deleted versions.
_MAX_PAGES = 1000
#: No range fits an empty object.
_NO_CONTENT = (HTTPStatus.NOT_FOUND, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)


def listing(store: Store, location: str) -> Iterator[InputFile]:
    """Yield the object at `location`, and those under it. What is no file has the size 0.

    Credentials may have rights to only one of the two, so a denial counts only if the other gives nothing.
    """
    denial = None
    with reporting_errors(location):
        try:
            exact = _object_at(store, location)
        except ClientError as error:
            if not is_denial(error):
                raise
            exact = None
            denial = error
        if exact is not None:
            yield exact
        listed_any = False
        try:
            for entry in _objects_under(store, location):
                listed_any = True
                yield entry
        except ClientError as error:
            is_single_object = exact is not None and not listed_any
            if not (is_single_object and is_denial(error)):
                raise
        if denial and not listed_any:
            raise denial


def opened(store: Store, entry: InputFile) -> AbstractContextManager[BinaryIO]:
    verify(store, entry)
    return ranged_file(lambda start, end: _fetch(store, entry, start, end), entry.size)


def verify(store: Store, entry: InputFile) -> None:
    """Raise an error if the object is no longer as it was listed."""
    _fetch(store, entry, 0, 1)


def _object_at(store: Store, location: str) -> InputFile | None:
    """Return the object with exactly this key, unless it is empty and so may only mark a folder."""
    bucket, key = _split(location)
    if not key or key.endswith("/"):
        return None
    try:
        answer = client_of(store).get_object(Bucket=bucket, Key=key, Range="bytes=0-0")
    except ClientError as error:
        if status_of(error) in _NO_CONTENT:
            return None
        raise
    with closing(answer["Body"]) as body:
        body.read(1)  # which frees the connection for the next request
    entry = _as_answered(location, answer)
    return entry if entry.size else None


def _objects_under(store: Store, location: str) -> Iterator[InputFile]:
    bucket, prefix = _split(f"{location}/")
    pages = client_of(store).get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    for page in islice(pages, _MAX_PAGES):
        for listed in page.get("Contents", []):
            if listed["Key"].startswith(prefix):  # some servers take `//` in a prefix for `/`
                yield _as_listed(bucket, listed)
    if page.get("IsTruncated"):
        raise messages.source_listing_too_long(location=location, pages=_MAX_PAGES)


def _fetch(store: Store, entry: InputFile, start: int, end: int) -> bytes:
    """Return a range of the object, if it is still as it was listed."""
    bucket, key = _split(entry.location)
    with reporting_errors(entry.location):
        try:
            answer = client_of(store).get_object(Bucket=bucket, Key=key, Range=f"bytes={start}-{end - 1}")
        except ClientError as error:
            if status_of(error) == HTTPStatus.NOT_FOUND:
                raise messages.source_vanished(location=entry.location) from None
            if status_of(error) == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise messages.source_changed(location=entry.location) from None
            raise
        with closing(answer["Body"]) as body:
            now = _as_answered(entry.location, answer)
            if (now.size, now.version) != (entry.size, entry.version):
                raise messages.source_changed(location=entry.location)
            if answer["ContentLength"] != end - start:
                raise messages.source_ignores_ranges(location=entry.location)
            return bytes(body.read())


def _as_listed(bucket: str, listed: dict[str, Any]) -> InputFile:
    location = f"{SCHEME}{bucket}/{listed['Key']}"
    if location.endswith("/"):
        return InputFile("", location.removesuffix("/"), 0, FOLDER_WITH_CONTENT if listed["Size"] else FOLDER)
    return InputFile("", location, listed["Size"], _version(listed))


def _as_answered(location: str, answer: dict[str, Any]) -> InputFile:
    size = answer.get("ContentRange", "").partition("/")[2] or answer.get("ContentLength", 0)
    return InputFile("", location, int(size), _version(answer))


def _version(described: dict[str, Any]) -> str:
    tag = described.get("ETag", "").strip('"')  # some servers list it without its quotes
    return f'"{tag}"' if tag else ""


def _split(location: str) -> tuple[str, str]:
    bucket, _, key = location.removeprefix(SCHEME).partition("/")
    return bucket, key
