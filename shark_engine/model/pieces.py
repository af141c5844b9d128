"""New rows are converted, encoded and measured a piece at a time, so that their matrix is never whole."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from shark_engine.columns.matching import require_columns, with_numbers
from shark_engine.kernels.arrays import I64, Flags
from shark_engine.matrix import Matrix
from shark_engine.model.folding import foldable_features, folded_model
from shark_engine.model.matching import features_of, split_features
from shark_engine.model.measuring import LABEL_TYPES, label_columns
from shark_engine.model.stored import StoredModel
from shark_engine.model.warnings import merge_warnings
from shark_engine.problem import Problem
from shark_engine.tables import Table
from shark_engine.transform.filters import in_source_rows
from shark_engine.transform.recipe import ShapedRows

#: The size of a piece, in cells of float32: 32 MB.
_PIECE_CELLS = 2**23
#: The room that other things take, in such cells: a row's results, a converted cell that is no number, and
#: one float64 of a vector.
_CELLS_PER_RESULT = 64
_CELLS_PER_TEXT = 4
_CELLS_PER_VECTOR_ITEM = 2


class Labelled(NamedTuple):
    columns: dict[str, np.ndarray]  # those of `LABEL_TYPES`, for the rows that get a cluster
    kept: Flags | None  # which rows those are; None for all
    warnings: list[Problem]


def label(model: StoredModel, rows: ShapedRows) -> Labelled:
    """Return the labels of the rows, and the warnings that they would get in one piece."""
    features = list(model.uses)
    table = replace(rows.table, warnings=[])  # or every piece would repeat them
    needed, _ = split_features(model, table)
    require_columns(table, needed)
    table, number_warnings = with_numbers(table, model.uses)
    positions = None if rows.chosen is None else np.flatnonzero(rows.chosen)
    model, table, absence_warnings = _fold_absent(model, rows._replace(table=table), positions)
    converted = rows._replace(table=table)

    height = table.frame.height
    columns: dict[str, np.ndarray] = {name: np.empty(height, dtype) for name, dtype in LABEL_TYPES.items()}
    kept = np.zeros(rows.frame.height, np.bool_)
    done = 0
    warnings_by_piece = [(0, number_warnings + absence_warnings)]
    step = rows_per_piece(model)
    for start in range(0, max(height, 1), step):  # a table without rows still gets its warnings
        frame, chosen, warnings = features_of(model, _piece(converted, positions, start, step))
        piece_columns, unseen_warnings = label_columns(model, frame)
        for name, values in piece_columns.items():
            columns[name][done : done + frame.height] = values
        kept |= cast(Flags, chosen)
        done += frame.height
        warnings_by_piece.append((min(step, height - start), warnings + unseen_warnings))

    merged = in_source_rows(merge_warnings(warnings_by_piece, features), rows.chosen)
    return Labelled(
        columns={name: values[:done] for name, values in columns.items()},
        kept=None if kept.all() else kept,
        warnings=rows.table.warnings + merged,
    )


def matrices(model: StoredModel, rows: ShapedRows) -> Iterator[Matrix]:
    """Yield the rows that get a cluster, encoded a piece at a time."""
    table, _ = with_numbers(rows.table, model.uses)
    for piece in table.frame.iter_slices(rows_per_piece(model)):
        frame = features_of(model, ShapedRows(piece, None, replace(table, frame=piece))).frame
        if frame.height:
            yield model.encode(frame)


def rows_per_piece(model: StoredModel) -> int:
    cells = _CELLS_PER_RESULT + _CELLS_PER_VECTOR_ITEM * sum(model.vector_lengths.values())
    for feature in model.features:
        cells += feature.width
        if feature.kind != "number":
            cells += _CELLS_PER_TEXT
    return max(1, _PIECE_CELLS // cells)


def _piece(rows: ShapedRows, positions: I64 | None, start: int, count: int) -> ShapedRows:
    """Return the rows with only `count` of the chosen ones still chosen, from `start` on.

    `positions` says where the chosen rows are, unless all are chosen.
    """
    span = slice(start, start + count)
    chosen = np.zeros(rows.frame.height, np.bool_)
    chosen[span if positions is None else positions[span]] = True
    return ShapedRows(rows.frame, chosen, replace(rows.table, frame=rows.table.frame[span]))


def _fold_absent(
    model: StoredModel, rows: ShapedRows, positions: I64 | None
) -> tuple[StoredModel, Table, list[Problem]]:
    """Return the model and the table with the absent features folded, and the warnings about those.

    Nothing is folded unless their cells would fill more than a piece.
    """
    table = rows.table
    names = foldable_features(model, table, _PIECE_CELLS)
    if not names:
        return model, table, []
    first_row = features_of(model, _piece(rows, positions, 0, 1))
    warnings = [
        warning.with_facts(count=table.frame.height)
        for warning in first_row.warnings
        if warning.column in names
    ]
    folded = folded_model(model, names, first_row.frame)
    zeros = pl.lit(0.0).alias(folded.features[-1].name)
    return folded, replace(table, frame=table.frame.with_columns(zeros)), warnings
