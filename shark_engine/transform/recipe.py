"""How a job's source rows become the rows that are clustered. It is part of the model, and replays."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel, Field

from shark_engine.columns.actors import event_times
from shark_engine.columns.conversion import convert
from shark_engine.columns.kinds import Use
from shark_engine.columns.roles import match_columns, require_columns
from shark_engine.kernels.arrays import Flags
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.tables.typing.native import as_text
from shark_engine.tables.typing.times import rfc3339
from shark_engine.transform.filters import Filter, both, in_place, only
from shark_engine.transform.grouping import Groups, Rollup, roll_up, with_empty_windows
from shark_engine.transform.parent import GROUP, Membership, in_parent_order, same_groups
from shark_engine.transform.templates import Templates
from shark_engine.transform.time_parts import TimePart
from shark_engine.transform.windows import empty_windows

#: What an empty window has for its commonest value, as a feature.
_NO_LEVEL = "(no events)"


def source_of(template: str) -> str:
    return template.removesuffix(".template")


def text_of(table: Table, name: str) -> pl.Series:
    return convert(as_text(table.frame[name], table.format), "text", table.options)[0]


class Rows(NamedTuple):
    frame: pl.DataFrame  # one row for each label: the source rows, or the groups
    chosen: Flags | None  # those that the filters keep; None for all
    table: Table  # the chosen rows, as features are made from them
    members: pl.Series | None = None  # if grouped: each source row's group, or null


class Recipe(BaseModel):
    templates: dict[str, Templates] = Field(
        default={}, description="By the name of the column that each makes."
    )
    time_parts: dict[str, TimePart] = Field(
        default={}, description="By the name of the column that each makes."
    )
    events: Filter = Filter()
    time: list[str] = Field(
        default=[], description="The time's column, or those of a date and a time of day."
    )
    rollup: Rollup | None = None
    uses: dict[str, Use] = Field(default={}, description="How each column that is rolled up is read.")
    verbatim: list[str] = Field(default=[], description="The columns that it needs which were text.")
    groups: Filter = Filter()

    @property
    def derived(self) -> list[str]:
        """The columns that it adds to the source's own."""
        return [*self.templates, *self.time_parts]

    @property
    def keys(self) -> list[str]:
        """The columns that tell one group from another."""
        return [*self.rollup.keys, *["window_start"] * bool(self.rollup.window)] if self.rollup else []

    def replay(self, table: Table, inside: Flags | None = None) -> Rows:
        """On new rows, or on a shard. Of a child job's shard, only the rows `inside` its cluster are kept."""
        table, kept = self.sifted(table, inside)
        if self.rollup is None:
            return Rows(table.frame, kept, replace(table, frame=only(table.frame, kept)))
        require_columns(replace(table, records=False), [*self.rollup.keys, *self.time])
        table, absent = self._with_absent_text(table)
        times = event_times(table.frame, self.time, table.options) if self.time else None
        table = replace(table, warnings=table.warnings + absent + (times.warnings if times else []))
        unlabelled = self.model_copy(update={"rollup": self.rollup.model_copy(update={"carried": []})})
        return unlabelled.grouped(table, kept, times.values if times else None)

    def sifted(self, table: Table, inside: Flags | None = None) -> tuple[Table, Flags | None]:
        """With its derived columns, and the rows that pass. A filter with none of its columns is skipped."""
        kept = inside
        warnings = list(table.warnings)
        table = self._with_derived(table)
        if names := self.events.columns:
            if any(name in table.frame for name in names):
                require_columns(table, names)
                kept, filtered = self.events.apply(table.frame, table.options, "rows", inside)
                warnings += filtered
            else:
                warnings.append(in_transforms.filter_not_applied(column=names[0]))
        return replace(table, warnings=warnings), kept

    def _with_derived(self, table: Table) -> Table:
        """Return the table with each derived column whose source it has."""
        made = [
            templates.apply(text_of(table, source_of(name))).alias(name)
            for name, templates in self.templates.items()
            if source_of(name) in table.frame
        ]
        made += [
            part.apply(table.frame, table.options)
            for part in self.time_parts.values()
            if part.source in table.frame
        ]
        return replace(table, frame=table.frame.with_columns(made))

    def _with_absent_text(self, table: Table) -> tuple[Table, list[Problem]]:
        """Events may lack a text column that is rolled up, and so its templates."""
        empty, warnings = pl.lit(None, pl.String), []
        for template in self.templates:
            source = source_of(template)
            absent = [name for name in (source, template) if name in self.uses and name not in table.frame]
            if absent:
                table = replace(table, frame=table.frame.with_columns(empty.alias(name) for name in absent))
                warnings.append(in_transforms.absent_source_column(column=source, count=table.frame.height))
        return table, warnings

    def grouped(self, source: Table, kept: Flags | None, times: pl.Series | None) -> Rows:
        """Roll up the source rows that were `kept`, and filter the groups."""
        assert self.rollup
        frame, warnings = self.to_roll_up(source, kept)
        groups = roll_up(frame, times if times is None or kept is None else times.filter(kept), self.rollup)
        return self._rows_of(groups, kept, source.options, source.warnings + warnings)

    def regrouped(self, source: Table, parent: Membership, times: pl.Series | None) -> Rows:
        """Roll the source rows up into the parent job's groups, and choose those of its opened cluster."""
        assert self.rollup
        used = parent.used
        wanted, filtered = self.events.apply(source.frame, source.options, "rows", parent.inside)
        same = same_groups(parent.frame[GROUP].drop_nulls(), used[used] if wanted is None else wanted[used])
        kept = both(used, same.rolled_up)
        frame, warnings = self.to_roll_up(source, kept)
        groups = roll_up(frame, times if times is None or kept is None else times.filter(kept), self.rollup)
        ordered = in_parent_order(groups.frame, groups.members, same.members)
        groups = Groups(ordered, same.members, same.inside)
        return self._rows_of(groups, kept, source.options, source.warnings + filtered + warnings)

    def _rows_of(
        self, groups: Groups, kept: Flags | None, options: ReadOptions, warnings: list[Problem]
    ) -> Rows:
        """Return the groups of the events that were `kept`, with any empty windows between them."""
        rollup = self.rollup
        assert rollup
        omitted: list[Problem] = []
        if rollup.window and rollup.keeps_empty:
            starts, omitted = empty_windows(groups.frame["window_start"], rollup.window, rollup.zone)
            groups = with_empty_windows(groups, starts, rollup)
        rows = self.of_groups(groups.frame, options, warnings + omitted, groups.inside)
        return rows._replace(members=in_place(groups.members.to_frame(), kept).to_series())

    def to_roll_up(self, source: Table, kept: Flags | None) -> tuple[pl.DataFrame, list[Problem]]:
        """The keys of the rows that were `kept`, and their other columns converted."""
        assert self.rollup
        events = replace(source, frame=only(source.frame, kept))
        uses: dict[str, Use] = {**self.uses, **dict.fromkeys(self.rollup.carried, "category")}
        frame, warnings = match_columns(events, uses) if uses else (pl.DataFrame(), [])
        keys = [events.frame[name] for name in self.rollup.keys]
        keys = [as_text(key, source.format) if key.dtype == pl.List else key for key in keys]
        return pl.DataFrame(
            [in_short_form(one) for one in (*keys, *frame)], height=events.frame.height
        ), warnings

    def of_groups(
        self, groups: pl.DataFrame, options: ReadOptions, warnings: list[Problem], inside: Flags | None = None
    ) -> Rows:
        assert self.rollup
        chosen, filtered = self.groups.apply(groups, options, "groups", inside)
        table = only(groups, chosen)
        if self.rollup.timed:  # a lone event has no gap, which is no fault in the data
            table = table.with_columns(pl.col("span_seconds", "gap_seconds").fill_null(0))
        if self.rollup.keeps_empty:
            table = self._with_silence(table, options)
        options = options.model_copy(update={"missing_values": None})
        return Rows(groups, chosen, Table(table, "frame", options, warnings + filtered))

    def _with_silence(self, groups: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
        """Return the groups with values in an empty window's gaps, which `missing` would hide or drop."""
        assert self.rollup
        is_empty = groups["events"] == 0
        zeros: dict[str, object] = {f"{name}.median": 0 for name in self.rollup.amounts}
        zeros |= {f"{name}.mean": [0] * length for name, length in self.rollup.vectors.items()}
        zeros |= {f"{name}.top": _NO_LEVEL for name in self.rollup.levels}
        fills = {name: pl.Series([zero]) for name, zero in zeros.items()}
        starts = groups["window_start"].dt.replace_time_zone("UTC")
        for name, part in self.time_parts.items():
            if name in self.rollup.levels:  # an hour or a weekday is the window's own
                fills[f"{name}.top"] = part.apply(starts.to_frame(part.source), options)
        return groups.with_columns(
            fill.cast(groups[name].dtype).zip_with(is_empty, groups[name]).alias(name)
            for name, fill in fills.items()
        )

    def ids(self, groups: pl.DataFrame) -> pl.Series:
        """A name for each group: its keys."""
        keys = (
            rfc3339(key) if key.dtype == pl.Datetime else key.cast(pl.String) for key in groups[self.keys]
        )
        return pl.select(pl.concat_str([key.fill_null("") for key in keys], separator=" | ")).to_series()
