"""How to read a file, where detection is not enough."""

from typing import TYPE_CHECKING, Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, field_validator, model_validator

from shark_engine.errors import suggestion
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.spec import NotBoolean, Options
from shark_engine.tables.layouts.catalogue import LAYOUTS

_GrammarName = Literal[
    "csv",
    "json",
    "jsonl",
    "zeek",
    "elasticsearch",
    "splunk",
    "vpc_flow",
    "argus",
    "parquet",
    "npy",
    "xlsx",
    "arff",
    "evtx",
    "windows_xml",
    "windows_text",
    "snare",
    "key_value",
    "cef",
    "leef",
    "colon_pairs",
    "ltsv",
    "influx",
    "w3c",
    "access_log",
    "syslog",
    "syslog_csv",
    "lines",
    "pattern",
]
if TYPE_CHECKING:  # which cannot know the names in the tables of layouts
    FormatName = str
else:
    FormatName = Literal[_GrammarName, *LAYOUTS]
Decimal = Literal[".", ","]
MAX_PATTERN_LENGTH = 4000
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _number_as_text(value: object) -> object:
    """Return a number as text, so that a missing value may be given as -999. A boolean is no number."""
    return str(value) if type(value) in (int, float) else value


Marker = Annotated[str, BeforeValidator(_number_as_text)]

#: The options that a job settles from its whole table, and by which any part of it is then read.
SETTLED = ("written_zone", "repeated_hour", "year", "year_start", "year_first")


class ReadOptions(Options):
    """Reader options. Each is detected from the content when absent."""

    format: FormatName | None = Field(default=None, description="`csv` stands for any delimited text.")
    pattern: Annotated[str, Field(max_length=MAX_PATTERN_LENGTH)] | None = Field(
        default=None, description="A regular expression whose named groups are the columns of each line."
    )
    delimiter: str | None = Field(
        default=None, description="One character, `tab`, or `space` for any run of spaces."
    )
    header: bool | None = Field(default=None, description="Whether the first row names the columns.")
    column_names: list[str] | None = Field(default=None, description="Names for the leading columns.")
    decimal: Decimal | None = Field(default=None, description="The decimal mark.")
    encoding: str | None = Field(default=None, description="A text encoding, such as `utf-8` or `cp1250`.")
    missing_values: list[Marker] | dict[str, list[Marker]] | None = Field(
        default=None, description="Further values that mean missing: a list, or a list per column."
    )
    sheet: str | None = Field(default=None, description="The sheet of a workbook, by name.")
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is the first of February.")
    time_zone: str | None = Field(
        default=None, description="Of times that name none, such as `Europe/Prague`. UTC if absent."
    )
    written_zone: str | None = Field(
        default=None, description="Of times that name none, if not `time_zone`. UTC for a W3C log."
    )
    repeated_hour: Literal["by_order", "first"] | None = Field(
        default=None, description="Which pass of the hour that is repeated when clocks go back a time is in."
    )
    year: Annotated[int, Field(ge=1900, le=9000), NotBoolean] | None = Field(
        default=None, description="The year of the first time that names none, as in syslog."
    )
    year_start: str | None = Field(
        default=None,
        pattern="^(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$",
        description="The day of that time, such as `12-31`. Days before it are in the year after `year`.",
    )
    year_first: bool | None = Field(default=None, description="Whether 24/03/01 is the first of March 2024.")

    @field_validator("pattern")
    @classmethod
    def _usable_pattern(cls, value: str | None) -> str | None:
        if value is not None:
            from shark_engine.tables.layouts.pattern_checks import check_pattern  # loads Polars

            check_pattern(value)
        return value

    @model_validator(mode="after")
    def _pattern_is_the_format(self) -> Self:
        if self.pattern and self.format not in (None, "pattern"):
            raise ValueError(f"`pattern` reads whole lines, so it cannot be given with format={self.format}")
        if self.format == "pattern" and not self.pattern:
            raise ValueError("format=pattern needs the option `pattern`")
        return self

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = _DELIMITER_NAMES.get(value, value)
        if len(value) != 1 or not value.isascii() or value in '"\r\n\0':
            raise ValueError("expected `tab`, `space` or one ASCII character other than a quote or line end")
        return value

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, value: str | None) -> str | None:
        if value is None:
            return None
        try:
            b"text".decode(value, "replace")
        except (LookupError, ValueError):
            raise ValueError("expected a text encoding, such as utf-8, utf-16 or cp1252") from None
        return value

    @field_validator("time_zone", "written_zone")
    @classmethod
    def _known_zone(cls, value: str | None) -> str | None:
        if value is not None and not _is_time_zone(value):
            nearest = suggestion(value[:QUOTED_LENGTH], sorted(available_timezones()))
            raise ValueError(f"expected a time zone, such as UTC or Europe/Prague.{nearest}")
        return value

    def markers(self, column: str) -> list[str]:
        """Return the caller's missing values for one column."""
        if isinstance(self.missing_values, dict):
            return self.missing_values.get(column, [])
        return self.missing_values or []


def _is_time_zone(name: str) -> bool:
    """Return whether Polars, which converts the times, knows a zone of this name."""
    import polars as pl  # the command reads this module's fields, and must start without Polars

    if not name.strip("*"):  # Polars would take these for no zone or for any zone
        return False
    try:
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(name)
    except (pl.exceptions.PolarsError, ValueError):
        return False
    return True
