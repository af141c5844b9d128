"""Labels as a table, with a row for every row of the input."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from shark_engine.transform.filters import restore_rows


def label_rows(
    columns: Mapping[str, np.ndarray], kept: np.ndarray | None, ids: pl.Series | None
) -> pl.DataFrame:
    """Return one row for each input row. `columns` hold those that were `kept`, and the rest get nulls."""
    return restore_rows(pl.DataFrame(dict(columns)), kept).select(
        pl.int_range(pl.len(), dtype=pl.Int64).alias("row"),
        pl.lit(ids).cast(pl.String).alias("id"),
        pl.all(),
    )
