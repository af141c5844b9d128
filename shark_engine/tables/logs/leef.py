"""QRadar's Log Event Extended Format. Version 2 may name its own delimiter."""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.gaps import first_filled_row, on_each
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.events import EVENT_KEY, EventFormat
from shark_engine.tables.logs.lines import as_table, evaluate, read_lines, unescape, without_prefix
from shark_engine.tables.logs.pair_scan import Syntax
from shark_engine.tables.logs.pairs import LETTERS, find_pairs, lead_before_key, with_tabs
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_HEADER_FIELDS = ("vendor", "product", "productVersion", "eventId")
_DELIMITER_FIELD = r"^(?:0?[xX][0-9a-fA-F]{2,4}|[[:punct:]\t ¦]|\\t)?\|"
# These are tried in turn where the header names no delimiter, as few senders keep to the tab.
_USUAL_DELIMITERS = "\t^|;,"
# IBM's "Best practices guidelines for LEEF events" allow `file name=` and `file name =`. Between delimiters
# that prose also has, such words are more likely to be the end of a value.
_SPACED_KEY = f"[$]?{EVENT_KEY}(?::{EVENT_KEY})*(?: [{LETTERS}0-9.()\\-]+){{0,4}} *"
_PROSE_DELIMITERS = " ,;"
_STAND_IN = "\x1f"  # for a delimiter of several bytes
_MAX_NAMED_DELIMITERS = 16  # as each costs a pass over the lines
_FIRST_ACCENTED_LETTER = 0xC0  # from here on, a character may be part of a key


def is_leef(source: Source) -> bool:
    return _LEEF.detect(source)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines, columns = _LEEF.parse(read_lines(source), limits)
    return as_table(columns, "leef", lines, options, limits)


def _columns(attributes: pl.Series, limits: Limits) -> list[pl.Series]:
    attributes = with_tabs(attributes, _SPACED_KEY)
    fields = evaluate(attributes, pl.first().str.extract(_DELIMITER_FIELD, 0))
    delimiters = _delimiters(attributes, fields.str.strip_suffix("|"))
    attributes = without_prefix(attributes, fields.fill_null(""))
    columns: dict[str, pl.Series] = {}
    for delimiter in delimiters.unique(maintain_order=True):
        for column in _columns_between(attributes.set(delimiters != delimiter, None), delimiter, limits):
            earlier = columns.get(column.name)
            columns[column.name] = column if earlier is None else column.fill_null(earlier)
        check_width(len(columns), limits)
    return sorted(columns.values(), key=first_filled_row)


def _columns_between(lines: pl.Series, delimiter: str, limits: Limits) -> list[pl.Series]:
    if not delimiter.isascii():
        columns = _columns_between(
            lines.str.replace_all(delimiter, _STAND_IN, literal=True), _STAND_IN, limits
        )
        return on_each(columns, lambda cells: cells.str.replace_all(_STAND_IN, delimiter, literal=True))
    key = _key_pattern(delimiter)
    pairs = find_pairs(without_prefix(lines, lead_before_key(lines, key)), Syntax(key, delimiter), limits)
    return pairs.amended(unescape(pairs.noted["value"], {"\\=": "=", "\\" + delimiter: delimiter}))


def _key_pattern(delimiter: str) -> str:
    return EVENT_KEY if delimiter in _PROSE_DELIMITERS else _SPACED_KEY


def _delimiters(attributes: pl.Series, named: pl.Series) -> pl.Series:
    """Return each line's delimiter: the one that it names, or one that stands between pairs, or a space."""
    named = named.replace("", None)
    spellings = named.drop_nulls().unique(maintain_order=True).head(_MAX_NAMED_DELIMITERS)
    characters = {spelling: _named_character(spelling) for spelling in spellings}
    delimiters = named.replace_strict(characters, default=None, return_dtype=pl.String)
    for candidate in _USUAL_DELIMITERS:
        if not delimiters.has_nulls():
            break
        # A line without attributes takes the first candidate, and so costs no further pass.
        later_key = f"=.*[\\x{ord(candidate):02x}] ?{_key_pattern(candidate)}="
        divides_pairs = evaluate(attributes, pl.first().str.contains(later_key)).fill_null(True)
        delimiters = delimiters.set(delimiters.is_null() & divides_pairs, candidate)
    return delimiters.fill_null(" ")


def _named_character(spelling: str) -> str:
    """Return the delimiter that a header spells as itself, as `\\t` or in hexadecimal. If unusable, a tab."""
    if len(spelling) == 1:
        return spelling
    if spelling == "\\t":
        return "\t"
    code = int(spelling.lower().partition("x")[2], 16)
    is_usable = 0 < code < _FIRST_ACCENTED_LETTER and not chr(code).isalnum()
    return chr(code) if is_usable else "\t"


_LEEF = EventFormat("LEEF", _HEADER_FIELDS, _columns)
