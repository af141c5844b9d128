"""The rows that may be totals, judged by their text alone."""

import re
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.tables.typing.cellwise import cellwise, contains, lower_case
from shark_engine.tables.typing.shortcuts import has_value, null_as_false, true_rows

#: By each statistic, the words that name it.
STATISTICS = {
    "mean": r"average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|平均",
    "median": r"median",
    "count": r"count|anzahl",
    "min": r"min|minimum",
    "max": r"max|maximum",
    "sum": r"(sub|grand)?total(s|e|es|t)?|(sub)?totaal|sum|suma|somme|soma|\w*summe|(ins)?gesamt\w*"
    r"|\w*ergebnis|razem|celkem|итого?|всего|[合小总總総][计計]|overall|^all$",
}
#: Max and Min are also names, and seldom the only statistic, so their labels say less than these.
CLEAR_STATISTICS = ("sum", "mean", "count")
#: A label stands in one of the first columns.
LABEL_COLUMNS = 4
#: A table with totals has one this near its start or its end.
EDGE_ROWS = 1000

_AS_A_WORD = r"(?i)(^|[\s(*-])({})\.?($|[\s:()*])"  # and not in a path, a host's name or a formula
_LABELS = {statistic: re.compile(_AS_A_WORD.format(words)) for statistic, words in STATISTICS.items()}
_ANY_LABEL = _AS_A_WORD.format("|".join(STATISTICS.values()))
_MAX_LABEL_BYTES = 80  # longer text is a message
_LETTER_OR_DATE = r"\pL|\d[-/:]\d"


class Candidate(NamedTuple):
    """A row that may be a total."""

    row: int
    statistic: str | None  # that its label names; None if it has no label
    stands_out: bool  # it lacks text that rows have, or has its label among numbers
    run_start: int  # the first of the rows just above it that share their first cell


def find_candidates(leading: pl.DataFrame) -> list[Candidate]:
    """Return the rows that have a total's label in these leading columns, or lack text that others have."""
    text_columns = [column for column in leading if column.dtype == pl.String]
    if not text_columns or leading.is_empty():
        return []
    labels = pl.Series([None], dtype=pl.String).new_from_index(0, leading.height)
    blanks = []
    labels_among_numbers = []
    for column in text_columns:
        has_label = is_label(column)
        labels = column.zip_with(has_label & ~has_value(labels), labels)
        if _is_mostly_text(column):
            blanks.append(~null_as_false(column != ""))
        else:
            labels_among_numbers.append(has_label)
    labels = _without_ordinary_all(labels)
    stands_out = reduce(or_, [*blanks, *labels_among_numbers])
    is_candidate = has_value(labels)
    if labels.count() <= 1:  # the subtotals may bear no more than their sections' names
        is_candidate |= stands_out
    elif blanks:
        is_candidate |= reduce(and_, blanks)
    rows = true_rows(is_candidate)
    if rows.is_empty():
        return []
    statistics = map(_named_statistic, labels[rows])
    run_starts = _run_starts(leading.to_series(), rows)
    return list(map(Candidate, rows, statistics, stands_out[rows], run_starts))


@cellwise
def is_label(column: pl.Series) -> pl.Series:
    """Return for each cell whether it names a statistic."""
    is_short = column.str.len_bytes() <= _MAX_LABEL_BYTES
    return (column.str.contains(_ANY_LABEL) & is_short).fill_null(False)


def begins_with_clear_label(cell: str) -> bool:
    return any(_LABELS[statistic].match(cell) for statistic in CLEAR_STATISTICS)


def _is_mostly_text(column: pl.Series) -> bool:
    """Return whether most rows have something other than a number here, such as a name or a date."""
    sample = column.head(EDGE_ROWS)
    return 2 * contains(sample, _LETTER_OR_DATE).sum() >= len(sample)


def _without_ordinary_all(labels: pl.Series) -> pl.Series:
    """Return the labels without `All` if it recurs, as for all processors. pandas has one such margin."""
    is_all = lower_case(labels) == "all"
    if is_all.sum() > 1:
        return labels.set(is_all.fill_null(False), None)
    return labels


def _run_starts(column: pl.Series, rows: pl.Series) -> list[int]:
    """Return for each of the rows where the run of equal cells that is just above it begins."""
    runs = column.rle_id().to_numpy()
    rows_above = np.maximum(rows.to_numpy(), 1) - 1
    starts: list[int] = np.searchsorted(runs, runs[rows_above]).tolist()
    return starts


def _named_statistic(label: str | None) -> str | None:
    if label is None:
        return None
    for statistic, pattern in _LABELS.items():
        if pattern.search(label):
            return statistic
    return "sum"
