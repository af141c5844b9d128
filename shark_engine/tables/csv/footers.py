"""Lines that are as wide as their table, as a spreadsheet saves them, and yet are none of its rows."""

import polars as pl

from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.tables.csv.ragged import MAX_FOOTER_LINES
from shark_engine.tables.headers import is_value


def drop_padded_remarks(
    frame: pl.DataFrame, header: list[str] | None, warnings: list[Problem]
) -> pl.DataFrame:
    """Drop lone words in the first column that end the file or stand above a repeat of the header."""
    if frame.width < 3 or frame.height < 4 or frame.dtypes[0] != pl.String or not frame[:, 1].has_nulls():
        return frame
    first = frame[:, 0]
    alone = frame[:, 1:].select(pl.all_horizontal(pl.all().is_null())).to_series()
    if not (lone := alone & first.is_not_null()).any() or alone.all():
        return frame
    full = (~alone).arg_true()
    valued, end = is_value(first[full[0]] or ""), full[-1] + 1
    rows = []
    if 0 < frame.height - end <= MAX_FOOTER_LINES and (valued or first[end] is None):
        rows += [row for row in range(end, frame.height) if lone[row] and not is_value(first[row])]
    if header:
        rows += (lone & (first.shift(-1) == header[0])).arg_true().to_list()
    if not rows:
        return frame
    warnings.append(in_csv.remarks_skipped(count=len(rows), first=first[min(rows)][:60]))
    return frame.filter(pl.repeat(True, frame.height, eager=True).scatter(sorted(set(rows)), False))
