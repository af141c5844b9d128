"""The spellings of a time in words and digits, and the moments that each can mean."""

import polars as pl

from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.zones import ZONE_MINUTES

#: The year of times that name none, until theirs is settled. Every date exists in it.
LEAP_YEAR = 2000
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
_THEN = rf"(?:(?:[t:_-]|,? +(?:@ |at |- )?){_CLOCK}{_ZONE})?"
_SPELLINGS = [
    f"^{pattern}$".replace(r"\d", "[0-9]")
    for pattern in (
        rf"(?<year>\d{{4}})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?){_THEN}",
        rf"(?<left>\d\d?)(?<mark>[-/.]) ?(?<right>\d\d?)[-/.] ?{_YEAR}{_THEN}",
        rf"{_DAY} {_MONTH} +{_CLOCK}{_ZONE}",
        rf"{_DAY}[-/ ]?{_MONTH}(?:[-/ ]|, )?{_YEAR}{_THEN}",
        rf"{_MONTH} +{_DAY} +{_CLOCK}{_ZONE}(?: (?<year>\d{{4}}))?",
        rf"{_MONTH}[-/ ] *{_DAY}(?:[-/]|,? +){_YEAR}{_THEN}",
        rf"(?<year>\d{{4}})[-/ ]{_MONTH}[-/ ] *{_DAY}{_THEN}",
        r"(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)"
        rf"(?:[t _-]?(?<hour>\d\d):?(?<minute>\d\d)(?::?(?<second>\d\d){_FRACTION})?{_ZONE})?",
        rf"(?<month>\d\d)/(?<day>\d\d)-{_CLOCK}",  # Snort's
        rf"(?<year>\d{{4}})-?w(?<week>\d\d)(?:-?(?<weekday>[1-7]){_THEN})?",
    )
]


def readings(text: pl.Series, options: ReadOptions) -> pl.LazyFrame:
    """Return, for each text of a known spelling, its time with the day, the month and the year first."""
    cell = pl.col("text").str.strip_chars(" \t\r\n[]\"'").str.to_lowercase().str.replace(_WEEKDAY, "")
    cell = cell.str.replace_all("[\u00a0\u202f\t]", " ").str.replace(r"\[[a-z/_]+$", "")
    rest = pl.DataFrame({"text": text}).with_columns(cell=cell)
    found = []
    for pattern in _SPELLINGS:
        fits = rest["cell"].str.contains(pattern)
        groups = pl.col("cell").str.extract_groups(pattern).struct.unnest()
        found.append(rest.filter(fits).select("text", groups))
        rest = rest.filter(~fits)

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64)

    hour = part("hour").fill_null(0)
    half = pl.col("half")
    named = pl.col("name").replace_strict(_MONTHS, range(1, 13), default=None, return_dtype=pl.Int64)
    month = pl.coalesce(part("month"), named)
    is_short = pl.col("year").str.len_bytes() == 2
    year = pl.when(is_short).then(_in_full(part("year"))).otherwise(part("year"))
    year = year.fill_null(_unnamed_year(month, part("day"), options))
    hour = pl.when(half.is_not_null() & (hour <= 12)).then(hour % 12 + (half == "p") * 12).otherwise(hour)
    minute, second = part("minute").fill_null(0), part("second").fill_null(0)
    east = pl.coalesce(
        (part("east") * 60 + part("east_minutes").fill_null(0))
        * pl.when(pl.col("sign") == "-").then(-1).otherwise(1),
        pl.col("zone").replace_strict(ZONE_MINUTES, default=None, return_dtype=pl.Int64),
    )
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    clock = ((hour * 60 + minute - east.fill_null(0)) * 60 + second) * 1_000_000 + micros
    clock = pl.when(hour < 24, minute < 60, second <= 60).then(clock).cast(pl.Duration("us"))

    def time(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        date = pl.format("{}-{}-{}", year, month, day)
        return date.str.to_date("%Y-%m-%d", strict=False).cast(_TIME) + clock

    week_date = pl.format("{}-{}-{}", "year", "week", pl.col("weekday").fill_null("1"))
    in_week = week_date.str.to_date("%G-%V-%u", strict=False).cast(_TIME) + clock
    year_first = pl.when(is_short, pl.col("left").str.len_bytes() == 2).then(
        time(_in_full(part("left")), part("right"), part("year"))
    )

    def in_order(day_field: str, month_field: str) -> pl.Expr:
        year_last = time(year, pl.coalesce(month, part(month_field)), pl.coalesce("day", day_field))
        return pl.coalesce(year_first if options.year_first else None, year_last, in_week)

    return (
        pl.concat(found, how="diagonal")
        .lazy()
        .select(
            "text",
            "mark",
            day_first=in_order("left", "right"),
            month_first=in_order("right", "left"),
            year_first=year_first,
            short=is_short & pl.col("mark").is_not_null(),
            date=pl.format("{}-{}-{}", year, month, "day").str.to_date("%Y-%m-%d", strict=False),
            local=east.is_null(),
            yearless=pl.col("year").is_null(),
        )
    )


def _in_full(year: pl.Expr) -> pl.Expr:
    """Return a year of two digits as one of 1969 to 2068, as POSIX does."""
    return (year + 31) % 100 + 1969


def _unnamed_year(month: pl.Expr, day: pl.Expr, options: ReadOptions) -> pl.Expr:
    """Return `year`, or the next for a day that comes before `year_start` in the calendar."""
    start = int((options.year_start or "01-01").replace("-", ""))
    return (options.year or LEAP_YEAR) + (month * 100 + day < start).cast(pl.Int64)
