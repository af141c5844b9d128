"""A rule's condition as a query on the source table."""

from shark_engine.errors import InputError
from shark_engine.exports.source import Source
from shark_engine.exports.translation.events import filter_node, rows_node
from shark_engine.exports.translation.groups import aggregated, is_of_groups
from shark_engine.exports.tree import Query, all_of
from shark_engine.messages import in_rules
from shark_engine.spec import Condition
from shark_engine.transform.conditions import check_condition, condition_columns


def query_of(condition: Condition, source: Source) -> Query:
    """Return the query that picks what the condition picks, or raise `rule_not_exportable`."""
    try:
        check_condition(condition, "where")
    except InputError as error:
        raise in_rules.rule_condition_invalid(cause=error.detail, column=error.column) from None
    columns = tuple(
        column.sent_name or name
        for name, column in source.columns.items()
        if column.obstacle not in ("added", "repeated")
    )
    names = condition_columns(condition)
    grouping = source.grouping
    if grouping and any(is_of_groups(name, source) for name in names):
        where, aggregation = aggregated(condition, source, grouping)
        return Query(where, aggregation, columns)
    where = rows_node(condition, source)
    if grouping and set(names).issubset(grouping.rollup.keys):  # it picks the events of its groups
        where = all_of([filter_node(grouping.events, source), where])
    return Query(where, None, columns)
