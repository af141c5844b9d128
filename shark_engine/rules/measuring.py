"""Counts the rows that rules find."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I32, I64, Flags
from shark_engine.kernels.boxes import END_OF_BOX, END_OF_RULE, SAME_BOX, count_within
from shark_engine.matrix.threads import map_in_threads
from shark_engine.progress import Progress
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of
from shark_engine.transform.conditions import Matcher
from shark_engine.transform.operators import EXACT_IN_FLOAT, survives_float32

#: The rows that are copied for the kernel at a time.
_PIECE_ROWS = 2**14


class _Bound(NamedTuple):
    column: str
    op: str
    value: float


#: A branch that only bounds numbers. It has one bound at least.
_Box = list[_Bound]


def count_matches(
    rows: Matcher, conditions: Sequence[Condition], labels: I32, progress: Progress
) -> list[tuple[int, int]]:
    """Return two counts for each condition: the rows it finds whose label is its index, and all it finds.

    Conditions that only bound numbers are tested together, in one reading of the table.
    """
    totals = np.zeros((len(conditions), 2), np.int64)
    boxes_by_label: dict[int, list[_Box]] = {}
    for label, condition in enumerate(conditions):
        progress(label / len(conditions) / 2)
        boxes = _as_boxes(rows, condition)
        if boxes:
            boxes_by_label[label] = boxes
        else:
            totals[label] = tally(rows.rows(condition).to_numpy(), labels == label)
    if boxes_by_label:
        _add_rows_in_boxes(rows, boxes_by_label, labels, totals, progress.part(0.5, 1))
    return [(hits, found) for hits, found in totals.tolist()]


def _add_rows_in_boxes(
    rows: Matcher, boxes_by_label: dict[int, list[_Box]], labels: I32, totals: I64, progress: Progress
) -> None:
    places: dict[str, int] = {}
    bounds = []
    limits = []
    for label, boxes in boxes_by_label.items():
        for box in boxes:
            for column, op, value in box:
                bounds.append([label, places.setdefault(column, len(places)), op == "gte", SAME_BOX])
                limits.append(value)
            bounds[-1][-1] = END_OF_BOX
        bounds[-1][-1] = END_OF_RULE
    columns = pl.DataFrame({str(place): rows.cells(name).column for name, place in places.items()})
    bound_array = np.array(bounds, np.int64)
    limit_array = np.array(limits)

    def count_piece(start: int) -> I64:
        progress(start / len(labels))
        values = columns.slice(start, _PIECE_ROWS).to_numpy(order="fortran", writable=True).T
        piece_labels = labels[start : start + _PIECE_ROWS].astype(np.int32)
        counts = np.zeros_like(totals)
        count_within(np.ascontiguousarray(values, np.float64), piece_labels, bound_array, limit_array, counts)
        return counts

    for counts in map_in_threads(count_piece, range(0, len(labels), _PIECE_ROWS)):
        totals += counts


def _as_boxes(rows: Matcher, condition: Condition) -> list[_Box] | None:
    """Return a condition as boxes, or None unless the kernel finds just the rows that `Matcher` would."""
    boxes = []
    for branch in branches_of(condition):
        box = []
        for name, test in branch.items():
            dtype = rows.cells(name).column.dtype
            if not isinstance(test, dict) or dtype not in (pl.Float64, pl.Float32, pl.Int64):
                return None
            for op, value in test.items():
                if op not in ("gte", "lt") or abs(value) >= EXACT_IN_FLOAT:
                    return None
                if dtype == pl.Float32 and not survives_float32(value):
                    return None
                # The kernel compares in float64, where a float32 cell of 0.7 is less than 0.7.
                limit = np.float32(value) if dtype == pl.Float32 else value
                box.append(_Bound(name, op, float(limit)))
        if not box:
            return None
        boxes.append(box)
    return boxes


def tally(matched: Flags, in_group: Flags) -> tuple[int, int]:
    """Return the rows that are matched and in the group, and all that are matched."""
    return int(np.count_nonzero(matched & in_group)), int(np.count_nonzero(matched))
