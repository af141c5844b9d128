"""The row that a warning names."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from shark_engine.result import Notice

ROW = re.compile(r"(?<= in row )\d+(?= \(counting from 0\)\.$)")


def in_source_rows(notices: Iterable[Notice], chosen: NDArray[np.bool_] | None) -> list[Notice]:
    """Return warnings about the rows that a filter has `chosen`, with each row's place among all rows."""
    if chosen is None:
        return list(notices)
    places = np.flatnonzero(chosen)
    return [
        notice.model_copy(update={"message": ROW.sub(lambda row: str(places[int(row[0])]), notice.message)})
        for notice in notices
    ]
