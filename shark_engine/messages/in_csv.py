"""Messages about delimited text and its headers."""

from shark_engine.errors import InputError, LimitError, error
from shark_engine.problem import warning
from shark_engine.wording import counted

#: The most characters of a line or a name that a message quotes.
QUOTED_LENGTH = 60


@warning("unnamed_columns")
def rows_wider_than_header(*, count: int) -> str:
    return (
        f"The rows have {counted(count, 'more cell')} than the header. Columns without a name got a number."
    )


@warning("skipped_lines")
def remarks_skipped(*, count: int, first: str) -> str:
    return f"Skipped {counted(count, 'row')} of titles or remarks. The first is {first!r}."


@warning("skipped_lines")
def notes_skipped(*, count: int, line: int, first: str) -> str:
    return (
        f"Skipped {counted(count, 'line')} of titles, units, comments or footers. The first is line "
        f"{line}: {first!r}."
    )


@warning("long_rows")
def long_rows(*, count: int, line: int, last_column: str) -> str:
    return (
        f"The file has {counted(count, 'row')} with more cells than the header, first on line {line}. "
        f"The extra cells were kept as part of the last column, {last_column!r}."
    )


@warning("blank_rows")
def blank_rows(*, count: int) -> str:
    return f"Skipped {counted(count, 'blank row')}."


@warning("repeated_header")
def repeated_header(*, count: int) -> str:
    return f"Skipped {counted(count, 'repeat')} of the header."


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
def renamed_columns(*, count: int, examples: list[list[str]], sent: dict[str, str] | None = None) -> str:
    """`sent` has every old name by its new one, for the exports of rules."""
    shown = ", ".join(f"{old!r} is now {new!r}" for old, new in examples)
    return f"Trimmed or made unique {counted(count, 'column name')}, for example: {shown}."


@warning("skipped_lines")
def titles_skipped(*, count: int) -> str:
    return f"Skipped {counted(count, 'line')} above the first table."


@warning("stacked_tables")
def stacked_tables(*, count: int, line: int) -> str:
    return (
        f"The file holds {count} tables, the second from line {line}. They were stacked by column name, "
        "and a cell that a table lacks counts as missing."
    )


@warning("skipped_tables")
def skipped_tables(*, count: int, rows: int, line: int, first: str) -> str:
    return (
        f"The file holds several tables. Skipped {count} with other columns and {counted(rows, 'row')}, "
        f"the first at line {line}: {first!r}. To cluster one, send it alone."
    )


@warning("skipped_lines")
def totals_skipped(*, count: int, first: str) -> str:
    return f"Skipped {counted(count, 'line')} of totals or their headings. The first is {first!r}."


@error(InputError, "empty_file")
def empty_delimited_file() -> str:
    return "The file is empty. Send a table with at least one row."


@error(InputError, "line_too_long")
def first_line_too_long(*, characters: int) -> str:
    return f"Line 1 has over {characters:,} characters. Send one row per line."


@error(InputError, "invalid_quotes")
def unclosed_quote(*, line: int) -> str:
    return (
        f"Line {line} opens a quote that is not closed at the end of its cell. "
        'Close it, and write a quote inside a quoted cell as "".'
    )


@error(InputError, "ambiguous_delimiter")
def ambiguous_delimiter(*, line: int, text: str) -> str:
    return f"Line {line}, {text!r}, may be one number or two. Set `decimal` or `delimiter` to ','."


@error(InputError, "ragged_row")
def ragged_delimited_row(*, line: int, text: str, cells: int, width: int, delimiter: str) -> str:
    return (
        f"Line {line} has {counted(cells, 'cell')}, but the table has {counted(width, 'column')}: "
        f"{text!r}. Give every row the same number of cells and quote any that holds {delimiter!r}, or set "
        "`delimiter`."
    )


@error(InputError, "columns_reordered")
def header_reordered(*, row: int) -> str:
    return (
        f"Row {row} (counting from 0) repeats the header in another order. "
        "Join only files whose columns are in the same order."
    )


@error(InputError, "columns_reordered")
def another_header_in_piece(*, start: int, stop: int) -> str:
    return (
        f"The file has another header between bytes {start:,} and {stop:,}, and is too large "
        "to be read in one piece. Send each of its tables as a file of its own."
    )


@error(LimitError, "too_many_columns")
def table_too_wide(*, width: int, limit: int) -> str:
    return f"The data has at least {width:,} columns and the limit is {limit:,}. Send fewer columns."


@error(LimitError, "too_many_tables")
def too_many_tables(*, limit: int, line: int) -> str:
    return (
        f"The file holds more than {limit:,} tables, each under its own header. The first one too many "
        f"begins at line {line}. Send fewer, or one table with all the columns."
    )


@error(LimitError, "too_many_tables")
def tables_too_unlike(*, count: int, width: int, gaps: int) -> str:
    return (
        f"The file's {count:,} tables have {width:,} different columns, so stacking them would leave "
        f"{gaps:,} cells empty. Send only the tables that belong together."
    )


@error(InputError, "too_many_names")
def too_many_names(*, names: int, width: int) -> str:
    return f"`column_names` has {names} names, but the data has {counted(width, 'column')}."


@error(InputError, "invalid_arff")
def arff_without_data() -> str:
    return "The ARFF file has no @data line. Check that it was not cut short."


@error(InputError, "invalid_arff")
def invalid_arff_attribute(*, line: int, text: str) -> str:
    return _not_arff(line, text, "a numeric, nominal, string or date attribute")


@error(InputError, "invalid_arff")
def invalid_sparse_arff_row(*, line: int, text: str, width: int) -> str:
    return _not_arff(line, text, f"a sparse row with indexes below {width} and no weight")


@error(InputError, "invalid_arff")
def unclosed_arff_quote(*, line: int, text: str, width: int) -> str:
    return _not_arff(line, text, f"a row of {width} values with closed quotes")


@error(InputError, "ragged_row")
def ragged_arff_row(*, line: int, text: str, cells: int, width: int) -> str:
    return (
        f"Line {line} has {counted(cells, 'value')}, but the file has {counted(width, 'attribute')}: "
        f"{text!r}. Give each row one value per attribute, with ? for a missing one."
    )


def _not_arff(line: int, text: str, wanted: str) -> str:
    return f"Line {line}, {text!r}, is not {wanted}. Correct or remove it."
