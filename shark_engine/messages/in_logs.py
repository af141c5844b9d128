"""Messages about logs."""

from shark_engine.errors import InputError, LimitError, error
from shark_engine.problem import warning
from shark_engine.wording import counted


@warning("plain_lines")
def plain_lines() -> str:
    return "No format fits, so each line is a `message`. Set `delimiter` if it is a table."


@warning("stray_lines")
def stray_lines(*, count: int, lacking: str, line: int, first: str) -> str:
    return (
        f"The file has {counted(count, 'line')} without {lacking}, of which only `message` is "
        f"filled. The first is line {line}: {first!r}."
    )


@warning("long_events")
def long_events(*, count: int, limit: int, line: int) -> str:
    return (
        f"The file has {counted(count, 'event')} of more than {limit:,} lines. The lines past that limit are "
        f"rows of their own, first at line {line}."
    )


@warning("skipped_lines")
def records_without_flow(*, count: int, lost: int) -> str:
    words = f"Skipped {counted(count, 'record')} without a flow: {count - lost} NODATA and {lost} SKIPDATA."
    if lost:
        words += " SKIPDATA means that AWS left some flows out of the log."
    return words


@warning("repeated_header")
def fields_changed(*, count: int) -> str:
    return f"The log has {count + 1} different #Fields lines, whose fields were matched by name."


@warning("repeated_header")
def zeek_logs_joined(*, count: int) -> str:
    return f"The file joins {count + 1} Zeek logs, whose fields were matched by name."


@warning("skipped_lines")
def foreign_lines(*, count: int, expected: str, line: int, first: str) -> str:
    lines = "1 line that is" if count == 1 else f"{count:,} lines that are"
    return f"Skipped {lines} not {expected}. The first is line {line}: {first!r}."


@error(InputError, "empty_file")
def log_empty() -> str:
    return "The file is empty. Send a log with at least one line."


@error(InputError, "invalid_log")
def no_line_fits_format(*, expected: str, line: int, first: str) -> str:
    return f"No line is {expected}. The first is line {line}: {first!r}. Set `format` to another, or omit it."


@error(InputError, "invalid_log")
def pattern_matches_nothing(*, lines: int, sampled: bool, first: str) -> str:
    among = f"the first {lines:,}" if sampled else f"the {lines:,}"
    return f"`pattern` matches no line of {among}. The first is {first!r}."


@error(InputError, "invalid_log")
def pattern_without_text() -> str:
    return "`pattern` reads lines of text, but the file is binary. Omit it."


@error(LimitError, "too_sparse")
def log_too_sparse(*, lines: int, fields: int, limit: int) -> str:
    return (
        f"The {lines:,} lines have at least {fields:,} different fields, and the gaps between them would "
        f"fill more than the limit of {limit:,} bytes. Send one kind of log at a time."
    )


@error(LimitError, "too_many_headers")
def log_headers_too_many(*, headers: int, fields: int) -> str:
    return (
        f"The log has more than {headers:,} different headers, or more than {fields:,} fields in its further "
        "headers. Send one kind of log at a time."
    )


@error(InputError, "no_rows")
def log_without_flows() -> str:
    return "Every record is NODATA or SKIPDATA. Send a log that holds flows."


@error(InputError, "invalid_log")
def w3c_without_fields() -> str:
    return "The log has no #Fields line. Send the whole log."


@error(InputError, "no_rows")
def w3c_without_rows() -> str:
    return "The log has a header but no rows. Send a log that holds events."


@error(InputError, "invalid_log")
def zeek_without_fields(*, line: int) -> str:
    return f"Line {line} has no #fields line above it. Send the whole log."


@error(InputError, "no_rows")
def zeek_without_rows() -> str:
    return "The Zeek log has a header but no rows. Send a log that holds events."


@error(InputError, "ragged_row")
def zeek_row_ragged(*, line: int, cells: int, fields: int) -> str:
    return (
        f"Line {line} has {counted(cells, 'cell')}, but #fields names {fields}. "
        "Mend or remove the line; the log may have been cut short."
    )


@error(LimitError, "too_sparse")
def zeek_logs_too_sparse(*, fields: int, limit: int) -> str:
    return (
        f"The joined logs have {fields:,} different fields, and the table would fill more than the limit of "
        f"{limit:,} bytes. Send one kind of log at a time."
    )
