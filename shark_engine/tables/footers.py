"""Lines that are as wide as their table, as a spreadsheet saves them, and yet are none of its rows."""

import polars as pl

from shark_engine.result import Notice
from shark_engine.tables.headers import is_value
from shark_engine.tables.ragged import MAX_FOOTER_LINES


def drop_padded_remarks(
    frame: pl.DataFrame, header: list[str] | None, warnings: list[Notice]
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
    message = f"{len(rows)} title(s) or remark(s) were skipped. The first is {first[min(rows)][:60]!r}."
    warnings.append(Notice(code="skipped_lines", message=message, count=len(rows)))
    return frame.filter(pl.repeat(True, frame.height, eager=True).scatter(sorted(set(rows)), False))
