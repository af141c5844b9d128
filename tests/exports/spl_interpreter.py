"""Our own interpreter of the SPL that we write. Where Splunk's manual is silent, it takes the worse case."""

import json
import math
import operator
import re
import statistics
from datetime import datetime
from ipaddress import ip_address, ip_network
from urllib.parse import unquote_plus

from tests.exports.pipelines import ARITHMETIC, ORDERS, Tokens, both, either, first_case, grouped, strict

# A backslash escapes only a quote or a backslash. Dollar signs and backticks are expanded even in quotes.
TOKEN = re.compile(
    r"""\s+|```[^`]*```|(?P<text>"(?:[^"\\$`\n]|\\["\\])*")|(?P<field>'[^'"\\$`\n]+')"""
    r"|(?P<number>[0-9]+(?:\.[0-9]+)?)|(?P<word>[A-Za-z_]\w*)|(?P<sign><=|>=|[-+*/%.=<>(),|])"
)
LEVELS = [["OR"], ["AND"], ["=", *ORDERS], ["+", "-", "."], ["*", "/", "%"]]
ROW = "_row"


def run(text, frame):
    """Return the results of the commands on the events, in which every field is text."""
    rows = [
        {name: _spelt(cell) for name, cell in row.items()} | {ROW: place}
        for place, row in enumerate(frame.to_dicts())
    ]
    tokens = Tokens(TOKEN, text, LEVELS, _atom)
    while tokens.left:
        tokens.expect("|")
        rows = COMMANDS[tokens.pop()[1]](tokens, rows)
    return rows


def _spelt(cell):
    if isinstance(cell, list):
        return cell or None
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell)


def _unquoted(token):
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "\"'" else token


def _atom(tokens):
    kind, token = tokens.pop()
    if token == "NOT":
        return ("NOT", *tokens.arguments())
    if kind in ("text", "number"):
        return ("literal", _unquoted(token) if kind == "text" else float(token))
    return (token, *tokens.arguments()) if tokens.peek() == "(" else ("field", _unquoted(token))


def _number(cell):
    try:
        return float(cell) if cell == str(cell).strip() or not isinstance(cell, str) else None
    except (TypeError, ValueError):
        return None


def _equal(left, right):
    numbers = (_number(left), _number(right))
    return left == right if None in numbers else numbers[0] == numbers[1]


def _regex(pattern):
    return re.sub(r"\\x\{(\w+)\}|\\.", _python_escape, pattern)


def _python_escape(found):
    return rf"\u{found[1]:0>4}" if found[1] else found[0].replace("z", "Z")


def _cidrmatch(network, cell):
    try:
        address = ip_address(cell)
    except ValueError:
        return False
    is_mapped = address.version == 4 and ":" in network
    return (ip_address(f"::ffff:{cell}") if is_mapped else address) in ip_network(network)


def _strptime(cell, form):
    try:
        return datetime.strptime(cell, form).timestamp()
    except ValueError:
        return None


def _of_numbers(function):
    return lambda *cells: strict(function)(*map(_number, cells))


FUNCTIONS = {sign: _of_numbers(function) for sign, function in (ARITHMETIC | ORDERS).items()} | {
    "AND": both,
    "OR": either,
    "NOT": strict(operator.not_),
    "=": strict(_equal),
    ".": strict(operator.concat),
    "true": lambda: True,
    "false": lambda: False,
    "null": lambda: None,
    "isnull": lambda cell: cell is None,
    "isnotnull": lambda cell: cell is not None,
    "nullif": lambda cell, other: None if cell == other else cell,
    "if": first_case,
    "case": first_case,
    "in": strict(lambda cell, *values: any(_equal(cell, value) for value in values)),
    "match": strict(lambda cell, pattern: re.search(_regex(pattern), cell) is not None),
    "replace": strict(lambda cell, pattern, new: re.sub(_regex(pattern), new, cell)),
    "cidrmatch": strict(_cidrmatch),
    "strptime": strict(_strptime),
    "lower": strict(str.lower),
    "trim": strict(str.strip),
    "urldecode": unquote_plus,
    "tonumber": _number,
    "exact": _number,
    "abs": _of_numbers(abs),
    "floor": _of_numbers(math.floor),
    "round": _of_numbers(lambda number, digits: round(number, int(digits))),
    "mvindex": strict(lambda items, place: items[int(place)]),
}


