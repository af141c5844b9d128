"""Rows that total other rows. A label makes a row a suspect, and only its amounts prove it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.errors import InputError
from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.tables.headers import is_value
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.amounts import read_numbers

Floats = NDArray[np.float64]

_WORDS = {
    "mean": r"average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|平均",
    "median": r"median",
    "count": r"count|anzahl",
    "min": r"min|minimum",
    "max": r"max|maximum",
    "sum": r"(sub|grand)?total(s|e|es|t)?|(sub)?totaal|sum|suma|somme|soma|\w*summe|(ins)?gesamt\w*"
    r"|\w*ergebnis|razem|celkem|итого?|всего|[合小总總総][计計]|overall|^all$",
}
_AS_A_WORD = r"(?i)(^|[\s(*-])({})\.?($|[\s:()*])"  # and not in a path, a host's name or a formula
_LABELS = {statistic: re.compile(_AS_A_WORD.format(words)) for statistic, words in _WORDS.items()}
_ANY_LABEL = _AS_A_WORD.format("|".join(_WORDS.values()))
_QUANTILES = {"min": 0.0, "median": 0.5, "max": 1.0}
_LONGEST_LABEL = 80  # bytes; longer text is a message
_LABEL_COLUMNS = 4  # a label stands in one of the first columns
_AMOUNT_COLUMNS = 24  # are enough to prove a total
_EDGE_ROWS = 1000  # a table with totals has one this near its start or its end
_FEW_LABELS = 4  # if more among those rows total nothing, their label is an ordinary value
_TELLING = ("sum", "mean", "count")  # Max and Min are also names, and seldom the only statistic
_MOST_MISSES = 20  # suspects that may prove to be rows, before their label counts as an ordinary value
_MOST_DECIMALS = 6  # beyond these, an amount was not rounded for display
_ROUNDING_SHARE = 0.02  # the most that a sum of whole numbers may be off, since they are often exact
_NO_COINCIDENCE = 100  # a sum of so many of its smallest steps is not met by chance


class _Suspect(NamedTuple):
    row: int
    statistic: str | None  # that its label names; None if it has no label
    gapped: bool  # it lacks text that rows have, or has its label among numbers
    run: int  # the first of the rows just above it that share their first cell


@dataclass
class _Amounts:
    values: Floats  # rows by columns; NaN where a cell is no number
    steps: Floats  # of each column: 0.01 for cents
    is_row: NDArray[np.bool_]  # False once a row has proved to be a total

    def rows(self, start: int, stop: int) -> Floats:
        return self.values[start:stop][self.is_row[start:stop]]


def drop_totals(
    frame: pl.DataFrame,
    options: ReadOptions,
    warnings: list[Problem],
    *,
    rows_above: bool = False,
    rows_below: bool = False,
) -> pl.DataFrame:
    """Return the frame without its totals. The flags say that the table has rows which the frame lacks."""
    if frame.height < 3 or frame.width < 2 or not _may_have_totals(frame, options, rows_above):
        return frame
    values = _numbers(frame, options)
    kept = np.arange(frame.height)
    # Totals stand below their rows or above them. A grand total may need the subtotals gone first.
    for below in (True, False, True):
        order = kept if below else kept[::-1]
        suspects = _suspects(frame[:, :_LABEL_COLUMNS][order])
        found = _proved(suspects, values[order], cut=rows_above if below else rows_below)
        if not found and not below:
            break
        kept = np.setdiff1d(kept, order[found], assume_unique=True)
    while not rows_below and len(kept) > 2 and _can_be_no_row(frame, int(kept[-1])):
        kept = kept[:-1]
    dropped = np.setdiff1d(np.arange(frame.height), kept, assume_unique=True)
    dropped = np.union1d(dropped, _bare_labels(frame, dropped))
    if not len(dropped):
        return frame
    first = ", ".join(str(cell) for cell in frame.row(int(dropped[0])) if cell is not None)
    warnings.append(in_csv.totals_skipped(count=len(dropped), first=first[:60]))
    return frame[np.setdiff1d(kept, dropped, assume_unique=True)]


def _can_be_no_row(frame: pl.DataFrame, row: int) -> bool:
    """Return whether it has a total's label and gaps, where rows begin with a value such as an address.

    That is a footer whatever it sums, as in a report of which only some rows were exported.
    """
    top = frame.row(0)
    cells = frame.row(row)
    if not isinstance(top[0], str) or not is_value(top[0]) or (cells[0] and is_value(cells[0])):
        return False
    label = next((cell for cell in cells[:_LABEL_COLUMNS] if cell is not None), None)
    has_gap = any(cell is None and above is not None for cell, above in zip(cells, top, strict=True))
    return has_gap and isinstance(label, str) and any(_LABELS[one].match(label) for one in _TELLING)


def _bare_labels(frame: pl.DataFrame, totals: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the rows of one word: headings of totalled sections, and totals that were never calculated."""
    first = frame.to_series()
    if frame.width < 3 or first.dtype != pl.String or not frame.to_series(1).has_nulls():
        return totals[:0]
    alone = frame[:, 1:].select(pl.all_horizontal(pl.all().is_null())).to_series()
    rows = alone.arg_true().cast(pl.Int64).to_numpy()
    # With no other totals in the table, `Club Total` is somebody's name.
    pattern = r"(?i)(^|\s)(sub)?total:?$" if len(totals) else r"(?i)^(grand |sub)?total:?$"
    is_total = first.gather(rows).str.contains(pattern).fill_null(False).to_numpy()
    is_heading = np.isin(rows - 1, totals)
    if 2 * is_heading.sum() < max(1, len(totals) - 2):  # most sections have none, so these are rows
        return np.extract(is_total, rows)
    return np.extract(is_total | is_heading | (rows == 0), rows)


