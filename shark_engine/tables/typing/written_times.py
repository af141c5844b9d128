"""Times that are written in words and digits, and whether their day or their month comes first."""

import polars as pl

from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.cells import QUOTED_CHARACTERS
from shark_engine.tables.typing.cellwise import cellwise, contains
from shark_engine.tables.typing.shortcuts import unique
from shark_engine.tables.typing.time_spellings import LEAP_YEAR, candidate_times, for_each_cell
from shark_engine.tables.typing.zones import to_utc

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,9})?"
_ISO_OFFSET = r"(Z|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])$"
_ISO_FORMAT = "%Y-%m-%dT%H:%M:%S%.f"


def read_written_times(
    name: str, text: pl.Series, options: ReadOptions, *, may_guess: bool
) -> tuple[pl.Series, list[Problem], bool | None]:
    """Return the times in UTC, the warnings about column `name`, and whether the day comes first."""
    # Plain RFC 3339 skips the patterns of other spellings, which are several times slower.
    is_zoned_iso = contains(text, _ISO + _ISO_OFFSET)
    is_local_iso = contains(text, _ISO + "$")
    rows = pl.DataFrame({"text": text}).with_row_index("row")
    parts = [rows.filter(is_local_iso).with_columns(time=_iso_time(_ISO_FORMAT), local=True)]
    if is_zoned_iso.any():
        zoned_time = _iso_time(_ISO_FORMAT + "%#z").dt.replace_time_zone(None)
        parts.append(rows.filter(is_zoned_iso).with_columns(time=zoned_time, local=False))
    warnings: list[Problem] = []
    day_first = None
    other_rows = rows.filter(~is_zoned_iso & ~is_local_iso)
    if not other_rows.is_empty():
        other_rows, warnings, day_first = _read_other_spellings(name, other_rows, options, may_guess)
        parts.append(other_rows)

    read = pl.concat([part.select("row", "text", "time", "local") for part in parts]).drop_nulls("time")
    values = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True)
    values = values.scatter(read["row"], read["time"])
    local = read.filter("local")
    if options.written_zone or options.time_zone:
        local = local.sort("row")  # the order tells the two passes of a repeated hour apart
        values = values.scatter(local["row"], local_to_utc(local["time"], options))
    elif not local.is_empty():
        warnings.append(in_cells.time_zone_assumed(column=name, count=len(local), first=first_text(local)))
    return values, warnings, day_first


def local_to_utc(local: pl.Series, options: ReadOptions) -> pl.Series:
    """Return times that name no zone in UTC, from the zone that the options give them."""
    zone = options.written_zone or options.time_zone
    return to_utc(local, zone, by_order=options.repeated_hour == "by_order")


def first_text(rows: pl.DataFrame) -> str:
    """Return the `text` of the first row, as a warning quotes it."""
    text: str = rows["text"][0]
    return text[:QUOTED_CHARACTERS]


def _iso_time(format: str) -> pl.Expr:
    text = pl.col("text").str.replace(" ", "T", literal=True)
    return text.str.to_datetime(format, time_unit="us", strict=False, cache=False)


def _read_other_spellings(
    name: str, rows: pl.DataFrame, options: ReadOptions, may_guess: bool
) -> tuple[pl.DataFrame, list[Problem], bool | None]:
    """Return the rows of a known spelling with their `time`, the warnings, and whether the day is first."""
    distinct = unique(rows["text"], maintain_order=True)
    candidates = _candidates(distinct, options.year, options.year_start, options.year_first)
    candidates = candidates.drop_nulls("local")
    day_first = options.day_first
    warnings: list[Problem] = []
    if may_guess:
        day_first, warnings = _decide_day_first(name, candidates, options)
    times = candidates.select("text", "local", "yearless", time=_chosen_time(day_first))
    rows = rows.join(times, on="text", maintain_order="left")
    yearless = rows.filter("yearless", pl.col("time").is_not_null())
    if options.year is None and not yearless.is_empty():
        first = first_text(yearless)
        warnings.append(
            in_cells.yearless_times(column=name, count=len(yearless), first=first, year=LEAP_YEAR)
        )
    return rows, warnings, day_first


@cellwise
def _candidates(
    text: pl.Series, year: int | None, year_start: str | None, year_first: bool | None
) -> pl.DataFrame:
    """Return each distinct cell's `candidate_times`, which are null if it has no known spelling."""
    options = ReadOptions.model_construct(year=year, year_start=year_start, year_first=year_first)
    return for_each_cell(text, candidate_times(text, options).drop("date", "year_first").collect())


def _chosen_time(day_first: bool | None) -> pl.Expr:
    """Return the candidate in that order, or in the other if only that date exists.

    If nothing is said, the day comes first in a date with dots.
    """
    is_day_first = (pl.col("mark") == ".") if day_first is None else pl.lit(day_first)
    return pl.coalesce(pl.when(is_day_first).then("day_first"), "month_first", "day_first")


def _decide_day_first(
    name: str, candidates: pl.DataFrame, options: ReadOptions
) -> tuple[bool | None, list[Problem]]:
    """Return whether the day comes first, and a warning if the cells do not show it."""
    by_day = pl.col("day_first")
    by_month = pl.col("month_first")
    dates = candidates.filter(pl.col("mark").is_not_null(), by_day.is_not_null() | by_month.is_not_null())
    if options.year_first:
        dates = dates.filter(~pl.col("short"))
    if dates.is_empty():
        return None, []
    if options.day_first is not None:
        return options.day_first, []

    # A date that exists in one order only is a vote for that order.
    day_votes = dates["month_first"].null_count()
    month_votes = dates["day_first"].null_count()
    if day_votes != month_votes:
        day_first = day_votes > month_votes
        if min(day_votes, month_votes) == 0:
            return day_first, []
    elif (dates["mark"] == ".").all():
        day_first = True
    else:
        is_shorter_by_day = by_day.max() - by_day.min() < by_month.max() - by_month.min()
        day_first = candidates.select(is_shorter_by_day).item()

    ambiguous = dates.filter(by_day != by_month)
    if ambiguous.is_empty():
        return day_first, []
    return day_first, [in_cells.ambiguous_day(column=name, first=first_text(ambiguous), day_first=day_first)]
