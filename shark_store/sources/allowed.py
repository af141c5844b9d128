"""Which locations a caller may read."""

import os
import re
from contextlib import suppress

from shark_store import messages
from shark_store.sources.s3 import SCHEME
from shark_store.store import Store

_BUCKET_LOCATION = re.compile(rf"{SCHEME}[^\x00-\x1f\x7f]+")


def resolve(store: Store, owner: str, given: str) -> str:
    """Return the location that `given` leads to, once its links are followed.

    It must be allowed as it is spelt, before anything is looked up, and again where it leads.
    """
    location = given.rstrip("/")
    if not location:
        location = given  # the root folder keeps its slash
    prefixes = store.settings.sources_of(owner)
    real_prefixes = [_without_links(prefix) for prefix in prefixes]
    if _is_normalized(location) and _is_under(location, prefixes + real_prefixes):
        with suppress(OSError, ValueError):
            real_location = _without_links(location)
            if is_allowed(store, owner, real_location):
                return real_location
    raise messages.source_not_allowed(location=given)


def is_allowed(store: Store, owner: str, location: str) -> bool:
    """Return whether `owner` may read a location whose links have been followed."""
    prefixes = [_without_links(prefix) for prefix in store.settings.sources_of(owner)]
    return _is_normalized(location) and _is_under(location, prefixes) and not is_in_store(store, location)


def is_in_store(store: Store, location: str) -> bool:
    """Return whether the location, by its name, is part of the service's own store."""
    if location.startswith(SCHEME):
        return _is_under(location, [store.blobs.place])
    return _is_under(location, [str(path) for path in store.local_paths])


def _is_normalized(location: str) -> bool:
    """Return whether it is in a bucket or an absolute path, and has no `.`, `..` or empty step."""
    if location == "/":
        return True
    if _BUCKET_LOCATION.fullmatch(location):
        path = location.removeprefix(SCHEME)
    elif location.startswith("/") and "\0" not in location:
        path = location.removeprefix("/")
    else:
        return False
    return {"", ".", ".."}.isdisjoint(path.split("/"))


def _is_under(location: str, prefixes: list[str]) -> bool:
    # With the slashes, /logs-old is not under /logs.
    folders = tuple(prefix.rstrip("/") + "/" for prefix in prefixes)
    return f"{location}/".startswith(folders)


def _without_links(location: str) -> str:
    return location if location.startswith(SCHEME) else os.path.realpath(location)
