"""What a job adds to the yardstick of each field."""

import numpy as np

from shark_engine.kernels.arrays import I32, I64, Flags
from shark_engine.series.counting.assessment import Assessment
from shark_engine.series.counting.items import Items
from shark_engine.series.counting.yardstick import PLACE_OF_HALVES, Events

#: If this share of the rows have values that the first half lacks, the table may be sorted by them.
#: Every other row then makes a half.
_SORTED_SHARE = 0.25


def job_events(assessment: Assessment, places: I32, reported: I64) -> list[Events]:
    """Return a field's new items and surges. Each row has its finding's place, or −1.

    Items that earlier findings have `reported` stay new, but are no further events.
    """
    items = assessment.items
    is_new = assessment.is_new & ~np.isin(items.keys, reported)
    surges = (assessment.ratios > 0) & ~np.isin(items.keys, reported)
    if not (is_new.any() or surges.any()):
        return []
    in_finding = places >= 0
    owners = np.full(len(items.keys), -1)
    owners[items.codes[in_finding]] = places[in_finding]
    owners[2 * np.bincount(items.codes[in_finding], minlength=len(owners)) < items.counts] = -1
    return [
        Events(items.id, assessment.counts[is_new], owners[is_new]),
        Events(items.id, assessment.ratios[surges], owners[surges], is_surge=True),
    ]


def events_between_halves(items: Items, left_out: I64 | None = None) -> Events:
    """Return the new items that the second half of the rows brings, for a field that has no past.

    The items whose keys are `left_out` say nothing of what is usual.
    """
    rows = np.arange(len(items.codes))
    is_first = rows < len(rows) // 2
    if items.counts[_lacking(items, is_first)].sum() > _SORTED_SHARE * len(rows):
        is_first = rows % 2 == 0
    is_new = _lacking(items, is_first)
    if len(items.keys) == len(rows) and all(field.is_who for field in items.fields):
        is_new[:] = False  # a list of hosts has each once, however steady it is
    for part in items.parts:
        is_new &= ~_lacking(part, is_first)[part.codes[items.firsts]]
    if items.is_magnitude:
        earlier = items.keys[~is_new]
        is_new &= ~np.isin(items.keys - 1, earlier) & ~np.isin(items.keys + 1, earlier)
    if left_out is not None:
        is_new &= ~np.isin(items.keys, left_out)
    return Events(items.id, items.counts[is_new], np.full(is_new.sum(), PLACE_OF_HALVES))


def _lacking(items: Items, among: Flags) -> Flags:
    return np.asarray(np.bincount(items.codes[among], minlength=len(items.keys)) == 0)
