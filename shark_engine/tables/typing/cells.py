"""How text is read as a number, a boolean or a category."""

import re
from collections.abc import Sequence

import polars as pl

from shark_engine.tables.options import Decimal
from shark_engine.tables.typing.cellwise import cellwise
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.tables.typing.shortcuts import drop_nulls, gather_every

#: A message quotes no more of a cell than this, so that it stays readable.
QUOTED_CHARACTERS = 60

# "NA", "None" and "-" can be real categories, so they mean missing only among numbers and booleans.
_ALWAYS_MISSING = ("", "?", "n/a", "#n/a", "nan", "null", "\\n", "<na>")
_MISSING_AMONG_NUMBERS = ("-", "--", "–", "—", ".", "na", "n.a.", "none", "nil", "(empty)")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#num!", "#ref!", "#null!")
MISSING = frozenset((*_ALWAYS_MISSING, *_MISSING_AMONG_NUMBERS, *_SPREADSHEET_ERRORS))
_LONGEST_ALWAYS_MISSING = max(len(marker) for marker in _ALWAYS_MISSING)

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y"), True),
    **dict.fromkeys(("false", "f", "no", "n"), False),
}

_GROUP_MARKS = " '’\u00a0\u202f\u2009"  # that group digits under either decimal mark
_SYMBOLS = r"[$€£¥%]"
NUMBER_LIKE = (
    rf"^[(']?[-+−]?{_SYMBOLS}?\s?[-+−]?[.,]?[0-9][0-9.,{_GROUP_MARKS}]*"
    rf"([eE][-+]?[0-9]+)?\s?{_SYMBOLS}?[-)]?$"
)
NUMBER_OR_INFINITY = rf"{NUMBER_LIKE}|^[-+]?(?i:inf|infinity)$"
WHOLE_NUMBERS = r"^[0-9]+([,;|] ?[0-9]+)*$"
SPACED_NUMBERS = r"^[0-9]+( [0-9]+)*$"
_OCTET = r"(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
IPV4 = rf"({_OCTET}\.){{3}}{_OCTET}"
_NUMBER = re.compile(NUMBER_OR_INFINITY)
_ADDRESS_OR_DATE = re.compile(rf"{IPV4}|\d+\.\d\d?\.\d+")

#: No float has so many digits before its point, so a cell of this length is spared the patterns.
_TOO_LONG_FOR_A_NUMBER = 400
#: If a smaller share of the sampled cells is present, they are too few to judge by, and all are searched.
_MIN_PRESENT_SHARE = 0.1


def looks_numeric(cell: str) -> bool:
    """Return whether a cell is a number under either decimal mark. It is a quick test of a file's layout."""
    cell = cell.strip()
    if len(cell) >= _TOO_LONG_FOR_A_NUMBER:
        return False
    return _NUMBER.match(cell) is not None and _ADDRESS_OR_DATE.fullmatch(cell) is None


