"""Columns that arrive with a type, reduced to numbers, booleans, times, lists and text."""

import polars as pl

from shark_engine.messages import in_cells


def flatten(frame: pl.DataFrame, prefix: str = "") -> list[pl.Series]:
    """Return the columns, with each struct replaced by its fields under dotted names."""
    columns = []
    for column in frame:
        if column.dtype == pl.Struct:
            columns += flatten(column.alias("struct").struct.unnest(), f"{prefix}{column.name}.")
        else:
            columns.append(column.alias(prefix + column.name))
    return columns


def stack(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Return frames of text and lists, one below another. A column that holds both becomes text."""
    text_names = set()
    list_names = set()
    for frame in frames:
        for name, dtype in frame.schema.items():
            if dtype == pl.String:
                text_names.add(name)
            elif dtype == pl.List:
                list_names.add(name)
    for name in text_names & list_names:
        frames = [frame.with_columns(as_text(frame[name])) if name in frame else frame for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed")


def as_text(column: pl.Series, format: str = "json") -> pl.Series:
    """Return the cells as text. Models store a list's spelling: [a, b], or ['a', 'b'] if it had a type."""
    if column.dtype != pl.List:
        return column.cast(pl.String)
    if format in ("parquet", "frame"):
        return _printed(column)
    items = column.list.eval(pl.element().cast(pl.String).fill_null(""))
    return ("[" + items.list.join(", ") + "]").alias(column.name)


def _printed(column: pl.Series) -> pl.Series:
    """Return the cells as Python prints them."""
    cells = [None if cell is None else str(cell) for cell in column.to_list()]
    return pl.Series(column.name, cells, pl.String)


def with_basic_dtype(column: pl.Series) -> pl.Series:
    """Return the column as numbers, booleans, times, lists or text, whatever type it came with."""
    dtype = column.dtype
    if isinstance(dtype, pl.String | pl.Float64 | pl.Int64):  # most columns are spared the tests below
        return column
    if dtype.is_decimal():
        return column.cast(pl.String)  # typed from its digits, so that a long id stays whole
    if dtype == pl.Duration:
        # Polars would multiply by a millionth, and so give 0.14124599999999998 for 141,246 microseconds.
        return pl.Series(column.name, column.dt.total_microseconds().to_numpy() / 1e6, nan_to_null=True)
    if dtype in (pl.List(pl.List(pl.Float32)), pl.List(pl.List(pl.Float64))):  # such as a batch of one vector
        return column.list.eval(pl.element().explode(empty_as_null=False))
    if dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.Boolean, pl.List):
        return column
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype == pl.Array:
        return column.arr.to_list()
    if dtype.is_nested():
        return _printed(column)
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    raise in_cells.unsupported_column(column=column.name, dtype=str(dtype))
