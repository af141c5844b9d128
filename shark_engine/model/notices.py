"""The warnings of consecutive pieces of rows, as those of all the rows at once."""

import re
from collections.abc import Iterable, Sequence

from shark_engine.columns.notices import ROW
from shark_engine.result import Notice

_COUNT = re.compile(r"^[\d,]+(?= )")
_OUT_OF = re.compile(r"^([\d,]+ of )[\d,]+")
_STAGES = {
    "absent_column": 1,
    "unreadable_cells": 1,
    "text_cut": 1,
    "rows_dropped": 3,
    "cells_imputed": 3,
    "unseen_levels": 4,
}
_STOOD_IN = 2


def merge_warnings(pieces: Iterable[tuple[int, Sequence[Notice]]], features: Sequence[str]) -> list[Notice]:
    """Each piece is its number of rows and its warnings. Counts are summed, and the first example stays.

    They come in the order in which a prediction meets them: stage by stage, and in each by `features`.
    """
    merged: dict[tuple[str, str | None, bool], Notice] = {}
    rows = 0
    for height, notices in pieces:
        for notice in notices:
            key = notice.code, notice.column, "are not true or false" in notice.message
            if (first := merged.get(key)) is None:
                merged[key] = _shifted(notice, rows)
            elif first.count is not None:
                merged[key] = recounted(first, first.count + (notice.count or 0))
        rows += height
    passed = rows - sum(one.count or 0 for one in merged.values() if one.code == "rows_filtered")
    totals = {"rows_filtered": f"{rows:,}", "rows_dropped": str(passed)}
    found = [
        _reworded(one, _OUT_OF.sub(rf"\g<1>{totals[one.code]}", one.message)) if one.code in totals else one
        for one in merged.values()
    ]
    places: dict[str | None, int] = {name: place for place, name in enumerate(features)}

    def order(notice: Notice) -> tuple[int, int]:
        stage = _STOOD_IN if notice.message.endswith("their other columns.") else _STAGES.get(notice.code, 0)
        return stage, places.get(notice.column, -1) if stage else 0

    return sorted(found, key=order)


def recounted(notice: Notice, count: int) -> Notice:
    spelt = f"{count:,}" if notice.code == "rows_filtered" else str(count)
    return notice.model_copy(update={"count": count, "message": _COUNT.sub(spelt, notice.message)})


def _shifted(notice: Notice, rows: int) -> Notice:
    return _reworded(notice, ROW.sub(lambda row: str(int(row[0]) + rows), notice.message))


def _reworded(notice: Notice, message: str) -> Notice:
    return notice.model_copy(update={"message": message})
