"""Stored rows as a model and a series take them."""

import polars as pl

from shark_engine.features.encoding import Complete
from shark_engine.job.rows import KeptRows, Reading
from shark_engine.kernels.arrays import Flags
from shark_engine.model import Model
from shark_engine.shards.shelf import FetchKey, Shard, Shelf
from shark_engine.tables.typing.native import as_text
from shark_engine.transform.filters import in_place
from shark_engine.transform.recipe import Rows

ORIGINS_FILE = "origins.arrow"  # each sampled row's place in the whole


def rows_of(model: Model, shelf: Shelf, frame: pl.DataFrame, inside: Flags | None = None) -> Rows:
    """A grouped model's rows are groups already. Of a child job's rows, only those `inside` are chosen."""
    recipe = model.recipe
    if recipe.rollup:
        return recipe.of_groups(frame, shelf.options, [], inside)
    return recipe.replay(shelf.table(frame), inside)


def shard_rows(model: Model, shelf: Shelf, shard: Shard, fetch: FetchKey) -> Rows:
    """Return all of a shard's rows, with their derived columns made anew."""
    frame = shelf.scan(shard.model_copy(update={"templates": ""}), fetch).collect()
    membership = shelf.membership(shard, fetch)
    return rows_of(model, shelf, frame, membership.inside if membership else None)


def ids_of(model: Model, shelf: Shelf, frame: pl.DataFrame) -> pl.Series | None:
    if model.id_column in frame.columns:
        return as_text(frame[model.id_column], shelf.format)
    return model.recipe.ids(frame) if model.recipe.rollup else None


def with_features(model: Model, shelf: Shelf, rows: Rows) -> tuple[KeptRows, Complete]:
    complete = model.features_of(rows)
    kept = KeptRows(
        rows.frame.lazy(),
        shelf.options,
        list(model.uses),
        in_place(complete.frame, complete.kept).lazy(),
        derived=model.recipe.derived,
        reading=Reading.of(rows.table),
    )
    return kept, complete
