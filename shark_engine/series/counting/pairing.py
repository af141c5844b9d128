"""Which fields a series counts in pairs, to tell a known user at a host that is new to them."""

from collections.abc import Sequence

import numpy as np

from shark_engine.kernels.arrays import I32, I64
from shark_engine.series.counting.items import Items, numbered

#: The number of pairs grows with the square of this.
_MOST_PAIRED = 8
#: A field whose values mostly occur once has hardly any known values to pair.
_MOST_SINGLETON_SHARE = 0.5
#: A field repeats another if each explains this share of their joint entropy.
_REPEATS = 0.95


def paired_fields(singles: Sequence[Items], earlier: Sequence[str]) -> list[str]:
    """Return the names of the `earlier` paired fields, and of the most informative others that have room."""
    paired = list(earlier)
    chosen = [items for items in singles if items.name in earlier]
    for items in sorted(singles, key=_information, reverse=True):
        if len(paired) >= _MOST_PAIRED or _information(items) == 0:
            break
        is_repeat = any(_repeats(items, other) for other in chosen)
        # Two fields that say who, and that agree now, are still worth pairing: that may change.
        if items.name not in paired and (not is_repeat or items.fields[0].is_who):
            paired.append(items.name)
            chosen.append(items)
    return paired


def _information(items: Items) -> float:
    singleton_share = np.count_nonzero(items.counts == 1) / len(items.codes)
    if items.is_magnitude or singleton_share > _MOST_SINGLETON_SHARE:
        return 0
    return _entropy(items.counts) * (1 - singleton_share) ** 2


def _repeats(items: Items, other: Items) -> bool:
    joint: I32 = numbered(items.codes.astype(np.int64) * len(other.keys) + other.codes).codes
    return min(_entropy(items.counts), _entropy(other.counts)) >= _REPEATS * _entropy(np.bincount(joint))


def _entropy(counts: I64) -> float:
    shares = counts / counts.sum()
    return float(abs(shares @ np.log(shares)))
