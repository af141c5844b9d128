"""The warnings of consecutive pieces of rows, as those of all the rows at once."""

from collections.abc import Iterable, Sequence

from shark_engine.messages import in_fitting, in_transforms
from shark_engine.problem import Problem, merge_problems

#: The stages of a prediction, in order.
_READING = 0
_CONVERTING = 1
_STANDING_IN = 2
_FILLING = 3
_MEASURING = 4
#: The stage that gives each code. Any other code comes from reading.
_STAGES = {
    "absent_column": _CONVERTING,
    "unreadable_cells": _CONVERTING,
    "text_cut": _CONVERTING,
    "rows_dropped": _FILLING,
    "cells_imputed": _FILLING,
    "unseen_levels": _MEASURING,
}


def merge_warnings(pieces: Iterable[tuple[int, Sequence[Problem]]], features: Sequence[str]) -> list[Problem]:
    """Return the warnings of pieces that are each given as a number of rows and their own warnings.

    They come in the order in which a prediction meets them: stage by stage, and in each by `features`.
    """
    rows = 0
    renumbered: list[Problem] = []
    for height, warnings in pieces:
        renumbered += [_moved_down(warning, rows) for warning in warnings]
        rows += height
    merged = _with_totals(merge_problems(renumbered), rows)
    positions: dict[str | None, int] = {name: index for index, name in enumerate(features)}

    def order(warning: Problem) -> tuple[int, int]:
        stage = _stage_of(warning)
        if stage == _READING:
            return stage, 0
        return stage, positions.get(warning.column, -1)

    return sorted(merged, key=order)


def _moved_down(warning: Problem, rows: int) -> Problem:
    return warning.with_row(lambda row: rows + row)


def _with_totals(warnings: list[Problem], rows: int) -> list[Problem]:
    """Return the warnings with their totals, to which the pieces that had no warning count too."""
    filtered = sum(warning.count or 0 for warning in warnings if warning.is_a(in_transforms.rows_filtered))
    totals = {"rows_filtered": rows, "rows_dropped": rows - filtered}
    return [
        warning.with_facts(total=totals[warning.code]) if warning.code in totals else warning
        for warning in warnings
    ]


def _stage_of(warning: Problem) -> int:
    if warning.is_a(in_fitting.placed_by_other_columns):
        return _STANDING_IN
    return _STAGES.get(warning.code, _READING)
