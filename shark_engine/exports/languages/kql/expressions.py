"""Tests and operands as KQL's expressions. A test of null may be null, so negation takes care."""

from shark_engine.exports import tree
from shark_engine.exports.languages import piped
from shark_engine.exports.languages.kql.literals import field, literal, moment
from shark_engine.exports.languages.kql.numbers import amount, as_datetime, time
from shark_engine.exports.languages.syntax import SIGNS, joined
from shark_engine.messages import in_kql

_ValueTest = tree.Equals | tree.Compare | tree.Like | tree.InNetwork
#: The operator for one fixed part, by whether the text must start and end with it.
_LIKE_OPERATORS = {
    (False, False): "contains_cs",
    (True, False): "startswith_cs",
    (False, True): "endswith_cs",
}


def condition(node: tree.Node) -> str:
    """Return an expression, without outer parentheses, that is true just where the node holds."""
    return piped.condition(node, _term, {tree.And: ("and", "true"), tree.Or: ("or", "false")})


def value(operand: tree.Operand) -> str:
    """Return the expression for an operand."""
    if isinstance(operand, tree.Field):
        return field(operand.name)
    if isinstance(operand, tree.Amount):
        return amount(operand)
    if isinstance(operand, tree.Time):
        return time(operand)
    column = operand.field.name
    if isinstance(operand, tree.Trimmed):
        return f'trim(" +", {field(column)})'
    if isinstance(operand, tree.Extract):
        return f"extract({literal(column, operand.regex)}, 1, {field(column)})"
    cases = []
    otherwise = ""
    for node, label in operand.cases:
        if node == tree.EVERY_ROW:
            otherwise = label
            break
        cases.append(f"{condition(node)}, {literal(column, label)}")
    last = literal(column, otherwise)
    return f"case({', '.join(cases)}, {last})" if cases else last


def _term(node: tree.Node) -> str:
    if isinstance(node, tree.And | tree.Or):
        return f"({condition(node)})"
    if isinstance(node, tree.Either):
        return _term(node.by_regex)
    if isinstance(node, tree.Not):
        return _negation(node.part)
    if isinstance(node, tree.Missing):
        return _missing(node)
    return _of_any_item(node) if tree.type_of(node.operand) == "list" else _of_cell(node)


def _negation(node: tree.Node) -> str:
    if isinstance(node, tree.Either):
        return _term(tree.negated(node.by_regex))
    if isinstance(node, tree.Missing) and not any(node.markers):
        return "isnot" + _missing(node).removeprefix("is")
    if _is_never_null(node):
        return f"not({condition(node)})"
    if isinstance(node, tree.Equals | tree.Compare | tree.Like) and isinstance(node.operand, tree.Field):
        return f"(isnull({value(node.operand)}) or not({_term(node)}))"
    return f"not(coalesce({condition(node)}, false))"


def _is_never_null(node: tree.Node) -> bool:
    if isinstance(node, tree.And | tree.Or):
        return all(map(_is_never_null, node.parts))
    if isinstance(node, tree.Either):
        return _is_never_null(node.by_regex)
    if isinstance(node, tree.Not | tree.Missing):
        return True
    return tree.type_of(node.operand) == "text" and not isinstance(node, tree.InNetwork)


def _missing(test: tree.Missing) -> str:
    subject = value(test.operand)
    if tree.type_of(test.operand) not in ("text", "time"):
        return f"isnull({subject})"
    markers = [literal(tree.field_of(test.operand).name, marker) for marker in test.markers if marker]
    if not markers:
        return f"isempty({subject})"
    # The table may hold the column as numbers, with null for the markers.
    return f'tostring({subject}) in ("", {", ".join(markers)})'


def _of_cell(test: _ValueTest) -> str:
    operand = test.operand
    column = tree.field_of(operand).name
    if isinstance(test, tree.Like):
        return _like(value(operand), column, test.parts)
    if isinstance(test, tree.InNetwork):
        return _in_networks(test)
    values = test.values if isinstance(test, tree.Equals) else (test.bound,)
    if "" in values:
        raise in_kql.kql_empty_text(column=column)
    if isinstance(operand, tree.Time) and operand.part == "seconds" and operand.spelling in ("typed", "iso"):
        subject = as_datetime(operand)
        literals = [moment(float(each)) for each in values]
    else:
        is_marked_number = isinstance(operand, tree.Amount) and operand.field.type == "number"
        subject = f"toreal({field(column)})" if is_marked_number else value(operand)
        if isinstance(test, tree.Equals) and tree.has_truth(test):
            subject = f"tostring({subject})"
        literals = [literal(column, each) for each in values]
    if isinstance(test, tree.Compare):
        return f"{subject} {SIGNS[test.order]} {literals[0]}"
    # In one list with a float, large integers could be rounded.
    has_one_type = len({type(each) for each in values}) == 1
    if len(values) > 1 and has_one_type and tree.type_of(operand) != "boolean":
        parts = [f"{subject} in ({', '.join(literals)})"]
    else:
        parts = [f"{subject} == {each}" for each in literals]
    if tree.whole_numbers(test):
        parts.append(f'{subject} matches regex "^{piped.zeros_pattern(test)}$"')
    return joined("or", parts)


def _like(subject: str, column: str, parts: tuple[str, ...]) -> str:
    fixed = [part for part in parts if part]
    if not fixed:
        return f"isnotempty({subject})"
    if len(fixed) == 1:
        return f"{subject} {_LIKE_OPERATORS[bool(parts[0]), bool(parts[-1])]} {literal(column, fixed[0])}"
    return f"{subject} matches regex {literal(column, piped.like_pattern(parts, '$'))}"


def _in_networks(test: tree.InNetwork) -> str:
    subject = value(test.operand)
    tests = []
    for version in ("ipv4", "ipv6"):
        networks = [network for network in test.networks if (":" in network) == (version == "ipv6")]
        if not networks:
            continue
        function = f"{version}_is_in_range" if len(networks) == 1 else f"{version}_is_in_any_range"
        ranges = ", ".join(f'"{piped.plain_network(network)}"' for network in networks)
        holds = f"{function}({subject}, {ranges})"
        has_doubt = any(map(piped.may_hold_ipv4, networks))
        tests.append(f'({holds} and {subject} contains_cs ":")' if has_doubt else holds)
    if isinstance(test.operand, tree.Extract):
        return joined("or", tests)
    # Kusto takes a cell such as 10.0.0.0/8 for an address too.
    return f'({joined("or", tests)} and {subject} !contains_cs "/")'


def _of_any_item(test: _ValueTest) -> str:
    column = tree.field_of(test.operand).name
    name = field(column)
    if isinstance(test, tree.Compare):
        raise in_kql.kql_operator_in_list(column=column, operator=test.order)
    if isinstance(test, tree.InNetwork):
        raise in_kql.kql_operator_in_list(column=column, operator="network")
    if isinstance(test, tree.Like):
        if test.parts != ("", test.parts[1], ""):
            raise in_kql.kql_operator_in_list(column=column, operator="matches regex")
        if "\n" in test.parts[1]:
            raise in_kql.kql_line_break_in_list(column=column)
        return f'strcat_array({name}, "\\n") contains_cs {literal(column, test.parts[1])}'
    parts = [f"set_has_element({name}, {literal(column, each)})" for each in test.values]
    if tree.whole_numbers(test):  # in the list's JSON, where a quote within an item follows a backslash
        parts.append(f"""tostring({name}) matches regex @'[\\[,]"{piped.zeros_pattern(test)}"'""")
    return joined("or", parts)
