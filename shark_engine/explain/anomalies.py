"""The most anomalous rows, and the cells that make them so."""

from collections.abc import Callable

import numpy as np
import polars as pl

from shark_engine.explain.cells import plain_cell
from shark_engine.features.encoding import spans
from shark_engine.model import Model
from shark_engine.model.measuring import Placed
from shark_engine.result import Anomaly, Oddity

#: A result lists so many rows, and so many cells of each.
_MOST_ROWS = 15
_MOST_CELLS = 3
#: A cell is listed only if its share of the anomaly is above this part of the largest share.
_LEAST_PART = 0.05


def top_rows(ranks: pl.Series) -> list[int]:
    """Return where the highest anomalies above 0 are, the highest first. Of equals, the earlier is first."""
    lowest = ranks.top_k(_MOST_ROWS).min()
    if lowest is None:
        return []
    rows = ((ranks >= lowest) & (ranks > 0)).arg_true()
    highest_first = np.argsort(-ranks.gather(rows).to_numpy(), kind="stable")
    return rows.gather(highest_first[:_MOST_ROWS]).to_list()


def most_anomalous(
    model: Model, labels: pl.DataFrame, cells_of: Callable[[list[int]], pl.DataFrame]
) -> list[Anomaly]:
    """Return the most anomalous rows, with the shares that `explain` gives.

    `cells_of` gives the features' values in some rows.
    """
    top = labels[top_rows(labels["anomaly"])]
    if top.is_empty():
        return []
    cells = cells_of(top["row"].to_list())
    column_spans = spans(model.features)
    anomalies = []
    for index, (label, placed) in enumerate(zip(top.iter_rows(named=True), model.place(cells), strict=True)):
        oddities = _oddities(model, column_spans, cells, index, placed)
        anomalies.append(Anomaly(**label, oddities=oddities))
    return anomalies


def _oddities(
    model: Model, column_spans: list[slice], cells: pl.DataFrame, row: int, placed: Placed
) -> list[Oddity]:
    """Return the cells of one row that add most to its anomaly."""
    shares = placed.anomaly_shares
    oddities = []
    for player in np.argsort(-shares, kind="stable")[:_MOST_CELLS]:
        if shares[player] > _LEAST_PART * shares.max():
            feature = model.features[player]
            # Indexing would give a cell that is a list as a Series.
            (cell,) = cells[feature.name].slice(row, 1).to_list()
            oddity = Oddity(
                name=feature.name,
                value=plain_cell(cell),
                usual=feature.usual(placed.usual[column_spans[player]]),
                anomaly_share=shares[player],
            )
            oddities.append(oddity)
    return oddities
