"""Messages about cells that are read as numbers, booleans or times."""

from shark_engine.errors import InputError, error
from shark_engine.problem import warning
from shark_engine.wording import counted, number_text

_MAX_LISTED_UNITS = 8  # so that the message stays readable


@warning("mixed_column")
def mixed_column(*, column: str, count: int) -> str:
    return (
        f"Column {column!r} was read as text, because it has no number in {counted(count, 'cell')}. List "
        "it in `numeric` to count those as missing."
    )


@warning("unreadable_cells")
def unreadable_numbers(*, column: str, count: int, first: str, row: int) -> str:
    return (
        f"Column {column!r} has no number in {counted(count, 'cell')}, counted as missing. The first is "
        f"{first!r} in row {row} (counting from 0)."
    )


@warning("unreadable_cells")
def unreadable_booleans(*, column: str, count: int, first: str, row: int) -> str:
    return (
        f"Column {column!r} is neither true nor false in {counted(count, 'cell')}, counted as missing. The "
        f"first is {first!r} in row {row} (counting from 0)."
    )


@warning("mixed_units")
def mixed_units(*, column: str, units: list[str]) -> str:
    listed = ", ".join(repr(unit) for unit in units[:_MAX_LISTED_UNITS])
    return (
        f"Column {column!r} mixes {listed}, which cannot be added up, so it is not read as numbers. "
        "Convert it to one currency or unit."
    )


@warning("decimal_guessed")
def decimal_guessed(*, column: str, count: int, first: str, value: float) -> str:
    return (
        f"In column {column!r}, {first!r} was read as {number_text(value)}. Set `decimal` if that is wrong."
    )


@warning("decimal_guessed")
def comma_read_as_decimal(*, column: str, count: int, first: str) -> str:
    return (
        f"In column {column!r}, {first!r} was read as one number with a decimal comma. Name the column in "
        "`categorical` if it holds several values."
    )


@warning("year_assumed")
def year_assumed(*, column: str, first: str, year: int) -> str:
    return (
        f"Times of column {column!r} name no year, such as {first!r}. The earliest is read as of {year}. "
        "Give `year` to settle it."
    )


@warning("years_overlap")
def years_overlap(*, column: str) -> str:
    return (
        f"Times of column {column!r} name no year and run for more than one, so days of different years "
        "are taken for the same. Send at most twelve months to a job."
    )


@warning("ambiguous_date")
def ambiguous_year(*, column: str, first: str, year_first: bool) -> str:
    place = "first" if year_first else "last"
    return (
        f"Column {column!r} does not show whether the year comes first or last. {first!r} is read with the "
        f"year {place}. Give `year_first` to settle it."
    )


@warning("ambiguous_date")
def ambiguous_day(*, column: str, first: str, day_first: bool) -> str:
    leading_field = "day" if day_first else "month"
    return (
        f"Column {column!r} does not show whether the day or the month comes first. {first!r} is read with "
        f"the {leading_field} first. Give `day_first` to settle it."
    )


@warning("year_assumed")
def yearless_times(*, column: str, count: int, first: str, year: int) -> str:
    times = counted(count, "time")
    return f"Column {column!r} has {times} without a year, such as {first!r}, read as of {year}."


@warning("time_zone_assumed")
def time_zone_assumed(*, column: str, count: int, first: str) -> str:
    return (
        f"Column {column!r} has {counted(count, 'time')} without a time zone, such as {first!r}, read as "
        "UTC. Give `time_zone` to settle it."
    )


@warning("unreadable_times")
def unreadable_times(*, column: str, count: int, first: str, row: int) -> str:
    return (
        f"Column {column!r} has no time in {counted(count, 'cell')}, counted as missing. The first is "
        f"{first!r} in row {row} (counting from 0). Write them in RFC 3339, list them in `missing_values`, "
        "or give another `time_column`."
    )


@error(InputError, "no_rows")
def table_without_rows(*, has_header: bool) -> str:
    content = "a header but no rows" if has_header else "no rows"
    return f"The data has {content}. Send at least one row of values."


@error(InputError, "ambiguous_number")
def ambiguous_number(*, column: str, first: str) -> str:
    return (
        f"The comma in {first!r} in column {column!r} may mark decimals or thousands. "
        "Set `decimal` to ',' or '.'."
    )


@error(InputError, "unsupported_column")
def unsupported_column(*, column: str, dtype: str) -> str:
    return f"Column {column!r} has type {dtype}. Convert it to numbers or text."


@error(InputError, "unknown_column")
def markers_of_unknown_column(*, column: str, hint: str) -> str:
    return f"`missing_values` names {column!r}, which is not a column.{hint}"
