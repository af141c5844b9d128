"""Whether a point or a comma marks the decimals, in a column and in its table."""

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import Decimal, ReadOptions
from shark_engine.tables.typing import cells

_MARK_SAMPLE = 2000  # cells spread over a column; all are searched only if these show no decimal mark
_EITHER_MARK = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"  # 1,234 or 1.234
_SHOWS_MARK: dict[Decimal, str] = {
    ".": r"^[^.]*\.[0-9]+([eE][-+]?[0-9]+)?[^0-9.,]*$|^[^.]*(,[0-9]{3}){2}$",
    ",": r"^[^,]*,[0-9]+([eE][-+]?[0-9]+)?[^0-9.,]*$",
}


def mark_shown(text: pl.Series) -> Decimal | None:
    """The decimal mark that most cells show beyond doubt."""
    if len(text) > _MARK_SAMPLE and (mark := mark_shown(text.gather_every(len(text) // _MARK_SAMPLE + 1))):
        return mark
    cell = pl.first().str.strip_chars()
    clear = cell.str.contains(cells.NUMBER_LIKE) & ~cell.str.contains(_EITHER_MARK)
    counts = ((clear & cell.str.contains(shows)).sum().alias(mark) for mark, shows in _SHOWS_MARK.items())
    points, commas = text.to_frame("cell").select(counts).row(0)
    return "," if commas > points else "." if points else None


def mark_assumed(text: pl.Series, options: ReadOptions, warnings: list[Problem]) -> Decimal:
    """The mark for a column that shows none itself, such as one of 1,234 and 5,678."""
    decimal = options.decimal or ("," if options.delimiter == ";" and _holds(text, ",") else ".")
    doubtful = text.filter(text.str.contains(_EITHER_MARK))
    doubtful = doubtful.filter(cells.to_numbers(doubtful, decimal).is_not_null())
    if doubtful.is_empty() or (decimal == "." and not _holds(doubtful, ",")):
        return decimal
    if decimal == "," == options.decimal and not _holds(doubtful, "."):
        return decimal
    if options.decimal is None and options.delimiter not in (",", ";"):
        raise InputError(
            "ambiguous_number",
            f"The comma in {doubtful[0]!r} in column {text.name!r} may mark decimals or thousands. "
            "Set `decimal` to ',' or '.'.",
            column=text.name,
        )
    warnings.append(
        in_cells.decimal_guessed(
            column=text.name,
            count=len(doubtful),
            first=doubtful[0],
            value=cells.to_numbers(doubtful, decimal)[0],
        )
    )
    return decimal


def stray_commas(text: pl.Series, options: ReadOptions) -> list[Problem]:
    """Decimal commas in a few cells of one column may be lists after all."""
    found = text.filter(text.str.contains(",", literal=True))
    if options.delimiter == ";" or 2 * len(found) > text.count():
        return []
    return [in_cells.comma_read_as_decimal(column=text.name, count=len(found), first=found[0][:60])]


def _holds(text: pl.Series, mark: str) -> bool:
    return text.str.contains(mark, literal=True).any()