def _may_have_totals(frame: pl.DataFrame, options: ReadOptions, is_piece: bool) -> bool:
    """Return whether the table is worth a search, at little cost for a long one that has no totals."""
    leading = frame[:, :_LABEL_COLUMNS]
    if frame.height <= 2 * _EDGE_ROWS:
        return bool(_suspects(leading))
    end = frame.tail(_EDGE_ROWS)
    ending = _suspects(leading.tail(_EDGE_ROWS))
    if ending and ending[-1].row == end.height - 1:
        labelled = any(one.statistic in _TELLING and one.row >= end.height - len(_WORDS) for one in ending)
        if labelled or _is_largest(end.height - 1, _numbers(end, options)):
            return True
    start = frame.head(_EDGE_ROWS)
    if drop_totals(start, options, [], rows_above=is_piece, rows_below=True).height < start.height:
        return True
    opening = [one for one in _suspects(leading.head(_EDGE_ROWS)) if one.statistic]
    if len(opening) > _FEW_LABELS:
        return False
    # The sections may be long, and a piece may begin and end in the middle of one.
    others = ending
    if is_piece:
        marks = [_is_label(column) for column in leading if column.dtype == pl.String]
        others = _suspects(leading.filter(pl.any_horizontal(False, *marks)).head(_EDGE_ROWS))
    return any(one.statistic in _TELLING for one in opening + others)


def _is_label(column: pl.Series) -> pl.Series:
    return (column.str.contains(_ANY_LABEL) & (column.str.len_bytes() <= _LONGEST_LABEL)).fill_null(False)


def _is_worded(column: pl.Series) -> bool:
    """Return whether most rows have something other than a number here, such as a name or a date."""
    some = column.head(_EDGE_ROWS)
    return column.dtype == pl.String and 2 * some.str.contains(r"\pL|\d[-/:]\d").sum() >= len(some)


def _suspects(leading: pl.DataFrame) -> list[_Suspect]:
    """Return the rows that have a total's label, or lack text that the others have."""
    texts = [column for column in leading if column.dtype == pl.String]
    if not texts or leading.is_empty():
        return []
    marks = [(column, _is_label(column)) for column in texts]
    labels = pl.select(pl.coalesce(pl.when(mark).then(column) for column, mark in marks)).to_series()
    is_all = labels.str.to_lowercase() == "all"
    if is_all.sum() > 1:  # pandas has one such margin; more of them are a value, such as all processors
        labels = labels.set(is_all.fill_null(False), None)
    blanks = [column.is_null() | (column == "") for column in texts if _is_worded(column)]
    numbered = [mark for column, mark in marks if not _is_worded(column)]
    gapped = pl.select(pl.any_horizontal(*blanks, *numbered)).to_series()
    unlabelled = pl.select(pl.all_horizontal(blanks)).to_series() if blanks else False
    if labels.count() <= 1:  # the subtotals may bear no more than their sections' names
        unlabelled = gapped
    rows = (labels.is_not_null() | unlabelled).arg_true()
    runs = leading[:, 0].rle_id()
    starts = runs.search_sorted(runs.shift(1, fill_value=0).gather(rows), side="left")
    return [
        _Suspect(row, label and _statistic(label), gap, start)
        for row, label, gap, start in zip(rows, labels.gather(rows), gapped.gather(rows), starts, strict=True)
    ]


