"""Which clusters continue from an earlier job, and which are new, returned, gone, split or merged.

A sample of every cluster's rows is kept. The samples are encoded alike, on the columns that they share, so
k, the rows and their ranges are free to differ.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from shark_engine.errors import InputError
from shark_engine.features.encoding import AnyEncoder, matrix_of
from shark_engine.kernels.arrays import F64
from shark_engine.result import Change, Changes, Cluster, new_key

_MOST, _PART = 0.5, 0.2  # shares of a cluster's rows
_SLACK = 0.5  # within-cluster standard deviations by which a cluster may drift beyond its old extent


Samples = dict[str, pl.DataFrame]  # of features, by key


def carry_keys(
    clusters: list[Cluster],
    now: list[pl.DataFrame],
    encoders: list[AnyEncoder],
    before: Samples,
    sizes: dict[str, int],
    salt: str,
) -> Changes:
    """Give the clusters the keys of those that they continue, and say what has changed.

    `sizes` are those of the previous job's clusters. Any other sample is of a cluster that may return.
    """
    earlier, dormant = list(sizes), [key for key in before if key not in sizes]
    dormant = [key for key in dormant if _shared(before[key], encoders)]
    went = came = np.zeros((len(earlier), len(clusters)))
    if not dormant or any(_shared(before[key], encoders) for key in earlier):
        old, new = _in_one_space([before[key] for key in earlier], now, encoders)
        went, came = _shares_within(old, new), _shares_within(new, old).T
    linked = _links(went) | _links(came.T).T
    heirs = _heirs(linked, went + came, clusters)
    keys, returned = {c: earlier[o] for c, o in heirs.items()}, []
    if dormant and len(heirs) < len(clusters):
        older, newer = _in_one_space([before[key] for key in dormant], now, encoders)
        back = np.minimum(_shares_within(older, newer), _shares_within(newer, older).T)
        back[:, list(heirs)] = 0
        returned = sorted(found := _heirs(back >= _MOST, back, clusters))
        keys |= {c: dormant[o] for c, o in found.items()}
    for c, cluster in enumerate(clusters):
        cluster.key = keys.get(c) or new_key(cluster.key, salt)

    def change(olds: Iterable[int], news: Iterable[int]) -> Change:
        was, are = [earlier[o] for o in olds], [clusters[c] for c in news]
        return Change(
            before=was,
            after=[cluster.key for cluster in are],
            size_before=sum(sizes[key] for key in was),
            size_after=sum(cluster.size for cluster in are),
        )

    outs, ins = [np.flatnonzero(row) for row in linked], [np.flatnonzero(column) for column in linked.T]
    return Changes(
        continued=[change([o], [c]) for c, o in sorted(heirs.items()) if len(outs[o]) == len(ins[c]) == 1],
        new=[change([], [c]) for c, olds in enumerate(ins) if not len(olds) and c not in returned],
        returned=[change([], [c]).model_copy(update={"before": [keys[c]]}) for c in returned],
        gone=[change([o], []) for o, news in enumerate(outs) if not len(news)],
        split=[change([o], news) for o, news in enumerate(outs) if len(news) > 1],
        merged=[change(olds, [c]) for c, olds in enumerate(ins) if len(olds) > 1],
    )


def _heirs(linked: np.ndarray, strengths: F64, clusters: list[Cluster]) -> dict[int, int]:
    """For each cluster that has one, the earlier one whose key it takes."""
    heirs: dict[int, int] = {}
    for o, c in sorted(np.argwhere(linked).tolist(), key=lambda at: (-strengths[*at], -clusters[at[1]].size)):
        if c not in heirs and o not in heirs.values():
            heirs[c] = o
    return heirs


def _shared(sample: pl.DataFrame, encoders: list[AnyEncoder]) -> list[AnyEncoder]:
    return [one for one in encoders if one.name in sample and _can_encode(one, sample[one.name])]


def _can_encode(encoder: AnyEncoder, cells: pl.Series) -> bool:
    """Return whether any cell is present. Vectors of another length are another feature."""
    if encoder.kind == "vector":
        return (cells.list.len() == encoder.length).any()
    return cells.count() > 0


def _in_one_space(
    before: list[pl.DataFrame], now: list[pl.DataFrame], encoders: list[AnyEncoder]
) -> tuple[list[F64], list[F64]]:
    """Each cluster's sampled rows, scaled so that a feature's spread within clusters is about 1."""
    frames = [pl.concat(samples) for samples in (before, now)]
    if not (shared := _shared(frames[0], encoders)):
        raise InputError("nothing_to_track", "The previous job has no feature in common with this one.")
    matrices = [matrix_of(shared, frame) for frame in frames]
    old, new = (
        np.split(matrix.dense.astype(np.float64), np.cumsum([sample.height for sample in samples])[:-1])
        for matrix, samples in zip(matrices, (before, now), strict=True)
    )
    within = matrices[0].by_player(
        sum(len(rows) * rows.var(axis=0) for rows in old + new) + np.zeros(matrices[0].width)
    )
    spread = (within + sum(matrix.floors for matrix in matrices)) / sum(matrix.rows for matrix in matrices)
    scale = 1 / np.sqrt(np.maximum(spread, 1e-12))[matrices[0].players]
    return [rows * scale for rows in old], [rows * scale for rows in new]


def _shares_within(these: list[F64], those: list[F64]) -> F64:
    """[a, b]: the share of cluster a's rows that are nearest to cluster b and lie within its extent.

    The extent is measured along the line between the two centres. In many dimensions a row of another
    family is barely farther from a centre than its own rows are, but on that line they do not overlap.
    """
    centres = np.array([rows.mean(axis=0) for rows in those])
    shares = np.zeros((len(these), len(those)))
    for a, rows in enumerate(these):
        nearest = ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
        for b in np.unique(nearest):
            near = rows[nearest == b]
            line = near.mean(axis=0) - centres[b]
            length = np.linalg.norm(line)
            line /= length or 1
            # Part of that length is sampling error, which would push small clusters apart.
            error = near.var(axis=0).sum() / len(near) + those[b].var(axis=0).sum() / len(those[b])
            reach = np.quantile(those[b] @ line, 0.98) + _SLACK + length - np.sqrt(max(length**2 - error, 0))
            shares[a, b] = (near @ line <= reach).sum() / len(rows)
    return shares


def _links(shares: F64) -> np.ndarray:
    """Where most of a cluster lies within the other job's clusters, those that hold a good part of it."""
    major = (shares >= _PART) | (shares == shares.max(axis=1, keepdims=True))
    return np.asarray(major & (shares.sum(axis=1, keepdims=True) >= _MOST))
