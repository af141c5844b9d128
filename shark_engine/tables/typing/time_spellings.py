"""The spellings of a time in words and digits, and the moments that each can mean."""

import re

import polars as pl

from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.cellwise import cellwise
from shark_engine.tables.typing.zones import ZONE_MINUTES

#: The year of times that name none, until theirs is settled. Every date exists in it.
LEAP_YEAR = 2000
#: A year of two digits is this or one of the 99 after it, as in POSIX.
_FIRST_SHORT_YEAR = 1969
_TIME = pl.Datetime("us")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
_MONTH = rf"(?<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"(?<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_FRACTION = r"(?:[.,:](?<fraction>\d{1,9}))?"
_CLOCK = rf"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d){_FRACTION})?(?: *(?<half>[ap])\.?m\.?)?"
_ZONE = (
    rf" *(?<zone>{'|'.join(ZONE_MINUTES)}|[a-z]{{1,3}}t)?"
    r"(?: *(?<sign>[+-])(?<east>[01]\d|2[0-3]|\d)(?::?(?<east_minutes>[0-5]\d))?"
    r"(?: [a-z]{3,4}| \([a-z ]+\))?)?"
)
_OPTIONAL_CLOCK = rf"(?:(?:[t:_-]|,? +(?:@ |at |--? )?){_CLOCK}{_ZONE})?"
#: The first that fits a cell is taken. Of `left` and `right`, either may be the day.
_SPELLINGS = [
    f"^{pattern}$".replace(r"\d", "[0-9]")
    for pattern in (
        rf"(?<year>\d{{4}})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?){_OPTIONAL_CLOCK}",  # 2024-03-01
        rf"(?<left>\d\d?)(?<mark>[-/.]) ?(?<right>\d\d?)[-/.] ?{_YEAR}{_OPTIONAL_CLOCK}",  # 01/03/2024
        rf"{_DAY} {_MONTH} +{_CLOCK}{_ZONE}",  # 1 Mar 10:00
        rf"{_DAY}[-/ ]?{_MONTH}(?:[-/ ]|, )?{_YEAR}{_OPTIONAL_CLOCK}",  # 01-Mar-2024
        rf"{_MONTH} +{_DAY} +{_CLOCK}{_ZONE}(?: (?<year>\d{{4}}))?",  # Mar 1 10:00:00 2024
        rf"{_MONTH}[-/ ] *{_DAY}(?:[-/]|,? +){_YEAR}{_OPTIONAL_CLOCK}",  # March 1, 2024
        rf"(?<year>\d{{4}})[-/ ]{_MONTH}[-/ ] *{_DAY}{_OPTIONAL_CLOCK}",  # 2024 Mar 1
        r"(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)"  # 20240301-9:5:0:7, in which no field is padded
        r"-(?<hour>\d\d?):(?<minute>\d\d?):(?<second>\d\d?):(?<millisecond>\d{1,3})",
        r"(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)"  # 20240301T1000
        rf"(?:[t _-]?(?<hour>\d\d):?(?<minute>\d\d)(?::?(?<second>\d\d){_FRACTION})?{_ZONE})?",
        r"(?<year>\d\d)(?<month>[01]\d)(?<day>[0-3]\d)"  # 240301 100000, and MySQL's 240301  9:00:00
        rf" +(?<hour>\d\d?):?(?<minute>\d\d):?(?<second>\d\d){_FRACTION}",
        rf"(?<month>\d\d)/(?<day>\d\d)-{_CLOCK}",  # Snort's
        r"(?<month>[01]\d)[-/.]?(?<day>[0-3]\d)"  # logcat's 03-01 10:00:00, and klog's 0301 10:00:00
        rf" (?<hour>\d\d?):(?<minute>\d\d):(?<second>\d\d){_FRACTION}",
        rf"(?<year>\d{{4}})-?w(?<week>\d\d)(?:-?(?<weekday>[1-7]){_OPTIONAL_CLOCK})?",  # 2024-W09-5
    )
]
_FIELD = re.compile(r"\(\?<(\w+)>")
_FIELDS = _FIELD.findall("".join(_SPELLINGS))
_ANY_SPELLING = _FIELD.sub("(?:", "|".join(_SPELLINGS))


@cellwise
def has_known_spelling(text: pl.Series) -> pl.Series:
    """Return for each cell whether `candidate_times` has a row for it."""
    is_known = _tidied(pl.first()).str.contains(_ANY_SPELLING)
    return text.to_frame().select(is_known).to_series()


def candidate_times(text: pl.Series, options: ReadOptions) -> pl.LazyFrame:
    """Return a row for each `text` of a known spelling, with the times that it can mean.

    - `day_first`, `month_first`, `year_first`: the time with its fields in that order, or null if none is.
    - `mark`: the separator of a date such as 01/03/24, whose order is open. It is `short` if its year is.
    - `date`: the day as it is written, if its order is not open.
    - `local`, `yearless`: whether the text names no zone, and no year.
    """
    month_by_name = pl.col("name").replace_strict(_MONTHS, range(1, 13), default=None, return_dtype=pl.Int64)
    month = pl.coalesce(_integer("month"), month_by_name)
    has_short_year = pl.col("year").str.len_bytes() == 2
    written_year = pl.when(has_short_year).then(_full_year(_integer("year"))).otherwise(_integer("year"))
    year = written_year.fill_null(_assumed_year(month, _integer("day"), options))
    minutes_east = _minutes_east()
    clock = _time_since_midnight(minutes_east)

    week_text = pl.format("{}-{}-{}", "year", "week", pl.col("weekday").fill_null("1"))
    by_week = week_text.str.to_date("%G-%V-%u", strict=False).cast(_TIME) + clock
    # With the year first, the field that was matched as the year is the day.
    reversed_date = _date(_full_year(_integer("left")), _integer("right"), _integer("year"))
    may_be_reversed = has_short_year & (pl.col("left").str.len_bytes() == 2)
    year_first = pl.when(may_be_reversed).then(reversed_date.cast(_TIME) + clock)

    def time_with(day_field: str, month_field: str) -> pl.Expr:
        date = _date(year, pl.coalesce(month, _integer(month_field)), pl.coalesce("day", day_field))
        year_last = date.cast(_TIME) + clock
        return pl.coalesce(year_first if options.year_first else None, year_last, by_week)

    return _fields(text).select(
        "text",
        "mark",
        day_first=time_with(day_field="left", month_field="right"),
        month_first=time_with(day_field="right", month_field="left"),
        year_first=year_first,
        short=has_short_year & pl.col("mark").is_not_null(),
        date=_date(year, month, pl.col("day")),
        local=minutes_east.is_null(),
        yearless=pl.col("year").is_null(),
    )


def for_each_cell(text: pl.Series, candidates: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each cell: that of the `candidates`, which are of distinct cells, or else nulls."""
    return text.to_frame("text").join(candidates, on="text", how="left", maintain_order="left")


def _fields(text: pl.Series) -> pl.LazyFrame:
    """Return each `text` that fits a spelling, with a column for each of the patterns' named groups."""
    unmatched = pl.DataFrame({"text": text}).with_columns(cell=_tidied(pl.col("text")))
    matched = [pl.DataFrame(schema=dict.fromkeys(["text", *_FIELDS], pl.String))]
    for pattern in _SPELLINGS:
        if unmatched.is_empty():
            break
        fits = unmatched["cell"].str.contains(pattern)
        if not fits.any():
            continue
        groups = pl.col("cell").str.extract_groups(pattern).struct.unnest()
        matched.append(unmatched.filter(fits).select("text", groups))
        unmatched = unmatched.filter(~fits)
    return pl.concat(matched, how="diagonal").lazy()


def _tidied(text: pl.Expr) -> pl.Expr:
    """Return the text as the patterns take it: in lower case, and without brackets or a weekday."""
    cell = text.str.strip_chars(" \t\r\n[]\"'").str.to_lowercase()
    cell = cell.str.replace(_WEEKDAY, "")
    cell = cell.str.replace_all("[\u00a0\u202f\t]", " ")
    return cell.str.replace(r"\[[a-z/_]+$", "")  # as in +01:00[Europe/Prague]


def _integer(field: str) -> pl.Expr:
    return pl.col(field).cast(pl.Int64)


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Return the date, or null if the calendar has none such."""
    return pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)


def _minutes_east() -> pl.Expr:
    """Return the offset from UTC that is written or named, or null if there is none."""
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    written = (_integer("east") * 60 + _integer("east_minutes").fill_null(0)) * sign
    named = pl.col("zone").replace_strict(ZONE_MINUTES, default=None, return_dtype=pl.Int64)
    return pl.coalesce(written, named)


def _time_since_midnight(minutes_east: pl.Expr) -> pl.Expr:
    """Return the duration from the written date's midnight in UTC, or null if no clock shows that time."""
    hour = _integer("hour").fill_null(0)
    is_twelve_hour = pl.col("half").is_not_null() & (hour <= 12)
    start_of_half = pl.when(pl.col("half") == "p").then(12).otherwise(0)
    hour = pl.when(is_twelve_hour).then(hour % 12 + start_of_half).otherwise(hour)
    minute = _integer("minute").fill_null(0)
    second = _integer("second").fill_null(0)
    fraction = pl.coalesce("fraction", pl.col("millisecond").str.pad_start(3, "0"))
    microsecond = fraction.str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)

    minutes = hour * 60 + minute - minutes_east.fill_null(0)
    microseconds = (minutes * 60 + second) * 1_000_000 + microsecond
    is_valid = (hour < 24) & (minute < 60) & (second <= 60)  # 60 is a leap second
    return pl.when(is_valid).then(microseconds).cast(pl.Duration("us"))


def _full_year(short_year: pl.Expr) -> pl.Expr:
    return _FIRST_SHORT_YEAR + (short_year - _FIRST_SHORT_YEAR) % 100


def _assumed_year(month: pl.Expr, day: pl.Expr, options: ReadOptions) -> pl.Expr:
    """Return the option `year`, or the next for a day that comes before `year_start` in the calendar."""
    year = options.year or LEAP_YEAR
    start = int((options.year_start or "01-01").replace("-", ""))
    is_before_start = month * 100 + day < start
    # Without a month and a day, the year stays null.
    return pl.when(is_before_start).then(year + 1).when(~is_before_start).then(year).cast(pl.Int64)