def _statistic(label: str) -> str:
    return next((statistic for statistic, words in _LABELS.items() if words.search(label)), "sum")


def _numbers(frame: pl.DataFrame, options: ReadOptions) -> Floats:
    """Return the columns of amounts, however they are formatted, as an array of rows by columns."""
    if options.decimal is None and options.delimiter == ";":
        options = options.model_copy(update={"decimal": ","})
    columns: list[Floats] = []
    for column in frame:
        if len(columns) == _AMOUNT_COLUMNS:
            break
        if column.dtype == pl.String:
            some = column.drop_nulls().head(_EDGE_ROWS)
            try:
                if 2 * some.str.contains(r"\d").sum() <= len(some) or not read_numbers(some, options).count():
                    continue
                column = read_numbers(column, options)
            except InputError:  # its currencies or units are mixed, so it has no sum
                continue
        columns.append(column.cast(pl.Float64).to_numpy())
    values = np.column_stack(columns) if columns else np.empty((frame.height, 0))
    values[np.abs(values) > 1e100] = np.nan  # no amount, and its sums would overflow
    return values


def _steps(values: Floats) -> Floats:
    """Return the last decimal place that each column uses."""
    steps = np.full(values.shape[1], 10.0**-_MOST_DECIMALS)
    for decimals in reversed(range(_MOST_DECIMALS)):
        steps[~(np.abs(values - values.round(decimals)) > 1e-9).any(axis=0)] = 10.0**-decimals
    return steps


def _proved(suspects: list[_Suspect], values: Floats, *, cut: bool) -> list[int]:
    """Return the suspects that total rows above them. If the table is `cut`, its first rows are absent."""
    if not suspects:
        return []
    is_row = np.ones(len(values), dtype=np.bool_)
    amounts = _Amounts(values, _steps(values[:_EDGE_ROWS]), is_row)
    starts = [[0]]  # for each depth of totals that stand one under another, where its sections began
    proved: list[_Suspect] = []
    trivial: list[_Suspect] = []
    missed: list[_Suspect] = []
    depth = 0
    for suspect in suspects:
        row = suspect.row
        is_last = row >= len(values) - len(_WORDS)
        if len(missed) > _MOST_MISSES + min(len(proved), _EDGE_ROWS) and not is_last:
            continue
        depth = min(depth + 1, len(_WORDS)) if row and not is_row[row - 1] else 0
        if depth == len(starts):
            starts.append([0])
        spans = [level[-1] for level in starts[: depth + 1]] + [level[0] for level in starts[: depth + 1]]
        # The section before may lack a total, or have a wrong one.
        spans += [at for at in (suspect.run, *(one.row + 1 for one in missed[-1:])) if at > spans[0]]
        if is_last:
            spans.append(0)
        sections = [amounts.rows(start, row) for start in dict.fromkeys(spans)]
        if any(_totals(suspect, values[row], rows, amounts.steps, stacked=depth > 0) for rows in sections):
            proved.append(suspect)
        elif any(_repeats(suspect, values[row], rows) for rows in sections):
            trivial.append(suspect)
        elif cut and _exceeds(suspect, amounts, is_first=not (proved or missed or trivial) or depth > 0):
            (proved if _is_largest(row, values) else trivial).append(suspect)
        else:
            missed.append(suspect)
            continue
        is_row[row] = False
        starts[depth] = [starts[depth][-1], row + 1]
    # Among many rows with such a label, a few will add up by chance.
    labels = {suspect.statistic for suspect in proved}
    if labels == {None} and len(proved) == 1 and proved[0].row < len(values) - 1:
        return []
    if len(proved) < sum(suspect.statistic in labels for suspect in missed):
        return [one.row for one in proved if one.row == len(values) - 1 and _is_largest(one.row, values)]
    return [suspect.row for suspect in proved + trivial] if proved else []


