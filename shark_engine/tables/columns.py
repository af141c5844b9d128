"""The type of each column, decided from all of its cells."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.errors import InputError, suggestion
from shark_engine.result import Notice
from shark_engine.tables import cells
from shark_engine.tables.headers import names_an_id
from shark_engine.tables.native import as_text, plain
from shark_engine.tables.options import Decimal, ReadOptions
from shark_engine.tables.several import holds_several
from shark_engine.tables.table import Table
from shark_engine.tables.units import has_units, number_part, to_amounts
from shark_engine.tables.vectors import holds_vectors, to_floats

_STRAY_SHARE = 0.1  # of a numeric column's cells may be unreadable
_MANY_NUMBERS = 20  # with more distinct numbers than this, a majority is enough
_MARK_SAMPLE = 2000  # cells spread over a column; all are searched only if these show no decimal mark
_STARTS_AS_A_NUMBER = r"^[^\p{L}0-9]*([0-9]|PT?[0-9]|(?i:inf))"
_EITHER_MARK = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"  # 1,234 or 1.234
_SHOWS_MARK: dict[Decimal, str] = {
    ".": r"^[^.]*\.[0-9]+([eE][-+]?[0-9]+)?[^0-9.,]*$|^[^.]*(,[0-9]{3}){2}$",
    ",": r"^[^,]*,[0-9]+([eE][-+]?[0-9]+)?[^0-9.,]*$",
}


def type_columns(table: Table, keep_text: Collection[str]) -> Table:
    """Turn text into numbers and booleans where it is such, and missing values into nulls."""
    options, warnings = table.options, list(table.warnings)
    _check_marked_columns(table)
    declared = [column.name for column in table.frame if column.dtype in (pl.Categorical, pl.Enum)]
    categories = [*table.categories, *declared]
    verbatim = {*keep_text, *categories, *table.derived}
    columns = {column.name: plain(column) for column in table.frame}
    text = []
    for name, column in columns.items():
        if name in verbatim:
            columns[name] = as_text(column, table.format)
        elif column.dtype == pl.List and holds_vectors(column):
            columns[name] = to_floats(column)
        elif column.dtype == pl.List and (markers := options.markers(name)):
            marked = cells.without(as_text(column, table.format), markers).is_null()
            columns[name] = pl.select(pl.when(~marked).then(column)).to_series()
        elif column.dtype != pl.String:
            columns[name] = cells.without(column, options.markers(name))
        elif not names_an_id(name) or _is_flag(column):
            text.append(cells.without(column, options.markers(name)))

    numbers = _plain_numbers(text)
    marks: dict[str, Decimal | None] = {}
    for column in [column for column in text if column.name not in numbers]:
        name, sample = column.name, cells.some_present(column)
        if holds_vectors(sample):
            columns[name] = to_floats(column)
        elif 2 * sample.str.contains(_STARTS_AS_A_NUMBER).sum() < 0.6 * len(sample):
            columns[name] = _booleans_or_text(column, sample)
        elif holds_several(column, sample, table):
            columns[name] = cells.to_lists(column.set(cells.is_missing(column), None))
        elif has_units(sample):
            columns[name] = read_numbers(column, options)
            warnings += unreadable_cells(column, columns[name])
        elif _may_be_numbers(sample) and _has_numbers(column):
            marks[name] = _mark_shown(column)
        else:
            columns[name] = _booleans_or_text(column, sample)
    if options.decimal is None and marks:
        shown = [*marks.values()]
        if "," in shown or None in shown:
            shown += [_mark_shown(column) for column in text if column.name in numbers]
            shown += ["." for column in table.frame if column.dtype.is_float()]
        if "," in shown or "." in shown:
            commas = shown.count(",") > shown.count(".")
            options = options.model_copy(update={"decimal": "," if commas else "."})
    for column in text:
        name = column.name
        if name in numbers and (options.decimal != "," or numbers[name].dtype.is_integer()):
            columns[name] = column if _is_code(column, numbers[name]) else numbers[name]
        elif name in numbers or name in marks:
            own = marks[name] if name in marks else _mark_shown(column)
            decimal = table.options.decimal or own or _mark_assumed(column, options, warnings)
            columns[name] = _numbers_or_text(column, decimal, warnings)
            if own == "," and table.options.decimal is None and [*marks.values()].count(",") == 1:
                warnings += _stray_commas(column, options)
    frame = pl.DataFrame(list(columns.values()))
    return replace(table, frame=frame, options=options, warnings=warnings, categories=categories)


def read_numbers(text: pl.Series, options: ReadOptions) -> pl.Series:
    """Text as Float64 under the column's own decimal mark, or else the table's. A cell may have a unit."""
    numbers = cells.to_numbers(text, _mark_shown(text) or options.decimal or ".")
    if len(rows := (numbers.is_null() & text.is_not_null()).arg_true()):
        rest = text.gather(rows)
        decimal = _mark_shown(number_part(rest)) or options.decimal or "."
        numbers = numbers.scatter(rows, to_amounts(rest, decimal))
    return numbers


def unreadable_cells(text: pl.Series, values: pl.Series) -> list[Notice]:
    """A warning for the cells of `text` that hold something, yet became null in `values`."""
    rows = values.is_null().arg_true()
    rows = rows.filter(~cells.is_missing(text.gather(rows)))
    if rows.is_empty():
        return []
    wanted = "true or false" if values.dtype == pl.Boolean else "numbers"
    message = (
        f"{len(rows)} cell(s) of column {text.name!r} are not {wanted} and count as missing. "
        f"The first is {text[rows[0]][:60]!r} in row {rows[0]} (counting from 0)."
    )
    return [Notice(code="unreadable_cells", message=message, column=text.name, count=len(rows))]


def _check_marked_columns(table: Table) -> None:
    if isinstance(table.options.missing_values, dict) and not table.records:
        known = set(table.frame.columns)
        for name in table.options.missing_values:
            if name not in known:
                raise InputError(
                    "unknown_column",
                    f"`missing_values` names {name!r}, which is not a column.{suggestion(name, known)}",
                    column=name,
                )


def _plain_numbers(text: list[pl.Series]) -> dict[str, pl.Series]:
    """Those columns in which every cell is null or an ordinary number."""
    found: dict[str, pl.Series] = {}
    for dtype in (pl.Int64, pl.Float64):
        left = [column for column in text if column.name not in found]
        if left and len(left[0]) > _MARK_SAMPLE:  # most that will fail do so in their first cells
            first = pl.DataFrame(left).head(64)
            same = first.cast(dtype, strict=False).null_count() == first.null_count()
            left = [column for column, may_be in zip(left, same.row(0), strict=True) if may_be]
        for before, after in zip(left, pl.DataFrame(left).cast(dtype, strict=False), strict=True):
            if after.null_count() == before.null_count():
                found[before.name] = after
    return found


def _is_flag(text: pl.Series) -> bool:
    return len(text) > 2 and not text.has_nulls() and text.is_in(["0", "1"]).all()


def _is_code(text: pl.Series, numbers: pl.Series) -> bool:
    """Whether these are distinct digit strings that a number would not keep: padded, or too long."""
    if (
        numbers.dtype.is_float()
        and text.filter(numbers.is_infinite()).str.contains("^[0-9]+[eE][0-9]+$").any()
    ):
        return True  # hexadecimal, such as 3E571
    first = text[0]
    if first is None or len(first) < 3 or not first.isdigit():
        return False
    if numbers.dtype.is_integer():
        lossy = text.str.starts_with("0").any() and text.str.len_bytes().n_unique() == 1
    else:
        lossy = text.str.contains("^[0-9]+$").all()
    return lossy and text.n_unique() == len(text) > 1


def _may_be_numbers(sample: pl.Series) -> bool:
    """A quick no for a long column of addresses or versions, whose cells only look like numbers."""
    if len(sample) < _MARK_SAMPLE // 4:
        return True
    return any(4 * cells.to_numbers(sample, mark).count() > len(sample) for mark in _SHOWS_MARK)


def _has_numbers(text: pl.Series) -> bool:
    """Whether numbers could be the majority of the cells that are not missing."""
    numeric = text.str.strip_chars().str.contains(rf"{cells.NUMBER_LIKE}|^[-+]?(?i:inf|infinity)$").sum()
    return 2 * numeric >= len(text) or (numeric > 0 and 2 * numeric >= (~cells.is_missing(text)).sum())


def _mark_shown(text: pl.Series) -> Decimal | None:
    """The decimal mark that most cells show beyond doubt."""
    if len(text) > _MARK_SAMPLE and (mark := _mark_shown(text.gather_every(len(text) // _MARK_SAMPLE + 1))):
        return mark
    cell = pl.first().str.strip_chars()
    clear = cell.str.contains(cells.NUMBER_LIKE) & ~cell.str.contains(_EITHER_MARK)
    counts = ((clear & cell.str.contains(shows)).sum().alias(mark) for mark, shows in _SHOWS_MARK.items())
    points, commas = text.to_frame("cell").select(counts).row(0)
    return "," if commas > points else "." if points else None


def _mark_assumed(text: pl.Series, options: ReadOptions, warnings: list[Notice]) -> Decimal:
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
    message = (
        f"In column {text.name!r}, {doubtful[0]!r} was read as {cells.to_numbers(doubtful, decimal)[0]:g}. "
        "Set `decimal` if that is wrong."
    )
    warnings.append(Notice(code="decimal_guessed", message=message, column=text.name, count=len(doubtful)))
    return decimal


def _stray_commas(text: pl.Series, options: ReadOptions) -> list[Notice]:
    """Decimal commas in a few cells of one column may be lists after all."""
    found = text.filter(text.str.contains(",", literal=True))
    if options.delimiter == ";" or 2 * len(found) > text.count():
        return []
    message = (
        f"In column {text.name!r}, {found[0][:60]!r} was read as one number with a decimal comma. "
        "Name the column in `categorical` if it holds several values."
    )
    return [Notice(code="decimal_guessed", message=message, column=text.name, count=len(found))]


def _holds(text: pl.Series, mark: str) -> bool:
    return text.str.contains(mark, literal=True).any()


def _numbers_or_text(text: pl.Series, decimal: Decimal, warnings: list[Notice]) -> pl.Series:
    swapped = text if decimal == "." else text.str.replace_many([".", ","], [",", "."])
    numbers = swapped.cast(pl.Float64, strict=False)
    rows = numbers.is_null().arg_true()
    numbers = numbers.scatter(rows, cells.to_numbers(text.gather(rows), decimal))
    faults = unreadable_cells(text, numbers)
    good, bad = numbers.count(), sum(fault.count or 0 for fault in faults)
    if bad > 1 and is_hexadecimal(text.drop_nulls()):
        return text
    few = bad <= _STRAY_SHARE * (good + bad) or (bad == 1 and good > 2)
    if not few and not (good > bad and numbers.n_unique() > _MANY_NUMBERS):
        if good > bad:
            message = (
                f"Column {text.name!r} was read as text, because {bad} of its cells are not numbers. "
                "List it in `numeric` to count those as missing."
            )
            warnings.append(Notice(code="mixed_column", message=message, column=text.name, count=bad))
        return cells.trimmed(text)
    warnings += faults
    whole = text.str.strip_chars().cast(pl.Int64, strict=False)
    return whole if whole.count() == good else numbers


def is_hexadecimal(text: pl.Series) -> bool:
    """Such as 02, 1b and 18, though most cells may happen to have no letter."""
    return text.str.contains("^([0-9a-f]{2})+$").all() and text.str.len_bytes().n_unique() == 1


def _booleans_or_text(text: pl.Series, sample: pl.Series) -> pl.Series:
    if cells.to_booleans(sample).has_nulls():
        return cells.trimmed(text)
    levels = text.unique()
    levels = levels.filter(~cells.is_missing(levels))
    if levels.is_empty():
        return pl.Series(text.name, [None], pl.Int64).new_from_index(0, len(text))
    if len(levels) <= 12 and not cells.to_booleans(levels).has_nulls():
        initials = set(levels.str.strip_chars().str.to_lowercase()) & set("tfyn")
        if initials <= set("tf") or initials <= set("yn"):
            return cells.to_booleans(text)
    return cells.trimmed(text)
