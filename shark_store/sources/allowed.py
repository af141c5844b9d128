"""Which locations a caller may read."""

import os
import re
from contextlib import suppress

from shark_store import messages
from shark_store.sources.s3 import SCHEME
from shark_store.store import Store

#: What a caller may not put in a key: control characters, and halves of a character, which have no UTF-8.
_UNFIT_IN_KEY = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def resolve(store: Store, owner: str, given: str) -> str:
    """Return the location that `given` leads to, once its links are followed.

    It must be allowed as it is spelt, before anything is looked up, and again where it leads.
    """
    if given.startswith(SCHEME):
        location = given.removesuffix("/")  # any further slash is part of a key
        if _UNFIT_IN_KEY.search(location):
            raise messages.source_not_allowed(location=given)
    else:
        location = given.rstrip("/") or given  # the root folder keeps its slash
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
        path = re.sub("/+", "/", location.removeprefix(SCHEME))  # some servers take `//` for `/`
        return _is_under(SCHEME + path, [store.blobs.place])
    return _is_under(location, [str(path) for path in store.local_paths])


def _is_normalized(location: str) -> bool:
    """Return whether it is in a bucket or an absolute path, with no `.` or `..`. Only a key may have `//`."""
    steps = location.split("/")
    if location == "/" or location.startswith(SCHEME):
        return {".", ".."}.isdisjoint(steps)
    return location.startswith("/") and "\0" not in location and {"", ".", ".."}.isdisjoint(steps[1:])


def _is_under(location: str, prefixes: list[str]) -> bool:
    # With the slashes, /logs-old is not under /logs.
    folders = tuple(prefix.rstrip("/") + "/" for prefix in prefixes)
    return f"{location}/".startswith(folders)


def _without_links(location: str) -> str:
    return location if location.startswith(SCHEME) else os.path.realpath(location)
