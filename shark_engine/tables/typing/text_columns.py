"""A column that holds no numbers: booleans, or text without the padding that only lays a file out."""

import polars as pl

from shark_engine.tables.readings import CellReading, Kind, TypedColumn
from shark_engine.tables.typing import cells

#: Formats in which empty text is not the same as no value.
_FORMATS_WITH_EMPTY_TEXT = ("json", "jsonl", "elasticsearch", "parquet", "frame")
_MAX_SPELLINGS = 12  # of true and false, in any case; more are levels of a category
_FIRST_CELLS = 64  # cells that must show a layout before all are tested


def text_reading(text: pl.Series, sample: pl.Series, format: str) -> CellReading:
    """Return how a column without numbers is read. `sample` has some of its present cells."""
    stripped = False
    if format == "csv":
        present = text.drop_nulls()
        stripped = _is_laid_out(present.head(_FIRST_CELLS)) and _is_laid_out(present)
    if cells.to_booleans(sample).has_nulls():
        return CellReading("text_with_empty" if format in _FORMATS_WITH_EMPTY_TEXT else "text", stripped)
    spellings = text.drop_nulls().unique()
    if stripped:
        spellings = spellings.str.strip_chars().unique()
    return CellReading(_kind_of(spellings.filter(spellings != "")), stripped)


def typed_as_text(text: pl.Series, reading: CellReading) -> TypedColumn:
    """Return the column as a `text_reading` has it."""
    if reading.stripped:
        text = text.str.strip_chars()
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
        return "blank" if (spellings.str.strip_chars() == "").all() else "markers"
    if spellings.is_in(["true", "false"]).all():
        return "true_false"
    return "booleans" if _are_booleans(levels) else "text"


def _are_booleans(levels: pl.Series) -> bool:
    """Return whether the levels spell true and false. T and F do, and Y and N; but T, F and N are codes."""
    if len(levels) > _MAX_SPELLINGS or cells.to_booleans(levels).has_nulls():
        return False
    initials = set(levels.str.strip_chars().str.to_lowercase()) & set("tfyn")
    return initials <= set("tf") or initials <= set("yn")


def _without_empty(text: pl.Series) -> pl.Series:
    is_empty = (text == "").fill_null(False)
    return text.set(is_empty, None) if is_empty.any() else text


def _is_laid_out(text: pl.Series) -> bool:
    """Return whether spaces stand beside every delimiter, or fill the cells to one width."""
    if text.is_empty():
        return False
    has_leading_space = text.str.starts_with(" ")
    has_trailing_space = text.str.ends_with(" ")
    if has_leading_space.all() or has_trailing_space.all():
        return True
    is_padded_on_one_side = has_leading_space.any() != has_trailing_space.any()
    return is_padded_on_one_side and text.str.len_chars().n_unique() == 1
