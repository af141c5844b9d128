"""A rule as SQL: an expression on a row, or for a grouped rule a statement."""

from collections.abc import Sequence

from shark_engine.exports.languages.sql import clauses, statements
from shark_engine.exports.languages.sql.clauses import Scope
from shark_engine.exports.languages.sql.dialects import DIALECTS
from shark_engine.exports.languages.sql.merging import merged, with_own_keys
from shark_engine.exports.languages.syntax import one_line
from shark_engine.exports.languages.writing import Dialect, Entry, block
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.tree import Query

_ABOUT_TABLE = f"Replace `{statements.TABLE}` after FROM with the name of your table."
_ABOUT_GROUPS = "It gives each group the key of the first rule that holds, or NULL."
_ABOUT_ROWS = "A rule on single events holds for a group that has such an event."


def write(rule: NamedRule, query: Query, dialect: Dialect) -> str:
    """Return a statement, or an expression that is never NULL, so that NOT gives all the other rows."""
    scope = Scope(DIALECTS[dialect], query.columns)
    if query.aggregation is None:
        return f"({clauses.never_null(query.where, scope)})"
    return f"{comment(_ABOUT_TABLE)}\n{statements.of_one_rule(query.where, query.aggregation, scope)}"


def comment(text: str) -> str:
    # Even in a comment, Spark substitutes ${name}, and joins the next line to one that ends in a backslash.
    line = one_line(text).replace("${", "$ {")
    return f"-- {line}." if line.endswith("\\") else f"-- {line}"


def write_all(entries: Sequence[Entry], dialect: Dialect) -> str:
    """Return one CASE that gives the key of the first rule that holds, in a statement if any is grouped."""
    if not any(entry.query and entry.query.aggregation for entry in entries):
        return _first_key(entries, [entry.text for entry in entries], dialect)
    entries = with_own_keys(entries)
    queries = [entry.query for entry in entries if entry.query]
    plan = merged(queries)
    groups = statements.grouped(plan.where, plan.aggregation, Scope(DIALECTS[dialect], queries[0].columns))
    tests = (f"({clauses.true_where(having, groups.scope)})" for having in plan.havings)
    case = _first_key(entries, [next(tests) if entry.query else "" for entry in entries], dialect)
    name = clauses.free_name("rule_key", [*queries[0].columns, *groups.scope.outputs])
    about = [_ABOUT_TABLE, _ABOUT_GROUPS]
    if not all(query.aggregation for query in queries):
        about.append(_ABOUT_ROWS)
    keys = "".join(f" {key}," for key in groups.keys)
    select = f"SELECT{keys}\n{case.rstrip()} AS {name}"
    return "\n".join([*map(comment, about), select, groups.body]) + "\n"


def _first_key(entries: Sequence[Entry], tests: Sequence[str], dialect: Dialect) -> str:
    blocks = []
    for entry, test in zip(entries, tests, strict=True):
        when = test and f"WHEN {test} THEN {DIALECTS[dialect].text(one_line(entry.rule.key))}"
        blocks.append(block(entry._replace(text=when), comment))
    body = "\n".join(blocks)
    return f"CASE\n{body}END\n" if any(tests) else f"{body}NULL\n"