@cellwise
def is_missing(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def sample_present(text: pl.Series, count: int = 1000) -> pl.Series:
    """Return about `count` of the cells that are not missing, in order and from all over the column."""
    if text.null_count() > len(text) / 2:
        text = drop_nulls(text)
    sample = gather_every(text, len(text) // count + 1)
    present = sample.filter(~is_missing(sample))
    if len(sample) < len(text) and len(present) < _MIN_PRESENT_SHARE * len(sample):
        present = text.filter(~is_missing(text))
    return gather_every(present, len(present) // (2 * count) + 1)


def with_markers_as_null(column: pl.Series, markers: Sequence[str]) -> pl.Series:
    """Return the column with the caller's missing values as null. The marker -1 also matches -1.0."""
    if not markers:
        return column
    return _without_markers(column, tuple(markers))


@cellwise
def _without_markers(column: pl.Series, markers: tuple[str, ...]) -> pl.Series:
    marker_text = pl.Series(markers, dtype=pl.String).str.strip_chars()
    marker_numbers = marker_text.cast(pl.Float64, strict=False).drop_nulls()
    if column.dtype == pl.String:
        stripped = column.str.strip_chars()
        is_marker = stripped.is_in(marker_text.implode())
        is_marker |= stripped.cast(pl.Float64, strict=False).is_in(marker_numbers.implode())
    elif column.dtype.is_numeric():
        if column.dtype.is_integer():
            marker_numbers = marker_numbers.filter(marker_numbers == marker_numbers.floor())
        is_marker = column.is_in(marker_numbers.cast(column.dtype, strict=False).implode())
    else:
        return column
    return column.set(is_marker.fill_null(False), None)


@cellwise
def to_numbers(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Return Float64, null where unreadable. It takes grouped digits, $ and %, and (5) and 5- for -5."""
    bare = _without_symbols(text)
    thousands_mark = "," if decimal == "." else "."
    group_mark = f"[{thousands_mark}{_GROUP_MARKS}]"
    grouped_number = (
        rf"^[-+]?[1-9][0-9]{{0,2}}({group_mark}[0-9]{{2,3}})*{group_mark}[0-9]{{3}}([{decimal}][0-9]*)?$"
    )
    cell = pl.first()
    is_grouped = cell.str.contains(grouped_number) & ~cell.str.contains(f"^{IPV4}$")
    ungrouped = pl.when(is_grouped).then(cell.str.replace_all(group_mark, "")).otherwise(cell)
    number = ungrouped.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return bare.select(number).to_series().alias(text.name)


def _without_symbols(text: pl.Series) -> pl.DataFrame:
    """Return a frame of the cells without currency or percent signs, and with any minus in front."""
    cell = pl.first().str.replace_all(rf"\s?{_SYMBOLS}\s?", "").str.strip_chars()
    cell = cell.str.strip_prefix("'")  # with which a spreadsheet keeps a number as text
    cell = cell.str.replace("−", "-", literal=True)
    cell = cell.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    return text.to_frame("cell").select(cell)


@cellwise
def to_booleans(text: pl.Series) -> pl.Series:
    """Return booleans, null where unreadable."""
    lower_case = text.str.strip_chars().str.to_lowercase()
    return lower_case.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


@cellwise
def trimmed(text: pl.Series) -> pl.Series:
    """Return the text without its padding, and null where it can only mean missing."""
    stripped = text.str.strip_chars()
    if stripped.str.len_bytes().sum() != text.str.len_bytes().sum():  # otherwise the copy is not kept
        text = stripped
    short_values = text.filter(text.str.len_bytes() <= _LONGEST_ALWAYS_MISSING).unique()
    markers = short_values.filter(short_values.str.to_lowercase().is_in(_ALWAYS_MISSING))
    if markers.is_empty():
        return text
    return text.set(text.is_in(markers.implode()).fill_null(False), None)


@cellwise
def to_levels(column: pl.Series) -> pl.Series:
    """Return category names that do not depend on how a value arrived: 443, 443.0 and '443' are '443'."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    if column.dtype.is_float():
        column = column.set(~column.is_finite().fill_null(True), None)
    text = trimmed(column.cast(pl.String))
    text = text.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    return text.replace({"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"})


@cellwise
def to_lists(column: pl.Series) -> pl.Series:
    """Return lists of text, from lists or from their spellings: [a, b], ["a","b"], ['a', 'b'] or 80;443."""
    cell = pl.first()
    item = pl.element()
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        items = cell.cast(pl.List(pl.String), strict=False)
    else:
        column = _comma_separated(column)
        items = cell.str.split(",").list.eval(item.str.strip_chars(" \t\r\n\"'"))
    lists = column.to_frame("cell").select(items.list.filter(item != ""))
    return lists.to_series().alias(column.name)


def _comma_separated(column: pl.Series) -> pl.Series:
    """Return each cell's items as text with commas between them, and without the brackets."""
    text = as_text(column, "frame").str.strip_chars()
    items = text.str.strip_prefix("[").str.strip_suffix("]")
    is_bare_numbers = text.str.contains(f"{WHOLE_NUMBERS}|{SPACED_NUMBERS}")
    return items.str.replace_all("[;| ]", ",").zip_with(is_bare_numbers, items)
