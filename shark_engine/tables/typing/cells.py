"""How text is read as a number, a boolean or a category."""

import re
from collections.abc import Sequence

import polars as pl

from shark_engine.tables.options import Decimal
from shark_engine.tables.typing.native import as_text

# "NA", "None" and "-" can be real categories, so they mean missing only among numbers and booleans.
_NEVER_A_LEVEL = ("", "?", "n/a", "#n/a", "nan", "null", "\\n", "<na>")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#num!", "#ref!", "#null!")
MISSING = frozenset(
    (*_NEVER_A_LEVEL, *_SPREADSHEET_ERRORS, "-", "--", "–", "—", ".", "na", "n.a.", "none", "nil", "(empty)")
)
_BOOLEANS = {"true": True, "t": True, "yes": True, "y": True}
_BOOLEANS |= {"false": False, "f": False, "no": False, "n": False}

_SPACES = " '’\u00a0\u202f\u2009"
_SYMBOLS = r"[$€£¥%]"
NUMBER_LIKE = (
    rf"^[(']?[-+−]?{_SYMBOLS}?\s?[-+−]?[.,]?[0-9][0-9.,{_SPACES}]*([eE][-+]?[0-9]+)?\s?{_SYMBOLS}?[-)]?$"
)
WHOLE_NUMBERS = r"^[0-9]+([,;|] ?[0-9]+)*$"
SPACED_NUMBERS = r"^[0-9]+( [0-9]+)*$"
_NUMBER = re.compile(rf"{NUMBER_LIKE}|^[-+]?(?i:inf|infinity)$")
_OCTET = r"(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
IPV4 = rf"({_OCTET}\.){{3}}{_OCTET}"
_DOTTED = re.compile(rf"{IPV4}|\d+\.\d\d?\.\d+")


def looks_numeric(cell: str) -> bool:
    """A quick test of one cell under either decimal mark, for detecting a file's layout."""
    cell = cell.strip()
    return len(cell) < 400 and _NUMBER.match(cell) is not None and _DOTTED.fullmatch(cell) is None


def is_missing(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def some_present(text: pl.Series, count: int = 1000) -> pl.Series:
    """About that many of the cells that are not missing, in order and from all over the column."""
    text = text.drop_nulls() if 2 * text.null_count() > len(text) else text
    some = text.gather_every(len(text) // count + 1)
    found = some.filter(~is_missing(some))
    if 10 * len(found) < len(some) < len(text):
        found = text.filter(~is_missing(text))
    return found.gather_every(len(found) // (2 * count) + 1)


def without(column: pl.Series, markers: Sequence[str]) -> pl.Series:
    """The column with the caller's missing values as null. The marker -1 also matches -1.0."""
    if not markers:
        return column
    text = pl.Series(markers, dtype=pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False).drop_nulls()
    if column.dtype == pl.String:
        cells = column.str.strip_chars()
        found = cells.is_in(text.implode()) | cells.cast(pl.Float64, strict=False).is_in(numbers.implode())
    elif column.dtype.is_numeric():
        exact = numbers.filter(numbers == numbers.floor()) if column.dtype.is_integer() else numbers
        found = column.is_in(exact.cast(column.dtype, strict=False).implode())
    else:
        return column
    return column.set(found.fill_null(False), None)


def to_numbers(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Float64, null where unreadable. Takes grouped digits, currency and percent signs, (5) and 5-."""
    group = f"[{',' if decimal == '.' else '.'}{_SPACES}]"
    cell = pl.first().str.replace_all(rf"\s?{_SYMBOLS}\s?", "").str.strip_chars().str.strip_prefix("'")
    cell = cell.str.replace("−", "-", literal=True).str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    bare = text.to_frame("cell").select(cell)
    cell = pl.first()
    grouped = cell.str.contains(
        rf"^[-+]?[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}([{decimal}][0-9]*)?$"
    ) & ~cell.str.contains(f"^{IPV4}$")
    cell = pl.when(grouped).then(cell.str.replace_all(group, "")).otherwise(cell)
    cell = cell.str.replace(decimal, ".", literal=True)
    return bare.select(cell.cast(pl.Float64, strict=False)).to_series().alias(text.name)


def to_booleans(text: pl.Series) -> pl.Series:
    """Boolean, null where unreadable."""
    folded = text.str.strip_chars().str.to_lowercase()
    return folded.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


def trimmed(text: pl.Series) -> pl.Series:
    """Text without its padding, null where it can only mean missing."""
    stripped = text.str.strip_chars()
    if stripped.str.len_bytes().sum() != text.str.len_bytes().sum():  # otherwise the copy is not kept
        text = stripped
    short = text.filter(text.str.len_bytes() <= 4).unique()
    if (gaps := short.filter(short.str.to_lowercase().is_in(_NEVER_A_LEVEL))).is_empty():
        return text
    return text.set(text.is_in(gaps.implode()).fill_null(False), None)


def to_levels(column: pl.Series) -> pl.Series:
    """Category names that do not depend on how a value arrived: 443, 443.0 and '443' are all '443'."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    if column.dtype.is_float():
        column = column.set(~column.is_finite().fill_null(True), None)
    text = trimmed(column.cast(pl.String)).str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    return text.replace({"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"})


def to_lists(column: pl.Series) -> pl.Series:
    """Lists of text, from lists or from their spellings: [a, b], ["a","b"], ['a', 'b'] or 80;443."""
    cell, item = pl.first(), pl.element()
    if column.dtype == pl.List and not column.dtype.inner.is_nested():  # type: ignore[attr-defined]
        items = cell.cast(pl.List(pl.String), strict=False)
    else:
        text = (
            as_text(column, "frame") if column.dtype == pl.List else column.cast(pl.String)
        ).str.strip_chars()
        column = text.str.strip_prefix("[").str.strip_suffix("]")
        bare = text.str.contains(f"{WHOLE_NUMBERS}|{SPACED_NUMBERS}")
        column = column.str.replace_all("[;| ]", ",").zip_with(bare, column)
        items = cell.str.split(",").list.eval(item.str.strip_chars(" \t\r\n\"'"))
    return column.to_frame("cell").select(items.list.filter(item != "")).to_series().alias(column.name)