def _totals(suspect: _Suspect, cells: Floats, rows: Floats, steps: Floats, *, stacked: bool) -> bool:
    """Return whether `cells` are the statistic of `rows` that the label names, allowing for rounding."""
    marked = suspect.gapped or stacked
    if suspect.statistic in ("min", "max") and not marked:
        return False  # Max may be the person who has the highest score
    counts = (~np.isnan(rows)).sum(axis=0)
    if suspect.statistic == "count" and len(rows) > 1 and suspect.gapped and np.nansum(cells) == len(rows):
        return True
    used = ~np.isnan(cells) & (counts > 1)
    if not used.any():
        return False
    cells = cells[used]
    rows = rows[:, used]
    counts = counts[used]
    steps = steps[used]
    sums = np.nansum(rows, axis=0)
    # Errors of rounding mostly cancel, so they grow as the root of their number.
    slack = steps * (0.5 + np.minimum(counts / 2, np.sqrt(counts)))
    slack = np.where(steps == 1, np.minimum(slack, _ROUNDING_SHARE * np.abs(sums)), slack)
    summed = (np.abs(cells - sums) <= slack + 1e-9 * np.abs(sums)) & (cells != 0)
    if suspect.statistic is None:
        return bool(2 * summed.sum() > len(cells) and (np.abs(sums) >= _NO_COINCIDENCE * steps)[summed].any())
    if suspect.statistic == "sum" and summed.any():
        beyond_chance = (np.abs(sums) >= _NO_COINCIDENCE * steps)[summed].any()
        return bool(beyond_chance or suspect.gapped or 2 * summed.sum() >= np.count_nonzero(cells))
    shown = _steps(cells[None])
    if suspect.statistic in ("sum", "mean"):  # a pivot table calls its averages totals too
        agree = np.abs(cells - sums / counts) <= (np.minimum(shown, 1) + steps * (steps < 1)) / 2 + 1e-9
        agree |= (cells == counts) & (suspect.statistic == "sum")
    elif suspect.statistic == "count":
        agree = cells == counts
    else:
        agree = (
            np.abs(cells - np.nanquantile(rows, _QUANTILES[suspect.statistic], axis=0)) <= steps / 2 + 1e-9
        )
    # Any row may lie near the average, so an unmarked one must meet it precisely or in several columns.
    spread = np.nanmax(rows, axis=0) - np.nanmin(rows, axis=0)
    telling = agree & (spread > 0)
    if not telling.any() or 2 * agree.sum() < len(cells):
        return False
    if marked and (suspect.statistic != "sum" or (cells == counts).any()):
        return True
    if not (marked or agree.all()):
        return False
    precise = (shown < 1) | ((spread >= _NO_COINCIDENCE) & (suspect.statistic != "sum"))
    return bool(telling.sum() > 1 or (telling & precise).any())


def _repeats(suspect: _Suspect, cells: Floats, rows: Floats) -> bool:
    """Return whether this may total a section of one row or of zeros, which alone would prove nothing."""
    used = ~np.isnan(cells)
    if suspect.statistic is None or not len(rows) or not used.any():
        return False
    if suspect.statistic == "count":
        return bool((cells[used] == len(rows)).all())
    return bool((cells == np.nansum(rows, axis=0))[used].all() or (cells == rows)[:, used].all())


def _exceeds(suspect: _Suspect, amounts: _Amounts, *, is_first: bool) -> bool:
    """Return whether this may total rows of which only the last are here."""
    row = suspect.row
    if suspect.statistic is None or not (is_first or row >= len(amounts.values) - len(_WORDS)):
        return False
    if suspect.statistic != "sum":
        return suspect.gapped or (row > 0 and not amounts.is_row[row - 1])
    rows = amounts.rows(0, row)
    unsigned = ~(rows < 0).any(axis=0) & ~np.isnan(amounts.values[row])
    enough = amounts.values[row] >= np.nansum(rows, axis=0) * (1 - _ROUNDING_SHARE)
    return bool(enough[unsigned].any() if unsigned.any() else suspect.gapped)


def _is_largest(row: int, values: Floats) -> bool:
    """Return whether one of the row's amounts is far above that of any other row, as a long sum is."""
    others = np.fmax.reduce(np.abs(np.delete(values, row, axis=0)), axis=0)
    return bool((np.abs(values[row]) > 2 * others).any())
