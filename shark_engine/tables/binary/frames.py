"""What the readers of binary formats share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import polars as pl

from shark_engine.errors import InputError, SharkError
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.native import flatten


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Report any failure of a library's parser as a fault of the file, a Rust panic included."""
    try:
        yield
    except (SharkError, MemoryError):
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            "corrupt_file",
            f"The file is truncated, corrupt or not {kind}. Save it again, or send it as CSV.",
        ) from error


def named_table(
    frame: pl.DataFrame,
    format: str,
    options: ReadOptions,
    limits: Limits,
    rows: int,
    categories: Collection[str] = (),
) -> Table:
    """The frame, which is the start of `rows` rows, with flat columns and usable names."""
    columns = flatten(frame)
    check_width(len(columns), limits)
    names, warnings = name_columns([column.name for column in columns], len(columns), options)
    frame = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    # Categories of text arrive with a type of their own, and times and flags are better left what they are.
    coded = [
        name
        for column, name in zip(columns, names, strict=True)
        if column.name in categories and column.dtype.is_numeric()
    ]
    return Table(
        frame, format, options, warnings, sampled=frame.height < rows, categories=coded, estimated_rows=rows
    )
