"""How much one feature tells about another, judged on a probe of the rows."""

import numpy as np

from shark_engine.kernels.arrays import F32, F64, I64

#: A number with more values than this is cut at its quartiles.
MOST_VALUES = 8
#: Text and vectors are cut at the medians of so many of their most varied coordinates.
_COORDINATES = 3
#: Chance gives the G statistic a mean of df and a variance of 2 df. So many deviations above that count.
_DEVIATIONS = 3
#: So many variables are counted at once, to bound memory.
_PIECE = 128


def number_codes(values: F32) -> I64:
    """Return a small whole number for each value: its rank if there are few values, and else its quartile."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) <= MOST_VALUES:
        return ranks
    quartiles = np.quantile(values, [0.25, 0.5, 0.75])
    # A value that fills a quartile, as zero often does, gets a code to itself.
    dominant = quartiles[[np.mean(values == quartile) > 0.25 for quartile in quartiles]]
    return np.searchsorted(quartiles, values) + np.searchsorted(dominant, values, side="right")


def point_codes(points: F32) -> I64:
    """Return a small whole number for each of the points, (rows, coordinates), that says where it lies."""
    varied = points[:, np.argsort(-points.var(axis=0), kind="stable")[:_COORDINATES]]
    above = varied > np.median(varied, axis=0)
    return np.asarray(above @ 2 ** np.arange(above.shape[1]))


def entropies(codes: I64) -> F64:
    """Return the entropy in nats of each row of `codes`, (variables, rows)."""
    distributions = [np.bincount(variable) / len(variable) for variable in codes]
    return np.array([_entropy_terms(shares).sum() for shares in distributions])


def mutual_information(these: I64, those: I64) -> F64:
    """Return, for each pair of variables, the nats that one tells about the other beyond chance.

    Both arguments are codes, (variables, rows). The result is (these, those).
    """
    rows = these.shape[1]
    their_indicators, their_starts, their_levels = _indicators(those)
    their_entropies = entropies(those)
    parts = []
    for first in range(0, len(these), _PIECE):
        piece = these[first : first + _PIECE]
        indicators, starts, levels = _indicators(piece)
        shares = (indicators @ their_indicators.T).astype(np.float64) / rows
        by_level = np.add.reduceat(_entropy_terms(shares), their_starts, axis=1)
        joint_entropies = np.add.reduceat(by_level, starts, axis=0)
        g_statistic = 2 * rows * (entropies(piece)[:, None] + their_entropies - joint_entropies)
        freedom = np.outer(levels - 1, their_levels - 1)
        by_chance = freedom + _DEVIATIONS * np.sqrt(2 * freedom)
        parts.append(np.maximum(g_statistic - by_chance, 0) / (2 * rows))
    return np.concatenate(parts)


def _entropy_terms(shares: F64) -> F64:
    """Return −p log p for each share p, which is 0 for a share of 0."""
    return -shares * np.log(np.where(shares > 0, shares, 1))


def _indicators(codes: I64) -> tuple[F32, I64, I64]:
    """Return a row of 0 and 1 for each level that occurs, and each variable's first level and count."""
    levels = [np.flatnonzero(np.bincount(variable)) for variable in codes]
    counts = np.array([len(occurring) for occurring in levels])
    rows = [variable == occurring[:, None] for variable, occurring in zip(codes, levels, strict=True)]
    return np.concatenate(rows, dtype=np.float32), np.cumsum(counts) - counts, counts
