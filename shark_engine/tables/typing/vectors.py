"""Cells that hold lists of numbers, in any of the spellings in which vectors are saved."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.tables.typing.cells import is_missing
from shark_engine.tables.typing.cellwise import cellwise, contains
from shark_engine.tables.typing.shortcuts import drop_nulls

#: A shorter list may have the length of most others by chance, as the prices in a basket may.
LONG = 8
#: The principal components that are kept: enough to tell a hundred clusters apart.
MOST_COMPONENTS = 128
SAMPLE_NUMBERS = 2**24  # on which those are fitted
_LARGEST_FINITE = float(np.finfo(np.float32).max)  # a greater number counts as infinite
#: The share of short lists that must have one length. Of long ones, a majority is enough.
_MIN_EQUAL_SHARE = 0.9
_SAMPLE_CELLS = 100  # few, since each may have thousands of items
_PIECE_BYTES = 2**22  # of cells that are split or copied at once
_MIN_ITEMS_WITHOUT_BRACKETS = 4  # fewer may be one number with grouped digits
#: One word in so many items is a fault in its row. More words make these lists of something else.
_ITEMS_PER_STRAY_WORD = 100

_NUMPY_SCALAR = r"(?:np|numpy)\.(?:float|u?int)\d+\(([^()]*)\)"  # as in [np.float32(0.1), np.float32(0.2)]
_OPENING = r"^\s*(?:(?:array|tensor)\()?[\[({]*"
_CLOSING = r"[\])}]*(?:,\s*(?:dtype|device|shape)=.*\))?\s*$"
_ITEM = r"""[^\s,;|"']+"""
_ENOUGH_ITEMS = rf"""({_ITEM}[\s,;|"']+){{{_MIN_ITEMS_WITHOUT_BRACKETS - 1}}}{_ITEM}"""
_BRACKETED = r"^\s*(?:(?:array|tensor)\()?[\[({]"
_STARTS_WITH_NUMBERS = _OPENING + r"""[\s"']*(np\.\w+\()?([-+]?[0-9.][-+0-9.eE]*|(?i:nan))[)"']?[\s,;|]+\S"""
_STARTS_WITH_A_WORD = r"^\W*\pL"
_ABRIDGED = _BRACKETED + r"[-+0-9.e,\s\[]+\s\.\.\.,?\s[-+0-9.e,\s]+\]"
_PLACEHOLDERS = ["null", "none", "na", "<na>", "..."]  # items that a list of numbers may have all the same


def holds_vectors(column: pl.Series) -> bool:
    """Return whether the cells are equally long lists with fractions. Whole numbers may be codes."""
    sample = sample_of_numbers(column)
    return sample is not None and has_fractions(sample) and is_equally_long(sample)


def sample_of_numbers(column: pl.Series) -> pl.Series | None:
    """Return some of the cells as lists of floats, or None if the column does not hold lists of numbers."""
    if _is_list_of_numbers(column):
        lists = to_floats(_sample(column)).drop_nulls()
        return None if lists.is_empty() else lists
    if column.dtype == pl.String:
        return _numbers_in_text(_sample(column))
    if column.dtype == pl.List(pl.String):
        lists = _sample(column)
        return _cast_to_floats(lists).drop_nulls() if _are_items_numbers(lists) else None
    return None


def _numbers_in_text(sample: pl.Series) -> pl.Series | None:
    """Return the cells as lists of floats, or None if they do not spell such lists."""
    sample = sample.filter(~is_missing(sample))
    starts_with_numbers = contains(sample, _STARTS_WITH_NUMBERS)
    if not _is_mostly_true(starts_with_numbers):
        return None
    # A cell such as an error message is a fault in its row, however many words it has.
    sample = sample.filter(starts_with_numbers | ~contains(sample, _STARTS_WITH_A_WORD))
    has_brackets = _is_mostly_true(contains(sample, _BRACKETED))
    # A quick no for numbers with a decimal comma or grouped digits.
    if not has_brackets and not contains(sample, _ENOUGH_ITEMS).any():
        return None
    lists = _split_items(sample)
    if not _are_items_numbers(lists):
        return None
    if not has_brackets and commonest_length(lists) < _MIN_ITEMS_WITHOUT_BRACKETS:
        return None
    if is_abridged(sample):
        return None
    return _cast_to_floats(lists).drop_nulls()


def _are_items_numbers(lists: pl.Series) -> bool:
    """Return whether lists of text hold numbers, but for placeholders and a stray word."""
    items = lists.explode(empty_as_null=False).drop_nulls()
    words = items.filter(items.cast(pl.Float64, strict=False).is_null())
    if len(words) == len(items):
        return False
    stray_words = (~words.str.to_lowercase().is_in(_PLACEHOLDERS)).sum()
    return stray_words <= max(1, len(items) // _ITEMS_PER_STRAY_WORD)


def _is_mostly_true(flags: pl.Series) -> bool:
    return flags.sum() > len(flags) / 2


def is_abridged(column: pl.Series) -> bool:
    """Return whether most cells are arrays of which NumPy or PyTorch printed only the ends."""
    return column.dtype == pl.String and _is_mostly_true(contains(_sample(column), _ABRIDGED))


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
    if length >= LONG:
        return share > 0.5
    return share >= _MIN_EQUAL_SHARE


@cellwise
def to_floats(column: pl.Series) -> pl.Series:
    """Return the cells as lists of floats. An empty cell is null, and so is an item that is no number."""
    if column.dtype in (pl.List(pl.Float32), pl.List(pl.Float64)):
        return _without_empty(column)
    if _is_list_of_numbers(column):
        return _cast_to_floats(column)
    if not column.dtype.is_nested():
        column = column.cast(pl.String)
    elif column.dtype != pl.List(pl.String):
        column = _as_json(column)
    return pl.concat([_cast_to_floats(_split_items(piece)) for piece in pieces(column)]).alias(column.name)


def pieces(column: pl.Series) -> Iterator[pl.Series]:
    """Yield runs of cells that are small enough to copy. An empty column is one run."""
    rows = max(1, int(_PIECE_BYTES * len(column) / (column.estimated_size() + 1)))
    for start in range(0, max(len(column), 1), rows):
        yield column.slice(start, rows)


def to_array(lists: pl.Series, length: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return an array with a row for each list of `length` finite numbers, and which cells those are."""
    is_usable = (lists.list.len() == length).fill_null(False).to_numpy(writable=True)
    items = lists.filter(is_usable).explode(empty_as_null=False).cast(pl.Float64)
    values = items.to_numpy().reshape(-1, length)
    is_finite = (np.abs(values) <= _LARGEST_FINITE).all(axis=1)
    is_usable[is_usable] = is_finite
    if not is_finite.all():  # otherwise no copy is needed
        values = values[is_finite]
    return values, is_usable


def from_array(values: NDArray[np.float64], is_present: NDArray[np.bool_]) -> pl.Series:
    """Return a list for each row of `values` that `is_present`, and null for any other."""
    return only_where(pl.Series(values).arr.to_list(), pl.Series(is_present))


def only_where(lists: pl.Series, kept: pl.Series) -> pl.Series:
    """Return the lists with null where they are not `kept`. If all are, nothing is copied."""
    if (kept | lists.is_null()).all():
        return lists
    return pl.select(pl.when(kept).then(lists.alias("cell"))).to_series().alias(lists.name)


def _is_list_of_numbers(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.List) and column.dtype.inner.is_numeric()


def _sample(column: pl.Series) -> pl.Series:
    """Return cells from all over the column. They are drawn, since faults may recur at a fixed step."""
    present = column.count()
    if present <= _SAMPLE_CELLS:
        return drop_nulls(column)
    drawn = np.random.default_rng(0).choice(present, _SAMPLE_CELLS, replace=False)
    if not column.has_nulls():
        return column[drawn]
    present_rows = column.is_not_null().arg_true()
    return column.gather(present_rows.gather(drawn))


def _as_json(column: pl.Series) -> pl.Series:
    text = column.to_frame("_").to_struct(column.name).struct.json_encode()
    return text.str.strip_prefix('{"_":').str.strip_suffix("}")


@cellwise
def _split_items(cells: pl.Series) -> pl.Series:
    """Return the items of each cell, as text."""
    if cells.dtype == pl.List:
        return cells
    text = cells.set(is_missing(cells), None)
    text = text.str.replace_all(_NUMPY_SCALAR, "${1}")
    text = text.str.replace(_OPENING, "").str.replace(_CLOSING, "")
    return text.str.extract_all(_ITEM)


def _cast_to_floats(lists: pl.Series) -> pl.Series:
    return _without_empty(lists.cast(pl.List(pl.Float64), strict=False))


def _without_empty(lists: pl.Series) -> pl.Series:
    return only_where(lists, lists.list.len() > 0)
