"""A node of the query tree as a condition in SQL, and an operand as a value."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from shark_engine.exports import tree
from shark_engine.exports.languages.sql.dialects.base import FALSE, TRUE, Sql
from shark_engine.exports.languages.syntax import SIGNS, joined, number_in_64_bits
from shark_engine.messages import in_rules, in_sql

_ITEM = "item"  # in a function of a list's item, which names no column
_EXACT_IN_FLOAT = 2**53
_DIGIT_OF = {"true": "1", "false": "0"}


class Scope(NamedTuple):
    """What the fields of a node mean."""

    sql: Sql
    columns: Sequence[str]
    outputs: Mapping[str, str] = MappingProxyType({})  # after grouping, each field's SQL


def free_name(name: str, taken: Iterable[str]) -> str:
    """Return the name, or a longer one if that is taken in any letter case."""
    lowered = {other.lower() for other in taken}
    while name in lowered:
        name += "_"
    return name


def true_where(node: tree.Node, scope: Scope) -> str:
    """Return a condition that is true where the node holds. Elsewhere it is false or NULL."""
    return _condition(node, scope, may_be_null=True)


def never_null(node: tree.Node, scope: Scope) -> str:
    """Return a condition that is true where the node holds, and false elsewhere."""
    return _condition(node, scope, may_be_null=False)


def value(operand: tree.Operand, scope: Scope) -> str:
    sql = scope.sql
    if isinstance(operand, tree.Choice):
        return _choice(operand, scope)
    field = tree.field_of(operand)
    cell = _cell(field, scope)
    match operand:
        case tree.Trimmed():
            return f"trim({cell})"
        case tree.Amount():
            _check_texts(field, [text for pair in operand.replacements for text in pair], sql)
            return sql.amount(cell, operand)
        case tree.Time():
            return _time(cell, operand, sql)
        case tree.Extract():
            return sql.extract(cell, operand.regex, field.name)
    return cell


def _cell(field: tree.Field, scope: Scope) -> str:
    if field.name in scope.outputs:
        return scope.outputs[field.name]
    if not field.name or "\0" in field.name:
        raise in_sql.sql_name_invalid(column=field.name)
    for other in scope.columns:
        if other != field.name and scope.sql.are_confusable(field.name, other):
            raise in_sql.sql_name_ambiguous(column=field.name, other=other, engine=scope.sql.engine)
    if field.type == "list" and not scope.sql.any_item:
        raise in_sql.sql_list_column(column=field.name, engine=scope.sql.engine)
    return scope.sql.name(field.name)


def _choice(choice: tree.Choice, scope: Scope) -> str:
    _check_texts(choice.field, [text for _, text in choice.cases], scope.sql)
    if not choice.cases:
        return scope.sql.as_text("NULL")
    cases = [f"WHEN {true_where(node, scope)} THEN {scope.sql.text(text)}" for node, text in choice.cases]
    return f"CASE {' '.join(cases)} END"


def _time(cell: str, time: tree.Time, sql: Sql) -> str:
    if time.spelling == "other":
        raise in_rules.rule_time_irregular(column=time.field.name)
    if time.spelling in tree.PER_SECOND:
        seconds = cell if time.field.type == "number" else sql.amount(cell, tree.Amount(time.field))
        if time.spelling != "seconds":
            seconds = f"({seconds} / {tree.PER_SECOND[time.spelling]:.0e})"
    else:
        seconds = sql.seconds(cell, is_typed=time.spelling == "typed")
    # The first remainder is negative before 1970. That year began on a Thursday.
    if time.part == "hour":
        return f"(({sql.steps(seconds, 3600)} % 24 + 24) % 24)"
    if time.part == "weekday":
        return f"(({sql.steps(seconds, 86_400)} % 7 + 10) % 7 + 1)"
    return seconds


def _condition(node: tree.Node, scope: Scope, *, may_be_null: bool) -> str:
    """Return the condition without outer parentheses."""
    if not isinstance(node, tree.Or):
        return " AND ".join(_terms(node, scope, may_be_null)) or TRUE
    patterns = tree.patterns_of_one_field(node)
    if patterns and not may_be_null:
        return f"{value(patterns[0].operand, scope)} IS NOT NULL AND ({true_where(node, scope)})"
    return " OR ".join(joined("AND", _terms(part, scope, may_be_null)) for part in node.parts) or FALSE


def _terms(node: tree.Node, scope: Scope, may_be_null: bool) -> list[str]:
    """Return conditions that must all hold, and need no parentheses around an AND."""
    match node:
        case tree.And(parts):
            return list(dict.fromkeys(term for part in parts for term in _terms(part, scope, may_be_null)))
        case tree.Or():
            return [f"({_condition(node, scope, may_be_null=may_be_null)})"]
        case tree.Either(_, by_regex, by_patterns):
            return _terms(by_regex if scope.sql.has_regex else by_patterns, scope, may_be_null)
        case tree.Not(tree.Missing(operand, ())):
            return [f"{_nullable(operand, scope)} IS NOT NULL"]
        case tree.Not(part):
            return [f"NOT ({never_null(part, scope)})"]
        case tree.Missing():
            return [_missing(node, scope)]
    cell = value(node.operand, scope)
    if tree.type_of(node.operand) == "list":
        test = scope.sql.any_item.format(cells=cell, item=_ITEM, test=_of_item(node, scope.sql))
    else:
        test = _test(node, cell, scope.sql)
        if not may_be_null and isinstance(node.operand, tree.Field | tree.Trimmed):
            return [f"{_cell(tree.field_of(node.operand), scope)} IS NOT NULL", test]
    return [test if may_be_null else f"coalesce({test}, {FALSE})"]


def _nullable(operand: tree.Operand, scope: Scope) -> str:
    cell = value(operand, scope)
    if tree.type_of(operand) == "list" and not scope.sql.has_null_lists:
        raise in_sql.sql_list_never_null(column=tree.field_of(operand).name, engine=scope.sql.engine)
    return cell


def _missing(test: tree.Missing, scope: Scope) -> str:
    cell = _nullable(test.operand, scope)
    if not test.markers or tree.type_of(test.operand) == "list":
        return f"{cell} IS NULL"
    _check_texts(tree.field_of(test.operand), test.markers, scope.sql)
    return f"({cell} IS NULL OR {scope.sql.among(cell, test.markers, may_be_typed=True)})"


def _of_item(test: tree.Equals | tree.Compare | tree.Like | tree.InNetwork, sql: Sql) -> str:
    is_of_numbers = isinstance(test, tree.Compare) or (
        isinstance(test, tree.Equals) and not isinstance(test.values[0], str)
    )
    item = sql.amount(_ITEM, tree.Amount(tree.field_of(test.operand))) if is_of_numbers else _ITEM
    return _test(test, item, sql)


def _test(test: tree.Equals | tree.Compare | tree.Like | tree.InNetwork, cell: str, sql: Sql) -> str:
    """Return the test of a cell that is not null."""
    field = tree.field_of(test.operand)
    match test:
        case tree.Compare(_, order, bound):
            return f"{cell} {SIGNS[order]} {number_in_64_bits(field.name, bound)}"
        case tree.Like(_, parts):
            _check_texts(field, parts, sql)
            return sql.like(cell, parts)
        case tree.InNetwork(_, networks):
            return sql.in_networks(cell, networks)
    if tree.type_of(test.operand) == "boolean":  # the table may hold true as 1, or as text
        words = [str(each).lower() for each in test.values]
        return sql.among(f"lower({sql.as_text(cell)})", [*words, *(_DIGIT_OF[word] for word in words)])
    texts = [each for each in test.values if isinstance(each, str)]
    if not texts:
        return _among_numbers(cell, [each for each in test.values if not isinstance(each, str)], field, sql)
    _check_texts(field, texts, sql)
    if tree.type_of(test.operand) == "text" and all(text.lower() in _DIGIT_OF for text in texts):
        return _among_truths(cell, texts, sql)
    wholes = tree.whole_numbers(test)
    return joined("OR", [sql.among(cell, texts), *([sql.with_zeros(cell, wholes)] if wholes else [])])


def _among_numbers(cell: str, numbers: list[int | float], field: tree.Field, sql: Sql) -> str:
    # Beside a float in one list, a large integer would be compared as a float too.
    large = [number for number in numbers if isinstance(number, int) and abs(number) > _EXACT_IN_FLOAT]
    lists = [each for each in ([number for number in numbers if number not in large], large) if each]
    literals = [[number_in_64_bits(field.name, number) for number in each] for each in lists]
    return joined("OR", [sql.listed(cell, each) for each in literals])


def _among_truths(cell: str, texts: list[str], sql: Sql) -> str:
    """Return the test for the text `true` or `false`, which a loader may have made a boolean."""
    digits = dict.fromkeys(_DIGIT_OF[text.lower()] for text in texts) if sql.is_digit else {}
    typed = [sql.is_digit.format(cell=cell, digit=digit) for digit in digits]
    # An engine that has booleans reads the text beside = as one, in any letter case.
    return joined("OR", [*(sql.among(cell, [text]) for text in texts), *typed])


def _check_texts(field: tree.Field, texts: Iterable[str], sql: Sql) -> None:
    if not sql.has_nul and any("\0" in text for text in texts):
        raise in_rules.rule_text_with_nul(column=field.name, language="SQL")
