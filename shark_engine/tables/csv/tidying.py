"""Irregular delimited text, rewritten record by record as regular CSV for Polars to parse."""

import csv
import io
from typing import NamedTuple

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_csv
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.problem import Problem
from shark_engine.tables.csv.dialect import Dialect
from shark_engine.tables.csv.ragged import MAX_FOOTER_LINES, continues_last_column, is_footer, is_remark
from shark_engine.tables.csv.tokenizer import Record, count_filled, count_line_ends, is_comment, read_records

_SAMPLE_ROWS = 1000  # that an irregular line is compared with
#: Once blank lines have been padded to so many cells, one stands for each run of them.
_MAX_BLANK_CELLS = 1_000_000
_DOS_END_OF_FILE = "\x1a"


class ParsedRows(NamedTuple):
    frame: pl.DataFrame
    notes: list[Record]  # the comments and footers that were skipped
    warnings: list[Problem]
    omitted_blanks: int = 0  # blank rows beyond those that the frame has


def tidy_and_parse(
    text: str, dialect: Dialect, *, cut: bool, lines_above: int = 0, rows_below: bool = False
) -> ParsedRows:
    """Return the rows without comments and footers, or refuse them if they are ragged.

    Text that was `cut` may end within a row. If the file has `rows_below` the text, that has no footer.
    """
    cut_line = lines_above + count_line_ends(text) if cut else None
    first_line = lines_above + dialect.first_line
    tidier = _Tidier(dialect, cut_line)
    for record in read_records(
        text, dialect.delimiter, dialect.padded, strict=not cut, lines_above=lines_above
    ):
        if record.line >= first_line:
            tidier.add(record)
    return tidier.finish(rows_below=rows_below)


class _Tidier:
    """Sorts records into rows, notes and a footer, and writes the rows as regular CSV."""

    def __init__(self, dialect: Dialect, cut_line: int | None) -> None:
        self.dialect = dialect
        self.cut_line = cut_line  # the last line of text that was cut short
        self.width = len(dialect.names)
        self.titles = {tuple(title.cells) for title in dialect.titles}
        self.output = io.StringIO()
        self.writer = csv.writer(self.output, quoting=csv.QUOTE_ALL, lineterminator="\n")
        self.sample: list[list[str]] = []  # the first regular rows
        self.notes: list[Record] = []
        self.long_rows: list[Record] = []
        self.footer: list[Record] = []  # held back, as these are a footer only if no row follows
        self.after_blank = False  # a blank line follows the last row
        self.footer_has_full_width = True
        self.blank_cells = 0
        self.omitted_blanks = 0
        self.ends_in_blank = False  # the last row that was written is blank

    def add(self, record: Record) -> None:
        cells = record.cells
        if len(cells) > self.width and not count_filled(cells[self.width :]):
            cells = cells[: self.width]
        if len(cells) != self.width:
            self._add_irregular(record, cells)
        elif self.sample and is_remark(cells, self.sample[0], in_footer=bool(self.footer)):
            self._add_to_footer(record)
        elif self.footer_has_full_width:
            self._add_row(cells)
        elif count_filled(cells):
            raise self._ragged_error([*self.long_rows, *self.footer])
        else:
            self._add_blank()

    def finish(self, *, rows_below: bool) -> ParsedRows:
        warnings = []
        if self.long_rows:
            self._check_long_rows()
            count = len(self.long_rows)
            line = self.long_rows[0].line
            warnings.append(in_csv.long_rows(count=count, line=line, last_column=self.dialect.names[-1]))
        if self.footer_has_full_width:
            self._write_footer_as_rows()
        elif rows_below or not is_footer(self.footer, self.sample, after_blank=self.after_blank):
            raise self._ragged_error(self.footer)
        frame = pl.read_csv(
            self.output.getvalue().encode(errors="replace"),
            has_header=False,
            schema=dict.fromkeys(self.dialect.names, pl.String),
            null_values="",
            raise_if_empty=False,
        )
        return ParsedRows(frame, self.notes + self.footer, warnings, self.omitted_blanks)

    def _add_row(self, cells: list[str]) -> None:
        if self.footer:
            self._write_footer_as_rows()
        self.writer.writerow(cells)
        self.after_blank = False
        self.ends_in_blank = False
        if len(self.sample) < _SAMPLE_ROWS:
            self.sample.append(cells)

    def _add_blank(self) -> None:
        if self.ends_in_blank and self.blank_cells > _MAX_BLANK_CELLS:
            self.omitted_blanks += 1
        else:
            self.writer.writerow([""] * self.width)  # to be counted with the other blank rows of the frame
            self.blank_cells += self.width
            self.ends_in_blank = True
        if not self.footer:
            self.after_blank = True

    def _add_irregular(self, record: Record, cells: list[str]) -> None:
        """Take a record that has more or fewer cells than the table has columns."""
        filled = count_filled(cells)
        if not filled or cells == [_DOS_END_OF_FILE]:
            self._add_blank()
        elif is_comment(cells) or tuple(cells) in self.titles or cells == self.dialect.header:
            self.notes.append(record)
        elif filled > 1 and self._reaches_cut(record):
            pass  # the rest of this row was not read
        elif len(cells) > self.width and not self._belongs_to_footer(record):
            self._add_long_row(record)
        elif self.sample and (len(self.footer) < MAX_FOOTER_LINES or filled == 1):
            self._add_to_footer(record)
        else:
            raise self._ragged_error([*self.long_rows, *self.footer, record])

    def _add_long_row(self, record: Record) -> None:
        """Write a row with its extra cells as part of the last column."""
        last = self.width - 1
        last_cell = self.dialect.delimiter.join(record.cells[last:])
        self.writer.writerow([*record.cells[:last], last_cell])
        self.long_rows.append(record)
        if len(self.long_rows) == _SAMPLE_ROWS:  # there is no need to read on to refuse the file
            self._check_long_rows()

    def _check_long_rows(self) -> None:
        if not continues_last_column([record.cells for record in self.long_rows], self.sample):
            raise self._ragged_error(self.long_rows)

    def _reaches_cut(self, record: Record) -> bool:
        if self.cut_line is None:
            return False
        return record.line + count_line_ends("".join(record.cells)) >= self.cut_line

    def _belongs_to_footer(self, record: Record) -> bool:
        if self.footer:
            return True
        return bool(self.sample) and is_footer([record], self.sample, after_blank=self.after_blank)

    def _add_to_footer(self, record: Record) -> None:
        self.footer.append(record)
        if len(record.cells) != self.width:
            self.footer_has_full_width = False

    def _write_footer_as_rows(self) -> None:
        self.writer.writerows(record.cells for record in self.footer)
        self.footer.clear()

    def _ragged_error(self, records: list[Record]) -> InputError:
        """Return the error for the first of these records that is not as wide as the table."""
        record = next(record for record in records if len(record.cells) != self.width)
        delimiter = self.dialect.delimiter
        return in_csv.ragged_delimited_row(
            line=record.line,
            text=delimiter.join(record.cells)[:QUOTED_LENGTH],
            cells=len(record.cells),
            width=self.width,
            delimiter=delimiter,
        )
