"""A job's `where` and `exclude`, on its source rows or on its groups."""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import Flags
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.spec import Condition
from shark_engine.tables import ReadOptions
from shark_engine.transform.branches import branches_of
from shark_engine.transform.conditions import condition_columns, matches


class Filter(BaseModel):
    where: Condition | None = None
    exclude: Condition | None = None
    inherited: "Filter | None" = None  # a parent job's, which a row must pass too

    @property
    def columns(self) -> list[str]:
        """The columns that it tests, with those of the inherited filter first."""
        names = self.inherited.columns if self.inherited else []
        for condition in (self.where, self.exclude):
            if condition:
                names += condition_columns(condition)
        return names

    def after(self, parent: "Filter") -> Self:
        """Return this filter on top of a parent job's."""
        return self.model_copy(update={"inherited": parent}) if parent.columns else self

    def passes(self, frame: pl.DataFrame, options: ReadOptions) -> Flags | None:
        """Return which rows are kept, or None if all are."""
        kept = np.ones(frame.height, np.bool_)
        if self.where is not None:
            kept &= matches(frame, self.where, options, "where").to_numpy()
        if self.exclude is not None:
            kept &= ~matches(frame, self.exclude, options, "exclude").to_numpy()
        inherited = self.inherited.passes(frame, options) if self.inherited else None
        if inherited is not None:
            kept &= inherited
        return None if kept.all() else kept

    def apply(
        self, frame: pl.DataFrame, options: ReadOptions, unit: str, inside: Flags | None = None
    ) -> tuple[Flags | None, list[Problem]]:
        """Return the rows that pass, and a warning of the others. Only the rows `inside` take part."""
        passing = self.passes(frame, options)
        if inside is None:
            return passing, _warn_of_filtered(passing, unit)
        if passing is None or passing[inside].all():
            return None if inside.all() else inside, []
        return passing & inside, _warn_of_filtered(passing[inside], unit)

    def split(self, event_columns: Collection[str], keys: Collection[str]) -> tuple[Self, Self]:
        """Return the part that tests events, and the part that tests their groups. Both have the `keys`."""
        of_events = type(self)()
        of_groups = type(self)()
        if self.where is not None:
            branches = branches_of(self.where)
            if len(branches) == 1:  # all its tests must hold, so each can be applied by itself
                tests = branches[0].items()
                of_events.where = {name: test for name, test in tests if name in event_columns}
                of_groups.where = {name: test for name, test in tests if name not in event_columns}
            elif _tests_groups(branches, "where", event_columns, keys):
                of_groups.where = branches
            else:
                of_events.where = branches
        if self.exclude is not None:
            event_branches: list[dict[str, Any]] = []
            group_branches: list[dict[str, Any]] = []
            for branch in branches_of(self.exclude):
                if _tests_groups(branch, "exclude", event_columns, keys):
                    group_branches.append(branch)
                else:
                    event_branches.append(branch)
            of_events.exclude = event_branches
            of_groups.exclude = group_branches
        return of_events, of_groups


def _tests_groups(
    condition: Condition, field: str, event_columns: Collection[str], keys: Collection[str]
) -> bool:
    """Return whether a condition that cannot be split is one of groups. Refuse it if it tests events too."""
    names = condition_columns(condition)
    only_of_groups = [name for name in names if name not in event_columns]
    only_of_events = [name for name in names if name in event_columns and name not in keys]
    if only_of_groups and only_of_events:
        raise in_transforms.filter_mixes_events_and_groups(
            field=field, column=only_of_events[0], group_column=only_of_groups[0]
        )
    return bool(only_of_groups)


def keep_rows(table: pl.DataFrame, kept: Flags | None) -> pl.DataFrame:
    """Return the rows that are `kept`. Here and below, None stands for all."""
    return table if kept is None else table.filter(kept)


def restore_rows(frame: pl.DataFrame, kept: Flags | None) -> pl.DataFrame:
    """Return the frame with a row of nulls for each row that `keep_rows` left out."""
    if kept is None:
        return frame
    positions = pl.Series(np.cumsum(kept) - 1).set(pl.Series(~kept), None)
    return frame.select(pl.all().gather(positions))


def combine_masks(first: Flags | None, second: Flags | None) -> Flags | None:
    """Return the rows that are left when `second` has chosen among those that `first` kept."""
    if first is None:
        return second
    if second is None:
        return first
    kept = first.copy()
    kept[first] = second
    return kept


def _warn_of_filtered(kept: Flags | None, unit: str) -> list[Problem]:
    if kept is None:
        return []
    count = int((~kept).sum())
    return [in_transforms.rows_filtered(count=count, total=len(kept), unit=unit)]


def in_source_rows(warnings: Iterable[Problem], chosen: Flags | None) -> list[Problem]:
    """Return warnings about the rows that a filter has `chosen`, with each row's place among all rows."""
    if chosen is None:
        return list(warnings)
    places = np.flatnonzero(chosen)
    return [warning.with_row(places.item) for warning in warnings]
