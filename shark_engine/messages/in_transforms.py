"""Messages about filters, derived columns and groups."""

from shark_engine.problem import warning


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
        f"{count} windows without events are left out, in {pauses} long pause(s). The longest is from "
        f"{start}Z to {end}Z. Exclude stray times, or use a longer `window`."
    )
