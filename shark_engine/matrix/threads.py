"""Sharing an estimator's work among threads, which run together since the kernels release the GIL.

Rows are cut by the table's shape alone, and outcomes are combined in order, so the number of threads changes
no bit of a result. Outside `using`, as in a job, nothing is cut.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from shark_engine.kernels.arrays import BLOCK

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")

#: A span of this many cells is a millisecond or so of a pass.
_SPAN_CELLS = 2**21
#: Fewer rows do not repay a span's own copy of the centres and sums.
_FEWEST_ROWS = 2048
#: The number of spans is a multiple of this, so that two or four threads share them fairly.
_SPAN_MULTIPLE = 4

_cutting = ContextVar("cutting", default=False)
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def using(count: int) -> Iterator[None]:
    """Have `map_in_threads` run on `count` threads within this block. None of the threads outlives it."""
    pool = ThreadPoolExecutor(count, "shark") if count > 1 else None
    cutting_token = _cutting.set(True)
    pool_token = _pool.set(pool)
    try:
        yield
    finally:
        _cutting.reset(cutting_token)
        _pool.reset(pool_token)
        if pool:
            pool.shutdown(cancel_futures=True)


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
    pool = _pool.get()
    if pool is None or len(items) < 2:
        return map(work, items)
    # Work that is on a thread of the pool sees no pool, so that no thread waits for another.
    context = copy_context()
    context.run(_pool.set, None)
    return pool.map(lambda item: context.copy().run(work, item), items)


def for_each(work: Callable[[_Item], object], items: Sequence[_Item]) -> None:
    """Do what `map_in_threads` does, for work that writes its outcome in place."""
    for _ in map_in_threads(work, items):
        pass
