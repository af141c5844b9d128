"""Messages about Parquet, NumPy and Excel files."""

from shark_engine.errors import InputError, LimitError, error
from shark_engine.problem import warning


@warning("sheet_guessed")
def sheet_guessed(*, sheet: str, sheets: int) -> str:
    return f"Only sheet {sheet!r} of {sheets} was read. Set `sheet` to read another."


@error(InputError, "corrupt_file")
def binary_file_corrupt(*, expected: str) -> str:
    return f"The file is truncated, corrupt or not {expected}. Save it again, or send it as CSV."


@error(InputError, "unsupported_format")
def npy_pickled() -> str:
    return (
        "The array holds pickled Python objects, which are never loaded. "
        "Save it with a numeric, text or structured dtype."
    )


@error(InputError, "unsupported_format")
def npy_shape_unsupported(*, shape: list[int]) -> str:
    return f"The array has shape {tuple(shape)}. Reshape it to rows and columns."


@error(InputError, "no_rows")
def npy_empty() -> str:
    return "The array is empty. Send at least one row of values."


@error(InputError, "unsupported_column")
def npy_type_unsupported(*, column: str, dtype: str) -> str:
    return f"Column {column!r} has type {dtype}. Convert it to numbers or text."


@error(InputError, "empty_file")
def sheet_empty() -> str:
    return "The sheet is empty. Set `sheet` to one that holds a table."


@error(InputError, "unknown_sheet")
def sheet_unknown(*, sheet: str, known: list[str]) -> str:
    return f"There is no sheet {sheet!r}. Set `sheet` to one of {', '.join(map(repr, known))}."


@error(InputError, "no_rows")
def first_sheets_empty(*, searched: int) -> str:
    return f"The workbook's first {searched} sheets are empty or hidden. Name the one to read with `sheet`."


@error(LimitError, "file_too_large")
def sheet_too_large(*, rows: int, columns: int, size: int, limit: int) -> str:
    return (
        f"The file spans {rows:,} rows and {columns:,} columns, or {size:,} bytes and the limit is "
        f"{limit:,}. Send fewer rows."
    )
