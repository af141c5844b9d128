"""QRadar's Log Event Extended Format. Version 2 may name its own delimiter."""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.events import EventFormat
from shark_engine.tables.logs.lines import as_table, read_lines, unescape
from shark_engine.tables.logs.pairs import KEY, find_pairs, pair_pattern, with_tabs
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_HEADER_FIELDS = ("vendor", "product", "productVersion", "eventId")
_DELIMITER_FIELD = r"^(0?[xX][0-9a-fA-F]{2,4}|[[:punct:]\t ¦]|\\t)?\|"
# These are tried in turn where the header names no delimiter, as few senders keep to the tab.
_USUAL_DELIMITERS = "\t^|;,"
_MAX_NAMED_DELIMITERS = 16  # in a batch of lines, as each costs a pass over it
_FIRST_ACCENTED_LETTER = 0xC0  # from here on, a character may be part of a key


def is_leef(source: Source) -> bool:
    return _LEEF.detect(source)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines, columns = _LEEF.parse(read_lines(source), limits)
    return as_table(columns, "leef", lines, options, limits)


def _pairs(attributes: pl.Series) -> pl.DataFrame:
    attributes = with_tabs(attributes)
    delimiters = _delimiters(attributes)
    frames = []
    for delimiter in delimiters.unique(maintain_order=True):
        lines = attributes.set(delimiters != delimiter, None).str.replace(_DELIMITER_FIELD, "")
        pairs = find_pairs(lines, pair_pattern(delimiter), delimiter)
        escapes = {"\\=": "=", "\\" + delimiter: delimiter}
        frames.append(pairs.with_columns(unescape(pairs["value"], escapes)))
    if len(frames) == 1:
        return frames[0]
    return pl.concat(frames).sort("row", maintain_order=True)


def _delimiters(attributes: pl.Series) -> pl.Series:
    """Return each line's delimiter: the one that it names, or one that stands between pairs, or a space."""
    named = attributes.str.extract(_DELIMITER_FIELD)
    spellings = named.drop_nulls().unique(maintain_order=True).head(_MAX_NAMED_DELIMITERS)
    characters = {spelling: _named_character(spelling) for spelling in spellings}
    delimiters = named.replace_strict(characters, default=None, return_dtype=pl.String)
    for candidate in _USUAL_DELIMITERS:
        if not delimiters.has_nulls():
            break
        # A line without attributes takes the first candidate, and so costs no further pass.
        divides_pairs = attributes.str.contains(f"=.*[\\x{ord(candidate):02x}] ?{KEY}=").fill_null(True)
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


_LEEF = EventFormat("LEEF", _HEADER_FIELDS, _pairs)
