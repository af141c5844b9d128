"""The warnings of consecutive pieces of rows, as those of all the rows at once."""

from collections.abc import Iterable, Sequence

from shark_engine.messages import in_fitting, in_transforms
from shark_engine.problem import Problem, merge_problems

#: The stage of a prediction that gives each code. Any other code comes from reading, which is stage 0.
_STAGES = {
    "absent_column": 1,
    "unreadable_cells": 1,
    "text_cut": 1,
    "rows_dropped": 3,
    "cells_imputed": 3,
    "unseen_levels": 4,
}
_PLACED_BY_OTHER_COLUMNS = 2


def merge_warnings(pieces: Iterable[tuple[int, Sequence[Problem]]], features: Sequence[str]) -> list[Problem]:
    """Return the warnings of pieces that are each given as a number of rows and their own warnings.

    They come in the order in which a prediction meets them: stage by stage, and in each by `features`.
    """
    rows = 0
    placed: list[Problem] = []
    for height, warnings in pieces:
        placed += [one if one.row is None else one.with_facts(row=rows + one.row) for one in warnings]
        rows += height
    merged = _with_totals(merge_problems(placed), rows)
    places: dict[str | None, int] = {name: place for place, name in enumerate(features)}

    def order(warning: Problem) -> tuple[int, int]:
        stage = _stage_of(warning)
        return stage, places.get(warning.column, -1) if stage else 0

    return sorted(merged, key=order)


def _with_totals(warnings: list[Problem], rows: int) -> list[Problem]:
    """Return the warnings with their totals, to which the pieces that had no warning count too."""
    filtered = sum(one.count or 0 for one in warnings if one.is_a(in_transforms.rows_filtered))
    totals = {"rows_filtered": rows, "rows_dropped": rows - filtered}
    return [one.with_facts(total=totals[one.code]) if one.code in totals else one for one in warnings]


def _stage_of(warning: Problem) -> int:
    if warning.is_a(in_fitting.placed_by_other_columns):
        return _PLACED_BY_OTHER_COLUMNS
    return _STAGES.get(warning.code, 0)
