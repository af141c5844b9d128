"""Which candidates total the rows above them, in a table that may have sections within sections."""

import numpy as np

from shark_engine.tables.csv.total_amounts import (
    ROUNDING_SHARE,
    Floats,
    decimal_steps,
    is_far_largest,
    is_total,
    is_trivial_total,
)
from shark_engine.tables.csv.total_labels import EDGE_ROWS, STATISTICS, Candidate

#: The most totals that stand one under another: one for each statistic.
MAX_STACKED_TOTALS = len(STATISTICS)
_MAX_REJECTED = 20  # candidates that may prove to be rows, before their label counts as an ordinary value


def find_totals(candidates: list[Candidate], values: Floats, *, cut: bool) -> list[int]:
    """Return the candidates' rows that total rows above them. A `cut` table lacks its first rows."""
    if not candidates:
        return []
    search = _Search(values, cut=cut)
    for candidate in candidates:
        search.judge(candidate)
    return search.total_rows()


class _Search:
    """Judges candidates from the top down, and keeps track of where their sections begin."""

    def __init__(self, values: Floats, *, cut: bool) -> None:
        self.values = values  # rows by columns
        self.cut = cut
        self.steps = decimal_steps(values[:EDGE_ROWS])
        self.is_data = np.ones(len(values), dtype=np.bool_)  # False once a row is taken for a total
        self.proved: list[Candidate] = []
        self.plausible: list[Candidate] = []  # these count as totals only if others are proved
        self.rejected: list[Candidate] = []
        self.depth = 0  # how many totals stand directly above the candidate
        self.section_starts = [[0]]  # for each depth, where its last two sections began

    def judge(self, candidate: Candidate) -> None:
        row = candidate.row
        has_given_up = len(self.rejected) > _MAX_REJECTED + min(len(self.proved), EDGE_ROWS)
        if has_given_up and not self._is_near_end(row):
            return
        self.depth = min(self.depth + 1, MAX_STACKED_TOTALS) if self._is_below_total(row) else 0
        if self.depth == len(self.section_starts):
            self.section_starts.append([0])
        cells = self.values[row]
        sections = [self._data_rows(start, row) for start in self._possible_starts(candidate)]
        if any(is_total(candidate, cells, rows, self.steps, below_total=self.depth > 0) for rows in sections):
            self.proved.append(candidate)
        elif any(is_trivial_total(candidate, cells, rows) for rows in sections):
            self.plausible.append(candidate)
        elif not self.cut or not self._may_total_absent_rows(candidate):
            self.rejected.append(candidate)
            return
        elif is_far_largest(row, self.values):
            self.proved.append(candidate)
        else:
            self.plausible.append(candidate)
        self.is_data[row] = False
        self.section_starts[self.depth] = [self.section_starts[self.depth][-1], row + 1]

    def total_rows(self) -> list[int]:
        """Return the rows of the totals, unless so few candidates add up that it may be chance."""
        if not self.proved:
            return []
        last_row = len(self.values) - 1
        statistics = {candidate.statistic for candidate in self.proved}
        if statistics == {None} and len(self.proved) == 1 and self.proved[0].row < last_row:
            return []
        rejected_alike = [candidate for candidate in self.rejected if candidate.statistic in statistics]
        if len(self.proved) >= len(rejected_alike):
            return [candidate.row for candidate in self.proved + self.plausible]
        # The label is an ordinary value, but the table may still end with a grand total.
        if self.proved[-1].row == last_row and is_far_largest(last_row, self.values):
            return [last_row]
        return []

    def _possible_starts(self, candidate: Candidate) -> list[int]:
        """Return the rows at which the section that the candidate totals may begin."""
        levels = self.section_starts[: self.depth + 1]
        starts = [level[-1] for level in levels] + [level[0] for level in levels]
        # The section before may lack a total, or have a wrong one.
        later_starts = [candidate.run_start]
        if self.rejected:
            later_starts.append(self.rejected[-1].row + 1)
        starts += [start for start in later_starts if start > starts[0]]
        if self._is_near_end(candidate.row):
            starts.append(0)
        return list(dict.fromkeys(starts))

    def _may_total_absent_rows(self, candidate: Candidate) -> bool:
        """Return whether the candidate may total a section of which only the last rows are here."""
        row = candidate.row
        is_first = not (self.proved or self.rejected or self.plausible)
        if candidate.statistic is None or not (is_first or self.depth > 0 or self._is_near_end(row)):
            return False
        if candidate.statistic != "sum":
            return candidate.stands_out or self._is_below_total(row)
        # Where no amount is negative, a sum is at least that of the rows that are here.
        cells = self.values[row]
        rows = self._data_rows(0, row)
        is_unsigned = ~(rows < 0).any(axis=0) & ~np.isnan(cells)
        if not is_unsigned.any():
            return candidate.stands_out
        is_large_enough = cells >= np.nansum(rows, axis=0) * (1 - ROUNDING_SHARE)
        return bool(is_large_enough[is_unsigned].any())

    def _data_rows(self, start: int, stop: int) -> Floats:
        return self.values[start:stop][self.is_data[start:stop]]

    def _is_below_total(self, row: int) -> bool:
        return row > 0 and not self.is_data[row - 1]

    def _is_near_end(self, row: int) -> bool:
        return row >= len(self.values) - MAX_STACKED_TOTALS
