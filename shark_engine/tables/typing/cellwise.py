"""Work on each cell by itself, done at once for many short columns.

A call of Polars costs as much as a thousand cells do, and more if it has to compile a pattern again, as it
keeps only the last 32. So a loop over columns takes them from `pooled`, which puts the distinct cells of the
short ones in a pool. A `cellwise` function is then computed once for the pool, and looked up for each column.
This is only a cache: every result is the same without it.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import polars as pl

#: Up to so many cells are handled faster by Python than by a call of Polars.
SHORT = 500
_SHORT_BYTES = 2**16
#: A function that few columns need is computed for their whole pool, so that is kept small.
_POOL_CELLS = 2**15

Item = TypeVar("Item")
Result = TypeVar("Result", pl.Series, pl.DataFrame)
Arguments = ParamSpec("Arguments")


class _Pool:
    """Distinct cells of text, and what each function has made of them."""

    def __init__(self) -> None:
        self.size = 0  # in cells, with their repeats
        self._columns: list[pl.Series] = []
        self._called: set[Hashable] = set()
        self._results: dict[Hashable, Any] = {}
        self._last_cells: list[str | None] | None = None
        self._last_places: pl.Series | None = None

    def add(self, column: pl.Series) -> None:
        if _is_little_text(column) and column.count() <= SHORT:
            self._columns.append(column)
            self.size += column.count()

    @cached_property
    def _places(self) -> dict[str | None, int]:
        """The place of each distinct cell in the pool."""
        cells: list[str | None] = [None]
        for column in self._columns:
            present = column if len(column) <= SHORT else column.drop_nulls()
            cells += present.to_list()
        return {cell: place for place, cell in enumerate(dict.fromkeys(cells))}

    def look_up(self, function: Callable[..., Any], text: pl.Series, arguments: tuple[Any, ...]) -> Any:
        """Return the function's result for these cells, or None if it is better computed for them alone."""
        call = (function, arguments)
        if call not in self._called:  # there may be no other column that needs it
            self._called.add(call)
            return None
        places = self._places_of(text.to_list())
        if places is None:
            return None
        if call not in self._results:
            self._results[call] = function(pl.Series("cell", list(self._places), pl.String), *arguments)
        return self._results[call][places]

    def _places_of(self, cells: list[str | None]) -> pl.Series | None:
        """Return where the cells are in the pool, or None if it lacks one."""
        if cells != self._last_cells:  # most calls in a row are about one column
            places = list(map(self._places.get, cells))
            self._last_cells = cells
            self._last_places = None if None in places else pl.Series("", places, pl.UInt32)
        return self._last_places


_current_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


def pooled(columns: Iterable[pl.Series]) -> Iterator[pl.Series]:
    """Yield the columns, each while it shares a pool with its neighbours."""
    return pooled_by(columns, lambda column: [column])


def pooled_by(items: Iterable[Item], columns_of: Callable[[Item], Iterable[pl.Series]]) -> Iterator[Item]:
    """Yield the items, each while its columns share a pool with those of its neighbours."""
    pool = _Pool()
    members = []
    for item in items:
        members.append(item)
        for column in columns_of(item):
            pool.add(column)
        if pool.size >= _POOL_CELLS:
            yield from _sharing(pool, members)
            pool = _Pool()
            members = []
    yield from _sharing(pool, members)


def _sharing(pool: _Pool, members: list[Item]) -> Iterator[Item]:
    try:
        for member in members:
            _current_pool.set(pool)  # again for each, since a loop within this one ends by clearing it
            yield member
    finally:
        _current_pool.set(None)


def cellwise(
    function: Callable[Concatenate[pl.Series, Arguments], Result],
) -> Callable[Concatenate[pl.Series, Arguments], Result]:
    """Return the function, made to use the pool.

    Each row of its result must follow from one cell and the further arguments alone, which are positional
    and hashable. A series that it returns gets the name of the one that it took.
    """

    @wraps(function)
    def with_pool(text: pl.Series, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        pool = _current_pool.get()
        result: Result | None = None
        if pool and not named and len(text) <= SHORT and _is_little_text(text):
            result = pool.look_up(function, text, arguments)
        if result is None:
            # Polars takes a name such as ^a.*$ for a pattern.
            result = function(text.alias("cell"), *arguments, **named)
        return result.alias(text.name) if isinstance(result, pl.Series) else result

    return with_pool


def _is_little_text(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.String) and column.estimated_size() <= _SHORT_BYTES


@cellwise
def contains(text: pl.Series, pattern: str) -> pl.Series:
    """Return for each cell whether the pattern occurs in it, and null for a null."""
    return text.str.contains(pattern)


@cellwise
def extract(text: pl.Series, pattern: str, group: int) -> pl.Series:
    return text.str.extract(pattern, group)


@cellwise
def count_matches(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.count_matches(pattern)


@cellwise
def stripped(text: pl.Series) -> pl.Series:
    return text.str.strip_chars()


@cellwise
def lower_case(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase()


@cellwise
def byte_lengths(text: pl.Series) -> pl.Series:
    return text.str.len_bytes()


@cellwise
def character_lengths(text: pl.Series) -> pl.Series:
    return text.str.len_chars()
