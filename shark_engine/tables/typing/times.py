"""How a column is read as times: epoch numbers, RFC 3339, and the spellings of logs."""

from datetime import datetime
from typing import NamedTuple

import polars as pl

from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.time_spellings import LEAP_YEAR, readings
from shark_engine.tables.typing.zones import to_utc

_TIME = pl.Datetime("us")
_EARLIEST = -2_208_988_800 * 10**6  # 1900: a number below it is no epoch time
JSON_DATE = r"^/Date\((-?[0-9]+)(?:[-+][0-9]{4})?\)/$"  # .NET's, in epoch milliseconds
SERIAL_DATES, _SERIAL_1970 = (36_526, 51_136), 25_569  # a spreadsheet's days: 2000 to 2039
FILE_TIMES = 1.2e17, 1.6e17  # Windows counts tenths of a microsecond since 1601: 1981 to 2108

_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,9})?"
_ISO_OFFSET = r"(Z|[+-]([01][0-9]|2[0-3]):?[0-5][0-9])$"


class Times(NamedTuple):
    values: pl.Series  # Datetime("us"), naive UTC, null where missing or unreadable
    warnings: list[Problem]
    day_first: bool | None  # given, shown by the values or assumed; None where it does not matter


def read_times(column: pl.Series, options: ReadOptions) -> Times:
    """The column as times, with a warning for each thing that had to be assumed."""
    times = _read(column, options, together=True)
    return times._replace(values=_real(times.values).alias(column.name))


def read_each_time(column: pl.Series, options: ReadOptions) -> pl.Series:
    """Return times of which nothing is guessed: 0 is "never", and the options say how dates are written."""
    return _read(column, options, together=False).values.alias(column.name)


def rfc3339(times: pl.Series) -> pl.Series:
    """Text that ends in Z, with a fraction only where there is one."""
    return times.alias("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ").alias(times.name)


def _real(times: pl.Series) -> pl.Series:
    """Programs write the years 1 and 9999 for "never", and Python has none beyond them."""
    return times.set(~times.is_between(datetime(2, 1, 1), datetime(9998, 12, 31)).fill_null(True), None)


def _read(column: pl.Series, options: ReadOptions, together: bool) -> Times:
    name, column = column.name, column.alias("cell")  # Polars takes a name such as ^a.*$ for a pattern
    if column.dtype in (pl.Datetime, pl.Date):
        if getattr(column.dtype, "time_zone", None):
            return Times(
                column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(_TIME, strict=False),
                [],
                None,
            )
        return Times(_in_utc(column.cast(_TIME, strict=False), options), [], None)
    if column.dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Decimal, pl.Boolean, pl.Null):
        column = column.cast(pl.String)
    values = pl.repeat(None, len(column), dtype=_TIME, eager=True)
    if column.dtype != pl.String and not column.dtype.is_numeric():
        return Times(values, _unreadable(name, column, column.is_not_null().arg_true()), None)

    column = cells.without(column, options.markers(name))
    values, never = _epochs(column, together)
    rows = (values.is_null() & column.is_not_null() & ~never).arg_true()
    if rows.is_empty():
        return Times(values, [], None)
    written = _written(name, column.gather(rows).cast(pl.String).str.strip_suffix(".0"), options, together)
    values = values.scatter(rows, written.values)
    rows = rows.filter(written.values.is_null())
    rows = rows.filter(~cells.is_missing(column.gather(rows).cast(pl.String)))
    return Times(values, written.warnings + _unreadable(name, column, rows), written.day_first)


