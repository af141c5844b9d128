"""Which lists of numbers are vectors, and which of a vector column's cells cannot be used."""

import re

import numpy as np
import polars as pl

from shark_engine.columns import kinds
from shark_engine.columns.kinds import Kind
from shark_engine.columns.names import hint
from shark_engine.messages import in_columns
from shark_engine.problem import Problem
from shark_engine.tables.typing import vectors
from shark_engine.wording import counted

_VECTOR_NAME = re.compile(r"embed|vector|histogram|pixel|(\b|_)(emb|vec)s?(\b|_)", re.IGNORECASE)
_CODES_NAME = re.compile(r"(\b|_)(ports?|codes?|ids?|tokens?|(sys|api)?_?calls?)$", re.IGNORECASE)
#: Amounts take at least this share of the whole numbers in their range. Codes leave gaps.
_MIN_FILLED_SHARE = 0.8
#: The variance of the positions' means, over what chance gives, from which a position has a meaning.
_MIN_POSITION_VARIANCE = 4.0
#: The range is taken between these quantiles, so that a few outliers do not stretch it.
_RANGE_QUANTILES = [0.05, 0.95]


def vector_kind(column: pl.Series) -> Kind | None:
    """Return the kind of a column of vectors, usable or not, and None for any other column."""
    if vectors.is_abridged(column):
        return kinds.ABRIDGED_VECTOR
    sample = vectors.sample_of_numbers(column)
    if sample is None:
        return None
    has_fractions = vectors.has_fractions(sample)
    if vectors.is_equally_long(sample):
        return kinds.VECTOR if has_fractions or _are_amounts(sample, column.name) else None
    items = sample.explode()
    are_measurements = has_fractions and items.n_unique() > len(items) / 2
    are_long = len(items) >= vectors.LONG * len(sample)
    return kinds.UNEQUAL_VECTORS if are_measurements and are_long else None


def _are_amounts(sample: pl.Series, name: str) -> bool:
    """Return whether equally long lists of whole numbers hold amounts, such as counts, and not codes."""
    if _CODES_NAME.search(name) or hint(name) in ("port", "source_port", "code", "protocol", "identifier"):
        return False
    if _VECTOR_NAME.search(name):
        return True
    values, _ = vectors.to_array(sample, vectors.commonest_length(sample))
    if len(values) < 2 or values.shape[1] < vectors.LONG:
        return False
    if values.min() < -1:  # -1 pads a list of codes
        return True
    if (np.diff(values) >= 0).all():  # a sorted set
        return False
    low, high = np.quantile(values, _RANGE_QUANTILES, method="nearest")
    taken = np.unique(values[(values >= low) & (values <= high)])
    positional = len(values) * values.mean(axis=0).var() > _MIN_POSITION_VARIANCE * values.var(axis=0).mean()
    return bool(positional and len(taken) >= _MIN_FILLED_SHARE * (high - low + 1))


def to_vectors(column: pl.Series, length: int | None = None) -> tuple[pl.Series, list[Problem]]:
    """Return lists of `length` finite floats, with null and a warning for a cell that is anything else.

    Without a `length`, it is the commonest.
    """
    lists = vectors.to_floats(column)
    length = length or vectors.commonest_length(lists) or 1
    usable = np.concatenate([vectors.to_array(piece, length)[1] for piece in vectors.pieces(lists)])
    faulty = np.flatnonzero(~usable & lists.is_not_null().to_numpy())
    if not len(faulty):
        return lists, []
    warning = in_columns.unreadable_vectors(
        column=column.name,
        count=len(faulty),
        length=length,
        fault=_describe_fault(lists[int(faulty[0])], length),
        row=int(faulty[0]),
    )
    return vectors.only_where(lists, pl.Series(usable)), [warning]


def are_all_equal(lists: pl.Series) -> bool:
    """Return whether the cells that `to_vectors` gave are all one vector."""
    first = lists[lists.is_not_null().arg_true()[0]].to_numpy()
    return all((vectors.to_array(piece, len(first))[0] == first).all() for piece in vectors.pieces(lists))


def why_left_out(column: pl.Series, kind: Kind) -> Problem:
    """Return the warning for a column of vectors that cannot be a feature."""
    if kind == kinds.UNEQUAL_VECTORS:
        lists = vectors.to_floats(column)
        length = vectors.commonest_length(lists)
        row = (lists.list.len() != length).arg_true()[0]
        return in_columns.unequal_vectors(
            column=column.name, reason=kind.reason, usual=length, length=len(lists[row]), row=row
        )
    return in_columns.unusable_vectors(column=column.name, reason=kind.reason)


def require_vectors(column: pl.Series, length: int | None = None) -> None:
    """Refuse a column that must hold vectors, of `length` if that is given, and has no such cell."""
    lists = vectors.to_floats(column)
    wanted = length or vectors.commonest_length(lists) or 1
    if not lists.count():
        return
    for piece in vectors.pieces(lists):
        _, usable = vectors.to_array(piece, wanted)
        if usable.any():
            return
    row = lists.is_not_null().arg_true()[0]
    raise in_columns.column_without_vectors(
        column=column.name,
        length=length,
        row=row,
        fault=_describe_fault(lists[row], wanted),
        reason=kinds.ABRIDGED_VECTOR.reason if vectors.is_abridged(column) else None,
    )


def _describe_fault(items: pl.Series, length: int) -> str:
    if len(items) != length:
        return counted(len(items), "item")
    return "an item that is NaN, infinite, null or no number"
