"""Cells that hold lists of numbers, in any of the spellings in which vectors are saved."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.tables.typing.cells import is_missing

#: A shorter list may have the length of most others by chance, as the prices in a basket may.
LONG = 8
#: The principal components that are kept: enough to tell a hundred clusters apart.
MOST_COMPONENTS = 128
SAMPLE_NUMBERS = 2**24  # on which those are fitted
_LARGEST = float(np.finfo(np.float32).max)  # a greater number counts as infinite
_AGREEING = 0.9  # the share of short lists that must have one length
_SAMPLE_CELLS = 100
_PIECE_BYTES = 2**22  # of cells that are split or copied at once
_FEWEST_BARE = 4  # items without brackets; fewer may be one number with grouped digits

_SCALAR = r"(?:np|numpy)\.(?:float|u?int)\d+\(([^()]*)\)"  # as in [np.float32(0.1), np.float32(0.2)]
_OPENING = r"^\s*(?:(?:array|tensor)\()?[\[({]*"
_CLOSING = r"[\])}]*(?:,\s*(?:dtype|device|shape)=.*\))?\s*$"
_ITEM = r"""[^\s,;|"']+"""
_BRACKETED = r"^\s*(?:(?:array|tensor)\()?[\[({]"
_STARTS_WITH_NUMBERS = _OPENING + r"""[\s"']*(np\.\w+\()?([-+]?[0-9.][-+0-9.eE]*|(?i:nan))[)"']?[\s,;|]+\S"""
_NO_NUMBER = ["null", "none", "na", "<na>", "..."]  # items that a list of numbers may have all the same


def holds_vectors(column: pl.Series) -> bool:
    """Return whether the cells are equally long lists with fractions. Whole numbers may be codes."""
    sample = sample_of_numbers(column)
    return sample is not None and has_fractions(sample) and is_equally_long(sample)


def sample_of_numbers(column: pl.Series) -> pl.Series | None:
    """Return some of the cells as lists of floats, or None if the column does not hold lists of numbers."""
    if column.dtype not in (pl.String, pl.List):
        return None
    sample = _sample(column)
    if _is_numeric(column):
        sample = to_floats(sample).drop_nulls()
        return sample if len(sample) else None
    if column.dtype == pl.String:
        sample = sample.filter(~is_missing(sample))
        starts_with_numbers = sample.str.contains(_STARTS_WITH_NUMBERS)
        if 2 * starts_with_numbers.sum() <= len(sample):
            return None
        # A cell such as an error message is a fault in its row, however many words it has.
        sample = sample.filter(starts_with_numbers | ~sample.str.contains(r"^\W*\pL"))
    elif column.dtype != pl.List(pl.String):
        return None
    lists = _split(sample)
    items = lists.explode(empty_as_null=False).drop_nulls()
    words = items.filter(items.cast(pl.Float64, strict=False).is_null())
    # One stray word is a fault in a row. More of them make these lists of something else.
    strays = (~words.str.to_lowercase().is_in(_NO_NUMBER)).sum()
    if len(words) == len(items) or strays > max(1, len(items) // 100):
        return None
    bare = column.dtype == pl.String and 2 * sample.str.contains(_BRACKETED).sum() <= len(sample)
    if bare and commonest_length(lists) < _FEWEST_BARE:
        return None
    return None if is_abridged(sample) else _floats(lists).drop_nulls()


def is_abridged(column: pl.Series) -> bool:
    """Return whether most cells are arrays of which NumPy or PyTorch printed only the ends."""
    if column.dtype != pl.String:
        return False
    sample = _sample(column)
    abridged = sample.str.contains(_BRACKETED + r"[-+0-9.e,\s\[]+\s\.\.\.,?\s[-+0-9.e,\s]+\]")
    return 2 * abridged.sum() > len(sample)


def has_fractions(lists: pl.Series) -> bool:
    items = lists.explode(empty_as_null=False)
    return bool((items.is_finite() & (items != items.floor())).any())


def commonest_length(lists: pl.Series) -> int:
    """Return the length that most of the lists have, empty ones aside. Of equals, it is the longest."""
    lengths = lists.list.len().drop_nulls()
    lengths = lengths.filter(lengths > 0)
    return int(lengths.mode().to_numpy().max(initial=0))


def is_equally_long(lists: pl.Series) -> bool:
    """Return whether so many of the lists have one length that the others are faults."""
    length = commonest_length(lists)
    if length < 2:
        return False
    share = (lists.list.len() == length).sum() / lists.count()
    return share > 0.5 if length >= LONG else share >= _AGREEING


def to_floats(column: pl.Series) -> pl.Series:
    """Return the cells as lists of floats. An empty cell is null, and so is an item that is no number."""
    if column.dtype in (pl.List(pl.Float32), pl.List(pl.Float64)):
        return _without_empty(column)
    if _is_numeric(column):
        return _floats(column)
    if column.dtype != pl.List(pl.String):
        column = column.cast(pl.String) if not column.dtype.is_nested() else _as_json(column)
    return pl.concat([_floats(_split(piece)) for piece in pieces(column)]).alias(column.name)


def pieces(column: pl.Series) -> Iterator[pl.Series]:
    """Yield runs of cells that are small enough to copy. An empty column is one run."""
    rows = max(1, int(_PIECE_BYTES * len(column) / (column.estimated_size() + 1)))
    for start in range(0, max(len(column), 1), rows):
        yield column.slice(start, rows)


def to_array(lists: pl.Series, length: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return the lists of `length` finite numbers as an array (found, length), and which cells they are."""
    found = (lists.list.len() == length).fill_null(False).to_numpy(writable=True)
    items = lists.filter(found).explode(empty_as_null=False).cast(pl.Float64)
    values = items.to_numpy().reshape(-1, length)
    finite = (np.abs(values) <= _LARGEST).all(axis=1)
    found[found] = finite
    return values if finite.all() else values[finite], found


def from_array(values: NDArray[np.float64], found: NDArray[np.bool_]) -> pl.Series:
    """Return a list for each row of `values`, or null where it was not `found`."""
    return only_where(pl.Series(values).arr.to_list(), pl.Series(found))


def only_where(lists: pl.Series, kept: pl.Series) -> pl.Series:
    """Return the lists with null where they are not `kept`. If all are, nothing is copied."""
    if (kept | lists.is_null()).all():
        return lists
    return pl.select(pl.when(kept).then(lists.alias("cell"))).to_series().alias(lists.name)


def _is_numeric(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List) and column.dtype.inner.is_numeric()


def _sample(column: pl.Series) -> pl.Series:
    """Return cells from all over the column. They are drawn, since faults may recur at a fixed step."""
    rows = column.is_not_null().arg_true() if column.has_nulls() else None
    drawn = np.random.default_rng(0).choice(column.count(), min(column.count(), _SAMPLE_CELLS), replace=False)
    return column.gather(drawn if rows is None else rows.gather(drawn))


def _as_json(column: pl.Series) -> pl.Series:
    text = column.to_frame("_").to_struct(column.name).struct.json_encode()
    return text.str.strip_prefix('{"_":').str.strip_suffix("}")


def _split(cells: pl.Series) -> pl.Series:
    """Return the items of each cell, as text."""
    if cells.dtype == pl.List:
        return cells
    cells = cells.set(is_missing(cells), None).str.replace_all(_SCALAR, "${1}")
    return cells.str.replace(_OPENING, "").str.replace(_CLOSING, "").str.extract_all(_ITEM)


def _floats(lists: pl.Series) -> pl.Series:
    return _without_empty(lists.cast(pl.List(pl.Float64), strict=False))


def _without_empty(lists: pl.Series) -> pl.Series:
    return only_where(lists, lists.list.len() > 0)
