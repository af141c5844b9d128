"""What every reader returns."""

from dataclasses import dataclass, field

import polars as pl

from shark_engine.problem import Problem
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.readings import Meaning, Notation


@dataclass(frozen=True, eq=False)
class Table:
    """A frame and what was learnt in reading it. Everything but the frame can be stored as JSON."""

    frame: pl.DataFrame
    format: str
    options: ReadOptions = field(default_factory=ReadOptions)  # as given, plus what was detected
    warnings: list[Problem] = field(default_factory=list)
    sampled: bool = False  # only the first part of the file was read
    records: bool = False  # each row names its own columns, so a column may simply be absent
    categories: list[str] = field(default_factory=list)  # columns that the file declares to be categories
    estimated_rows: int = 0  # in the whole file; exact unless sampled
    content_bytes: int = 0  # of the whole file unpacked, or of Parquet's cells; as exact as the rows
    derived: list[str] = field(default_factory=list)  # columns that the reader added: never features or ids
    counters: list[str] = field(default_factory=list)  # columns that count up, though not in a sample
    more_files: bool = False  # a sample left files out
    meanings: dict[str, Meaning] = field(default_factory=dict)  # of columns that stay text to lose no cell
    units: dict[str, str] = field(default_factory=dict)  # the currency or unit that a column's cells had
    notations: dict[str, Notation] = field(default_factory=dict)  # of columns whose cells were converted
    sent_names: dict[str, str] = field(default_factory=dict)  # the header's, of columns that were renamed

    @property
    def columns_final(self) -> bool:
        """Whether the columns are all known, so that rows which were not read can add none."""
        may_have_more_fields = self.sampled and self.records
        return not self.more_files and not may_have_more_fields
