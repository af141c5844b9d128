"""Our own interpreter of the KQL that we write. Where Kusto's manual is silent, it takes the worse case."""

import json
import math
import operator
import re
from datetime import UTC, datetime, timedelta
from functools import partial
from ipaddress import ip_network

import polars as pl

from shark_engine.exports.tree import PER_SECOND
from tests.exports.pipelines import ARITHMETIC, ORDERS, Tokens, both, either, first_case, grouped, strict

TOKEN = re.compile(
    r"""\s+|//.*|(?P<text>"(?:[^"\\\n]|\\["\\tnr])*")|(?P<verbatim>@'[^']*')|(?P<field>\['[^'\\]+'\])"""
    r"|(?P<time>datetime\([^)]*\))|(?P<null>real\(null\))|(?P<span>[0-9]+[dhms]\b)"
    r"|(?P<number>[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)|(?P<word>matches regex|!?[A-Za-z_]\w*)"
    r"|(?P<sign>[<>=!]=|[-+*/%=<>(),|])"
)
OF_TEXT = {
    "contains_cs": operator.contains,
    "!contains_cs": lambda cell, part: part not in cell,
    "startswith_cs": str.startswith,
    "endswith_cs": str.endswith,
    "matches regex": lambda cell, pattern: re.search(_regex(pattern), cell) is not None,
}
LEVELS = [["or"], ["and"], ["==", "!=", "in", *ORDERS], ["+", "-"], ["*", "/", "%"], list(OF_TEXT)]
UNITS = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds"}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
ROW = "_row"


def run(text, frame):
    """Return the rows that the operators make of the table, in which missing text is empty."""
    rows = frame.with_columns(pl.col(pl.String).fill_null("")).with_row_index(ROW).to_dicts()
    tokens = Tokens(TOKEN, text, LEVELS, _atom)
    while tokens.left:
        tokens.expect("|")
        rows = OPERATORS[tokens.pop()[1]](tokens, rows)
    return rows


def _datetime(cell):
    try:
        time = datetime.fromisoformat(str(cell))
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


LITERALS = {
    "text": json.loads,
    "number": json.loads,
    "verbatim": lambda token: token[2:-1],
    "time": lambda token: _datetime(token[9:-1]),
    "null": lambda token: None,
    "span": lambda token: timedelta(**{UNITS[token[-1]]: int(token[:-1])}),
}


def _atom(tokens):
    kind, token = tokens.pop()
    if kind in LITERALS or token in ("true", "false"):
        return ("literal", LITERALS.get(kind, json.loads)(token))
    if tokens.peek() == "(":
        return (token, *tokens.arguments())
    return ("field", token[2:-2] if kind == "field" else token)


def _regex(pattern):
    """Return the pattern for Python, whose `$` would also match before a final line break."""
    return re.sub(r"\\x\{(\w+)\}", lambda found: rf"\u{found[1]:0>4}", pattern).replace("$", r"\Z")


def _real(cell):
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


def _text(cell):
    if cell is None or isinstance(cell, str):
        return cell or ""
    return json.dumps(cell, separators=(",", ":"), default=str)


def _extract(pattern, group, cell):
    found = re.search(_regex(pattern), cell)
    return found[group] if found else ""


def _in_ranges(version, cell, *networks):
    """A cell may have a prefix, and IPv4 addresses are compared as IPv6 ones."""
    try:
        address = ip_network(cell, strict=False)[0]
    except ValueError:
        return None
    if address.version == 4 and version == 6:
        address = ip_network(f"::ffff:{address}")[0]
    return any(address in ip_network(each) for each in networks) if address.version == version else None


def _bin(time, length, origin=datetime(1, 1, 1, tzinfo=UTC)):
    return origin + (time - origin) // length * length


def _divide(left, right):
    return left // right if isinstance(left, int) and isinstance(right, int) else left / right


def _from_unix(per_second, count):
    return EPOCH + timedelta(seconds=count / per_second)


