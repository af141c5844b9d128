"""The rows that a job keeps, so that it outlives its dataset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import BaseModel

from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.gaps import LARGE_CELLS, shared_gaps
from shark_engine.tables.readings import Meaning, Notation

#: Gives a local path for a stored file. It raises FileNotFoundError if there is no such file.
Fetch = Callable[[str], Path]
#: A row group is the least that is read at a time, so it is kept to a few megabytes.
_ROW_GROUP_CELLS = 2**21
LEAST_ROW_GROUP = 1024
#: Of a row group, only the pages with wanted rows are unpacked. Smaller ones would slow the writing.
PAGE_BYTES = 2**17


class ReaderFacts(BaseModel):
    """What a reader knew of a table beside its cells. The fields are those of `Table`."""

    format: str = "frame"
    options: ReadOptions = ReadOptions()
    records: bool = False
    categories: list[str] = []
    derived: list[str] = []
    counters: list[str] = []
    meanings: dict[str, Meaning] = {}
    units: dict[str, str] = {}
    notations: dict[str, Notation] = {}
    sent_names: dict[str, str] = {}

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls.model_validate(table, from_attributes=True)

    def table(self, frame: pl.DataFrame) -> Table:
        """Return some or all of the rows that were read, as a table."""
        return Table(frame, estimated_rows=frame.height, **dict(self))

    @property
    def among_numbers(self) -> list[str]:
        """The columns of text whose plainly written cells are shown as numbers."""
        return [name for name, meaning in self.meanings.items() if meaning == "number"]


@dataclass(frozen=True)
class KeptRows:
    """The rows of a job or of one of its shards, in memory or as scans of stored files."""

    table: pl.LazyFrame  # one row for each label: the source rows, or the groups
    reading: ReaderFacts = field(default_factory=ReaderFacts)  # of the source rows
    features: list[str] = field(default_factory=list)
    converted: pl.LazyFrame | None = None  # the features that differ from their columns in `table`
    events: pl.LazyFrame | None = None  # of a grouped job: the source rows
    members: pl.LazyFrame | None = None  # for each of those: its `group`, a row of `table` or null, and `id`
    derived: list[str] = field(default_factory=list)  # such as templates, beside the source's columns
    lost: list[str] = field(default_factory=list)  # columns that the job had and did not keep
    #: Waits for a file that the `table` is being written to, and gives its path. That file may be moved.
    table_file: Callable[[], Path] | None = None

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The `table`, in memory."""
        return self.table.collect()

    @cached_property
    def converted_frame(self) -> pl.DataFrame:
        """The `frame`, with its features as the encoders take them."""
        if self.converted is None:
            return self.frame
        return self.frame.with_columns(self.converted.collect())

    @cached_property
    def feature_frame(self) -> pl.DataFrame:
        return self.converted_frame[self.features]

    def save_table(self, path: Path) -> None:
        written = self.table_file() if self.table_file else None
        if written and written.exists():
            written.rename(path)
        else:
            write_rows(self.frame, path)


def take(frame: pl.LazyFrame, rows: Sequence[int]) -> pl.DataFrame:
    """Return some rows, in the order asked, without holding the others in memory."""
    longest_name = max(len(name) for name in frame.collect_schema().names())
    index = "_" * (longest_name + 1)  # a name that no column has
    wanted = pl.Series(rows, dtype=pl.UInt32)
    first = min(rows, default=0)
    last = max(rows, default=0)
    span = frame.slice(first, last + 1 - first).with_row_index(index, first)
    taken = span.filter(pl.col(index).is_in(wanted.implode())).collect(engine="streaming")
    return taken.drop(index)[taken[index].search_sorted(wanted)]


def scan(path: Path) -> pl.LazyFrame:
    """Return a scan of one Parquet file, whose path may hold characters that look like a pattern."""
    return pl.scan_parquet(path, glob=False)


def row_group_size(width: int) -> int:
    return max(LEAST_ROW_GROUP, _ROW_GROUP_CELLS // width)


def write_rows(frame: pl.DataFrame, path: Path) -> None:
    rows = row_group_size(frame.width)
    if shared_gaps(frame) <= LARGE_CELLS:
        # Snappy passes over what it cannot shrink, such as measurements, at twice the speed of LZ4.
        frame.write_parquet(
            path, compression="snappy", statistics=False, row_group_size=rows, data_page_size=PAGE_BYTES
        )
        return
    from pyarrow import parquet

    # Polars would fill the gaps of many row groups at once.
    schema = frame.clear().to_arrow().schema
    with parquet.ParquetWriter(path, schema, compression="snappy", write_statistics=False) as writer:
        for group in frame.iter_slices(rows):
            writer.write_table(group.to_arrow())
