"""Digits that a number would not keep, such as 007 and 1.10, and other cells among numbers."""

import re
from typing import NamedTuple

import polars as pl

from shark_engine.tables.table import Meaning
from shark_engine.tables.typing.name_words import words

#: With a zero in front, or a telephone number's plus.
_PADDED = r"^\s*(-?0[0-9]+|\+[0-9]+|0+[eE][0-9]+)\s*$"
_LONG = r"^\s*-?[0-9]{16,}\s*$"  # more digits than a float is sure to keep
_HEXADECIMAL = r"^[0-9]+[eE][0-9]{3,}$"  # such as 3E571, which no float holds
_VERSION = r"^[0-9]{1,4}(\.[0-9]{1,4})?$"
_ENDS_IN_ZERO = r"\.[0-9]+0$"
_AMOUNT_NAME = re.compile(
    r"\b(amount|amt|price|cost|total|sum|balance|value|rate|ratio|quantity|qty|count|size|length|byte|packet"
    r"|duration|elapsed|second|minute|hour|day|weight|height|width|depth|distance|speed|temp|temperature"
    r"|score|age|fee|tax|salary|income|revenue|sale|discount|dose|delta|change|degree)s?\b"
)
_VERSION_NAME = re.compile(r"\b(version|ver|firmware|revision)$|^(os |app )?(release|build|section|chapter)$")
#: Minor versions count up one by one, whereas the decimals of amounts soon reach a quarter.
_SMALL_MINOR = 24
_FEW_ODD = 0.1  # a share of the cells
_MANY_NUMBERS = 20
_MOST_VERSIONS = 64


class Typed(NamedTuple):
    column: pl.Series
    meaning: Meaning | None = None


def typed_as_numbers(sent: pl.Series, numbers: pl.Series) -> Typed:
    """Return the `numbers` that the cells were read as, unless the cells are codes or versions."""
    odd = _odd_cells(sent, numbers)
    if odd.any() and not _are_amounts(sent, numbers, odd):
        return Typed(sent)
    if numbers.dtype.is_float() and are_versions(sent.filter(numbers.is_not_null())):
        return Typed(sent)
    return _beside_other_cells(sent, numbers, odd)


def kept_as_numbers(sent: pl.Series, numbers: pl.Series) -> Typed:
    """Return the `numbers`, for a column that is known to hold them."""
    return _beside_other_cells(sent, numbers, _odd_cells(sent, numbers))


def may_be_codes(sample: pl.Series) -> bool:
    """Return whether a column that starts with these numbers must be read as text to be judged."""
    return sample.str.contains(f"{_PADDED}|{_LONG}").any() or _names_a_version(sample) or are_versions(sample)


def are_versions(sent: pl.Series) -> bool:
    """Return whether numbers such as 1.10 end in a zero that matters.

    A program writes amounts with as few decimals as they need, or else all with the same number.
    """
    if _names_an_amount(sent) or not sent.head(100).str.contains(_VERSION).all():
        return False
    if sent.head(1000).n_unique() > _MOST_VERSIONS and not _names_a_version(sent):
        return False
    distinct = sent.drop_nulls().unique()
    if not distinct.str.contains(_VERSION).all() or not distinct.str.contains(_ENDS_IN_ZERO).any():
        return False
    if _names_a_version(sent):
        return True
    minors = distinct.str.extract(r"\.(.*)").drop_nulls()
    if minors.str.len_bytes().n_unique() == 1 or minors.str.contains("^0[0-9]").any():
        return False
    counts_up = max(minors.cast(pl.Int64)) <= max(_SMALL_MINOR, 1.5 * minors.n_unique())
    return len(distinct) <= _MOST_VERSIONS and counts_up


def _odd_cells(sent: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return which cells would not come back from their numbers."""
    pattern = _PADDED if numbers.dtype.is_integer() else f"{_PADDED}|{_LONG}|{_HEXADECIMAL}"
    odd = sent.str.contains(pattern).fill_null(False)
    if not odd.any():
        return odd
    odd &= ~(sent.str.contains(_HEXADECIMAL).fill_null(False) & numbers.is_finite())
    if _names_an_amount(sent) or (numbers < 0).any():  # so a plus is a sign, and no telephone number's
        odd &= ~sent.str.contains(r"^\s*\+[1-9]").fill_null(False)
    return odd


def _are_amounts(sent: pl.Series, numbers: pl.Series, odd: pl.Series) -> bool:
    """Return whether a column with odd cells holds amounts all the same, as hours from 00 to 23 are."""
    if sent.filter(odd).str.contains("[eE]").any():
        return False
    if _names_an_amount(sent) or ((numbers < 0) | (numbers != numbers.floor())).any():
        return True
    widths = sent.filter(numbers.is_not_null()).str.len_bytes()
    is_varied = numbers.n_unique() > _MANY_NUMBERS
    if widths.n_unique() == 1:
        return bool(widths[0] == 2 or (widths[0] == 3 and is_varied and numbers.n_unique() < len(widths)))
    return odd.sum() <= _FEW_ODD * len(widths) and is_varied


def _beside_other_cells(sent: pl.Series, numbers: pl.Series, odd: pl.Series) -> Typed:
    """Return the numbers; or if that would lose a cell, text in which the others are plainly written."""
    lost = odd
    if numbers.null_count() > sent.null_count():
        lost = odd | (numbers.is_null() & (sent.str.strip_chars() != "")).fill_null(False)
    if numbers.dtype.is_float() and not numbers.is_finite().any():  # only words such as Nan and Inf
        lost = lost | numbers.is_not_null()
    if not lost.any():
        return Typed(numbers)
    plain = numbers.cast(pl.String).str.strip_suffix(".0")
    is_padded = sent.filter(odd).str.contains(_PADDED).any()
    return Typed(sent.zip_with(lost, plain), "padded" if is_padded else "number")


def _names_an_amount(column: pl.Series) -> bool:
    return _AMOUNT_NAME.search(" ".join(words(column.name))) is not None


def _names_a_version(column: pl.Series) -> bool:
    return _VERSION_NAME.search(" ".join(words(column.name))) is not None
