"""Columns that arrive with a type, reduced to numbers, booleans, times and text."""

import polars as pl

from shark_engine.errors import InputError


def flatten(frame: pl.DataFrame, prefix: str = "") -> list[pl.Series]:
    """The columns, with each struct replaced by its fields under dotted names."""
    columns = []
    for column in frame:
        if column.dtype == pl.Struct:
            columns += flatten(column.alias("struct").struct.unnest(), f"{prefix}{column.name}.")
        else:
            columns.append(column.alias(prefix + column.name))
    return columns


def plain(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_decimal():
        return column.cast(pl.String)  # typed from its digits, so that a long id stays whole
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.String, pl.Boolean):
        return column
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype.is_nested():
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    raise InputError(
        "unsupported_column",
        f"Column {column.name!r} has type {dtype}. Convert it to numbers or text.",
        column=column.name,
    )
