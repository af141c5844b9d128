"""A condition on a grouped job's groups, as an aggregation of the source's rows."""

import re
from dataclasses import replace
from typing import Any, Literal

import polars as pl

from shark_engine.exports import tree
from shark_engine.exports.source import Column, Grouping, Source
from shark_engine.exports.translation.cells import Cells
from shark_engine.exports.translation.events import (
    cells_of,
    filter_node,
    is_of_rows,
    node_of,
    rows_node,
    text_under,
)
from shark_engine.exports.translation.times import follows_utc
from shark_engine.exports.tree import Field, Node, all_of, negated
from shark_engine.messages import in_rules
from shark_engine.spec import Condition
from shark_engine.tables.typing.cells import trimmed
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.conditions import condition_columns, matches
from shark_engine.transform.derived import GROUP_COLUMNS, MEASURES
from shark_engine.transform.operands import as_list

_Function = Literal["sum", "median", "distinct", "top"]
_FUNCTIONS: dict[str, _Function] = {"sum": "sum", "median": "median", "distinct": "distinct", "top": "top"}
#: With a suffix, a name still fits the 63 bytes of PostgreSQL.
_LONGEST_NAME = 50


def is_of_groups(name: str, source: Source) -> bool:
    """Return whether only the groups have a column of this name, or have another than the rows."""
    if source.grouping is None:
        return False
    stem, _, suffix = name.rpartition(".")
    is_measure = suffix in MEASURES and is_of_rows(stem, source) and name not in source.columns
    rollup = source.grouping.rollup
    return name not in rollup.keys and (is_measure or name in GROUP_COLUMNS or name in rollup.carried)


def aggregated(condition: Condition, source: Source, grouping: Grouping) -> tuple[Node, tree.Aggregation]:
    """Return the test of the events, and their aggregation."""
    rollup = grouping.rollup
    branches = branches_of(condition)
    for name in condition_columns(condition):
        if name not in rollup.keys and not is_of_groups(name, source):
            cells_of(name, source)
            raise in_rules.rule_mixes_events_and_groups(column=name)
    # What every branch asks of a key is asked of the events, so that fewer are grouped.
    shared = {
        name: test
        for name, test in branches[0].items()
        if name in rollup.keys and all(repr(branch.get(name)) == repr(test) for branch in branches)
    }
    rest = [{name: test for name, test in branch.items() if name not in shared} for branch in branches]
    outputs = _Outputs(source, grouping)
    keys = tuple(outputs.key(name, shared.get(name)) for name in rollup.keys)
    window = outputs.window(rollup.window) if rollup.window else None
    having = node_of(rest, outputs.test)
    if rollup.keeps_empty:
        _refuse_empty_windows(rest, source)
    where = all_of([filter_node(grouping.events, source), rows_node(shared, source)])
    return where, tree.Aggregation(keys, window, tuple(outputs.measures), having)


def _refuse_empty_windows(branches: list[dict[str, Any]], source: Source) -> None:
    names = condition_columns(branches)
    zeros = [name for name in names if name == "events" or name.endswith((".sum", ".distinct"))]
    window = pl.DataFrame({name: [0] for name in ["events", *zeros]})
    at_any_time = [{name: branch[name] for name in branch if name != "window_start"} for branch in branches]
    if matches(window, at_any_time, source.options, "where").any():
        raise in_rules.rule_holds_without_events(column=names[0])


