"""Rows of a stored table in any order, in batches, with each cell read once."""

from collections.abc import Iterator
from io import SEEK_END
from math import ceil
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl

from shark_engine.results.rows import LEAST_ROW_GROUP

#: What is in memory at a time is bounded by these, however many rows are asked for.
_CELLS = 2**21
_BATCH_ROWS = 100_000


class Spill:
    """Frames that wait in a temporary file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._spans: list[tuple[int, int]] = []

    def write(self, frame: pl.DataFrame) -> int:
        """Return the number by which `read` gives the frame back."""
        data = frame.write_ipc(None, compression="lz4", compat_level=pl.CompatLevel.oldest())
        start = self._file.seek(0, SEEK_END)
        self._spans.append((start, self._file.write(data.getbuffer())))
        return len(self._spans) - 1

    def read(self, number: int) -> pl.DataFrame:
        start, size = self._spans[number]
        self._file.seek(start)
        return pl.read_ipc(self._file.read(size))


def batch_rows(width: int) -> int:
    return max(1, min(_BATCH_ROWS, _CELLS // width))


def gather(frame: pl.LazyFrame, rows: pl.Series, size: int) -> Iterator[pl.DataFrame]:
    """Yield these `rows` of the frame, `size` at a time. They may repeat, and a null gives a row of nulls."""
    if rows.has_nulls() or not rows.is_sorted():
        yield from _in_any_order(frame, rows, size)
        return
    step = size * ceil(LEAST_ROW_GROUP / size)  # to read less than a row group would save nothing
    for start in range(0, len(rows), step):
        yield from _ascending(frame, rows.slice(start, step)).iter_slices(size)


def _ascending(frame: pl.LazyFrame, rows: pl.Series) -> pl.DataFrame:
    """Return rows that are asked for in order. A stretch of the table with none of them is not read."""
    if rows.is_empty():
        return frame.clear().collect()
    stretch = max(LEAST_ROW_GROUP, batch_rows(len(frame.collect_schema())))
    wanted = rows.to_numpy()
    stretches = (wanted - wanted[0]) // stretch
    pieces: list[pl.DataFrame] = []
    for neighbours in np.split(wanted, 1 + np.flatnonzero(np.diff(stretches))):
        first = int(neighbours[0])
        last = int(neighbours[-1])
        pieces.append(frame.slice(first, last + 1 - first).collect()[neighbours - first])
    return pl.concat(pieces, rechunk=True)


def _in_any_order(frame: pl.LazyFrame, rows: pl.Series, size: int) -> Iterator[pl.DataFrame]:
    """Put a band of columns in order at a time, cut it into batches, and then join each batch's bands."""
    distinct = rows.drop_nulls().unique().sort()
    places = rows.rank("dense") - 1
    starts = range(0, len(rows), size)
    width = len(frame.collect_schema())
    band_width = max(1, _CELLS // max(1, len(distinct)))
    if len(rows) <= size or band_width >= width:
        whole = _ascending(frame, distinct)
        for start in starts:
            yield whole[places.slice(start, size)]
        return
    with TemporaryFile() as file:
        spill = Spill(file)
        bands_by_batch: dict[int, list[int]] = {start: [] for start in starts}
        for first in range(0, width, band_width):
            columns = pl.nth(range(first, min(width, first + band_width)))
            band = _ascending(frame.select(columns), distinct)
            for start, bands in bands_by_batch.items():
                bands.append(spill.write(band[places.slice(start, size)]))
        for bands in bands_by_batch.values():
            yield pl.DataFrame([column for number in bands for column in spill.read(number)])
