"""How unusual each row is."""

import numpy as np

from shark_engine.arrays import F64


def share_below(distances: F64) -> F64:
    """For each row, the share of all rows with a strictly smaller distance."""
    order = np.argsort(distances)
    ordered = distances[order]
    ranks = np.arange(len(order), dtype=np.float64)
    ranks[1:][ordered[1:] == ordered[:-1]] = 0
    shares = np.empty(len(order))
    shares[order] = np.maximum.accumulate(ranks) / len(order)
    return shares
