"""Times that are written as numbers: Unix time in any unit, Windows file times and spreadsheet days."""

import polars as pl

#: A spreadsheet's days from 2000 to 2039.
SERIAL_DATES = (36_526, 51_136)
_SERIAL_DATE_OF_1970 = 25_569
_MILLISECONDS_A_DAY = 86_400_000
#: Windows counts tenths of a microsecond since 1601. These are 1981 to 2108.
FILE_TIMES = (1.2e17, 1.6e17)
_MICROSECONDS_1601_TO_1970 = 11_644_473_600 * 10**6
#: The start of 1900. A number below it is no epoch time.
_EARLIEST_MICROSECONDS = -2_208_988_800 * 10**6

# A number is in the first unit whose limit it is below. The first three limits are all in the year 5138.
_SECONDS_LIMIT = 1e11
_MILLISECONDS_LIMIT = 1e14
_MICROSECONDS_LIMIT = 1e17
_NANOSECONDS_LIMIT = 2.0**63
#: A smaller number would be a time before March 1973, so it is more likely to be seconds into a capture.
_ELAPSED_SECONDS_LIMIT = 1e8

# 20240102 and 20240102101112 are dates, not moments of 1970 and 2611.
_COMPACT_DATES = (19700101, 20991231)
_COMPACT_TIMES = (1.97e13, 2.1e13)
_JSON_DATE = r"^/Date\((-?[0-9]+)(?:[-+][0-9]{4})?\)/$"  # .NET's, in epoch milliseconds


def read_epochs(column: pl.Series, *, may_guess: bool) -> tuple[pl.Series, pl.Series]:
    """Return the times of the cells that are epoch numbers, and which cells stand for "never".

    Only with `may_guess` can the other cells show that 0 is a time.
    """
    source = _without_wrapping(column) if column.dtype == pl.String else column
    floats = source.cast(pl.Float64, strict=False)
    if floats.count() == 0:
        return floats.cast(pl.Datetime("us")), floats.is_not_null()

    date_rows = _compact_date_rows(floats)
    zero_is_a_time = may_guess and date_rows.is_empty() and _are_elapsed_seconds(floats)
    never_values = [-1.0] if zero_is_a_time else [-1.0, 0.0]
    is_never = (floats.is_in(never_values) | ~floats.is_finite()).fill_null(False)

    # A float would lose the last digits of a long integer.
    integers = pl.lit(None, pl.Int64) if column.dtype.is_float() else source.cast(pl.Int64, strict=False)
    numbers = pl.DataFrame({"float": floats}).with_columns(integer=integers)
    microseconds = _microseconds(pl.col("float"), pl.col("integer"), _are_serial_dates(floats))
    is_time = ~is_never & (microseconds >= _EARLIEST_MICROSECONDS)
    times = numbers.select(pl.when(is_time).then(microseconds).cast(pl.Datetime("us"))).to_series()
    return times.scatter(date_rows, None), is_never


def _without_wrapping(text: pl.Series) -> pl.Series:
    """Return the cells without padding, and with only the number of a /Date(...)/."""
    text = text.str.strip_chars()
    if text.str.ends_with(")/").any():
        return text.str.extract(_JSON_DATE).fill_null(text)
    return text


def _compact_date_rows(floats: pl.Series) -> pl.Series:
    """Return the rows whose digits spell a date, as 20240102 does."""
    rows = (floats.is_between(*_COMPACT_DATES) | floats.is_between(*_COMPACT_TIMES)).arg_true()
    digits = floats.gather(rows).cast(pl.String).str.strip_suffix(".0")
    dates = digits.str.pad_end(len("YYYYMMDDhhmmss"), "0").str.to_datetime("%Y%m%d%H%M%S", strict=False)
    return rows.filter(dates.is_not_null())


def _are_elapsed_seconds(floats: pl.Series) -> bool:
    """Return whether the numbers count from the start of a capture, so that 0 is its first moment."""
    has_small = ((floats > 0) & (floats < _ELAPSED_SECONDS_LIMIT)).any()
    return has_small and not floats.is_between(_ELAPSED_SECONDS_LIMIT, _NANOSECONDS_LIMIT).any()


def _are_serial_dates(floats: pl.Series) -> bool:
    return floats.filter(floats > 0).is_between(*SERIAL_DATES).all() and not (floats == 0).any()


def _microseconds(number: pl.Expr, integer: pl.Expr, are_serial_dates: bool) -> pl.Expr:
    """Return the microseconds since 1970, with each number in the unit that its size suggests."""
    size = number.abs()
    whole = pl.coalesce(integer, number.cast(pl.Int64, strict=False))
    scale = pl.when(size < _SECONDS_LIMIT).then(1_000_000)
    factor = scale.when(size < _MILLISECONDS_LIMIT).then(1000).otherwise(1)
    serial_milliseconds = _rounded((number - _SERIAL_DATE_OF_1970) * _MILLISECONDS_A_DAY)
    return (
        pl.when(pl.lit(are_serial_dates) & (number > 0))
        .then(serial_milliseconds * 1000)
        .when(number.is_between(*FILE_TIMES))
        .then(whole // 10 - _MICROSECONDS_1601_TO_1970)
        .when(size < _MICROSECONDS_LIMIT)
        .then(pl.coalesce(integer * factor, _rounded(number * factor)))
        .when(size < _NANOSECONDS_LIMIT)
        .then(whole // 1000)
    )


def _rounded(number: pl.Expr) -> pl.Expr:
    return number.round().cast(pl.Int64, strict=False)
