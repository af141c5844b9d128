"""How a job's source rows become the rows that are clustered. It is part of the model, and replays."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel, Field

from shark_engine.columns.actors import event_times
from shark_engine.columns.conversion import convert
from shark_engine.columns.kinds import Use
from shark_engine.columns.matching import match_columns, require_columns
from shark_engine.kernels.arrays import Flags
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.tables.typing.cellwise import pooled
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.tables.typing.times import rfc3339
from shark_engine.transform.addresses import first_addresses
from shark_engine.transform.filters import Filter, combine_masks, keep_rows, restore_rows
from shark_engine.transform.grouping import Groups, Rollup, roll_up, with_empty_windows
from shark_engine.transform.parent import GROUP, Membership, in_parent_order, same_groups
from shark_engine.transform.templates import Templates
from shark_engine.transform.time_parts import TimePart
from shark_engine.transform.windows import empty_windows

#: What an empty window has for its commonest value, as a feature.
_NO_LEVEL = "(no events)"


def source_of(derived: str) -> str:
    """Return the name of the column that a column of templates or addresses is made from."""
    return derived.rpartition(".")[0]


def text_of(table: Table, name: str) -> pl.Series:
    text, _ = convert(as_text(table.frame[name], table.format), "text", table.options)
    return text


def address_column(table: Table, name: str) -> pl.Series:
    """Return the column `SOURCE.ip` of this name."""
    return first_addresses(as_text(table.frame[source_of(name)], table.format).cast(pl.String)).alias(name)


class ShapedRows(NamedTuple):
    frame: pl.DataFrame  # one row for each label: the source rows, or the groups
    chosen: Flags | None  # those that the filters keep; None for all
    table: Table  # the chosen rows, as features are made from them
    members: pl.Series | None = None  # if grouped: each source row's group, or null


class Recipe(BaseModel):
    templates: dict[str, Templates] = Field(
        default={}, description="By the name of the column that each makes."
    )
    addresses: list[str] = Field(default=[], description="The columns of the first address in a text.")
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
        return [*self.of_text, *self.time_parts]

    @property
    def of_text(self) -> list[str]:
        """The columns that it derives from text."""
        return [*self.templates, *self.addresses]

    @property
    def keys(self) -> list[str]:
        """The columns that tell one group from another."""
        if self.rollup is None:
            return []
        keys = list(self.rollup.keys)
        if self.rollup.window:
            keys.append("window_start")
        return keys

    def replay(self, table: Table, inside: Flags | None = None) -> ShapedRows:
        """Return what new rows or a shard become. A child job keeps only the rows `inside` its cluster."""
        table, kept = self.filter_events(table, inside)
        if self.rollup is None:
            return ShapedRows(table.frame, kept, replace(table, frame=keep_rows(table.frame, kept)))
        require_columns(replace(table, records=False), [*self.rollup.keys, *self.time])
        table, absent = self._with_absent_text(table)
        warnings = table.warnings + absent
        times = None
        if self.time:
            read = event_times(table.frame, self.time, table.options)
            times = read.values
            warnings += read.warnings
        # New rows need not have the label column.
        unlabelled = self.model_copy(update={"rollup": self.rollup.model_copy(update={"carried": []})})
        return unlabelled.grouped(replace(table, warnings=warnings), kept, times)

    def filter_events(self, table: Table, inside: Flags | None = None) -> tuple[Table, Flags | None]:
        """Return the table with its derived columns, and the rows that pass the filter.

        The filter is skipped if the table has none of its columns.
        """
        kept = inside
        warnings = list(table.warnings)
        table = self._with_derived(table)
        tested = self.events.columns
        if any(name in table.frame for name in tested):
            require_columns(table, tested)
            kept, filtered = self.events.apply(table.frame, table.options, "rows", inside)
            warnings += filtered
        elif tested:
            warnings.append(in_transforms.filter_not_applied(column=tested[0]))
        return replace(table, warnings=warnings), kept

    def _with_derived(self, table: Table) -> Table:
        """Return the table with each derived column whose source it has."""
        columns = [
            templates.apply(text_of(table, source_of(name))).alias(name)
            for name, templates in self.templates.items()
            if source_of(name) in table.frame
        ]
        columns += [address_column(table, name) for name in self.addresses if source_of(name) in table.frame]
        columns += [
            part.apply(table.frame, table.options)
            for part in self.time_parts.values()
            if part.source in table.frame
        ]
        return replace(table, frame=table.frame.with_columns(columns))

    def _with_absent_text(self, table: Table) -> tuple[Table, list[Problem]]:
        """Return the table with nulls for any text to roll up that it lacks, and for its derived columns."""
        empty = pl.lit(None, pl.String)
        warnings = []
        for source in dict.fromkeys(map(source_of, self.of_text)):
            derived = [name for name in self.of_text if source_of(name) == source]
            absent = [name for name in (source, *derived) if name in self.uses and name not in table.frame]
            if absent:
                table = replace(table, frame=table.frame.with_columns(empty.alias(name) for name in absent))
                warnings.append(in_transforms.absent_source_column(column=source, count=table.frame.height))
        return table, warnings

    def grouped(self, source: Table, kept: Flags | None, times: pl.Series | None) -> ShapedRows:
        """Return the groups of the source rows that were `kept`, filtered."""
        groups, warnings = self._roll_up(source, kept, times)
        return self._rows_of(groups, kept, source.options, source.warnings + warnings)

    def regrouped(self, source: Table, parent: Membership, times: pl.Series | None) -> ShapedRows:
        """Return the parent job's groups, rolled up again. Those of its cluster are chosen."""
        used = parent.used
        wanted, filtered = self.events.apply(source.frame, source.options, "rows", parent.inside)
        if wanted is None:
            wanted = used
        same = same_groups(parent.frame[GROUP].drop_nulls(), wanted[used])
        kept = combine_masks(used, same.rolled_up)
        groups, warnings = self._roll_up(source, kept, times)
        ordered = in_parent_order(groups.frame, groups.members, same.members)
        groups = Groups(ordered, same.members, same.inside)
        return self._rows_of(groups, kept, source.options, source.warnings + filtered + warnings)

    def _roll_up(
        self, source: Table, kept: Flags | None, times: pl.Series | None
    ) -> tuple[Groups, list[Problem]]:
        assert self.rollup
        frame, warnings = self.to_roll_up(source, kept)
        if times is not None and kept is not None:
            times = times.filter(kept)
        return roll_up(frame, times, self.rollup), warnings

    def _rows_of(
        self, groups: Groups, kept: Flags | None, options: ReadOptions, warnings: list[Problem]
    ) -> ShapedRows:
        """Return the groups of the events that were `kept`, with any empty windows between them."""
        rollup = self.rollup
        assert rollup
        omitted: list[Problem] = []
        if rollup.window and rollup.keeps_empty:
            starts, omitted = empty_windows(groups.frame["window_start"], rollup.window, rollup.zone)
            groups = with_empty_windows(groups, starts, rollup)
        rows = self.of_groups(groups.frame, options, warnings + omitted, groups.inside)
        return rows._replace(members=restore_rows(groups.members.to_frame(), kept).to_series())

    def to_roll_up(self, source: Table, kept: Flags | None) -> tuple[pl.DataFrame, list[Problem]]:
        """Return the keys of the rows that were `kept`, and their other columns converted."""
        assert self.rollup
        events = replace(source, frame=keep_rows(source.frame, kept))
        uses: dict[str, Use] = {**self.uses, **dict.fromkeys(self.rollup.carried, "category")}
        frame, warnings = match_columns(events, uses) if uses else (pl.DataFrame(), [])
        keys = [events.frame[name] for name in self.rollup.keys]
        keys = [as_text(key, source.format) if key.dtype == pl.List else key for key in keys]
        columns = [in_short_form(column) for column in pooled([*keys, *frame])]
        return pl.DataFrame(columns, height=events.frame.height), warnings

    def of_groups(
        self, groups: pl.DataFrame, options: ReadOptions, warnings: list[Problem], inside: Flags | None = None
    ) -> ShapedRows:
        """Return the groups, and those that pass the filter as a table to make features of."""
        assert self.rollup
        chosen, filtered = self.groups.apply(groups, options, "groups", inside)
        table = keep_rows(groups, chosen)
        if self.rollup.timed:  # a lone event has no gap, which is no fault in the data
            table = table.with_columns(pl.col("span_seconds", "gap_seconds").fill_null(0))
        if self.rollup.keeps_empty:
            table = self._fill_empty_windows(table, options)
        options = options.model_copy(update={"missing_values": None})
        return ShapedRows(groups, chosen, Table(table, "frame", options, warnings + filtered))

    def _fill_empty_windows(self, groups: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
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
        """Return a name for each group, which is its keys joined."""
        parts = []
        for key in groups[self.keys]:
            text = rfc3339(key) if key.dtype == pl.Datetime else key.cast(pl.String)
            parts.append(text.fill_null(""))
        return pl.select(pl.concat_str(parts, separator=" | ")).to_series()
