"""Messages about delimited text and its headers."""

from shark_engine.errors import InputError, error
from shark_engine.problem import warning


@warning("unnamed_columns")
def rows_wider_than_header(*, count: int) -> str:
    return f"The rows have {count} more cell(s) than the header, so the last column(s) got a number."


@warning("skipped_lines")
def remarks_skipped(*, count: int, first: str) -> str:
    return f"{count} title(s) or remark(s) were skipped. The first is {first!r}."


@warning("skipped_lines")
def notes_skipped(*, count: int, line: int, first: str) -> str:
    return (
        f"{count} line(s) of titles, units, comments or footers were skipped. The first is line {line}: "
        f"{first!r}."
    )


@warning("long_rows")
def long_rows(*, count: int, line: int, last_column: str) -> str:
    return (
        f"{count} row(s) have more cells than the header, first on line {line}. The extra cells were kept "
        f"as part of the last column, {last_column!r}."
    )


@warning("blank_rows")
def blank_rows(*, count: int) -> str:
    return f"{count} blank row(s) were skipped."


@warning("repeated_header")
def repeated_header(*, count: int) -> str:
    return f"{count} repeat(s) of the header were skipped."


@warning("header_guessed")
def header_guessed() -> str:
    return "The first row holds numbers but was read as a header. Set `header` to false if it is data."


@warning("no_header")
def no_header() -> str:
    return (
        "The first row was read as data, so the columns are column_1, column_2 and so on. Name them with "
        "`column_names`, or set `header` to true."
    )


@warning("unnamed_columns")
def too_few_names(*, count: int, width: int) -> str:
    return f"`column_names` names only the first {width - count} of {width} columns."


@warning("renamed_columns")
def renamed_columns(*, count: int, examples: list[list[str]]) -> str:
    shown = ", ".join(f"{old!r} is now {new!r}" for old, new in examples)
    return f"{count} column name(s) were trimmed or made unique, for example: {shown}."


@warning("skipped_lines")
def titles_skipped(*, count: int) -> str:
    return f"{count} line(s) above the first table were skipped."


@warning("stacked_tables")
def stacked_tables(*, count: int, line: int) -> str:
    return (
        f"The file holds {count} tables, the second from line {line}. They were stacked by column name, "
        "and a cell that a table lacks counts as missing."
    )


@warning("skipped_tables")
def skipped_tables(*, count: int, rows: int, line: int, first: str) -> str:
    return (
        f"The file holds several tables. {count} with other columns and {rows:,} row(s) were skipped, the "
        f"first at line {line}: {first!r}. To cluster one, send it alone."
    )


@warning("skipped_lines")
def totals_skipped(*, count: int, first: str) -> str:
    return f"{count} line(s) of totals or their headings were skipped. The first is {first!r}."


@error(InputError, "ragged_row")
def ragged_delimited_row(*, line: int, text: str, cells: int, width: int, delimiter: str) -> str:
    return (
        f"Line {line} has {cells} cell(s), but the table has {width} column(s): {text!r}. Give every row "
        f"the same number of cells and quote any that holds {delimiter!r}, or set `delimiter`."
    )
