"""An aggregation as a SELECT. It has subqueries only for computed keys, and for measures that need them."""

from typing import NamedTuple

from shark_engine.exports import tree
from shark_engine.exports.languages.sql.clauses import Scope, free_name, true_where, value
from shark_engine.exports.languages.sql.measures import figure, needs_windows

TABLE = "events"


class Groups(NamedTuple):
    keys: list[str]  # to follow SELECT
    body: str  # from FROM to GROUP BY
    scope: Scope  # for a test of a group


def of_one_rule(where: tree.Node, aggregation: tree.Aggregation, scope: Scope) -> str:
    groups = grouped(where, aggregation, scope)
    lines = [f"SELECT {', '.join(groups.keys) or 'count(*)'}", groups.body]
    if aggregation.having != tree.EVERY_ROW:
        lines.append(f"HAVING {true_where(aggregation.having, groups.scope)}")
    return "\n".join(lines)


def grouped(where: tree.Node, aggregation: tree.Aggregation, scope: Scope) -> Groups:
    """Return the parts of a statement that has a row for each group."""
    sql = scope.sql
    outputs, selected, group_by = _keys(aggregation, scope)
    rows = f"FROM {TABLE}"
    if where != tree.EVERY_ROW:
        rows += f"\nWHERE {true_where(where, scope)}"
    measures = aggregation.measures
    cells = {measure.name: _measured(measure, scope) for measure in measures}
    if _needs_subquery(aggregation, scope):
        taken = [*scope.columns, *outputs]
        aliases = {
            name: free_name(f"{name}_of".lower(), taken) for name, cell in cells.items() if cell != "*"
        }
        rows = _from([*selected, *(f"{cells[name]} AS {alias}" for name, alias in aliases.items())], rows)
        selected = list(outputs.values())
        cells |= aliases
    figures = [figure(measure, cells[measure.name], group_by, sql) for measure in measures]
    for depth in range(max((len(each.windows) for each in figures), default=0)):
        rows = _from(["*", *(each.windows[depth] for each in figures if depth < len(each.windows))], rows)
    for measure, each in zip(measures, figures, strict=True):
        outputs[measure.name] = each.value
    # The commonest value is the same in all of a group's rows. As a key, it can be tested like any cell.
    group_by += [outputs[measure.name] for measure in measures if measure.function == "top"]
    body = f"{rows}\nGROUP BY {', '.join(group_by)}" if group_by else rows
    return Groups(selected, body, Scope(sql, (), outputs))


def _keys(aggregation: tree.Aggregation, scope: Scope) -> tuple[dict[str, str], list[str], list[str]]:
    """Return the SQL name of each key and the window, what selects them, and what groups by them."""
    sql = scope.sql
    names = {}
    selected = []
    group_by: list[str] = []
    for key in aggregation.keys:
        cell = value(key.operand, scope)
        name = cell if isinstance(key.operand, tree.Field) else key.name
        names[key.name] = name
        selected.append(cell if cell == name else f"{cell} AS {name}")
        group_by += dict.fromkeys([name, sql.exact(name) if tree.type_of(key.operand) == "text" else name])
    window = aggregation.window
    if window:
        names[window.name] = window.name
        steps = sql.steps(value(window.time, scope), window.seconds)
        selected.append(f"{steps} * {window.seconds} AS {window.name}")
        group_by.append(window.name)
    return names, selected, group_by


def _needs_subquery(aggregation: tree.Aggregation, scope: Scope) -> bool:
    """Return whether something is computed that the engines would not all let a GROUP BY or HAVING name."""
    tested = {tree.field_of(test.operand).name for test in tree.tests_in(aggregation.having)}
    return (
        any(needs_windows(measure, scope.sql) for measure in aggregation.measures)
        or any(not isinstance(key.operand, tree.Field) for key in aggregation.keys)
        or (aggregation.window is not None and aggregation.window.name in tested)
    )


def _measured(measure: tree.Measure, scope: Scope) -> str:
    """Return what a measure takes from a row, which is NULL if it skips the row."""
    cell = value(measure.operand, scope) if measure.operand else ""
    if measure.only == tree.EVERY_ROW:
        return cell or "*"
    return f"CASE WHEN {true_where(measure.only, scope)} THEN {cell or 1} END"


def _from(columns: list[str], rows: str) -> str:
    # The lines of `rows` are not indented, since a line break in them may be inside a name or a value.
    return f"FROM (\nSELECT {', '.join(columns)}\n{rows}\n) AS each_event"
