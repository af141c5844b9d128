"""Two plain detectors. They get the columns of levels, addresses and amounts that SHARK finds in a period."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.ensemble import IsolationForest

from benchmarks.nights.logs import ALERTS_READ, Log, Period
from shark_engine.kernels.arrays import I64
from shark_engine.spec import Spec
from shark_engine.transform.shape import shape

_LEVEL_KINDS = ("category", "boolean", "protocol", "ip_address", "template")
#: The forest flags a row that is more isolated than all but this share of the earlier rows.
_FLAGGED_SHARE = 0.005


def _columns(period: Period) -> pl.DataFrame:
    """Return the period's levels as text, and its amounts as floats."""
    shaped = shape(period.table, Spec())
    frame = shaped.rows.frame
    columns = []
    for name, kind in shaped.roles.kinds.items():
        is_level = kind.name in _LEVEL_KINDS or (kind.name == "port" and kind.use)
        if is_level and not frame[name].dtype.is_nested():
            columns.append(frame[name].cast(pl.String).fill_null(""))
        elif shaped.roles.uses.get(name) == "number":
            columns.append(shaped.roles.features[name].cast(pl.Float64).fill_nan(None).fill_null(0))
    return pl.DataFrame(columns)


def _with_earlier(log: Log) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yield each later period and all the rows before it, in the columns that both have."""
    frames = [_columns(period) for period in log.periods]
    for index, frame in enumerate(frames[1:], 1):
        shared = [name for name, dtype in frame.schema.items() if frames[index - 1].schema.get(name) == dtype]
        earlier = [
            old.select(name for name in shared if old.schema.get(name) == frame.schema[name])
            for old in frames[:index]
        ]
        yield frame[shared], pl.concat(earlier, how="diagonal")


def never_seen(log: Log) -> list[list[I64]]:
    """Return an alert for each value that no earlier period has, the commonest first."""
    alerts: list[list[I64]] = [[]]
    for frame, earlier in _with_earlier(log):
        groups = set()
        for column in frame.select(pl.col(pl.String)):
            values = column.to_frame("value").with_row_index()
            unseen = values.filter(~column.is_in(earlier[column.name].implode()))
            groups.update(tuple(rows) for rows in unseen.group_by("value").agg("index")["index"].to_list())
        alerts.append([np.array(rows) for rows in sorted(groups, key=lambda rows: (-len(rows), rows))])
    return alerts


def isolation_forest(log: Log) -> list[list[I64]]:
    """Return up to ten alerts, each of flagged rows with the same levels, the most isolated first."""
    alerts: list[list[I64]] = [[]]
    for frame, earlier in _with_earlier(log):
        known = _encoded(earlier, earlier)
        forest = IsolationForest(random_state=0).fit(known)
        scores = forest.score_samples(_encoded(frame, earlier))
        is_flagged = scores < np.quantile(forest.score_samples(known), _FLAGGED_SHARE)
        levels = frame.select(pl.col(pl.String)).hash_rows()
        flagged = pl.DataFrame({"levels": levels, "score": scores}).with_row_index().filter(is_flagged)
        groups = flagged.sort("score", "index").group_by("levels", maintain_order=True).agg("index")
        alerts.append([rows.to_numpy() for rows in groups["index"].head(ALERTS_READ)])
    return alerts


def _encoded(frame: pl.DataFrame, earlier: pl.DataFrame) -> np.ndarray:
    """Return the logarithm of each amount, and of how often each level has occurred."""
    columns = []
    for column in frame:
        if column.dtype == pl.String:
            levels, counts = earlier[column.name].drop_nulls().alias("level").value_counts()
            column = column.replace_strict(levels, counts, default=0)
        columns.append(np.arcsinh(column.fill_null(0).to_numpy()))
    return np.column_stack(columns)
