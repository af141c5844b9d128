"""A measure of a group as an aggregate function, after window functions if the engine has no exact one."""

from collections.abc import Sequence
from typing import NamedTuple

from shark_engine.exports import tree
from shark_engine.exports.languages.sql.dialects.base import Sql, to_microseconds


class Figure(NamedTuple):
    value: str
    windows: Sequence[str] = ()  # columns to add to the rows. Each may use those before it


def needs_windows(measure: tree.Measure, sql: Sql) -> bool:
    is_lacking = {"top": True, "median": not sql.median, "gap": not sql.gap}
    return is_lacking.get(measure.function, False)


def figure(measure: tree.Measure, cell: str, keys: Sequence[str], sql: Sql) -> Figure:
    """Return the measure of these cells. If it needs windows, `cell` is a name that begins those it adds."""
    is_text = measure.operand is not None and tree.type_of(measure.operand) == "text"
    exact = sql.exact(cell) if is_text else cell
    match measure.function:
        case "count":
            return Figure(f"count({cell})")
        case "sum":
            return Figure(f"coalesce(sum({cell}), 0)")
        case "distinct":
            return Figure(f"count(DISTINCT {exact})")
        case "span":
            return Figure(to_microseconds(f"max({cell}) - min({cell})"))
        case "median":
            return _median(cell, keys, sql)
        case "gap":
            return _gap(cell, keys, sql)
    count = f"count({cell}) {_over([*keys, exact])} AS {cell}_count"
    first = f"first_value({cell}) {_over(keys, f'{cell}_count DESC, {sql.in_byte_order(cell)}')}"
    return Figure(f"{cell}_top", [count, f"{first} AS {cell}_top"])


def _median(cell: str, keys: Sequence[str], sql: Sql) -> Figure:
    if sql.median:
        return Figure(sql.median.format(cell=cell))
    # The engines differ in where they sort nulls, so those are ranked apart. They are also counted apart:
    # given a window of the keys alone, MariaDB sorts once for all the windows that begin like it.
    partition = [*keys, f"{cell} IS NULL"]
    rank = f"row_number() {_over(partition, cell)} AS {cell}_rank"
    count = f"count({cell}) {_over(partition)} AS {cell}_count"
    is_middle = f"2 * {cell}_rank BETWEEN {cell}_count AND {cell}_count + 2"
    return Figure(f"avg(CASE WHEN {is_middle} THEN {cell} END)", [f"{rank}, {count}"])


def _gap(cell: str, keys: Sequence[str], sql: Sql) -> Figure:
    if sql.gap:
        return Figure(sql.gap.format(cell=cell))
    step = to_microseconds(f"{cell} - lag({cell}) {_over(keys, cell)}")
    median = _median(f"{cell}_step", keys, sql)
    return Figure(median.value, [f"{step} AS {cell}_step", *median.windows])


def _over(keys: Sequence[str], order: str = "") -> str:
    partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
    return f"OVER ({partition} ORDER BY {order})" if order else f"OVER ({partition})"
