"""A column that holds no numbers: booleans, or text without the padding that only lays a file out."""

import polars as pl

from shark_engine.tables.typing import cells
from shark_engine.tables.typing.numerals import Typed

#: Formats in which empty text is not the same as no value.
_WITH_EMPTY_TEXT = ("json", "jsonl", "elasticsearch", "parquet", "frame")
_MOST_SPELLINGS = 12  # of true and false
_LOOKED_AT = 64  # cells that must show a layout before all are tested


def typed_as_text(text: pl.Series, sample: pl.Series, format: str) -> Typed:
    """`sample` has some of the column's present cells."""
    if (
        format == "csv"
        and _is_laid_out(text.drop_nulls().head(_LOOKED_AT))
        and _is_laid_out(text.drop_nulls())
    ):
        text = text.str.strip_chars()
    if cells.to_booleans(sample).has_nulls():
        return Typed(text if format in _WITH_EMPTY_TEXT else _without_empty(text))
    text = _without_empty(text)
    spellings = text.drop_nulls().unique()
    levels = spellings.filter(~cells.is_missing(spellings))
    if levels.is_empty():
        if (spellings.str.strip_chars() == "").all():
            return Typed(pl.Series(text.name, [None], pl.Int64).new_from_index(0, len(text)))
        return Typed(text, "number")  # only markers, so every number is missing
    if spellings.is_in(["true", "false"]).all():
        return Typed(cells.to_booleans(text))
    return Typed(text, "boolean" if _are_booleans(levels) else None)


def _are_booleans(levels: pl.Series) -> bool:
    """T and F are, and Y and N; but T, F and N are codes."""
    if len(levels) > _MOST_SPELLINGS or cells.to_booleans(levels).has_nulls():
        return False
    initials = set(levels.str.strip_chars().str.to_lowercase()) & set("tfyn")
    return initials <= set("tf") or initials <= set("yn")


def _without_empty(text: pl.Series) -> pl.Series:
    empty = (text == "").fill_null(False)
    return text.set(empty, None) if empty.any() else text


def _is_laid_out(text: pl.Series) -> bool:
    """Return whether spaces stand beside every delimiter, or fill the cells to one width."""
    if text.is_empty():
        return False
    before = text.str.starts_with(" ")
    after = text.str.ends_with(" ")
    if before.all() or after.all():
        return True
    return before.any() != after.any() and text.str.len_chars().n_unique() == 1
