"""One column's coordinates in a series' space, whichever kind of column it is."""

from statistics import median_low
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from shark_engine.kernels.arrays import F32, I32
from shark_engine.matrix import probe_rows
from shark_engine.series.cells import VECTORS
from shark_engine.series.distance.amounts import AmountScale
from shark_engine.series.distance.tokens import OldRowCounts, token_points
from shark_engine.series.distance.vectors import vector_points

#: What another level costs. All other distances are measured against it.
ONE_DIFFERENCE = 1.0
#: The most that an amount, a text or a vector's component can cost, so that none drowns the other columns.
_MOST_COST = 3.0
#: An amount that is usually beyond its known range in this share of the rows, as a counter is, tells nothing.
_DRIFTING_SHARE = 0.9


class ColumnHistory(BaseModel):
    """What a series has learnt of a column. It is stored in `memory.json`, under the aliases."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    scale: AmountScale | None = Field(default=None, alias="unit")
    #: For each recent job, the share of its rows that had an unseen value, or one beyond the known range.
    unseen_shares: list[float] = Field(default=[], alias="churns")


class ColumnPoints(NamedTuple):
    points: F32  # (old + new rows, coordinates)
    cap: float  # the most that each coordinate adds to a distance
    unseen_share: float = 0.0  # of the new rows
    scale: AmountScale | None = None  # of amounts
    penalties: F32 | None = None  # (old + new rows) of tokens


def column_points(
    old: pl.Series, counts: OldRowCounts, new: pl.Series, labels: I32, is_text: bool, history: ColumnHistory
) -> ColumnPoints:
    """Return the coordinates of a column's old and new cells. `labels` are the new rows' clusters."""
    if new.dtype == pl.Float64:
        return _of_amounts(old, new, labels, history, counts.has_baseline)
    if new.dtype == VECTORS:
        return ColumnPoints(vector_points(old, new, labels), _MOST_COST)
    as_sets = is_text or new.dtype == pl.List
    tokens = token_points(pl.concat([old, new]), as_sets, counts, history.unseen_shares)
    cap = _MOST_COST / tokens.points.shape[1] if as_sets else ONE_DIFFERENCE
    return ColumnPoints(tokens.points, cap, tokens.unseen_share, penalties=tokens.penalties)


def _of_amounts(
    old: pl.Series, new: pl.Series, labels: I32, history: ColumnHistory, has_baseline: bool
) -> ColumnPoints:
    values = new.to_numpy()
    scale = history.scale
    if scale is None or not scale.settled:
        sampled = probe_rows(len(new))
        scale = AmountScale.of(values[sampled], labels[sampled])
    units = scale.in_units(np.append(old.to_numpy(), values))

    lacks_column = old.is_null().to_numpy()
    old_units = units[: len(old)]
    unseen_share = _share_outside(old_units[~lacks_column], units[len(old) :]) if has_baseline else 0.0
    old_units[lacks_column] = np.nan

    usual_share = median_low([*history.unseen_shares, unseen_share])
    is_drifting = not lacks_column.all() and usual_share > _DRIFTING_SHARE
    cap = 0 if is_drifting else _MOST_COST
    return ColumnPoints(units[:, None], cap, unseen_share, scale)


def _share_outside(old: F32, new: F32) -> float:
    """Return the share of the new amounts that lie outside the range of the old ones."""
    is_above = new > old.max(initial=-np.inf)
    is_below = new < old.min(initial=np.inf)
    return float((is_above | is_below).mean())
