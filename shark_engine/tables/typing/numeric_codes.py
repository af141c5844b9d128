"""Digits that a number would not keep, such as 007 and 1.10, and other cells among numbers."""

import math
import re
from dataclasses import replace

import polars as pl

from shark_engine.tables.readings import CellReading, TypedColumn
from shark_engine.tables.typing.cellwise import byte_lengths, contains, stripped
from shark_engine.tables.typing.name_words import as_phrase
from shark_engine.tables.typing.shortcuts import drop_nulls, has_value, null_as_false, unique

#: With a zero in front, or a telephone number's plus.
_PADDED = r"^\s*(-?0[0-9]+|\+[0-9]+|0+[eE][0-9]+)\s*$"
_LONG = r"^\s*-?[0-9]{16,}\s*$"  # more digits than a float is sure to keep
_HEXADECIMAL = r"^[0-9]+[eE][0-9]{3,}$"  # such as 3E571, which no float holds
_SIGNED = r"^\s*\+[1-9]"
_VERSION = r"^[0-9]{1,4}(\.[0-9]{1,4})?$"
_ENDS_IN_ZERO = r"\.[0-9]+0$"
#: Names under which 007 and 1.10 are amounts. `columns.names` has others, for large numbers that may be keys.
_AMOUNT_NAME = re.compile(
    r"\b(amount|amt|price|cost|total|sum|balance|value|rate|ratio|quantity|qty|count|size|length|byte|packet"
    r"|duration|elapsed|second|minute|hour|day|weight|height|width|depth|distance|speed|temp|temperature"
    r"|score|age|fee|tax|salary|income|revenue|sale|discount|dose|delta|change|degree)s?\b"
)
_VERSION_NAME = re.compile(r"\b(version|ver|firmware|revision)$|^(os |app )?(release|build|section|chapter)$")
#: Minor versions count up one by one, whereas the decimals of amounts soon reach a quarter.
_SMALL_MINOR = 24
#: A larger minor version still counts up if it is no more than this many times the number of minors.
_MAX_MINOR_SPREAD = 1.5
_MAX_VERSIONS = 64  # more distinct numbers are amounts, unless the name says otherwise
# So many of the first cells are tested before all are, which spares most columns of floats the search.
_FIRST_CELLS_MATCHED = 100
_FIRST_CELLS_COUNTED = 1000
_MAX_ALTERED_SHARE = 0.1  # of varied amounts may have a zero in front, as slips
_MANY_NUMBERS = 20  # more distinct numbers are varied, as amounts are


def numbers_or_codes(
    text: pl.Series, numbers: pl.Series, reading: CellReading
) -> tuple[TypedColumn, CellReading]:
    """Return the `numbers` that the cells were read as, unless the cells are codes or versions.

    The `reading` that gave the numbers comes back with the choices that are made here.
    """
    is_altered, signed = _altered_cells(text, numbers)
    are_codes = is_altered.any() and not _are_amounts(text, numbers, is_altered)
    if are_codes or (numbers.dtype.is_float() and _are_versions(_read_cells(text, numbers))):
        return TypedColumn(text), replace(reading, kind="codes", plain=False)
    whole = numbers.dtype.is_integer()
    finite = whole or _has_finite(numbers)
    typed = _without_loss(text, numbers, is_altered, finite)
    plain = reading.plain and signed is None and finite
    return typed, replace(reading, whole=whole, finite=finite, signed=signed, plain=plain)


def typed_as_numbers(text: pl.Series, numbers: pl.Series, reading: CellReading) -> TypedColumn:
    """Return the `numbers`, for a column that is known to hold them."""
    is_altered, _ = _altered_cells(text, numbers, reading.signed)
    return _without_loss(text, numbers, is_altered, reading.finite)


def may_be_codes(sample: pl.Series) -> bool:
    """Return whether a column that starts with these numbers must be read as text to be judged."""
    if contains(sample, f"{_PADDED}|{_LONG}").any():
        return True
    return _names_a_version(sample.name) or _are_versions(sample)


