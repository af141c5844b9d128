"""Which clusters continue from an earlier job, and which are new, returned, gone, split or merged."""

from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from shark_engine.features.encoding import AnyEncoder
from shark_engine.kernels.arrays import F64, Flags
from shark_engine.result import Change, Changes, Cluster, new_key
from shark_engine.series.overlap import Overlap, overlap_of, shared_encoders

#: A cluster has a counterpart in the other job only if this share of its rows lie within that job's clusters.
_MAJORITY = 0.5
#: It is then linked to each that holds this share, so that a few stray rows make no split or merge.
_LEAST_PART = 0.2


def carry_keys(
    clusters: list[Cluster],
    samples: list[pl.DataFrame],
    encoders: list[AnyEncoder],
    old_samples: dict[str, pl.DataFrame],
    previous_sizes: dict[str, int],
    salt: str,
) -> Changes:
    """Give the clusters the keys of those that they continue, and return what has changed.

    Each cluster has one of the `samples`. `old_samples` are by key: those of the previous job's clusters,
    which have `previous_sizes`, and those of absent clusters that may return.
    """
    previous_keys = list(previous_sizes)
    previous = [old_samples[key] for key in previous_keys]
    absent = {
        key: sample
        for key, sample in old_samples.items()
        if key not in previous_sizes and shared_encoders(sample, encoders)
    }
    if not previous or (absent and not any(shared_encoders(sample, encoders) for sample in previous)):
        # The previous job has expired or was of another log, but the clusters from before can still return.
        nothing = np.zeros((len(previous), len(clusters)))
        overlap = Overlap(nothing, nothing)
    else:
        overlap = overlap_of(previous, samples, encoders)

    is_linked = _links(overlap.of_old) | _links(overlap.of_new.T).T
    predecessors = _best_matches(is_linked, overlap.of_old + overlap.of_new, clusters)
    returned = _returned_keys(clusters, samples, encoders, absent, continuing=predecessors)
    for index, cluster in enumerate(clusters):
        if index in predecessors:
            cluster.key = previous_keys[predecessors[index]]
        elif index in returned:
            cluster.key = returned[index]
        else:
            cluster.key = new_key(cluster.key, salt)
    return _changes(is_linked, previous_sizes, clusters, returned)


def _links(shares: F64) -> Flags:
    """Return, from the shares of each cluster that lie within the other job's, which of those it goes to."""
    is_largest = shares == shares.max(axis=1, keepdims=True, initial=0)
    has_counterpart = shares.sum(axis=1, keepdims=True) >= _MAJORITY
    return np.asarray(((shares >= _LEAST_PART) | is_largest) & has_counterpart)


def _best_matches(is_linked: Flags, strengths: F64, clusters: list[Cluster]) -> dict[int, int]:
    """Return, by new cluster, the old one whose key it takes. Both arrays are (old clusters, new clusters).

    The strongest links are matched first, and among equals that of the larger cluster.
    """

    def priority(link: list[int]) -> tuple[float, int]:
        old, new = link
        return -strengths[old, new], -clusters[new].size

    matches: dict[int, int] = {}
    for old, new in sorted(np.argwhere(is_linked).tolist(), key=priority):
        if new not in matches and old not in matches.values():
            matches[new] = old
    return matches


def _returned_keys(
    clusters: list[Cluster],
    samples: list[pl.DataFrame],
    encoders: list[AnyEncoder],
    absent: dict[str, pl.DataFrame],
    continuing: Collection[int],
) -> dict[int, str]:
    """Return, by cluster, the key of the absent one that it is. Most of each must lie within the other."""
    if not absent or len(continuing) == len(clusters):
        return {}
    overlap = overlap_of(list(absent.values()), samples, encoders)
    mutual = np.minimum(overlap.of_old, overlap.of_new)
    mutual[:, list(continuing)] = 0
    keys = list(absent)
    matches = _best_matches(mutual >= _MAJORITY, mutual, clusters)
    return {new: keys[old] for new, old in matches.items()}


def _changes(
    is_linked: Flags, previous_sizes: dict[str, int], clusters: list[Cluster], returned: dict[int, str]
) -> Changes:
    """Return what the links between the previous clusters and these, which have their keys, amount to."""
    previous_keys = list(previous_sizes)

    def change(olds: Iterable[int], news: Iterable[int]) -> Change:
        before = [previous_keys[old] for old in olds]
        after = [clusters[new] for new in news]
        return Change(
            before=before,
            after=[cluster.key for cluster in after],
            size_before=sum(previous_sizes[key] for key in before),
            size_after=sum(cluster.size for cluster in after),
        )

    changes = Changes(continued=[], new=[], returned=[], gone=[], split=[], merged=[])
    for old, links in enumerate(is_linked):
        targets = np.flatnonzero(links)
        if len(targets) == 0:
            changes.gone.append(change([old], []))
        elif len(targets) > 1:
            changes.split.append(change([old], targets))
    for new, links in enumerate(is_linked.T):
        sources = np.flatnonzero(links)
        if new in returned:
            changes.returned.append(change([], [new]).model_copy(update={"before": [returned[new]]}))
        elif len(sources) == 0:
            changes.new.append(change([], [new]))
        if len(sources) > 1:
            changes.merged.append(change(sources, [new]))
        elif len(sources) == 1 and is_linked[sources[0]].sum() == 1:
            changes.continued.append(change(sources, [new]))
    return changes
