"""Kernels that load at their first call, from a cache that notices a change in any file of this package.

Numba hashes only a kernel's own file, though helpers and constants from others are compiled into it.
Its only hook for another hash, NUMBA_CACHE_LOCATOR_CLASSES, would apply to all code in the caller's process.
So this module uses private parts of Numba, whose version has an upper bound in pyproject.toml.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"\0".join(path.read_bytes() for path in _SOURCES)).hexdigest()


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # A kernel's module may also import a number from outside the package.
        numbers = {
            name: value
            for name, value in function.__globals__.items()
            if name.isupper() and isinstance(value, int | float)
        }
        stamp = (self._impl.locator.get_source_stamp(), _DIGEST, numbers)
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)

    def holds(self, signature: str, context: Any) -> bool:
        return self._index_key(signature, context.codegen()) in self._cache_file._load_index()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached code, or None. Numba's own method first imports all that compiling needs."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class Kernel(CPUDispatcher):
    """What `njit(signatures, cache=True, **options)` makes of a function, but loaded only when needed."""

    def __init__(self, function: Callable[..., Any], signatures: tuple[str, ...], **options: Any) -> None:
        # The wrapper that is left out serves only calls through a pointer.
        super().__init__(function, targetoptions={"nopython": True, "no_cfunc_wrapper": True, **options})
        self._cache = _Cache(function)
        self._declared = signatures

    def is_cached(self) -> bool:
        return all(self._cache.holds(signature, self.targetctx) for signature in self._declared)

    def load(self) -> None:
        """Load each signature from the cache, or else compile it into the cache."""
        with global_compiler_lock:
            if self._can_compile:
                for signature in self._declared:
                    self.compile(signature)
                self.disable_compile()

    def _compile_for_args(self, *_: Any) -> Any:
        """Return what Numba is to call, when Python calls a kernel that is not loaded."""
        self.load()
        return self

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """Return the signatures, when Numba compiles another kernel that calls this one."""
        self.load()
        return super().get_call_template(args, keywords)