class _Outputs:
    """The columns of the aggregation. A measure is added when it is first tested."""

    def __init__(self, source: Source, grouping: Grouping) -> None:
        self.source = source
        self.grouping = grouping
        self.measures: list[tree.Measure] = []
        self._cells: dict[str, Cells] = {}
        self._taken = {(column.sent_name or name).lower() for name, column in source.columns.items()}

    def test(self, name: str, op: str, operand: Any) -> Node:
        if name not in self._cells:
            self._cells[name] = self._measure(name)
        return self._cells[name].test(op, operand)

    def key(self, name: str, test: Any) -> tree.Key:
        """Return a key, of which only the events that meet the `test` are grouped, if there is one."""
        values = dict(operations_of(test)).get("in") if test is not None else None
        if name in self.source.derived and values and all(isinstance(each, str) for each in as_list(values)):
            # These few values need no extraction, and no list of all templates.
            *others, last = dict.fromkeys(as_list(values))
            cases = [(rows_node({name: value}, self.source), value) for value in others]
            field = tree.field_of(text_under(name, self.source))
            return tree.Key(self._free_name(name), tree.Choice(field, (*cases, (tree.EVERY_ROW, last))))
        cells = self._scalar(name, name)
        alias = cells.field_name if isinstance(cells.value, Field) else self._free_name(name)
        self._cells[name] = cells.as_output(alias)
        return tree.Key(alias, cells.value)

    def window(self, seconds: int) -> tree.Window:
        zone = self.grouping.rollup.zone
        if not follows_utc(zone, seconds):
            raise in_rules.rule_time_in_zone(column="window_start", zone=str(zone))
        alias = self._free_name("window_start")
        column = Column(type="time", time="seconds")
        self._cells["window_start"] = Cells(
            "window_start", column, self.source.options, Field(alias, "number")
        )
        return tree.Window(alias, self._time("window_start"), seconds)

    def _measure(self, name: str) -> Cells:
        alias = self._free_name(name)
        figure = Cells(name, Column(type="number"), self.source.options, Field(alias, "number"))
        if name == "events":
            self.measures.append(tree.Measure(alias, "count"))
            return figure
        if name in ("span_seconds", "gap_seconds"):
            self.measures.append(
                tree.Measure(alias, "span" if name == "span_seconds" else "gap", self._time(name))
            )
            return figure
        stem, _, suffix = (f"{name}.top" if name in self.grouping.rollup.carried else name).rpartition(".")
        if suffix not in _FUNCTIONS:
            raise in_rules.rule_measure_without_export(column=name)
        cells = _as_rolled_up(self._scalar(stem, name))
        column = cells.column
        operand = cells.value
        if suffix in ("sum", "median"):
            if column.type != "number" and (column.type != "text" or column.strays):
                raise in_rules.rule_measure_without_export(column=name)
            operand = cells.number
        self.measures.append(tree.Measure(alias, _FUNCTIONS[suffix], operand, _counted(cells, operand)))
        return cells.as_output(alias) if suffix == "top" else figure

    def _scalar(self, name: str, tested: str) -> Cells:
        cells = cells_of(name, self.source)
        if cells.column.type == "list":
            raise in_rules.rule_measure_without_export(column=tested)
        return cells

    def _time(self, tested: str) -> tree.Time:
        if len(self.grouping.time) != 1:
            raise in_rules.rule_time_irregular(column=tested)
        return cells_of(self.grouping.time[0], self.source).time(in_any_spelling=True)

    def _free_name(self, name: str) -> str:
        alias = re.sub("[^A-Za-z0-9]+", "_", name)[-_LONGEST_NAME:].strip("_")
        if "_" not in alias and alias != "events":  # one word may be a keyword
            alias = f"by_{alias}"
        if not alias[0].isalpha():
            alias = f"of_{alias}"
        while alias.lower() in self._taken:
            alias += "_"
        self._taken.add(alias.lower())
        return alias


def _as_rolled_up(cells: Cells) -> Cells:
    """Return the cells as a roll-up takes them: any yes as the text `true`, and 007 as a number."""
    column = cells.column
    if column.type == "boolean" or column.meaning == "boolean":
        cases = ((cells.test("in", True), "true"), (cells.test("in", False), "false"))
        levels = tree.Choice(tree.field_of(cells.value), cases)
        return replace(cells, column=Column(type="text", strays=["true"]), computed=levels)
    if column.meaning == "padded":
        return replace(cells, column=Column(type="number", markers=column.markers), computed=cells.number)
    return cells


def _counted(cells: Cells, operand: tree.Operand) -> Node:
    """Return the test for the cells that a roll-up does not skip, beside null."""
    column = cells.column
    if tree.type_of(operand) == "number":
        numbers = pl.Series(column.markers, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        return negated(tree.one_of(operand, numbers))
    if tree.type_of(operand) != "text":
        return tree.EVERY_ROW
    words = pl.Series(column.words, dtype=pl.String)
    skipped = (*column.markers, *words.filter(trimmed(words).is_null()))
    return negated(tree.Missing(operand, skipped)) if skipped else tree.EVERY_ROW
