"""What the readers of binary formats share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import polars as pl

from shark_engine.errors import SharkError
from shark_engine.messages import in_binary
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.dtypes import flatten


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Report any failure of a library's parser as a fault of the file, a Rust panic included."""
    try:
        yield
    except (SharkError, MemoryError):
        raise
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # each Rust library has a class of its own
        if isinstance(error, Exception) or is_panic:
            raise in_binary.binary_file_corrupt(expected=kind) from error
        raise


def named_table(
    frame: pl.DataFrame,
    format: str,
    options: ReadOptions,
    limits: Limits,
    rows: int,
    categories: Collection[str] = (),
) -> Table:
    """Return the frame, which is the start of `rows` rows, as a table with flat columns and usable names."""
    columns = flatten(frame)
    check_width(len(columns), limits)
    names, warnings = name_columns([column.name for column in columns], len(columns), options)
    frame = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    # Categories of text arrive with a type of their own, and times and flags are better left what they are.
    numeric_categories = [
        name
        for column, name in zip(columns, names, strict=True)
        if column.name in categories and column.dtype.is_numeric()
    ]
    return Table(
        frame,
        format,
        options,
        warnings,
        sampled=frame.height < rows,
        categories=numeric_categories,
        estimated_rows=rows,
    )
