"""How new or surging each of a job's items is, as a strength."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shark_engine.kernels.arrays import F64, I64, Flags
from shark_engine.series.counting.items import NO_MAGNITUDE, Items, digits_of
from shark_engine.series.counting.partners import greatest_strengths
from shark_engine.series.counting.tally import Lookup, Tally
from shark_engine.series.counting.yardstick import Yardstick, Yardsticks

#: In nats: a clue is listed if a field has one as strong in fewer than about one job in three.
LISTED = 1.0
#: There are many more pairs than fields, so a pair must be twice as rare.
PAIR_PENALTY = 0.7
#: An amount that is smaller than any before, or missing, says less than a larger one.
_LESSER_AMOUNT_PENALTY = 1.5
#: A surge has at least so many rows, and so many times the most that an earlier job had.
LEAST_SURGE_ROWS = 15
LEAST_SURGE_RATIO = 4
#: If so many values of the first job are gone in the second, values come and go in that field.
_LEAST_GONE = 5
#: The growth of a whole log is judged by the items that have had so many rows.
_GROWTH_ROWS = 5
#: Of a field's new pairs, only the commonest are examined. The others are too weak to list.
_MOST_PAIRS = 250


@dataclass(frozen=True)
class Expectation:
    """What a series expects of a job's items."""

    known: Lookup  # of each item: its `peak`, its `usual` rows in a job, and its `rows` in all
    yardsticks: Yardsticks
    jobs: Mapping[str, int]  # that have had each field, by its name
    excused: I64  # the keys of items that it has no counts of, and that are no news

    def yardstick(self, items: Items, *, is_surge: bool = False) -> Yardstick:
        return self.yardsticks.get(items.id, self.jobs[items.name], is_surge=is_surge)


@dataclass(frozen=True)
class Assessment:
    """The items of one field, held against the series."""

    items: Items
    counts: I64
    peaks: I64
    usual: F64
    is_new: Flags
    ratios: F64  # of the items that surge, and 0 for the others
    strengths: F64  # −inf if an item is neither new nor surging

    @property
    def is_mostly_new(self) -> bool:
        return bool(self.is_new.mean() > 1 / 2)


def assess(
    all_items: Sequence[Items],
    tally: Tally,
    expected: Expectation,
) -> list[Assessment]:
    """Return the assessment of each field that the series has had."""
    compared = [items for items in all_items if items.name in expected.jobs]
    peaks = {items.name: expected.known.values("peak", items.keys) for items in compared}
    counts = {items.name: np.maximum(tally.counts_of(items.keys), items.counts) for items in compared}
    growth = _growth(compared, counts, peaks)
    assessments: dict[str, Assessment] = {}
    for items in compared:
        if any(part.name not in peaks for part in items.parts):
            continue
        is_new = _is_new(items, peaks, expected) & ~np.isin(items.keys, expected.excused)
        assessment = _assess(items, counts[items.name], peaks[items.name], is_new, growth, expected)
        for part in items.parts:
            _limit_by_part(assessment, assessments[part.name], expected)
        assessments[items.name] = assessment
    return list(assessments.values())


def _limit_by_part(pairs: Assessment, part: Assessment, expected: Expectation) -> None:
    """A pair with most rows of a surging value is no more surprising than a new value with so many."""
    codes = part.items.codes[pairs.items.firsts]
    is_same_surge = (part.ratios[codes] > 0) & (2 * pairs.counts > part.counts[codes])
    as_new = expected.yardstick(part.items).strengths(part.counts[codes[is_same_surge]])
    pairs.strengths[is_same_surge] = np.minimum(pairs.strengths[is_same_surge], as_new)


def _growth(all_items: Sequence[Items], counts: Mapping[str, I64], peaks: Mapping[str, I64]) -> float:
    """Return by how much the whole log has grown, as it does after a short first job or a holiday."""
    ratios = [np.empty(0)]
    for items in all_items:
        if not items.parts and len(items.keys) > 1:
            is_common = peaks[items.name] >= _GROWTH_ROWS
            ratios.append(counts[items.name][is_common] / peaks[items.name][is_common])
    pooled = np.concatenate(ratios)
    return max(1.0, float(np.quantile(pooled, 0.25))) if len(pooled) else 1.0


def _is_new(items: Items, peaks: Mapping[str, I64], expected: Expectation) -> Flags:
    is_new: Flags = peaks[items.name] == 0
    for part in items.parts:  # a pair with a new value says no more than that value
        is_new &= peaks[part.name][part.codes[items.firsts]] > 0
    if items.is_magnitude:  # 1,001 is no news after 999
        for step in (-1, 1):
            is_new &= expected.known.values("peak", items.keys + step) == 0
    return is_new


