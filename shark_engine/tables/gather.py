"""Rows that name their own cells, gathered into columns of text or of lists."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
import polars as pl
import pyarrow as pa

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL, LARGE_CELLS, spread
from shark_engine.tables.typing.dtypes import as_text

Cell = str | list[str | None] | None
Cells = dict[str, Cell]

BATCH_ROWS = 2000
_RARE = 16  # a key in fewer than one row in so many is held without its gaps
_FEW_CELLS = 100  # are converted sooner than Polars plans a query
MAX_INNER = 500  # columns taken from inside cells, where the names may be data


class Gathered:
    def __init__(self) -> None:
        self.height = 0
        self.counts = Counter[str]()  # of the rows that have each name, up to the last flush
        self._batch: list[Cells] = []
        self._runs: dict[str, list[tuple[int, pl.Series]]] = {}
        self._rare: dict[str, dict[int, Cell]] = {}

    def add(self, cells: Cells) -> None:
        self._batch.append(cells)
        self.height += 1
        if len(self._batch) == BATCH_ROWS:
            self._flush()

    def skip_to(self, row: int) -> None:
        """Add rows without cells, so that the next is this one."""
        if len(self._batch) + row - self.height < BATCH_ROWS:
            self._batch += [{}] * (row - self.height)
        else:
            self._flush()
        self.height = row

    def columns(self, names: Iterable[str] | None = None) -> list[pl.Series]:
        self._flush()
        names = list(self.counts if names is None else names)
        return [self._joined(name, self.height * len(names) > LARGE_CELLS) for name in names]

    def commonest(self, taken: Collection[str], limits: Limits, warnings: list[Problem]) -> list[pl.Series]:
        """Return as many further columns as fit beside `taken`, so that they pass no limit."""
        self._flush()
        names = [name for name in self.counts if name not in taken]
        affordable = limits.max_file_bytes // (BYTES_PER_CELL * max(self.height, 1))
        room = max(0, min(MAX_INNER, limits.max_columns - len(taken), affordable))
        return self.columns(commonest_names({name: self.counts[name] for name in names}, room, warnings))

    def _flush(self) -> None:
        batch = self._batch
        self._batch = []
        start = self.height - len(batch)
        counts = Counter(chain.from_iterable(batch))
        self.counts.update(counts)
        rare = {name for name, count in counts.items() if count * _RARE < len(batch)}
        for name in counts.keys() - rare:
            self._runs.setdefault(name, []).append((start, column(name, [row.get(name) for row in batch])))
        for row, cells in enumerate(batch if rare else [], start):
            for name in rare.intersection(cells):
                self._rare.setdefault(name, {})[row] = cells[name]

    def _joined(self, name: str, share: bool) -> pl.Series:
        runs = self._runs.pop(name, [])
        rare = self._rare.pop(name, {})
        parts = [part for _, part in runs]
        if rare:
            parts.append(column(name, list(rare.values())))
        places = [np.arange(start, start + len(part)) for start, part in runs]
        rows = np.concatenate([*places, np.fromiter(rare, np.int64)])
        kinds = {part.dtype for part in parts}
        if len(kinds) > 1:
            parts = [as_text(part) if pl.String in kinds else part.cast(pl.List(pl.String)) for part in parts]
        values = pl.concat(parts, rechunk=True) if len(parts) > 1 else parts[0]
        if runs and rare:
            values = values[np.argsort(rows)]
            rows = np.sort(rows)
        return spread(values, rows, self.height, share=share)


def commonest_names(counts: Mapping[str, int], room: int, warnings: list[Problem]) -> list[str]:
    """Return the names in their order. Without room for all, the rarest are left out with a warning."""
    if len(counts) <= room:
        return list(counts)
    ranked = sorted(counts, key=lambda name: -counts[name])
    kept = {name for name in ranked[:room] if counts[name] > 1}
    left = [name for name in ranked if name not in kept]
    warnings.append(in_json.rare_keys_skipped(count=len(left), first=left[0][:60]))
    return [name for name in counts if name in kept]


def column(name: str, cells: Sequence[Cell]) -> pl.Series:
    types = set(map(type, cells))
    if str in types:
        return pl.Series(name, list(map(spelt, cells)) if list in types else cells, pl.String)
    if list not in types:
        return pl.Series(name, cells, pl.Null)
    if len(cells) <= _FEW_CELLS:
        return pl.Series(name, pa.array(cells, pa.large_list(pa.large_string())))
    # Several times as fast as a Series made from Python's lists.
    lists = pl.Series(name, [json.dumps(cells, ensure_ascii=False)])
    return lists.str.json_decode(pl.List(pl.List(pl.String))).explode()


def spelt(cell: Cell) -> str | None:
    return "[" + ", ".join(item or "" for item in cell) + "]" if isinstance(cell, list) else cell
