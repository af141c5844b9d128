"""New rows, read and shaped as a model's training rows were."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from shark_engine.columns.actors import event_cells
from shark_engine.columns.matching import require_columns
from shark_engine.columns.vectors import require_vectors
from shark_engine.features.encoding import AnyEncoder
from shark_engine.features.text import Text
from shark_engine.messages import in_fitting
from shark_engine.model.stored import StoredModel
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table, from_frame, read_table
from shark_engine.tables.typing.currencies_and_units import is_same_unit
from shark_engine.tables.typing.time_options import settle_times
from shark_engine.transform.recipe import Recipe, ShapedRows, source_of
from shark_frames.conversion import to_polars
from shark_frames.frames import is_frame

#: The reading options that new rows take from the model, unless the caller sets them.
_INHERITED_OPTIONS = ("missing_values", "day_first", "time_zone")


def read_new_rows(
    model: StoredModel, rows: pl.DataFrame | Path | str, options: ReadOptions, limits: Limits
) -> Table:
    inherited = {name: getattr(model, name) for name in _INHERITED_OPTIONS if getattr(options, name) is None}
    options = options.model_copy(update=inherited)
    keep_text = _text_columns(model)
    if isinstance(rows, pl.DataFrame) or is_frame(rows):
        return from_frame(to_polars(rows), options, keep_text=keep_text)
    if not (options.format or options.pattern):
        options = options.model_copy(update={"pattern": model.pattern})
    table = read_table(Path(rows), options, limits, keep_text=keep_text)
    if options.column_names or not model.column_names:
        return table
    has_header = any(name in table.frame for name in model.column_names)
    if has_header:
        return table
    options = options.model_copy(update={"column_names": model.column_names})
    return read_table(Path(rows), options, limits, keep_text=keep_text)


def replay(model: StoredModel, table: Table, recipe: Recipe) -> ShapedRows:
    """Return the table's rows as `recipe` derives, filters and groups them."""
    table = _with_times_settled(model, table)
    # Rows that have all of a grouped model's features are groups already.
    if recipe.rollup and model.uses.keys() <= set(table.frame.columns):
        recipe = Recipe(events=recipe.groups)
    _require_same_units(model, table)
    if not table.records:
        require_columns(table, _needed_time_columns(model, table, recipe))
    rows = recipe.replay(table)
    for name, length in model.vector_lengths.items():
        if name in rows.frame:
            require_vectors(rows.frame[name], length)
    return rows


def _text_columns(model: StoredModel) -> list[str]:
    """Return the columns whose cells must stay as they were sent, even if they look like numbers."""
    names = [feature.name for feature in model.features if feature.verbatim or _lists_fractions(feature)]
    names += model.recipe.verbatim
    names += [source_of(name) for name in model.recipe.of_text]
    if model.id_column:
        names.append(model.id_column)
    return names


def _lists_fractions(feature: AnyEncoder) -> bool:
    """Return whether it is a list of items such as 1.10, whose spelling would be lost in a vector."""
    if not isinstance(feature, Text) or feature.kind != "list":
        return False
    items = pl.Series([item for cell in feature.typical for item in cell], dtype=pl.String)
    return not items.cast(pl.Float64, strict=False).has_nulls()


def _needed_time_columns(model: StoredModel, table: Table, recipe: Recipe) -> list[str]:
    """Return the sources of the time parts that the table lacks, and that are or go into a feature."""
    sources = []
    for name, part in recipe.time_parts.items():
        is_used = part.name in model.uses or part.name in model.recipe.uses
        if is_used and name not in table.frame:
            sources.append(part.source)
    return sources


def _require_same_units(model: StoredModel, table: Table) -> None:
    for name in (*model.uses, *model.recipe.uses):
        unit = table.units.get(name)
        model_unit = model.units.get(name)
        if unit and model_unit and not is_same_unit(unit, model_unit):
            raise in_fitting.unit_differs_from_model(column=name, unit=unit, model_unit=model_unit)


def _with_times_settled(model: StoredModel, table: Table) -> Table:
    """Return the table with its times read as the job's were, but in the years that follow on."""
    if model.settled is None:
        return table if table.options.year is None else settle_times(table)
    inherited = model.settled.model_dump(exclude={"year", "year_start"}, exclude_none=True)
    given = table.options.model_dump(exclude_none=True)
    table = replace(table, options=table.options.model_copy(update=inherited | given))
    recipe = model.recipe
    reads_times = recipe.time_parts or recipe.events.columns or recipe.rollup
    if not reads_times:
        return table
    frame = table.frame
    has_date_and_time_of_day = len(recipe.time) > 1 and set(recipe.time) <= set(frame.columns)
    if has_date_and_time_of_day:
        frame = frame.with_columns(event_cells(frame, recipe.time))
    settled = settle_times(replace(table, frame=frame), fitted=model.settled)
    return replace(settled, frame=table.frame)
