"""Messages about logs of one event to a line."""

from shark_engine.problem import warning


@warning("plain_lines")
def plain_lines() -> str:
    return "No format fits, so each line is a `message`. Set `delimiter` if it is a table."


@warning("stray_lines")
def stray_lines(*, count: int, line: int, first: str) -> str:
    return (
        f"{count} line(s) have no syslog header and fill only `message`. The first is line {line}: {first!r}."
    )


@warning("skipped_lines")
def records_without_flow(*, count: int, lost: int) -> str:
    words = f"{count - lost} NODATA and {lost} SKIPDATA record(s) are not flows and were skipped."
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
    return f"{count} line(s) are not {expected} and were skipped. The first is line {line}: {first!r}."
