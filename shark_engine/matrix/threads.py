"""Sharing work among threads, which run together since the kernels and Polars release the GIL.

The number of threads changes no bit of a result. For an estimator, rows are cut by the table's shape alone,
and outcomes are combined in order. A job cuts no sum, and shares only work whose parts are independent.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from functools import cache
from typing import NamedTuple, TypeVar

from shark_engine.kernels.arrays import BLOCK

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")

#: A span of this many cells is a millisecond or so of a pass.
_SPAN_CELLS = 2**21
#: Fewer rows do not repay a span's own copy of the centres and sums.
_FEWEST_ROWS = 2048
#: The number of spans is a multiple of this, so that two or four threads share them fairly.
_SPAN_MULTIPLE = 4


class _Threads(NamedTuple):
    pool: ThreadPoolExecutor
    may_run: Callable[[], bool]


_cutting = ContextVar("cutting", default=False)
_threads: ContextVar[_Threads | None] = ContextVar("threads", default=None)


@contextmanager
def using(count: int) -> Iterator[None]:
    """Cut rows into spans, and have `map_in_threads` run on `count` threads, within this block."""
    token = _cutting.set(True)
    try:
        with borrowing(count, lambda: True):
            yield
    finally:
        _cutting.reset(token)


@contextmanager
def borrowing(count: int, cores_are_idle: Callable[[], bool]) -> Iterator[None]:
    """Run on `count` threads within this block, whenever the cores are idle. No thread outlives the block."""
    threads = _Threads(ThreadPoolExecutor(count, "shark"), cores_are_idle) if count > 1 else None
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)
        if threads:
            threads.pool.shutdown(cancel_futures=True)


def spans(rows: int, width: int) -> list[slice]:
    """Return even ranges of rows that each start on a block. A small table is one range."""
    most_rows = max(_SPAN_CELLS // max(width, 1), _FEWEST_ROWS)
    if rows <= most_rows or not _cutting.get():
        return [slice(0, rows)]
    count = _SPAN_MULTIPLE * math.ceil(rows / (_SPAN_MULTIPLE * most_rows))
    step = BLOCK * math.ceil(rows / (BLOCK * count))
    return [slice(first, min(first + step, rows)) for first in range(0, rows, step)]


def blocks_of(span: slice) -> slice:
    """Return the range of the blocks that hold a span's rows."""
    return slice(span.start // BLOCK, math.ceil(span.stop / BLOCK))


def map_in_threads(work: Callable[[_Item], _Outcome], items: Sequence[_Item]) -> Iterator[_Outcome]:
    """Return the outcomes in order, as `map` does, from the pool's threads if there is a pool."""
    pool = _usable_pool() if len(items) > 1 else None
    if pool is None:
        return map(work, items)
    context = _context_without_pool()
    return pool.map(lambda item: context.copy().run(work, item), items)


def for_each(work: Callable[[_Item], object], items: Sequence[_Item]) -> None:
    """Do what `map_in_threads` does, for work that writes its outcome in place."""
    for _ in map_in_threads(work, items):
        pass


def has_thread_for(cells: int) -> bool:
    """Return whether work on so many cells is worth a thread of its own, and can have one now."""
    return cells >= _SPAN_CELLS and _usable_pool() is not None


def begin(work: Callable[[], _Outcome], cells: int) -> Callable[[], _Outcome]:
    """Return a function that gives the outcome of work on so many cells.

    With a thread for it, the work starts now. Otherwise it is done when its outcome is first asked for.
    """
    pool = _usable_pool() if cells >= _SPAN_CELLS else None
    if pool is None:
        return cache(work)
    return pool.submit(_context_without_pool().run, work).result


def _usable_pool() -> ThreadPoolExecutor | None:
    threads = _threads.get()
    return threads.pool if threads and threads.may_run() else None


def _context_without_pool() -> Context:
    """Return the context for work on a thread. It sees no pool, so that no thread waits for another."""
    context = copy_context()
    context.run(_threads.set, None)
    return context
