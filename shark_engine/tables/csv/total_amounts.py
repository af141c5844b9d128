"""Whether the amounts of one row are a statistic of other rows, allowing for rounding and for chance."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.errors import InputError
from shark_engine.tables.csv.total_labels import EDGE_ROWS, Candidate
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.cellwise import contains
from shark_engine.tables.typing.number_parsing import read_numbers
from shark_engine.tables.typing.shortcuts import drop_nulls

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

#: The most that a sum of whole numbers may be off, since they are often exact.
ROUNDING_SHARE = 0.02

_AMOUNT_COLUMNS = 24  # are enough to prove a total
_MAX_AMOUNT = 1e100  # a larger number is no amount, and its sums could overflow
_MAX_DECIMALS = 6  # beyond these, an amount was not rounded for display
_FLOAT_ERROR = 1e-9  # allowed for binary floats, which hold most decimal fractions inexactly
_BEYOND_CHANCE = 100  # a sum of so many of its smallest steps is not met by chance
_QUANTILES = {"min": 0.0, "median": 0.5, "max": 1.0}


class _Section(NamedTuple):
    """A candidate and the rows that it may total, in the columns where both have amounts."""

    cells: Floats  # the candidate's
    rows: Floats
    counts: NDArray[np.int64]  # of each column's amounts
    sums: Floats
    steps: Floats


def read_amounts(frame: pl.DataFrame, options: ReadOptions) -> Floats:
    """Return the columns of amounts, however they are written, as rows by columns with NaN in the gaps."""
    if options.decimal is None and options.delimiter == ";":
        options = options.model_copy(update={"decimal": ","})
    columns: list[Floats] = []
    for column in frame:
        if len(columns) == _AMOUNT_COLUMNS:
            break
        numbers = _text_as_numbers(column, options) if column.dtype == pl.String else column
        if numbers is not None:
            columns.append(numbers.cast(pl.Float64).to_numpy())
    values = np.column_stack(columns) if columns else np.empty((frame.height, 0))
    values[np.abs(values) > _MAX_AMOUNT] = np.nan
    return values


def _text_as_numbers(column: pl.Series, options: ReadOptions) -> pl.Series | None:
    """Return the column as numbers, or None if it holds no amounts that can be added."""
    sample = drop_nulls(column).head(EDGE_ROWS)
    if 2 * contains(sample, r"\d").sum() <= len(sample):
        return None
    try:
        if len(sample) < column.count() and not read_numbers(sample, options).count():
            return None
        numbers = read_numbers(column, options)
    except InputError:  # its currencies or units are mixed
        return None
    return numbers if numbers.count() else None


def decimal_steps(values: Floats) -> Floats:
    """Return the last decimal place that each column uses, such as 0.01 for cents."""
    steps = np.full(values.shape[1], 10.0**-_MAX_DECIMALS)
    for decimals in reversed(range(_MAX_DECIMALS)):
        has_more_decimals = (np.abs(values - values.round(decimals)) > _FLOAT_ERROR).any(axis=0)
        steps[~has_more_decimals] = 10.0**-decimals
    return steps


def is_far_largest(row: int, values: Floats) -> bool:
    """Return whether one of the row's amounts is far above that of any other row, as a long sum is."""
    largest_other = np.fmax.reduce(np.abs(np.delete(values, row, axis=0)), axis=0)
    return bool((np.abs(values[row]) > 2 * largest_other).any())


def is_trivial_total(candidate: Candidate, cells: Floats, rows: Floats) -> bool:
    """Return whether this may total a section of one row or of zeros, which alone would prove nothing."""
    has_amount = ~np.isnan(cells)
    if candidate.statistic is None or not len(rows) or not has_amount.any():
        return False
    if candidate.statistic == "count":
        return bool((cells[has_amount] == len(rows)).all())
    equals_sum = (cells == np.nansum(rows, axis=0))[has_amount].all()
    return bool(equals_sum or (cells == rows)[:, has_amount].all())