FUNCTIONS = {sign: strict(function) for sign, function in (ARITHMETIC | ORDERS).items()} | OF_TEXT
FUNCTIONS |= {f"unixtime_{unit}_todatetime": strict(partial(_from_unix, n)) for unit, n in PER_SECOND.items()}
FUNCTIONS |= {
    f"ipv{n}_is_in_{name}": partial(_in_ranges, n) for n in (4, 6) for name in ("range", "any_range")
}
FUNCTIONS |= {
    "and": both,
    "or": either,
    "not": strict(operator.not_),
    "/": strict(_divide),
    "==": strict(operator.eq),
    "!=": lambda left, right: None if left is None and right is None else left != right,
    "in": strict(lambda cell, *values: cell in values),
    "isnull": lambda cell: cell is None,
    "isnotnull": lambda cell: cell is not None,
    "isempty": lambda cell: cell in (None, ""),
    "isnotempty": lambda cell: cell not in (None, ""),
    "isfinite": strict(math.isfinite),
    "coalesce": lambda cell, other: other if cell is None else cell,
    "iff": first_case,
    "case": first_case,
    "toreal": _real,
    "toint": strict(int),
    "tostring": _text,
    "todatetime": _datetime,
    "trim": lambda pattern, cell: re.sub(rf"^(?:{pattern})|(?:{pattern})\Z", "", cell),
    "replace_string": str.replace,
    "extract": _extract,
    "pack_array": lambda *cells: list(cells),
    "set_has_element": strict(operator.contains),
    "strcat_array": lambda items, glue: glue.join(items or []),
    "hourofday": strict(lambda time: time.hour),
    "dayofweek": strict(lambda time: timedelta(days=time.isoweekday() % 7)),
    "bin": strict(_bin),
    "bin_at": strict(_bin),
    "abs": strict(abs),
    "round": strict(round),
}
AGGREGATES = {
    "count": len,
    "sum": sum,
    "count_distinct": lambda cells: len(set(cells)),
    "min": partial(min, default=None),
    "max": partial(max, default=None),
    "take_any": lambda cells: cells[-1] if cells else None,
}


def _column(node, rows):
    """Return the expression's value in each row. An aggregate is taken over all of them."""
    head, *arguments = node
    if head in ("literal", "field"):
        return [row[arguments[0]] if head == "field" else arguments[0] for row in rows]
    columns = [_column(argument, rows) for argument in arguments]
    if head == "prev":
        return [None, *columns[0]][:-1]
    if head == "row_number":
        numbers = [0]
        for restarts in columns[1]:
            numbers.append(1 if restarts else numbers[-1] + 1)
        return numbers[1:]
    if head.removesuffix("if") in AGGREGATES:
        kept = columns.pop() if head.endswith("if") else [True] * len(rows)
        pairs = zip(columns[0] if columns else rows, kept, strict=True)
        cells = [cell for cell, is_kept in pairs if is_kept and cell is not None]
        return [AGGREGATES[head.removesuffix("if")](cells)] * len(rows)
    return [FUNCTIONS[head](*cells) for cells in zip(*columns, strict=True)]


def _assignment(tokens):
    name = tokens.pop()[1]
    tokens.expect("=")
    return name, tokens.expression()


def _where(tokens, rows):
    return [row for row, holds in zip(rows, _column(tokens.expression(), rows), strict=True) if holds is True]


def _extend(tokens, rows):
    columns = {name: _column(formula, rows) for name, formula in tokens.listed(lambda: _assignment(tokens))}
    return [row | {name: cells[place] for name, cells in columns.items()} for place, row in enumerate(rows)]


def _sort(tokens, rows):
    def term():
        formula = tokens.expression()
        direction = tokens.pop()[1]
        has_nulls_last = (tokens.take("nulls") and tokens.take("last")) or direction == "desc"
        return formula, direction == "desc", has_nulls_last

    tokens.expect("by")
    rows = rows[::-1]  # no order of equal rows is promised
    for formula, is_descending, has_nulls_last in reversed(tokens.listed(term)):
        pairs = list(zip(_column(formula, rows), rows, strict=True))
        nulls = [row for cell, row in pairs if cell is None]
        others = [pair for pair in pairs if pair[0] is not None]
        ordered = [row for _, row in sorted(others, key=lambda pair: pair[0], reverse=is_descending)]
        rows = ordered + nulls if has_nulls_last else nulls + ordered
    return rows


def _summarize(tokens, rows):
    measures = tokens.listed(lambda: _assignment(tokens))
    tokens.expect("by")
    keys = [name for _, name in tokens.listed(tokens.expression)]
    return [
        dict(zip(keys, key, strict=True)) | {name: _column(formula, events)[0] for name, formula in measures}
        for key, events in grouped(rows, keys).items()
    ]


OPERATORS = {"where": _where, "extend": _extend, "sort": _sort, "summarize": _summarize}