def _assess(
    items: Items, counts: I64, peaks: I64, is_new: Flags, growth: float, expected: Expectation
) -> Assessment:
    as_new = expected.yardstick(items).strengths(counts)
    strengths = np.where(is_new, as_new, -np.inf)
    if items.is_magnitude and is_new.any():  # amounts in the millions and tens of millions are one clue
        strengths[is_new] = expected.yardstick(items).strengths(counts[is_new].sum(keepdims=True))
        strengths[is_new & ~_is_larger(items, expected)] -= _LESSER_AMOUNT_PENALTY

    ratios = _surge_ratios(counts, peaks, growth)
    surges = ratios > 0
    as_surge = expected.yardstick(items, is_surge=True).strengths(ratios[surges], LEAST_SURGE_RATIO)
    # A known value with so many rows is never more surprising than a new one would be.
    strengths[surges] = np.minimum(as_surge, as_new[surges])

    strengths[_says_nothing(items, surges)] = -np.inf
    if items.parts:
        strengths -= PAIR_PENALTY
        _limit_by_partners(strengths, items, is_new, expected)
    if expected.jobs[items.name] == 1 and _has_turned_over(items, counts, peaks, expected):
        strengths[:] = -np.inf
    elif expected.jobs[items.name] == 1 and not items.parts:
        strengths[is_new] = np.minimum(strengths[is_new], _beside_the_gone(items, counts[is_new], expected))
    usual = expected.known.values("usual", items.keys)
    return Assessment(items, counts, peaks, usual, is_new, ratios, strengths)


def _surge_ratios(counts: I64, peaks: I64, growth: float) -> F64:
    """Return how many times its peak each item has if it surges, and otherwise 0."""
    ratios = counts / (growth * np.maximum(peaks, 1))
    surges = (peaks > 0) & (counts >= LEAST_SURGE_ROWS) & (ratios >= LEAST_SURGE_RATIO)
    # Among many items, chance alone gives some such rise. Two counts differ by about the root of their sum.
    surges &= (counts - peaks) ** 2 >= 2 * np.log(len(counts)) * (counts + peaks)
    return np.where(surges, ratios, 0)


def _says_nothing(items: Items, surges: Flags) -> Flags:
    """Return whether each item is a blank that is no evidence. Only a column's first blank cells are."""
    if items.parts:
        first, second = [part.is_blank[part.codes[items.firsts]] for part in items.parts]
        return np.asarray(first | second)
    field = items.fields[0]
    return items.is_blank if field.reading == "domain" or field.is_template else items.is_blank & surges


def _limit_by_partners(strengths: F64, pairs: Items, is_new: Flags, expected: Expectation) -> None:
    strong = np.flatnonzero(is_new & (strengths > 0))
    strong = strong[np.argsort(-strengths[strong], kind="stable")]
    strengths[strong[_MOST_PAIRS:]] = 0
    examined = strong[:_MOST_PAIRS]
    if len(examined):
        greatest = greatest_strengths(pairs, examined, expected.known)
        strengths[examined] = np.minimum(strengths[examined], greatest)


def _is_larger(items: Items, expected: Expectation) -> Flags:
    """Return whether each magnitude is that of larger amounts than the series knows, of either sign."""
    known = np.abs(digits_of(expected.known.keys_of_field(items.id), items.fields[0]))
    digits = np.abs(digits_of(items.keys, items.fields[0]))
    return np.asarray((digits > known[known != NO_MAGNITUDE].max(initial=0)) & (digits != NO_MAGNITUDE))


def _beside_the_gone(items: Items, counts: I64, expected: Expectation) -> F64:
    """Return the strengths of new values by those that only the one earlier job had, if several have gone."""
    keys = expected.known.keys_of_field(items.id)
    gone = expected.known.values("peak", keys[~np.isin(keys, items.keys)])
    if len(gone) < _LEAST_GONE:
        return np.full(len(counts), np.inf)
    usual = float(np.sort(gone)[-2])  # the largest may be a source that has fallen silent
    return Yardstick(np.array([usual]), np.ones(1), jobs=1).strengths(counts)


def _has_turned_over(items: Items, counts: I64, peaks: I64, expected: Expectation) -> bool:
    """Return whether most rows have exchanged their values for others, as those of a build's name do."""
    known = expected.known.frame
    earlier_rows = known["peak"].filter(known["field"] == items.id).sum()
    return bool(counts[peaks == 0].sum() > counts.sum() / 2 and peaks.sum() < earlier_rows / 2)
