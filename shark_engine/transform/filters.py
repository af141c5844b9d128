"""A job's `where` and `exclude`, on its source rows or on its groups."""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.errors import InputError
from shark_engine.kernels.arrays import Flags
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.spec import Condition
from shark_engine.tables import ReadOptions
from shark_engine.transform.conditions import condition_columns, matches


class Filter(BaseModel):
    where: Condition | None = None
    exclude: Condition | None = None
    inherited: "Filter | None" = None  # a parent job's, which a row must pass too

    @property
    def columns(self) -> list[str]:
        own = [name for part in (self.where, self.exclude) if part for name in condition_columns(part)]
        return [*self.inherited.columns, *own] if self.inherited else own

    def after(self, parent: "Filter") -> Self:
        """Return this filter on top of a parent job's."""
        return self.model_copy(update={"inherited": parent}) if parent.columns else self

    def passes(self, frame: pl.DataFrame, options: ReadOptions) -> Flags | None:
        """Which rows are kept; None if all are."""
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
        self, frame: pl.DataFrame, options: ReadOptions, what: str, inside: Flags | None = None
    ) -> tuple[Flags | None, list[Problem]]:
        """Return the rows that pass, and a warning of the others. Only the rows `inside` take part."""
        passing = self.passes(frame, options)
        if inside is None:
            return passing, filtered_out(passing, what)
        if passing is None or passing[inside].all():
            return None if inside.all() else inside, []
        return passing & inside, filtered_out(passing[inside], what)

    def split(self, early: Collection[str], keys: Collection[str]) -> tuple[Self, Self]:
        """The part that tests events, which have the columns in `early`, and the part that tests groups."""
        before, after = type(self)(), type(self)()

        def is_late(field: str, options: list[dict[str, Any]]) -> bool:
            names = condition_columns(options)
            late = [name for name in names if name not in early]
            if late and (mixed := [name for name in names if name in early and name not in keys]):
                raise InputError(
                    "invalid_condition",
                    f"`{field}` ties {late[0]!r}, which groups have, to {mixed[0]!r}, which events have. "
                    f"Test the groups by a derived column, such as {mixed[0] + '.top'!r}.",
                    column=mixed[0],
                )
            return bool(late)

        if self.where is not None:
            if len(options := _listed(self.where)) == 1:
                before.where = {name: test for name, test in options[0].items() if name in early}
                after.where = {name: test for name, test in options[0].items() if name not in early}
            else:
                (after if is_late("where", options) else before).where = options
        if self.exclude is not None:
            before.exclude = [one for one in _listed(self.exclude) if not is_late("exclude", [one])]
            after.exclude = [one for one in _listed(self.exclude) if is_late("exclude", [one])]
        return before, after


def _listed(condition: Condition) -> list[dict[str, Any]]:
    return condition if isinstance(condition, list) else [condition]


def only(table: pl.DataFrame, kept: Flags | None) -> pl.DataFrame:
    return table if kept is None else table.filter(kept)


def in_place(frame: pl.DataFrame, kept: Flags | None) -> pl.DataFrame:
    """The reverse of `only`: the rows that were left out come back, as nulls."""
    if kept is None:
        return frame
    return frame.select(pl.all().gather(pl.Series(np.cumsum(kept) - 1).set(pl.Series(~kept), None)))


def both(first: Flags | None, second: Flags | None) -> Flags | None:
    """The rows that are left when `second` has chosen among those that `first` kept."""
    if first is None or second is None:
        return second if first is None else first
    kept = first.copy()
    kept[first] = second
    return kept


def filtered_out(kept: Flags | None, what: str) -> list[Problem]:
    if kept is None:
        return []
    count = int((~kept).sum())
    return [in_transforms.rows_filtered(count=count, total=len(kept), unit=what)]


def in_source_rows(warnings: Iterable[Problem], chosen: Flags | None) -> list[Problem]:
    """Return warnings about the rows that a filter has `chosen`, with each row's place among all rows."""
    if chosen is None:
        return list(warnings)
    places = np.flatnonzero(chosen)
    return [warning.with_row(places.item) for warning in warnings]
