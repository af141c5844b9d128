"""What an export knows of the source table. It needs none of a job's files, so a series can keep it."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from shark_engine.exports.tree import FieldType, TimeSpelling
from shark_engine.tables import ReadOptions
from shark_engine.tables.frame_field import Frame
from shark_engine.tables.readings import Meaning, Notation
from shark_engine.transform.filters import Filter
from shark_engine.transform.grouping import Rollup

#: Why no test of a column can be exported.
Obstacle = Literal["added", "repeated", "joined", "units"]


class Column(BaseModel):
    type: FieldType = Field(description="As a condition takes it. Amounts are numbers, and yes and no text.")
    sent_name: str | None = Field(default=None, description="The header's name for it, if that is another.")
    obstacle: Obstacle | None = None
    empty: bool = Field(default=False, description="It had no cell, so its type means nothing.")
    as_text: bool = Field(default=False, description="Its numbers or booleans may be text in the source.")
    meaning: Meaning | None = None
    notation: Notation | None = None
    markers: list[str] = Field(default=[], description="The source's cells that the reader makes null.")
    words: list[str] = Field(default=[], description="Its cells that spell yes, no or a missing value.")
    words_are_missing: bool = Field(default=False, description="Whether a cell such as N/A is `missing`.")
    strays: list[str] = Field(default=[], description="Some cells among numbers that are other text.")
    zeros: bool = Field(default=False, description="Whether its text has cells such as 443.0.")
    addresses: list[str] = Field(default=[], description="Some addresses that are not in their short form.")
    time: TimeSpelling = "other"


class Derived(BaseModel):
    """A column of templates or addresses."""

    examples: Frame = Field(description="Distinct cells of the source as `text`, each with its `value`.")
    known: list[str] = Field(default=[], description="A series' templates, which may have no example.")


class Grouping(BaseModel):
    rollup: Rollup
    events: Filter = Filter()
    time: list[str] = []


class Source(BaseModel):
    columns: dict[str, Column] = {}
    derived: dict[str, Derived] = {}
    grouping: Grouping | None = None
    options: ReadOptions = ReadOptions()
    earlier_groupings: dict[str, Grouping | None] = Field(
        default={},
        description="By key, of a series' rules that were made when it grouped its rows otherwise.",
    )

    def for_rule(self, key: str) -> Self:
        """Return the source as it was grouped when the rule with this key was made."""
        return self.model_copy(update={"grouping": self.earlier_groupings.get(key, self.grouping)})
