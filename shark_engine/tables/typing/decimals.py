"""Whether a point or a comma marks the decimals, in a column and in its table."""

import polars as pl

from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import Decimal, ReadOptions
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.cellwise import cellwise, contains
from shark_engine.tables.typing.shortcuts import has_value

_SAMPLE_CELLS = 2000  # cells spread over a column; all are searched only if these show no decimal mark
_EITHER_MARK = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"  # 1,234 or 1.234
_SHOWS_POINT = r"^[^.]*\.[0-9]+([eE][-+]?[0-9]+)?[^0-9.,]*$|^[^.]*(,[0-9]{3}){2}$"
_SHOWS_COMMA = r"^[^,]*,[0-9]+([eE][-+]?[0-9]+)?[^0-9.,]*$"


def mark_shown(text: pl.Series) -> Decimal | None:
    """Return the decimal mark that most cells show beyond doubt, or None if no cell shows one."""
    if len(text) > _SAMPLE_CELLS:
        sample_mark = mark_shown(text.gather_every(len(text) // _SAMPLE_CELLS + 1))
        if sample_mark is not None:
            return sample_mark
    points, commas = (flags.sum() for flags in _marks_of_cells(text))
    if commas > points:
        return ","
    return "." if points > 0 else None


@cellwise
def _marks_of_cells(text: pl.Series) -> pl.DataFrame:
    """Return whether each cell shows a decimal `point`, and whether a decimal `comma`."""
    cell = pl.first().str.strip_chars()
    is_clear = cell.str.contains(cells.NUMBER_LIKE) & ~cell.str.contains(_EITHER_MARK)
    return text.to_frame("cell").select(
        point=is_clear & cell.str.contains(_SHOWS_POINT), comma=is_clear & cell.str.contains(_SHOWS_COMMA)
    )


def mark_assumed(text: pl.Series, options: ReadOptions, warnings: list[Problem]) -> Decimal:
    """Return the mark for a column that shows none, such as one of 1,234 and 5,678, and warn of a guess."""
    decimal = options.decimal
    if decimal is None:
        decimal = "," if options.delimiter == ";" and _any_cell_has(text, ",") else "."
    doubtful = _doubtful_cells(text, decimal)
    if doubtful.is_empty():
        return decimal
    if decimal == "." and not _any_cell_has(doubtful, ","):
        return decimal
    if options.decimal == "," and not _any_cell_has(doubtful, "."):
        return decimal
    if options.decimal is None and options.delimiter not in (",", ";"):
        raise in_cells.ambiguous_number(column=text.name, first=doubtful[0])
    warnings += guessed_mark_warnings(doubtful, decimal)
    return decimal


def guessed_mark_warnings(text: pl.Series, decimal: Decimal) -> list[Problem]:
    """Return a warning for the cells that the other decimal mark would read otherwise, if there are any."""
    doubtful = _doubtful_cells(text, decimal)
    if doubtful.is_empty():
        return []
    value = cells.to_numbers(doubtful.head(1), decimal)[0]
    return [in_cells.decimal_guessed(column=text.name, count=len(doubtful), first=doubtful[0], value=value)]


def are_commas_stray(text: pl.Series, options: ReadOptions) -> bool:
    """Return whether so few cells have a decimal comma that those may be lists after all."""
    return options.delimiter != ";" and contains(text, ",").sum() <= text.count() / 2


def stray_comma_warnings(text: pl.Series) -> list[Problem]:
    """Return a warning for the cells that have a comma, if there are any."""
    with_comma = text.filter(contains(text, ","))
    if with_comma.is_empty():
        return []
    first = with_comma[0][: cells.QUOTED_CHARACTERS]
    return [in_cells.comma_read_as_decimal(column=text.name, count=len(with_comma), first=first)]


def _doubtful_cells(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Return the cells that are a number under either mark."""
    doubtful = text.filter(contains(text, _EITHER_MARK))
    return doubtful.filter(has_value(cells.to_numbers(doubtful, decimal)))


def _any_cell_has(text: pl.Series, mark: str) -> bool:
    return contains(text, f"[{mark}]").any()
