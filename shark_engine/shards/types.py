"""One type for each column, from the types that the shards found apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.columns.conversion import convert
from shark_engine.columns.kinds import Use
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.typing.amounts import is_hexadecimal
from shark_engine.tables.typing.columns import type_columns
from shark_engine.tables.typing.meanings import with_meanings
from shark_engine.tables.typing.native import as_text
from shark_engine.tables.typing.numerals import Typed, kept_as_numbers

_GLIMPSE, _POOLED = 64, 4000  # cells


def glimpse(frame: pl.DataFrame) -> pl.DataFrame:
    """For each column that has any cell: its `name`, their `count`, and some of the `cells` as text."""
    some = [
        (one.name, one.count(), one.drop_nulls() if one.has_nulls() else one) for one in frame if one.count()
    ]
    cells = [
        as_text(one.gather_every(count // _GLIMPSE + 1)).str.head(100).to_list() for _, count, one in some
    ]
    columns = {"name": [one[0] for one in some], "count": [one[1] for one in some], "cells": cells}
    return pl.DataFrame(columns, {"name": pl.String, "count": pl.Int64, "cells": pl.List(pl.String)})


def use_of(dtype: pl.DataType) -> Use | None:
    if dtype.is_numeric():
        return "number"
    return {pl.Boolean: "boolean", pl.List: "list", pl.String: "text"}.get(dtype.base_type())  # type: ignore[return-value]


def common_type(dtypes: Sequence[pl.DataType]) -> pl.DataType | None:
    """One that all can be cast to, if they are of a kind."""
    found = list(dict.fromkeys(dtypes))
    if len(found) <= 1:
        return found[0] if found else pl.Int64()
    if all(dtype in (pl.Datetime, pl.Date) for dtype in found):
        return pl.Datetime("us", "UTC" if any(getattr(dtype, "time_zone", None) for dtype in found) else None)
    if {use_of(dtype) for dtype in found} in ({"number"}, {"list"}):
        return pl.concat(
            [pl.DataFrame(schema={"cell": dtype}) for dtype in found], how="vertical_relaxed"
        ).dtypes[0]
    return None


def settle(name: str, dtypes: Sequence[pl.DataType], glimpses: pl.DataFrame, options: ReadOptions) -> Use:
    """What a column whose shards disagree would be in one file, judged by cells from each in proportion."""
    uses = {use_of(dtype) for dtype in dtypes}
    if "list" in uses or None in uses:
        return "list" if uses == {"list", "number"} else "text"
    own = glimpses.filter(pl.col("name") == name)
    texts = own["cells"].filter([dtype == pl.String for dtype in dtypes]).explode(empty_as_null=False)
    if len(texts) and is_hexadecimal(texts):  # its few cells with a letter may not be among these
        return "text"
    shares = np.ceil(_POOLED * own["count"].to_numpy() / own["count"].sum()).astype(int)
    pooled = [
        cells[at % len(cells)]
        for cells, share in zip(own["cells"].to_list(), shares, strict=True)
        for at in range(share)
    ]
    typed = type_columns(Table(pl.DataFrame({"cell": pooled}), "csv", options), ())
    return use_of(with_meanings(typed).frame.dtypes[0]) or "text"


def forced(table: Table, uses: Mapping[str, Use]) -> Table:
    """Return the table with those columns, which were kept as text, typed as the whole table's are."""
    typed = {}
    warnings = list(table.warnings)
    for name in [name for name in uses if name in table.frame and uses[name] != "text"]:
        sent = table.frame[name]
        column, notices = convert(sent, uses[name], table.options)
        warnings += [one for one in notices if one.code == "unreadable_cells"]
        if uses[name] == "number":
            whole = column.cast(pl.Int64, strict=False)
            typed[name] = kept_as_numbers(sent, whole if whole.eq_missing(column).all() else column)
        else:
            typed[name] = Typed(sent, "boolean") if uses[name] == "boolean" else Typed(column)
    frame = table.frame.with_columns(one.column for one in typed.values())
    meanings = {name: one.meaning for name, one in typed.items() if one.meaning}
    return replace(table, frame=frame, warnings=warnings, meanings=table.meanings | meanings)
