"""Levels, texts and lists as coordinates of a series' space. A token is a level, a word or a list's item.

Some columns, such as a scanned port or a session id, bring unseen tokens in every job. Those are transient,
and are treated as one token. An unseen token still stands out there if far more rows have it than is usual.
"""

from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from shark_engine.columns.spelling import case_matters
from shark_engine.kernels.arrays import F32, F64, I64, Flags

#: A column has transient tokens if it usually has unseen ones in this share of its rows.
_TRANSIENT_SHARE = 0.01
#: If more than this share of the rows have exchanged their tokens for others, that is taken as usual.
_MOSTLY_REPLACED = 0.5
#: A token is not transient if it has this many rows, and so many times what this quantile of past ones had.
_LEAST_ROWS = 4
_TIMES_USUAL = 2
_USUAL_QUANTILE = 0.95
#: Only so many characters and tokens of a cell are compared, which bounds the work on a long one.
_MOST_CHARACTERS = 1000
_MOST_TOKENS = 60
#: The length of a set's MinHash signature. Each hash is a coordinate of every comparison.
_HASHES = 24
#: Codes lie so far apart that any two cost a coordinate's cap, and wrap where float32 would round them.
_CODE_SPACING = 8
_MOST_CODES = 2**21
_WORD = r"\p{L}[\p{L}\p{M}]+"
_WORD_WITH_DIGITS = r"\w*[0-9]\w*"


class OldRowCounts(NamedTuple):
    """For each old row of a space."""

    totals: F64  # how many rows it has stood for in all
    peaks: F64  # and in one job at most
    is_sample: Flags  # whether it is a sample of a watched group, which stands for no rows

    @property
    def has_baseline(self) -> bool:
        """Whether there are known rows. Samples alone say nothing of what is usual."""
        return not self.is_sample.all()


class TokenPoints(NamedTuple):
    points: F32  # (rows, 1) for levels, or (rows, hashes) that differ as often as the sets of tokens do
    penalties: F32  # (rows) the share of its tokens that are unseen, or in an old row, unique to it
    unseen_share: float  # of the new rows, those with an unseen token


@dataclass(frozen=True)
class _TokenIndex:
    """Which tokens each distinct value of a column has, as pairs that are sorted by value."""

    values: I64  # (pairs)
    tokens: I64  # (pairs)
    value_count: int

    def rows_by_token(self, row_values: I64, weights: F64 | None = None) -> F64:
        """Return how many of the rows with these values have each token."""
        rows_by_value = np.bincount(row_values, weights, self.value_count)
        return np.asarray(np.bincount(self.tokens, rows_by_value[self.values]), np.float64)

    def has_any(self, flagged: Flags) -> Flags:
        """Return whether each value has any of the flagged tokens."""
        return np.bincount(self.values, flagged[self.tokens], self.value_count) > 0

    def share_of(self, flagged: Flags) -> F64:
        """Return the share of each value's tokens that are flagged."""
        lengths = np.maximum(np.bincount(self.values, minlength=self.value_count), 1)
        return np.bincount(self.values, flagged[self.tokens], self.value_count) / lengths


class _TokenCounts(NamedTuple):
    """For each token, how many rows have had it."""

    earlier: F64  # in all the earlier jobs
    peak: F64  # in one of those, at most
    now: F64  # in this job

    @classmethod
    def of(cls, index: _TokenIndex, old: I64, totals: F64, peaks: F64, new: I64) -> Self:
        return cls(
            index.rows_by_token(old, totals), index.rows_by_token(old, peaks), index.rows_by_token(new)
        )

    @property
    def is_unseen(self) -> Flags:
        return np.asarray(self.earlier == 0)

    @property
    def is_singleton(self) -> Flags:
        return np.asarray(self.earlier == 1)


def token_points(
    cells: pl.Series, as_sets: bool, old_rows: OldRowCounts, earlier_shares: list[float]
) -> TokenPoints:
    """Return the coordinates of the old and then the new cells, as levels or as sets of tokens.

    `earlier_shares` are the `unseen_share` of each earlier job.
    """
    row_values, index = _indexed(cells, as_sets)
    old = row_values[: len(old_rows.totals)]
    new = row_values[len(old) :]
    lacks_column = cells.is_null().to_numpy()
    totals = np.where(lacks_column[: len(old)], 0, old_rows.totals)
    peaks = np.where(lacks_column[: len(old)], 0, old_rows.peaks)
    counts = _TokenCounts.of(index, old, totals, peaks, new)

    unseen_share = float(index.has_any(counts.is_unseen)[new].mean())
    expected_share = _expected_unseen_share(index, counts, old, totals, unseen_share)
    is_transient = np.zeros(len(counts.now), np.bool_)
    if median_low([expected_share, *earlier_shares, unseen_share]) >= _TRANSIENT_SHARE:
        # A token that marks a watched group must stay itself, however seldom it comes.
        in_samples = index.rows_by_token(old, old_rows.is_sample.astype(np.float64))
        is_transient = _is_short_lived(counts) & (in_samples < _LEAST_ROWS)

    old_penalties = index.share_of(counts.is_singleton & ~is_transient)[old]
    new_penalties = index.share_of(counts.is_unseen & ~is_transient)[new]
    penalties = np.append(old_penalties, new_penalties).astype(np.float32)
    points = _value_points(index, is_transient, as_sets)[row_values]
    points[lacks_column] = np.nan
    return TokenPoints(points, penalties, unseen_share)


