"""A job's rows beside its series' memory. Each comparison is worked out once, when it is needed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I32, I64, Flags
from shark_engine.rules.remembered import rows_meeting
from shark_engine.series.cells import plain_name, stored_name
from shark_engine.series.counting.items import Items, items_of, pairs_of
from shark_engine.series.counting.pairing import paired_fields
from shark_engine.series.distance.column_points import ONE_DIFFERENCE
from shark_engine.series.distance.radius import radius_of, unknown_distance
from shark_engine.series.distance.space import Neighbours, Space, is_comparable
from shark_engine.series.job_rows import JobRows
from shark_engine.series.memory import Memory
from shark_engine.series.spellings import respelt
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of


@dataclass(frozen=True)
class RowComparison:
    rows: JobRows
    memory: Memory
    samples: pl.DataFrame  # of the groups that are looked for
    harmless: Collection[str] = ()  # the keys of those whose samples count as known rows
    given_pairs: Sequence[str] | None = None  # the paired fields, if they are settled already
    _matches: dict[str, I64] = field(default_factory=dict)

    @property
    def height(self) -> int:
        return len(self.rows.labels)

    @cached_property
    def singles(self) -> list[Items]:
        return items_of(
            self.rows.table, self.rows.columns.fields, partial(respelt, self.memory.info.numerals)
        )

    @cached_property
    def paired(self) -> list[str]:
        if self.given_pairs is not None:
            return list(self.given_pairs)
        return paired_fields(self.singles, self.memory.records.paired)

    @cached_property
    def items(self) -> list[Items]:
        return [*self.singles, *pairs_of(self.singles, self.paired)]

    @cached_property
    def space(self) -> Space:
        """Its old rows are the memory's known rows, and then the samples."""
        return self.rows.space(self.memory, self.samples)

    @cached_property
    def radius(self) -> float:
        return radius_of(self.space)

    @cached_property
    def nearest_known(self) -> Neighbours:
        """For each row: a known one, as an old row of the space. The distance is 0 if none is comparable."""
        space = self.space
        is_harmless = self.samples["key"].is_in(list(self.harmless)).to_numpy()
        is_known = np.append(np.ones(self.memory.known.height, np.bool_), is_harmless)
        known = np.flatnonzero(is_known & is_comparable(space.old)).astype(np.int32)
        if not len(known):
            return Neighbours(np.zeros(self.height, np.float32), np.zeros(self.height, np.int32))
        distances, nearest = space.nearest(space.new, space.old[known], unknown_distance(self.radius))
        return Neighbours(distances + space.new_penalties, known[nearest])

    @property
    def near_known(self) -> I32:
        """For each row: a known row that has all its columns and that it is not distant from, or −1."""
        distances, rows = self.nearest_known
        is_whole = np.asarray(~np.isnan(self.space.old).any(axis=1))
        is_whole[self.memory.known.height :] = False
        is_near = np.append(is_whole, False)[rows] & (
            distances < min(unknown_distance(self.radius), ONE_DIFFERENCE)
        )
        return np.where(is_near, rows, -1)

    @cached_property
    def is_distant(self) -> Flags:
        """Whether each row is far from every known one. One with an unseen level is judged by counting."""
        is_distant = np.asarray(self.nearest_known.distances >= unknown_distance(self.radius))
        rows = np.flatnonzero(is_distant)
        known = self.memory.known
        for counted in self.rows.columns.fields:
            name = stored_name(counted.column, "category")
            is_level = self.rows.columns.uses.get(counted.column, "category") == "category"
            if counted.reading == "value" and is_level and name in known and name in self.rows.cells:
                is_distant[rows] &= self.rows.cells[name].gather(rows).is_in(known[name].implode()).to_numpy()
        return is_distant

    @cached_property
    def is_distant_beyond_levels(self) -> Flags:
        """Whether each row is distant, and by more than which known levels it combines."""
        space = self.space
        uses = self.rows.columns.uses
        levels = [
            index
            for index, name in enumerate(space.names)
            if uses.get(plain_name(name), "category") == "category"
        ]
        rows = np.flatnonzero(self.is_distant)
        costs = space.costs(space.new[rows], space.old[self.nearest_known.rows[rows]])
        is_distant = np.zeros(self.height, np.bool_)
        is_distant[rows] = costs[:, ~np.isin(space.columns, levels)].sum(axis=1) >= ONE_DIFFERENCE / 2
        return is_distant

    def meets(self, where: Condition) -> Flags:
        """Return whether each row meets a condition. No row meets a branch that cannot be tested here."""
        met = np.zeros(self.height, np.bool_)
        for branch in branches_of(where):
            name = repr(branch)
            if name not in self._matches:
                self._matches[name] = rows_meeting(branch, self.rows.table)
            met[self._matches[name]] = True
        return met
