"""The order of labels by a column: within one part, and over several parts through the disk."""

from collections import deque
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

import polars as pl

from shark_engine.results.gather import Spill
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.cells import to_numbers, trimmed
from shark_engine.tables.typing.times import read_times

#: Cells that are enough to tell whether a column of text is mostly numbers or times.
_SAMPLE = 1000
_RUN = "run"  # no label has such a field


class SortOrder:
    """Text that is mostly numbers or times sorts as those, and its other cells follow.

    The first part that has any cell decides which it is, so that all parts are in one order.
    """

    def __init__(self, descending: bool, options: ReadOptions) -> None:
        self.descending = descending
        self._options = options
        self._sample: pl.Series | None = None

    def sorted_rows(self, rows: pl.Series, cells: pl.Series) -> pl.Series:
        """Return the `rows` of a part in the order of their `cells`. Equals keep their order."""
        if self._sample is None and cells.count():
            self._sample = cells.drop_nulls().gather_every(1 + cells.count() // _SAMPLE)
        keys = self._keys(cells)
        if not keys:
            return rows
        ordered = rows.to_frame().sort(keys, descending=self.descending, nulls_last=True, maintain_order=True)
        return ordered.to_series()

    def merged(
        self, runs: Iterable[Iterable[pl.DataFrame]], column: str, piece: int
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows of several sorted runs of batches in one order.

        The runs go to disk, and come back `piece` rows of each at a time.
        """
        with TemporaryFile() as file:
            spill = Spill(file)
            waiting: dict[int, deque[int]] = {}
            key_names: list[str] = []
            for run, batches in enumerate(runs):
                for batch in batches:
                    keys = self._keys(batch[column])
                    key_names = [key.name for key in keys]
                    for rows in batch.with_columns(*keys, pl.lit(run).alias(_RUN)).iter_slices(piece):
                        waiting.setdefault(run, deque()).append(spill.write(rows))
            yield from self._merge(spill, waiting, key_names, piece)

    def _merge(
        self, spill: Spill, waiting: dict[int, deque[int]], key_names: list[str], piece: int
    ) -> Iterator[pl.DataFrame]:
        descending = [self.descending] * len(key_names) + [False]
        held: list[pl.DataFrame] = []
        held_by_run: dict[int, int] = {}
        while waiting:
            for run, pieces in waiting.items():
                if held_by_run.get(run, 0) <= piece // 2:
                    held.append(spill.read(pieces.popleft()))
            waiting = {run: pieces for run, pieces in waiting.items() if pieces}
            # Runs from before the first with any cell have no keys, which the diagonal join fills with nulls.
            frame = pl.concat(held, how="diagonal")
            frame = frame.sort([*key_names, "row"], descending=descending, nulls_last=True)
            certain = frame.height
            if waiting:  # no row that is still on disk comes before the last one held of its run
                open_ends = frame[_RUN].is_last_distinct() & frame[_RUN].is_in(list(waiting))
                certain = open_ends.arg_true()[0] + 1
            yield frame.head(certain)
            held = [frame.slice(certain)]
            held_by_run = dict(held[0][_RUN].value_counts().iter_rows())

    def _keys(self, cells: pl.Series) -> list[pl.Series]:
        """Return what the cells are sorted by, the weightiest first. There is nothing before any cell."""
        if self._sample is None:
            return []
        if cells.dtype == pl.String:
            keys = self._text_keys(cells, trimmed(self._sample).drop_nulls())
        elif cells.dtype.is_float():
            keys = [cells.fill_nan(None)]
        else:
            keys = [cells]
        return [key.alias(f"key {index}") for index, key in enumerate(keys)]

    def _text_keys(self, cells: pl.Series, sample: pl.Series) -> list[pl.Series]:
        decimal = self._options.decimal or "."
        if 2 * to_numbers(sample, decimal).count() > len(sample):
            distinct = cells.unique()
            numbers = cells.replace_strict(distinct, to_numbers(distinct, decimal).fill_nan(None))
            keys = [numbers, cells.cast(pl.Int128, strict=False)]  # a float cannot tell long integers apart
        elif 2 * read_times(sample, self._options).values.count() > len(sample):
            keys = [read_times(cells, self._options).values]
        else:
            return [cells]
        other_cells = cells.set(keys[0].is_not_null(), None)
        return [*keys, other_cells]
