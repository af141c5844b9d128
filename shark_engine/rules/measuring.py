"""Counts the rows that rules find."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I32, Flags, Floats
from shark_engine.progress import Progress
from shark_engine.spec import Condition
from shark_engine.transform.conditions import Matcher, branches_of, condition_columns
from shark_engine.transform.operators import EXACT_IN_FLOAT, survives_float32

#: The rows that are tested at a time, so that they stay in the cache from one rule to the next.
_PIECE_ROWS = 2**15
_BOUND_TESTS = {"gte": np.greater_equal, "lt": np.less}


class _Bound(NamedTuple):
    column: str
    op: str
    value: float


#: A branch that only bounds numbers.
_Box = list[_Bound]


def count_matches(
    rows: Matcher, conditions: Sequence[Condition], labels: I32, progress: Progress
) -> list[tuple[int, int]]:
    """Return two counts for each condition: the rows it finds whose label is its index, and all it finds.

    Conditions that only bound numbers are tested together in NumPy, a piece of the table at a time.
    """
    totals = np.zeros((len(conditions), 2), np.int64)
    boxes_by_label: dict[int, list[_Box]] = {}
    bounded_columns: set[str] = set()
    for label, condition in enumerate(conditions):
        progress(label / len(conditions) / 2)
        boxes = _as_boxes(rows, condition)
        if boxes:
            boxes_by_label[label] = boxes
            bounded_columns.update(condition_columns(condition))
        else:
            totals[label] = tally(rows.rows(condition).to_numpy(), labels == label)
    for start in range(0, len(labels), _PIECE_ROWS):
        progress((1 + start / len(labels)) / 2)
        piece_labels = labels[start : start + _PIECE_ROWS]
        piece = {
            name: _as_floats(rows.cells(name).column.slice(start, _PIECE_ROWS)) for name in bounded_columns
        }
        for label, boxes in boxes_by_label.items():
            totals[label] += tally(_in_any_box(piece, boxes, len(piece_labels)), piece_labels == label)
    return [(hits, found) for hits, found in totals.tolist()]


def _as_boxes(rows: Matcher, condition: Condition) -> list[_Box] | None:
    """Return a condition as boxes, or None unless NumPy finds just the rows that `Matcher` would."""
    boxes = []
    for branch in branches_of(condition):
        box = []
        for name, test in branch.items():
            dtype = rows.cells(name).column.dtype
            if not isinstance(test, dict) or dtype not in (pl.Float64, pl.Float32, pl.Int64):
                return None
            for op, value in test.items():
                if op not in _BOUND_TESTS or abs(value) >= EXACT_IN_FLOAT:
                    return None
                if dtype == pl.Float32 and not survives_float32(value):
                    return None
                box.append(_Bound(name, op, float(value)))
        boxes.append(box)
    return boxes


def _as_floats(column: pl.Series) -> Floats:
    return column.to_numpy() if column.dtype.is_float() else column.cast(pl.Float64).to_numpy()


def _in_any_box(piece: dict[str, Floats], boxes: list[_Box], size: int) -> Flags:
    matched = np.zeros(size, np.bool_)
    for box in boxes:
        holds = np.ones(size, np.bool_)
        for column, op, value in box:
            holds &= _BOUND_TESTS[op](piece[column], value)
        matched |= holds
    return matched


def tally(matched: Flags, in_group: Flags) -> tuple[int, int]:
    """Return the rows that are matched and in the group, and all that are matched."""
    return int(np.count_nonzero(matched & in_group)), int(np.count_nonzero(matched))