def _value(node, row):
    head, *arguments = node
    if head == "literal":
        return arguments[0]
    if head == "field":
        return row.get(arguments[0])
    if head == "mvfilter":
        (name,) = _fields(node)
        return [item for item in row[name] or [] if _value(arguments[0], {name: item})] or None
    return FUNCTIONS[head](*(_value(argument, row) for argument in arguments))


def _fields(node):
    if node[0] in ("field", "literal"):
        return {node[1]} if node[0] == "field" else set()
    return {name for part in node[1:] for name in _fields(part)}


def _names(tokens):
    names = []
    while not tokens.at_end():
        kind, token = tokens.pop()
        assert kind in ("word", "text") and "*" not in token
        names.append(_unquoted(token))
    return names


def _where(tokens, rows):
    test = tokens.expression()
    return [row for row in rows if _value(test, row) is True]


def _eval(tokens, rows):
    def assign():
        name = _unquoted(tokens.pop()[1])
        tokens.expect("=")
        formula = tokens.expression()
        for row in rows:
            row[name] = _value(formula, row)
            assert not isinstance(row[name], bool)

    tokens.listed(assign)
    return rows


def _fillnull(tokens, rows):
    tokens.expect("value")
    tokens.expect("=")
    filler = _unquoted(tokens.pop()[1])
    names = _names(tokens)
    return [row | {name: filler for name in names if row.get(name) is None} for row in rows]


def _sort(tokens, rows):
    tokens.expect("0")  # or else only 10,000 results are kept
    tokens.expect("num")
    (key,) = tokens.arguments()
    return sorted(rows, key=lambda row: (_value(key, row) is None, _number(_value(key, row)) or 0))


STATISTICS = {
    "sum": lambda cells: sum(map(float, cells)),
    "avg": lambda cells: statistics.mean(map(float, cells)),
    "max": lambda cells: max(map(float, cells)),
    "range": lambda cells: max(map(float, cells)) - min(map(float, cells)),
    "values": lambda cells: sorted(set(map(str, cells))),
    "last": lambda cells: cells[-1],
}


def _statistics(tokens, rows):
    """Return a function for the figures of some events, the keys, and the groups that have every key."""

    def term():
        function = tokens.pop()[1]
        name = tokens.arguments()[0][1] if tokens.peek() == "(" else ROW
        tokens.expect("AS")
        return function, name, tokens.pop()[1]

    terms = tokens.listed(term)
    tokens.expect("BY")
    keys = _names(tokens)

    def figures(events):
        return {alias: _figure(function, name, events) for function, name, alias in terms}

    return figures, keys, {key: events for key, events in grouped(rows, keys).items() if None not in key}


def _figure(function, name, events):
    cells = [row[name] for row in events if row.get(name) is not None]
    if function in ("count", "dc"):
        return len(cells if function == "count" else set(cells))
    return STATISTICS[function](cells) if cells else None


def _stats(tokens, rows):
    figures, keys, groups = _statistics(tokens, rows)
    return [dict(zip(keys, key, strict=True)) | figures(events) for key, events in groups.items()]


def _eventstats(tokens, rows):
    figures, _, groups = _statistics(tokens, rows)
    for events in groups.values():
        found = figures(events)
        for row in events:
            row.update(found)
    return rows


def _streamstats(tokens, rows):
    skips_current = all(tokens.take(word) for word in ("current", "=", "f"))
    figures, _, groups = _statistics(tokens, rows)
    for events in groups.values():
        for place, row in enumerate(events):
            row.update(figures(events[: place if skips_current else place + 1]))
    return rows


COMMANDS = {
    "where": _where,
    "eval": _eval,
    "fillnull": _fillnull,
    "sort": _sort,
    "stats": _stats,
    "eventstats": _eventstats,
    "streamstats": _streamstats,
}
