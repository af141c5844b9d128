"""A column that holds no numbers: booleans, or text without the padding that only lays a file out."""

import polars as pl

from shark_engine.tables.readings import CellReading, Kind, TypedColumn
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.cellwise import character_lengths, contains, lower_case, stripped
from shark_engine.tables.typing.shortcuts import drop_nulls, is_among, null_as_false, unique

#: Formats in which empty text is not the same as no value.
_FORMATS_WITH_EMPTY_TEXT = ("json", "jsonl", "elasticsearch", "parquet", "frame")
_MAX_SPELLINGS = 12  # of true and false, in any case; more are levels of a category
_FIRST_CELLS = 64  # cells that must show a layout before all are tested


def text_reading(text: pl.Series, sample: pl.Series, format: str) -> CellReading:
    """Return how a column without numbers is read. `sample` has some of its present cells."""
    is_stripped = False
    if format == "csv":
        present = drop_nulls(text)
        is_stripped = _is_laid_out(present.head(_FIRST_CELLS)) and _is_laid_out(present)
    if cells.to_booleans(sample).has_nulls():
        return CellReading("text_with_empty" if format in _FORMATS_WITH_EMPTY_TEXT else "text", is_stripped)
    spellings = unique(drop_nulls(text))
    if is_stripped:
        spellings = unique(stripped(spellings))
    return CellReading(_kind_of(spellings.filter(spellings != "")), is_stripped)


def typed_as_text(text: pl.Series, reading: CellReading) -> TypedColumn:
    """Return the column as a `text_reading` has it."""
    if reading.stripped:
        text = stripped(text)
    if reading.kind == "text_with_empty":
        return TypedColumn(text)
    if reading.kind == "blank":
        null = pl.Series(text.name, [None], pl.Int64)
        return TypedColumn(null.new_from_index(0, len(text)))
    text = _without_empty(text)
    if reading.kind == "true_false":
        return TypedColumn(cells.to_booleans(text))
    if reading.kind == "markers":
        return TypedColumn(text, "number")  # of which every one is missing
    if reading.kind == "booleans":
        return TypedColumn(text, "boolean")
    return TypedColumn(text)


def _kind_of(spellings: pl.Series) -> Kind:
    """Return the kind of a column whose sample has only booleans, from all its distinct cells."""
    levels = spellings.filter(~cells.is_missing(spellings))
    if levels.is_empty():
        return "blank" if (stripped(spellings) == "").all() else "markers"
    if is_among(spellings, ["true", "false"]).all():
        return "true_false"
    return "booleans" if _are_booleans(levels) else "text"


def _are_booleans(levels: pl.Series) -> bool:
    """Return whether the levels spell true and false. T and F do, and Y and N; but T, F and N are codes."""
    if len(levels) > _MAX_SPELLINGS or cells.to_booleans(levels).has_nulls():
        return False
    initials = set(lower_case(stripped(levels))) & set("tfyn")
    return initials <= set("tf") or initials <= set("yn")


def _without_empty(text: pl.Series) -> pl.Series:
    is_empty = text == ""
    return text.set(null_as_false(is_empty), None) if is_empty.any() else text


def _is_laid_out(text: pl.Series) -> bool:
    """Return whether spaces stand beside every delimiter, or fill the cells to one width."""
    if text.is_empty():
        return False
    has_leading_space = contains(text, "^ ")
    has_trailing_space = contains(text, " $")
    if has_leading_space.all() or has_trailing_space.all():
        return True
    is_padded_on_one_side = has_leading_space.any() != has_trailing_space.any()
    return is_padded_on_one_side and character_lengths(text).n_unique() == 1
