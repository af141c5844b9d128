"""Messages about filters, derived columns and groups."""

from shark_engine.errors import InputError, error
from shark_engine.problem import warning
from shark_engine.wording import counted


@warning("rows_filtered")
def rows_filtered(*, count: int, total: int, unit: str) -> str:
    return f"{count:,} of {total:,} {unit} do not pass `where` and `exclude`, and have no cluster."


@warning("filter_skipped")
def filter_not_applied(*, column: str) -> str:
    return f"The rows lack {column!r}, so the job's filter was not applied to them."


@warning("absent_column")
def absent_source_column(*, column: str, count: int) -> str:
    return f"The rows lack {column!r}, so it counts as missing in every row."


@warning("filter_skipped")
def filter_not_previewed() -> str:
    return "Nothing in the first part of the file passes the filter, so these are the roles without it."


@warning("windows_omitted")
def windows_omitted(*, count: int, pauses: int, start: str, end: str) -> str:
    return (
        f"Left out {counted(count, 'window')} without events, in {counted(pauses, 'long pause')}. The "
        f"longest is from {start}Z to {end}Z. Exclude stray times, or use a longer `window`."
    )


@error(InputError, "no_rows_match")
def filter_leaves_nothing(*, total: int, unit: str) -> str:
    return (
        f"`where` and `exclude` leave none of the {total:,} {unit}. "
        "Check the values: text is compared with its letter case, and times are written as in RFC 3339."
    )


@error(InputError, "invalid_condition")
def filter_mixes_events_and_groups(*, field: str, column: str, group_column: str) -> str:
    return (
        f"`{field}` ties {group_column!r}, which groups have, to {column!r}, which events have. "
        f"Test the groups by a derived column, such as {column + '.top'!r}."
    )


@error(InputError, "invalid_window")
def window_unreadable(*, window: str, longest_days: int, nearest: str) -> str:
    return (
        f"The window {window!r} is not a whole number and a unit (s, m, h, d or w) "
        f"from 1s to {longest_days}d. Did you mean {nearest!r}?"
    )


@error(InputError, "conflicting_roles")
def grouped_name_taken(*, column: str) -> str:
    return f"Grouping would make two columns named {column!r}. Rename the column, or leave it out."


@error(InputError, "too_few_rows")
def single_group() -> str:
    return "The rows make only 1 group. Group them by other columns, or use a shorter `window`."


@error(InputError, "no_time")
def time_column_without_times(*, column: str, first_cell: str) -> str:
    return f"`time_column` names {column!r}, which holds no time. It starts with {first_cell!r}."


@error(InputError, "no_time")
def window_without_time() -> str:
    return "`window` needs the events' time, and no column looks like one. Name it in `time_column`."


@error(InputError, "no_time")
def time_part_without_dates(*, name: str, column: str, first_cell: str | None) -> str:
    example = "" if first_cell is None else f" It starts with {first_cell!r}."
    return f"{name!r} needs dates in {column!r}, which holds none.{example}"
