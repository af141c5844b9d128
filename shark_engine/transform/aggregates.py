"""The measures of groups of events. `members` has each event's group, and `count` is the number of groups."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import polars.selectors as cs

from shark_engine.tables.typing.vectors import from_array, pieces, to_array

_MICROSECONDS = 1_000_000
#: Stands for the first and the last time of a group that has none.
_NO_TIME = np.iinfo(np.int64).min


def timing(times: pl.Series, members: pl.Series, count: int, eased: bool) -> list[pl.Series]:
    """Return each group's span and median gap, in seconds, and its regularity."""
    from shark_engine.kernels.arrivals import describe, ease  # Numba is slow to import

    has_time = times.is_not_null()
    event_times = times.filter(has_time).cast(pl.Int64).to_numpy(writable=True)
    event_groups = members.filter(has_time).cast(pl.Int64).to_numpy(writable=True)
    first = np.full(count, _NO_TIME)
    last = np.full(count, _NO_TIME)
    gap = np.full(count, np.nan)
    regularity = np.zeros(count)
    describe(event_times, event_groups, first, last, gap, regularity)
    span = pl.Series(last).replace(_NO_TIME, None) - pl.Series(first).replace(_NO_TIME, None)
    return [
        pl.Series(span.to_numpy() / _MICROSECONDS, nan_to_null=True),
        pl.Series(gap / _MICROSECONDS, nan_to_null=True),
        pl.Series(ease(regularity) if eased else regularity),
    ]


def sums_and_medians(amounts: list[pl.Series], members: pl.Series, count: int) -> Iterator[pl.Series]:
    """Yield each column's sums and then its medians. Integers have integer sums, if all fit in 64 bits."""
    from shark_engine.kernels.sums import group_sums  # Numba is slow to import

    table = pl.DataFrame({str(index): cells for index, cells in enumerate(amounts)})
    integers = cs.integer() - cs.by_dtype(pl.Int128, pl.UInt128)
    groups = table.group_by(members, maintain_order=True).agg(
        integers.cast(pl.Int128).sum().name.suffix(".sum"), pl.all().cast(pl.Float64).median()
    )
    for cells in table:
        exact = groups.get_column(f"{cells.name}.sum", default=None)
        if exact is None:
            floats = cells.cast(pl.Float64)
            values = (floats.fill_null(0) if floats.has_nulls() else floats).to_numpy()
            yield pl.Series(group_sums(values, members.to_numpy(), count))
        else:
            sums = exact.cast(pl.Int64, strict=False)
            yield exact.cast(pl.Float64) if sums.has_nulls() else sums
        yield groups[cells.name]


def mean_vectors(cells: pl.Series, length: int, members: pl.Series, count: int) -> pl.Series:
    """Return each group's mean vector, or null if it has none."""
    sums = np.zeros((count, length))
    sizes = np.zeros(count)
    start = 0
    for piece in pieces(cells):
        values, usable = to_array(piece, length)
        groups = members.slice(start, len(piece)).to_numpy()[usable]
        np.add.at(sums, groups, values)
        np.add.at(sizes, groups, 1)
        start += len(piece)
    sums /= np.maximum(sizes, 1)[:, None]
    return from_array(sums, sizes > 0)


def distinct_and_top(cells: pl.Series, members: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each group's number of distinct values, and its commonest value, or the least of several.

    The two columns must be named `cell` and `group`.
    """
    cell = pl.col("cell")
    counted = pl.DataFrame([members, cells]).group_by("group", "cell").agg(seen=cell.count())
    commonest = pl.when(pl.col("seen") == pl.col("seen").max().over("group")).then(cell)
    groups = counted.with_columns(top=commonest).group_by("group")
    measures = groups.agg(cell.count().cast(pl.Int64), pl.col("top").min()).sort("group")
    return measures["cell"], measures["top"]
