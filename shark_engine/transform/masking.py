"""Replaces the words of a message that look like values, such as numbers and paths, by <*>."""

import re
from typing import Literal, NamedTuple, Self

import polars as pl

from shark_engine.columns.conversion import LONGEST_TEXT
from shark_engine.transform.name_slots import ANY
from shark_engine.transform.unspaced import LETTERS, PUNCTUATION

#: A longer masked message is cut, and ends in an ellipsis.
_LONGEST_FORM = 400

_MARKS = r"""\s=,;()\[\]{}<>"'|"""
_DAYS_AND_MONTHS = "Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_QUERY = r"""(?:=[^\s"'=&]*=*&[^\s"']*|\?[^\s"']+)?"""
#: These are masked in a second pass. In the first, each of them within a word would cost a scan to its end.
_NAMED_VALUE = rf"(?-u:\b)(?:{_DAYS_AND_MONTHS}|true|false|null|[a-f]{{8,}})(?-u:\b)"
#: A run of values, with their units.
VALUE_RUN = r"<\*>(?:[ ,:;.=-]*<\*>| (?:[KMGT]?i?B|ms|s|secs?)\b)+"
#: Brackets that hold nothing but a value.
_ASIDE = r" \((?:<\*>)?\)"

#: An IPv6 address, once its groups with a digit have been masked.
_GROUP = r"(?:<\*>|[a-fA-F]{1,4}(?-u:\b))"
_IPV6 = (
    rf"(?:<\*>|(?-u:\b)[fF][a-fA-F]{{3}})(?:(?::{_GROUP})*::(?:{_GROUP}(?::{_GROUP})*)?|(?::{_GROUP}){{7}})"
    r"|(?-u:\B)::(?:ffff:)?<\*>"
)
#: A path whose folders or file are named without spaces. Only a slash or an extension shows where it ends.
_IN_PATH = rf"[^{_MARKS}{PUNCTUATION}:]"
_UNSPACED_PATH = rf"[/\\]{_IN_PATH}*[{LETTERS}]{_IN_PATH}*(?:[/\\]|\.[A-Za-z])"


def _value_pattern(marks: str, signs: str = "") -> str:
    """Return the pattern of a word that holds a digit or one of the other signs of a value."""
    word = f"[^{marks}:]"
    return (
        rf"(?:(?:[A-Za-z]:\\|[a-z]+://)[^{marks}]*"
        rf"|(?:<[0-9])?{word}*(?:[0-9/\\@]|[A-Za-z]\.[A-Za-z]{signs}){word}*){_QUERY}|<[0-9]+"
    )


class Reading(NamedTuple):
    """How a message is cut into words, and which of them are values."""

    value: str
    late_value: str  # looked for once the others have been masked
    token: re.Pattern[str]


_BREAKS = _MARKS + LETTERS + PUNCTUATION
#: Stored models rely on these, so other rules need another reading.
READINGS = {
    1: Reading(_value_pattern(_MARKS), _NAMED_VALUE, re.compile(rf"<\*>|[^{_MARKS}:]+|\s+|.", re.S)),
    2: Reading(
        rf"(?:[A-Za-z]:)?{_UNSPACED_PATH}[^{_BREAKS}]*|" + _value_pattern(_BREAKS, "|[\uff10-\uff19]"),
        rf"\[(?:{_IPV6})\]:<\*>|{_IPV6}|{_NAMED_VALUE}",
        re.compile(rf"<\*>|[^{_BREAKS}:]+|[{LETTERS}]+|\s+|.", re.S),
    ),
}
LATEST_READING: Literal[2] = 2


def mask(column: pl.Series) -> pl.Series:
    """Return the messages with <*> for each number, address, path, dotted name or date, or run of them."""
    masked = MaskedColumn.of(column, READINGS[LATEST_READING])
    return masked.for_each_cell(masked.forms)


class MaskedColumn(NamedTuple):
    """Most messages are alike once their values are gone, so all that follows is done once for each form."""

    first_pass: pl.Series  # each cell, with its plainest values masked
    distinct: pl.Series  # of the first pass
    counts: pl.Series  # of the distinct ones
    forms: pl.Series  # the distinct ones, fully masked and tidied

    @classmethod
    def of(cls, column: pl.Series, reading: Reading) -> Self:
        masking = pl.first().str.head(LONGEST_TEXT).str.replace_all(reading.value, ANY)
        first_pass = column.to_frame("cell").lazy().select(masking).collect(engine="streaming").to_series()
        distinct, counts = first_pass.drop_nulls().value_counts()
        forms = distinct.str.replace_all(reading.late_value, ANY)
        forms = forms.str.replace_all(r"\s+", " ").str.strip_chars().str.replace_all(VALUE_RUN, ANY)
        forms = forms.str.replace_all(_ASIDE, "").str.replace_all(VALUE_RUN, ANY)
        cut_forms = forms.str.head(_LONGEST_FORM - 1) + "…"
        forms = forms.zip_with(forms.str.len_chars() <= _LONGEST_FORM, cut_forms)
        return cls(first_pass.alias(column.name), distinct, counts, forms)

    def for_each_cell(self, by_form: pl.Series) -> pl.Series:
        """Return for each cell the item of `by_form` that belongs to its form."""
        if by_form.is_empty():
            return self.first_pass
        return self.first_pass.replace_strict(self.distinct, by_form, return_dtype=pl.String)