def _epochs(column: pl.Series, together: bool) -> tuple[pl.Series, pl.Series]:
    """The cells that are epoch numbers, each in the unit that its size suggests, and those for "never"."""
    source = column.str.strip_chars() if column.dtype == pl.String else column
    if source.dtype == pl.String and source.str.ends_with(")/").any():
        source = source.str.extract(JSON_DATE).fill_null(source)
    real = source.cast(pl.Float64, strict=False)
    if not real.count():
        return real.cast(_TIME), real.is_not_null()
    exact = pl.lit(None, pl.Int64) if column.dtype.is_float() else source.cast(pl.Int64, strict=False)
    numbers = pl.DataFrame({"real": real}).with_columns(whole=exact)
    number, whole = pl.col("real"), pl.col("whole")
    size = number.abs()
    serial = real.filter(real > 0).is_between(*SERIAL_DATES).all() and not (real == 0).any()
    scale = pl.when(size < 1e11).then(1_000_000).when(size < 1e14).then(1000).otherwise(1)
    micros = (
        pl.when(pl.lit(serial) & (number > 0))
        .then(((number - _SERIAL_1970) * 86_400_000).round().cast(pl.Int64, strict=False) * 1000)
        .when(number.is_between(*FILE_TIMES))
        .then(pl.coalesce(whole, number.cast(pl.Int64, strict=False)) // 10 - 11_644_473_600 * 10**6)
        .when(size < 1e17)
        .then(pl.coalesce(whole * scale, (number * scale).round().cast(pl.Int64, strict=False)))
        .when(size < 2.0**63)
        .then(pl.coalesce(whole, number.cast(pl.Int64, strict=False)) // 1000)
    )
    # 20240102 and 20240102101112 are dates, not moments of 1970 and 2611.
    dated = (real.is_between(19700101, 20991231) | real.is_between(1.97e13, 2.1e13)).arg_true()
    digits = real.gather(dated).cast(pl.String).str.strip_suffix(".0").str.pad_end(14, "0")
    dated = dated.filter(digits.str.to_datetime("%Y%m%d%H%M%S", strict=False).is_not_null())
    # Among the seconds since a capture began, 0 is its first moment.
    from_zero = together and ((real > 0) & (real < 1e8)).any() and not (real.is_between(1e8, 2.0**63)).any()
    never = real.is_in([-1.0] if from_zero and dated.is_empty() else [-1.0, 0.0]) | ~real.is_finite()
    never = never.fill_null(False)
    time = pl.when(~never & (micros >= _EARLIEST)).then(micros).cast(_TIME)
    return numbers.select(time).to_series().scatter(dated, None), never


def _written(name: str, text: pl.Series, options: ReadOptions, together: bool) -> Times:
    """Dates in words and digits. Plain RFC 3339 skips the patterns, which are several times slower."""
    zoned = text.str.contains(_ISO + _ISO_OFFSET)
    plain = text.str.contains(_ISO + "$")
    rows = pl.DataFrame({"text": text}).with_row_index("row")
    iso = pl.col("text").str.replace(" ", "T", literal=True).str
    quick = "%Y-%m-%dT%H:%M:%S%.f"
    utc = iso.to_datetime(quick + "%#z", time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
    parts = [
        rows.filter(zoned).with_columns(time=utc, local=False),
        rows.filter(plain).with_columns(
            time=iso.to_datetime(quick, time_unit="us", strict=False, cache=False), local=True
        ),
    ]
    warnings: list[Problem] = []
    day_first = None
    if not (rest := rows.filter(~zoned & ~plain)).is_empty():
        found = readings(rest["text"].unique(maintain_order=True), options)
        spelled = found.drop("date", "year_first").collect()
        day_first, warnings = _order(spelled, options, name) if together else (options.day_first, [])
        spelled = spelled.select("text", "local", "yearless", time=_in_order(day_first))
        parts.append(rest.join(spelled, on="text", maintain_order="left"))
        yearless = parts[-1].filter("yearless", pl.col("time").is_not_null())
        if options.year is None and not yearless.is_empty():
            first = yearless["text"][0][:60]
            warnings.append(
                in_cells.yearless_times(column=name, count=len(yearless), first=first, year=LEAP_YEAR)
            )
    read = pl.concat([part.select("row", "text", "time", "local") for part in parts]).drop_nulls("time")
    values = pl.repeat(None, len(text), dtype=_TIME, eager=True).scatter(read["row"], read["time"])
    local = read.filter("local")
    if options.written_zone or options.time_zone:
        local = local.sort("row")
        values = values.scatter(local["row"], _in_utc(local["time"], options))
    elif not local.is_empty():
        first = local["text"][0][:60]
        warnings.append(in_cells.time_zone_assumed(column=name, count=len(local), first=first))
    return Times(values, warnings, day_first)


def _in_order(day_first: bool | None) -> pl.Expr:
    """A date that exists in one order only is read in that one. Dots, if nothing is said, are day first."""
    chosen = pl.col("mark") == "." if day_first is None else pl.lit(day_first)
    return pl.coalesce(pl.when(chosen).then("day_first"), "month_first", "day_first")


def _order(spelled: pl.DataFrame, options: ReadOptions, name: str) -> tuple[bool | None, list[Problem]]:
    """Whether the day comes first, and a warning if the cells do not show it."""
    day, month = pl.col("day_first"), pl.col("month_first")
    dates = spelled.filter(pl.col("mark").is_not_null(), day.is_not_null() | month.is_not_null())
    if options.year_first:
        dates = dates.filter(~pl.col("short"))
    if dates.is_empty():
        return None, []
    if options.day_first is not None:
        return options.day_first, []
    for_day, for_month = dates["month_first"].null_count(), dates["day_first"].null_count()
    if bool(for_day) != bool(for_month):
        return bool(for_day), []
    if for_day != for_month:
        day_first = for_day > for_month
    elif (dates["mark"] == ".").all():
        day_first = True
    else:
        day_first = spelled.select(day.max() - day.min() < month.max() - month.min()).item()
    if (open_dates := dates.filter(day != month)).is_empty():
        return day_first, []
    return day_first, [
        in_cells.ambiguous_day(column=name, first=open_dates["text"][0][:60], day_first=day_first)
    ]


def _in_utc(local: pl.Series, options: ReadOptions) -> pl.Series:
    zone = options.written_zone or options.time_zone
    return to_utc(local, zone, by_order=options.repeated_hour == "by_order")


def _unreadable(name: str, column: pl.Series, rows: pl.Series) -> list[Problem]:
    if rows.is_empty():
        return []
    first = str(column.gather(rows[:1]).to_list()[0])[:60]
    return [in_cells.unreadable_times(column=name, count=len(rows), first=first, row=int(rows[0]))]
