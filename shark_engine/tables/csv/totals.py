"""Rows that total other rows. A label makes a row a candidate, and only its amounts prove it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.messages import in_csv
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.problem import Problem
from shark_engine.tables.csv.cleanup import is_null_after_first_column
from shark_engine.tables.csv.total_amounts import is_far_largest, read_amounts
from shark_engine.tables.csv.total_labels import (
    CLEAR_STATISTICS,
    EDGE_ROWS,
    LABEL_COLUMNS,
    Candidate,
    begins_with_clear_label,
    find_candidates,
    is_label,
)
from shark_engine.tables.csv.total_search import MAX_STACKED_TOTALS, find_totals
from shark_engine.tables.headers import is_value
from shark_engine.tables.options import ReadOptions

RowNumbers = NDArray[np.int64]

_MAX_UNPROVED_LABELS = 4  # if more among the first rows total nothing, their label is an ordinary value
_ONLY_TOTAL = r"(?i)^(grand |sub)?total:?$"
_ENDS_WITH_TOTAL = r"(?i)(^|\s)(sub)?total:?$"


def drop_totals(
    frame: pl.DataFrame,
    options: ReadOptions,
    warnings: list[Problem],
    *,
    rows_above: bool = False,
    rows_below: bool = False,
) -> pl.DataFrame:
    """Return the frame without its totals. The flags say that the table has rows which the frame lacks."""
    if frame.height < 3 or frame.width < 2 or not _may_have_totals(frame, options, rows_above=rows_above):
        return frame
    kept = _rows_without_totals(frame, options, rows_above=rows_above, rows_below=rows_below)
    while not rows_below and len(kept) > 2 and _is_labelled_footer(frame, int(kept[-1])):
        kept = kept[:-1]
    totals = np.setdiff1d(np.arange(frame.height), kept, assume_unique=True)
    dropped = np.union1d(totals, _bare_labels(frame, totals))
    if not len(dropped):
        return frame
    first = ", ".join(str(cell) for cell in frame.row(int(dropped[0])) if cell is not None)
    warnings.append(in_csv.totals_skipped(count=len(dropped), first=first[:QUOTED_LENGTH]))
    return frame[np.setdiff1d(kept, dropped, assume_unique=True)]


def _rows_without_totals(
    frame: pl.DataFrame, options: ReadOptions, *, rows_above: bool, rows_below: bool
) -> RowNumbers:
    """Return the rows that are not proved to total others, whether those stand above them or below."""
    values = read_amounts(frame, options)
    leading = frame[:, :LABEL_COLUMNS]

    def without_totals(rows: RowNumbers, *, cut: bool) -> RowNumbers:
        totals = find_totals(find_candidates(leading[rows]), values[rows], cut=cut)
        return np.delete(rows, totals)

    after_downward = without_totals(np.arange(frame.height), cut=rows_above)
    after_upward = without_totals(after_downward[::-1], cut=rows_below)[::-1]
    if len(after_upward) == len(after_downward):
        return after_downward
    # A grand total at the end adds up only once the subtotals above their sections are gone.
    return without_totals(after_upward, cut=rows_above)


def _is_labelled_footer(frame: pl.DataFrame, row: int) -> bool:
    """Return whether the row has a total's label and gaps, where rows begin with a value such as an address.

    That is a footer whatever it sums, as in a report of which only some rows were exported.
    """
    first_row = frame.row(0)
    cells = frame.row(row)
    if not isinstance(first_row[0], str) or not is_value(first_row[0]) or is_value(cells[0] or ""):
        return False
    label = next((cell for cell in cells[:LABEL_COLUMNS] if cell is not None), None)
    has_gap = any(cell is None and usual is not None for cell, usual in zip(cells, first_row, strict=True))
    return has_gap and isinstance(label, str) and begins_with_clear_label(label)


def _bare_labels(frame: pl.DataFrame, totals: RowNumbers) -> RowNumbers:
    """Return the rows of one cell: headings of totalled sections, and totals that were never calculated."""
    first_column = frame.to_series()
    if frame.width < 3 or first_column.dtype != pl.String or not frame.to_series(1).has_nulls():
        return np.empty(0, np.int64)
    rows = is_null_after_first_column(frame).arg_true().cast(pl.Int64).to_numpy()
    # With no other totals in the table, `Club Total` is somebody's name.
    pattern = _ENDS_WITH_TOTAL if len(totals) else _ONLY_TOTAL
    is_total = first_column.gather(rows).str.contains(pattern).fill_null(False).to_numpy()
    is_heading = np.isin(rows - 1, totals)
    later_sections = max(1, len(totals) - 2)  # none follows the last subtotal or the grand total
    if 2 * is_heading.sum() < later_sections:  # most sections have no heading, so these are rows
        return np.extract(is_total, rows)
    return np.extract(is_total | is_heading | (rows == 0), rows)


def _may_have_totals(frame: pl.DataFrame, options: ReadOptions, *, rows_above: bool) -> bool:
    """Return whether the table is worth a search, at little cost for a long one that has no totals."""
    leading = frame[:, :LABEL_COLUMNS]
    if frame.height <= 2 * EDGE_ROWS:
        return bool(find_candidates(leading))
    tail_candidates = find_candidates(leading.tail(EDGE_ROWS))
    if _may_end_with_total(frame.tail(EDGE_ROWS), tail_candidates, options):
        return True
    head = frame.head(EDGE_ROWS)
    if drop_totals(head, options, [], rows_above=rows_above, rows_below=True).height < head.height:
        return True
    labelled = [candidate for candidate in find_candidates(leading.head(EDGE_ROWS)) if candidate.statistic]
    if len(labelled) > _MAX_UNPROVED_LABELS:
        return False
    # The sections may be long, and a piece of a file may begin and end in the middle of one.
    later_candidates = tail_candidates
    if rows_above:
        has_label = [is_label(column) for column in leading if column.dtype == pl.String]
        labelled_rows = leading.filter(pl.any_horizontal(False, *has_label))
        later_candidates = find_candidates(labelled_rows.head(EDGE_ROWS))
    return any(candidate.statistic in CLEAR_STATISTICS for candidate in labelled + later_candidates)


def _may_end_with_total(tail: pl.DataFrame, candidates: list[Candidate], options: ReadOptions) -> bool:
    last_row = tail.height - 1
    if not candidates or candidates[-1].row != last_row:
        return False
    for candidate in candidates:
        if candidate.statistic in CLEAR_STATISTICS and candidate.row >= tail.height - MAX_STACKED_TOTALS:
            return True
    return is_far_largest(last_row, read_amounts(tail, options))