def _read_cells(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return the cells that were read as numbers."""
    return text.filter(has_value(numbers)) if numbers.has_nulls() else text


def _has_finite(numbers: pl.Series) -> bool:
    # A sum is finite only if every term is, and costs less than a mask.
    return numbers.count() > 0 and (math.isfinite(numbers.sum()) or numbers.is_finite().any())


def _are_versions(text: pl.Series) -> bool:
    """Return whether numbers such as 1.10 end in a zero that matters.

    A program writes amounts with as few decimals as they need, or else all with the same number.
    """
    if _names_an_amount(text.name) or not contains(text.head(_FIRST_CELLS_MATCHED), _VERSION).all():
        return False
    names_a_version = _names_a_version(text.name)
    if not names_a_version and text.head(_FIRST_CELLS_COUNTED).n_unique() > _MAX_VERSIONS:
        return False
    distinct = unique(drop_nulls(text))
    if not contains(distinct, _ENDS_IN_ZERO).any() or not contains(distinct, _VERSION).all():
        return False
    if names_a_version:
        return True
    if len(distinct) > _MAX_VERSIONS:
        return False
    minors = {cell.partition(".")[2] for cell in distinct.to_list() if "." in cell}
    has_one_length = len(set(map(len, minors))) == 1
    if has_one_length or any(len(minor) > 1 and minor.startswith("0") for minor in minors):
        return False
    return max(map(int, minors)) <= max(_SMALL_MINOR, _MAX_MINOR_SPREAD * len(minors))


def _altered_cells(
    text: pl.Series, numbers: pl.Series, signed: bool | None = None
) -> tuple[pl.Series, bool | None]:
    """Return which cells would not come back from their numbers, and whether a plus is a sign."""
    pattern = _PADDED if numbers.dtype.is_integer() else f"{_PADDED}|{_LONG}|{_HEXADECIMAL}"
    is_altered = null_as_false(contains(text, pattern))
    if not is_altered.any():
        return is_altered, signed
    may_be_hexadecimal = null_as_false(contains(text, _HEXADECIMAL))
    if may_be_hexadecimal.any():
        is_altered &= ~(may_be_hexadecimal & numbers.is_finite())  # a real exponent
    if signed is None:
        signed = _names_an_amount(text.name) or (numbers < 0).any()
    if signed:
        is_altered &= ~null_as_false(contains(text, _SIGNED))
    return is_altered, signed


def _are_amounts(text: pl.Series, numbers: pl.Series, is_altered: pl.Series) -> bool:
    """Return whether a column with altered cells holds amounts all the same, as hours from 00 to 23 are."""
    if contains(text.filter(is_altered), "[eE]").any():
        return False
    if _names_an_amount(text.name):
        return True
    if (numbers < 0).any() or (numbers.dtype.is_float() and (numbers != numbers.floor()).any()):
        return True
    widths = byte_lengths(_read_cells(text, numbers))
    distinct_count = numbers.n_unique()
    is_varied = distinct_count > _MANY_NUMBERS
    if widths.n_unique() != 1:
        return is_varied and is_altered.sum() <= _MAX_ALTERED_SHARE * len(widths)
    width: int = widths[0]
    if width == 3:  # amounts repeat, as row numbers do not
        return is_varied and distinct_count < len(widths)
    return width == 2


def _without_loss(text: pl.Series, numbers: pl.Series, is_altered: pl.Series, finite: bool) -> TypedColumn:
    """Return the numbers; or if that would lose a cell, text in which the others are plainly written."""
    is_lost = is_altered
    if numbers.null_count() > text.null_count():
        is_unread = ~has_value(numbers) & (stripped(text) != "")
        is_lost = is_lost | null_as_false(is_unread)
    if not finite:  # only words such as Nan and Inf
        is_lost = is_lost | has_value(numbers)
    if not is_lost.any():
        return TypedColumn(numbers)
    plainly_written = numbers.cast(pl.String)
    if numbers.dtype.is_float():
        plainly_written = plainly_written.str.strip_suffix(".0")
    is_padded = contains(text.filter(is_altered), _PADDED).any()
    return TypedColumn(text.zip_with(is_lost, plainly_written), "padded" if is_padded else "number")


def _names_an_amount(name: str) -> bool:
    return _AMOUNT_NAME.search(as_phrase(name)) is not None


def _names_a_version(name: str) -> bool:
    return _VERSION_NAME.search(as_phrase(name)) is not None
