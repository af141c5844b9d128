"""What the earlier partners of a value say about a new pair that it is in."""

from typing import NamedTuple

import numpy as np

from shark_engine.kernels.arrays import F64, I32, I64
from shark_engine.series.counting.items import Items, pair_keys
from shark_engine.series.counting.tally import Lookup

#: A value's partners are looked for among so many of the other field's values, and so many values' are.
_MOST_PARTNERS = 5000
_MOST_VALUES = 250
#: A value with at most this share of the rows may still be spreading, as a new program does.
_RARE_SHARE = 0.05
#: A value keeps to its actors if they are so few, and have had so many rows each.
_FEW_ACTORS = 20
_ROWS_OF_ACTOR = 5


class _Partners(NamedTuple):
    """For each of some values."""

    distinct: I64
    singletons: I64  # the partners that it has had in only one row
    rows: F64


def greatest_strengths(pairs: Items, codes: I64, known: Lookup) -> F64:
    """Return the strength that each of some new pairs can have, if a rare value in it keeps meeting others.

    The share of a value's earlier rows whose partner occurred only once is about the chance that its next
    row has a new one (Good and Turing).
    """
    counts = pairs.counts[codes]
    expected = np.zeros(len(codes))
    for side, part in enumerate(pairs.parts):
        values, places = np.unique(part.codes[pairs.firsts[codes]], return_inverse=True)
        partners = _partners(pairs, side, values, known)
        all_rows = known.values("rows", known.keys_of_field(part.id)).sum()
        chances = np.where(
            partners.rows <= _RARE_SHARE * all_rows, partners.singletons, 0
        ) / partners.rows.clip(1)
        other_rows = part.counts[values][places] - counts
        expected = np.maximum(expected, chances[places] * (other_rows + 1))
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(counts / expected))


def strangers(pairs: Items, peaks: I64, known: Lookup, forgotten: I64) -> I64:
    """Return the keys of the unseen pairs in which an actor does what only a few others have ever done.

    Nothing is known of what the `forgotten` actors have done.
    """
    is_who = [field.is_who for field in pairs.fields]
    if sorted(is_who) != [False, True]:
        return pairs.keys[:0]
    side = is_who.index(False)
    acts, actors = [part.codes[pairs.firsts] for part in (pairs.parts[side], pairs.parts[1 - side])]
    is_unseen = (peaks == 0) & ~pairs.parts[side].is_blank[acts] & ~pairs.parts[1 - side].is_blank[actors]
    is_unseen &= ~np.isin(pairs.parts[1 - side].keys, forgotten)[actors]
    values = np.unique(acts[is_unseen])
    values = values[np.argsort(-known.values("rows", pairs.parts[side].keys[values]))[:_MOST_VALUES]]
    partners = _partners(pairs, side, values, known)
    is_closed = (partners.distinct > 0) & (
        partners.distinct <= np.minimum(_FEW_ACTORS, partners.rows / _ROWS_OF_ACTOR)
    )
    return np.asarray(pairs.keys[is_unseen & np.isin(acts, values[is_closed])])


def _partners(pairs: Items, side: int, values: I32, known: Lookup) -> _Partners:
    """Return the earlier partners of some `values`, which are codes of one side of the pairs."""
    others = known.keys_of_field(pairs.parts[1 - side].id)[None, :_MOST_PARTNERS]
    own = pairs.parts[side].keys[values][:, None]
    keys = pair_keys(others, own) if side else pair_keys(own, others)
    peaks = known.values("peak", keys.ravel()).reshape(keys.shape)
    rows = known.values("rows", keys.ravel()).reshape(keys.shape)
    return _Partners((peaks > 0).sum(axis=1), ((peaks == 1) & (rows < 2)).sum(axis=1), rows.sum(axis=1))
