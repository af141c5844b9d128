"""Numba's cache, made to notice a change in any file of this package.

Numba hashes only a kernel's own file, though helpers and constants from others are compiled into it.
Its only hook for another hash, NUMBA_CACHE_LOCATOR_CLASSES, would apply to all code in the caller's process.
So this module uses private parts of Numba, whose version has an upper bound in pyproject.toml.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core.caching import FunctionCache, IndexDataCacheFile

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"\0".join(path.read_bytes() for path in _SOURCES)).hexdigest()


def compiled(function: Callable[..., Any], signatures: tuple[str, ...], **options: Any) -> Any:
    """Return what `njit(signatures, cache=True, **options)(function)` does, with the stricter cache."""
    dispatcher = njit(**options)(function)
    if config.DISABLE_JIT:
        return dispatcher
    # A kernel's module may also import a number from outside the package.
    numbers = {
        name: value
        for name, value in function.__globals__.items()
        if name.isupper() and isinstance(value, int | float)
    }
    cache = FunctionCache(function)
    stamp = (cache._impl.locator.get_source_stamp(), _DIGEST, numbers)
    cache._cache_file = IndexDataCacheFile(cache.cache_path, cache._impl.filename_base, stamp)
    dispatcher._cache = cache
    for signature in signatures:
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher
