"""Feature columns to a matrix and back. The fitted encoding is part of the model, and replays on new rows."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.columns.kinds import Use
from shark_engine.features.categories import Category
from shark_engine.features.cycles import Hour, Weekday
from shark_engine.features.encoder import Encoder, FitOptions
from shark_engine.features.numbers import Number
from shark_engine.features.text import Text
from shark_engine.features.vectors import Vector
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32, Flags
from shark_engine.matrix import Matrix, empty_blocks, from_blocks
from shark_engine.matrix.threads import for_each
from shark_engine.messages import in_fitting
from shark_engine.problem import Problem
from shark_engine.progress import SILENT, Progress
from shark_engine.spec import Missing
from shark_engine.transform.filters import combine_masks

AnyEncoder = Annotated[Number | Category | Text | Vector | Hour | Weekday, Field(discriminator="kind")]
ENCODERS: dict[Use, type[AnyEncoder]] = {
    "number": Number,
    "boolean": Number,
    "category": Category,
    "text": Text,
    "list": Text,
    "vector": Vector,
    "hour": Hour,
    "weekday": Weekday,
}

#: Rows that are encoded together, so that their blocks stay in the cache from column to column.
_RUN_ROWS = 2048 * BLOCK


class FeatureRows(NamedTuple):
    """The rows that are left once the `missing` option has been applied."""

    frame: pl.DataFrame
    kept: Flags | None  # per input row; None if all were kept
    warnings: list[Problem]


def apply_missing(
    frame: pl.DataFrame, uses: Mapping[str, Use], missing: Missing, chosen: Flags | None = None
) -> FeatureRows:
    """Drop or refuse the rows with missing cells, or warn of the cells that the encoding will fill.

    The frame holds those of the input's rows that were `chosen`.
    """
    gaps = _gaps_by_column(frame, uses, missing)
    if not gaps:
        return FeatureRows(frame, chosen, [])
    if missing == "error":
        row, name = min((int(gap.argmax()), name) for name, gap in gaps.items())
        if chosen is not None:
            row = int(np.flatnonzero(chosen)[row])
        raise in_fitting.missing_feature_value(row=row, column=name)
    if missing == "drop":
        kept = ~np.logical_or.reduce(list(gaps.values()))
        warning = in_fitting.rows_dropped(count=int((~kept).sum()), total=len(kept))
        return FeatureRows(frame.filter(kept), combine_masks(chosen, kept), [warning])
    warnings = []
    for name, gap in gaps.items():
        filling = ENCODERS[uses[name]].filling(missing)
        warnings.append(in_fitting.cells_imputed(column=name, count=int(gap.sum()), filling=filling))
    return FeatureRows(frame, chosen, warnings)


def fit_encoding(
    frame: pl.DataFrame, uses: Mapping[str, Use], how: FitOptions, progress: Progress = SILENT
) -> list[AnyEncoder]:
    how = how._replace(is_only_feature=frame.width == 1)
    encoders = []
    for index, column in enumerate(frame):
        progress(index / frame.width)
        encoders.append(ENCODERS[uses[column.name]].fit(column, how))
    return encoders


def encode(encoders: Sequence[Encoder], frame: pl.DataFrame, progress: Progress = SILENT) -> F32:
    """Return the blocks of the frame's matrix."""
    blocks = empty_blocks(frame.height, sum(encoder.width for encoder in encoders))
    column_spans = spans(encoders)

    def encode_run(start: int) -> None:
        part = progress.part(start / frame.height, min(1, (start + _RUN_ROWS) / frame.height))
        rows = frame.slice(start, _RUN_ROWS)
        for encoder, span in zip(encoders, column_spans, strict=True):
            part(span.start / blocks.shape[1])
            encoder.write(rows[encoder.name], blocks[start // BLOCK :], span.start)

    for_each(encode_run, range(0, frame.height, _RUN_ROWS))
    return blocks


def matrix_of(encoders: Sequence[Encoder], frame: pl.DataFrame, progress: Progress = SILENT) -> Matrix:
    dense = np.array([encoder.dense for encoder in encoders])
    return from_blocks(encode(encoders, frame, progress), frame.height, players(encoders), dense=dense)


def players(encoders: Sequence[Encoder]) -> I32:
    """Return the index of the encoder that each column of the matrix belongs to."""
    return np.repeat(np.arange(len(encoders), dtype=np.int32), [encoder.width for encoder in encoders])


def spans(encoders: Sequence[Encoder]) -> list[slice]:
    """Return each encoder's columns of the matrix."""
    stops = np.cumsum([encoder.width for encoder in encoders]).tolist()
    return [slice(stop - encoder.width, stop) for encoder, stop in zip(encoders, stops, strict=True)]


def key_parts(encoders: Sequence[Encoder], centre: F64) -> dict[str, float | str | None]:
    """Return what a cluster's key is made from, by feature."""
    pairs = zip(encoders, spans(encoders), strict=True)
    return {encoder.name: encoder.key_part(centre[span]) for encoder, span in pairs}


def decode(encoders: Sequence[Encoder], point: F64) -> dict[str, float | str | None]:
    """Return a centre in the columns' own units. A category shows its commonest level."""
    pairs = zip(encoders, spans(encoders), strict=True)
    return {encoder.name: encoder.original(point[span]) for encoder, span in pairs}


def _gaps_by_column(frame: pl.DataFrame, uses: Mapping[str, Use], missing: Missing) -> dict[str, Flags]:
    """Return the missing cells of each column that has some, unless they are values like any other."""
    gaps = {}
    for column in frame:
        if ENCODERS[uses[column.name]].filling(missing) is None:
            continue
        gap = _gaps(column)
        if gap is not None:
            gaps[column.name] = gap
    return gaps


def _gaps(column: pl.Series) -> Flags | None:
    """Return which cells are missing or infinite, or None if none is."""
    if column.dtype.is_float():
        if not column.has_nulls() and math.isfinite(column.sum()):  # a sum copies no chunks
            return None
        finite = np.isfinite(column.to_numpy())
        return None if finite.all() else ~finite
    return column.is_null().to_numpy() if column.has_nulls() else None