def is_total(candidate: Candidate, cells: Floats, rows: Floats, steps: Floats, *, below_total: bool) -> bool:
    """Return whether `cells` are the statistic of `rows` that the candidate's label names."""
    statistic = candidate.statistic
    is_set_apart = candidate.stands_out or below_total
    if statistic in ("min", "max") and not is_set_apart:
        return False  # Max may be the person who has the highest score
    if statistic == "count" and candidate.stands_out and len(rows) > 1 and np.nansum(cells) == len(rows):
        return True
    counts = (~np.isnan(rows)).sum(axis=0)
    used = ~np.isnan(cells) & (counts > 1)
    if not used.any():
        return False
    rows = rows[:, used]
    section = _Section(cells[used], rows, counts[used], np.nansum(rows, axis=0), steps[used])
    is_sum = _matches_sums(section)
    if statistic is None:
        return bool(2 * is_sum.sum() > len(is_sum)) and _has_large_sum(section, is_sum)
    if statistic == "sum" and is_sum.any():
        in_most_columns = bool(2 * is_sum.sum() >= np.count_nonzero(section.cells))
        return candidate.stands_out or in_most_columns or _has_large_sum(section, is_sum)
    return _is_other_statistic(section, statistic, is_set_apart=is_set_apart)


def _matches_sums(section: _Section) -> Mask:
    """Return for each column whether the candidate's cell is its sum, and is not zero."""
    # Errors of rounding mostly cancel, so they grow as the root of their number.
    slack = section.steps * (0.5 + np.minimum(section.counts / 2, np.sqrt(section.counts)))
    sizes = np.abs(section.sums)
    slack = np.where(section.steps == 1, np.minimum(slack, ROUNDING_SHARE * sizes), slack)
    is_close = np.abs(section.cells - section.sums) <= slack + _FLOAT_ERROR * sizes
    matches: Mask = is_close & (section.cells != 0)
    return matches


def _has_large_sum(section: _Section, columns: Mask) -> bool:
    """Return whether one of these columns has a sum that a cell would not meet by chance."""
    is_large = np.abs(section.sums) >= _BEYOND_CHANCE * section.steps
    return bool(is_large[columns].any())


def _is_other_statistic(section: _Section, statistic: str, *, is_set_apart: bool) -> bool:
    """Return whether the candidate is the mean, count or quantile that its label names."""
    cell_steps = decimal_steps(section.cells[None])
    matches = _matches_statistic(section, statistic, cell_steps)
    spread = np.nanmax(section.rows, axis=0) - np.nanmin(section.rows, axis=0)
    is_evidence = matches & (spread > 0)  # in a constant column, every row matches
    if not is_evidence.any() or 2 * matches.sum() < len(matches):
        return False
    if is_set_apart and (statistic != "sum" or (section.cells == section.counts).any()):
        return True
    # Any row may lie near the average, so an ordinary one must meet it precisely or in several columns.
    if not is_set_apart and not matches.all():
        return False
    is_precise = cell_steps < 1
    if statistic != "sum":
        is_precise |= spread >= _BEYOND_CHANCE
    return bool(is_evidence.sum() > 1 or (is_evidence & is_precise).any())


def _matches_statistic(section: _Section, statistic: str, cell_steps: Floats) -> Mask:
    """Return for each column whether the candidate's cell is that statistic of it."""
    is_count: Mask = section.cells == section.counts
    if statistic == "count":
        return is_count
    if statistic in _QUANTILES:
        expected = np.nanquantile(section.rows, _QUANTILES[statistic], axis=0)
        slack = section.steps / 2
    else:
        expected = section.sums / section.counts
        row_rounding = np.where(section.steps < 1, section.steps, 0.0)  # whole numbers count as exact
        slack = (np.minimum(cell_steps, 1) + row_rounding) / 2
    matches: Mask = np.abs(section.cells - expected) <= slack + _FLOAT_ERROR
    if statistic == "sum":  # a pivot table calls its averages and its counts totals too
        matches |= is_count
    return matches
