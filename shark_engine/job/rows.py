"""The rows that a job keeps, so that it outlives its dataset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl
import pyarrow as pa
from pydantic import BaseModel

from shark_engine.result import Result
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.gaps import LARGE_CELLS, shared_gaps
from shark_engine.tables.table import Meaning

#: A local path for one of a job's files, by its name. Raises FileNotFoundError if there is none.
Fetch = Callable[[str], Path]
_ABOUT = "rows.json"
_FORMAT_1 = "rows.arrow"  # the features alone
_GROUP_CELLS = 2**21
_READ_BYTES = 2**26


class Reading(BaseModel):
    """What a reader knew of a table beside its cells. The fields are those of `Table`."""

    format: str
    records: bool
    categories: list[str]
    derived: list[str]
    meanings: dict[str, Meaning] = {}
    units: dict[str, str] = {}

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls.model_validate(table, from_attributes=True)


class _About(BaseModel):
    options: ReadOptions
    features: list[str]
    derived: list[str]
    parts: list[str]
    reading: Reading | None = None


@dataclass(frozen=True)
class KeptRows:
    """In memory while a job runs, and on disk once it has ended."""

    table: pl.LazyFrame  # one row for each label: the source rows, or the groups
    options: ReadOptions = field(default_factory=ReadOptions)  # by which its times are read
    features: list[str] = field(default_factory=list)
    converted: pl.LazyFrame | None = None  # the features that differ from their columns in `table`
    events: pl.LazyFrame | None = None  # of a grouped job: the source rows
    members: pl.LazyFrame | None = None  # for each of those: its `group`, a row of `table` or null, and `id`
    lost: list[str] = field(default_factory=list)  # columns that a job of format 1 had, and did not keep
    derived: list[str] = field(default_factory=list)  # such as templates, beside the source's columns
    first: int = 0  # in a shard of `events`: the place of its first
    arrow: Path | None = None  # of a job of format 1: the file that `table` scans
    reading: Reading | None = None  # since format 3

    @property
    def among_numbers(self) -> list[str]:
        """The columns of text whose plainly written cells are shown as numbers."""
        meanings = self.reading.meanings if self.reading else {}
        return [name for name, meaning in meanings.items() if meaning == "number"]

    def save(self, folder: Path) -> None:
        parts = {name: part for name, part in vars(self).items() if isinstance(part, pl.LazyFrame)}
        for name, part in parts.items():
            write_rows(part.collect(), folder / f"{name}.parquet")
        about = _About(
            options=self.options,
            features=self.features,
            derived=self.derived,
            parts=list(parts),
            reading=self.reading,
        )
        (folder / _ABOUT).write_text(about.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, fetch: Fetch) -> Self:
        try:
            about = _About.model_validate_json(fetch(_ABOUT).read_bytes())
        except FileNotFoundError:
            table = pl.scan_ipc(arrow := fetch(_FORMAT_1), glob=False)
            kept, result = (
                table.collect_schema(),
                Result.model_validate_json(fetch("result.json").read_bytes()),
            )
            lost = [column.name for column in result.columns if column.name not in kept]
            return cls(table, features=list(kept), lost=lost, arrow=arrow)
        parts = {name: pl.scan_parquet(fetch(f"{name}.parquet"), glob=False) for name in about.parts}
        optional = parts.get("converted"), parts.get("events"), parts.get("members")
        return cls(
            parts["table"],
            about.options,
            about.features,
            *optional,
            derived=about.derived,
            reading=about.reading,
        )

    def feature_rows(self, rows: Sequence[int]) -> pl.DataFrame:
        """The features of some rows of `table`, as the encoders take them."""
        if self.arrow:
            return _take_by_columns(self.arrow, rows)
        converted = pl.DataFrame() if self.converted is None else take(self.converted, rows)
        same = [name for name in self.features if name not in converted]
        found = take(self.table.select(same), rows).hstack(converted) if same else converted
        return found[self.features]


def take(frame: pl.LazyFrame, rows: Sequence[int]) -> pl.DataFrame:
    """Some rows, in the order asked, without holding the others in memory."""
    index = "_" * (1 + max(map(len, frame.collect_schema().names())))
    wanted = pl.Series(rows, dtype=pl.UInt32)
    first, last = min(rows, default=0), max(rows, default=0)
    span = frame.slice(first, last + 1 - first).with_row_index(index, first)
    found = span.filter(pl.col(index).is_in(wanted.implode())).collect(engine="streaming")
    return found.drop(index)[found[index].search_sorted(wanted)]


def _take_by_columns(path: Path, rows: Sequence[int]) -> pl.DataFrame:
    """As `take`, from an Arrow file, of which one batch may be gigabytes.

    The file is mapped anew for every few columns, as the pages that were touched stay until it is closed.
    """
    width = len(pl.read_ipc_schema(path))
    step = max(1, width * _READ_BYTES // path.stat().st_size)
    parts = [
        _take_mapped(path, rows, range(first, min(first + step, width))) for first in range(0, width, step)
    ]
    return pl.DataFrame([column for part in parts for column in part])


def _take_mapped(path: Path, rows: Sequence[int], columns: range) -> pl.DataFrame:
    with pa.memory_map(str(path)) as file:
        table = pa.ipc.open_file(file).read_all().select(columns)
        cells = [[column[row].as_py() for column in table.columns] for row in rows]
        return pl.DataFrame(cells, pl.DataFrame(table.schema.empty_table()).schema, orient="row")


def write_rows(frame: pl.DataFrame, path: Path) -> None:
    rows = max(1024, _GROUP_CELLS // frame.width)
    if shared_gaps(frame) <= LARGE_CELLS:
        # Snappy passes over what it cannot shrink, such as measurements, at twice the speed of LZ4.
        return frame.write_parquet(path, compression="snappy", statistics=False, row_group_size=rows)
    from pyarrow import parquet

    # Polars would fill the gaps of many row groups at once.
    schema = frame.clear().to_arrow().schema
    with parquet.ParquetWriter(path, schema, compression="snappy", write_statistics=False) as writer:
        for group in frame.iter_slices(rows):
            writer.write_table(group.to_arrow())