def _expected_unseen_share(
    index: _TokenIndex, counts: _TokenCounts, old: I64, totals: F64, unseen_share: float
) -> float:
    """Return the share of rows with an unseen token that the old rows suggest, without any history."""
    earlier_rows = max(float(totals.sum()), 1)

    def earlier_share_with(flagged: Flags) -> float:
        return float(index.has_any(flagged)[old] @ totals) / earlier_rows

    replaced_share = min(unseen_share, earlier_share_with(counts.now == 0))
    if replaced_share > _MOSTLY_REPLACED:
        return replaced_share
    # The rows whose token occurred once predict the share of unseen ones (Good and Turing).
    return earlier_share_with(counts.is_singleton)


def _is_short_lived(counts: _TokenCounts) -> Flags:
    """Return whether each token is unseen, gone or a singleton, and has no more rows than is usual then."""
    is_gone = ~counts.is_unseen & (counts.now == 0)
    usual_rows = 1.0
    if is_gone.any():
        usual_rows = float(np.quantile(counts.peak[is_gone], _USUAL_QUANTILE, method="higher"))
    rows = counts.now + np.where(counts.is_singleton, counts.peak, 0)
    has_few_rows = rows < max(_LEAST_ROWS, _TIMES_USUAL * usual_rows)
    return np.asarray((counts.is_unseen | is_gone | counts.is_singleton) & has_few_rows)


def _value_points(index: _TokenIndex, is_transient: Flags, as_sets: bool) -> F32:
    """Return the coordinates of each distinct value."""
    is_replaced = is_transient[index.tokens]
    spare_token = len(is_transient)
    if as_sets:
        # A set's transient tokens are numbered, so that sets differ only by how many they have.
        pairs = pl.DataFrame({"value": index.values, "is_replaced": is_replaced})
        ordinals = pairs.select(pl.col("is_replaced").cum_sum().over("value")).to_series().to_numpy()
        tokens = np.where(is_replaced, spare_token + ordinals, index.tokens)
        codes = _min_hashes(index.values, tokens, index.value_count)
    else:
        codes = np.where(is_replaced, spare_token, index.tokens)[:, None]
    return (_CODE_SPACING * (codes % _MOST_CODES)).astype(np.float32)


def _min_hashes(values: I64, tokens: I64, value_count: int) -> I64:
    """Return (values, hashes): the rank of each value's first token, in each of several random orders."""
    starts = np.searchsorted(values, np.arange(value_count))
    rng = np.random.default_rng(0)
    hashes = []
    for _ in range(_HASHES):
        ranks = rng.permutation(tokens.max() + 1)
        hashes.append(np.minimum.reduceat(ranks[tokens], starts))
    return np.column_stack(hashes)


def _indexed(cells: pl.Series, as_sets: bool) -> tuple[I64, _TokenIndex]:
    """Return the number of each cell's value, and the tokens of each value."""
    if cells.dtype == pl.List:
        return np.arange(len(cells)), _index_of_sets(cells)
    cells = cells.fill_null("")
    if as_sets:
        # Texts that differ only in words with digits, such as ids and times, are one value.
        texts = cells.str.head(_MOST_CHARACTERS).str.replace_all(_WORD_WITH_DIGITS, "0")
        words = texts.unique(maintain_order=True).str.to_lowercase().str.extract_all(_WORD)
        return _codes(texts), _index_of_sets(words)
    if not case_matters(cells.unique(maintain_order=True)):
        cells = cells.str.to_lowercase()
    row_values = _codes(cells)
    levels = np.arange(row_values.max() + 1)
    return row_values, _TokenIndex(values=levels, tokens=levels, value_count=len(levels))


def _index_of_sets(lists: pl.Series) -> _TokenIndex:
    """Return the index of these values. An empty one has the empty string as its token."""
    sets = lists.list.unique(maintain_order=True).list.head(_MOST_TOKENS)
    pairs = sets.to_frame("token").with_row_index("value")
    pairs = pairs.explode("token", empty_as_null=True, keep_nulls=True).fill_null("")
    return _TokenIndex(pairs["value"].to_numpy(), _codes(pairs["token"]), len(lists))


def _codes(column: pl.Series) -> I64:
    """Return a number for each cell, which counts the values in the order of their first appearance."""
    distinct = column.unique(maintain_order=True)
    return column.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()
