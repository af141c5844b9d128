"""Tests and operands as Splunk's eval expressions. A test of null may be null, so negation takes care."""

import re

from shark_engine.exports import tree
from shark_engine.exports.languages import piped
from shark_engine.exports.languages.spl.literals import field, number, quoted, refuse_nul, text
from shark_engine.exports.languages.spl.numbers import amount, matches, time, trimmed
from shark_engine.exports.languages.syntax import SIGNS, joined
from shark_engine.messages import in_spl

# A field keeps the log's own spelling.
_BOOLEAN_SPELLINGS = {True: ("true", "t", "yes", "y", "1"), False: ("false", "f", "no", "n", "0")}
#: Unlike `$`, it does not match before a final line break, and opens no token.
_END = r"\z"


def condition(node: tree.Node) -> str:
    """Return an expression, without outer parentheses, that is true just where the node holds."""
    return piped.condition(node, _term, {tree.And: ("AND", "true()"), tree.Or: ("OR", "false()")})


def value(operand: tree.Operand) -> str:
    """Return the expression for an operand."""
    if isinstance(operand, tree.Field):
        return field(operand.name)
    if isinstance(operand, tree.Trimmed):
        return trimmed(operand.field.name)
    if isinstance(operand, tree.Amount):
        return amount(operand)
    if isinstance(operand, tree.Time):
        return time(operand)
    if isinstance(operand, tree.Extract):
        return _extracted(operand)
    cases = [f"{condition(node)}, {text(operand.field.name, label)}" for node, label in operand.cases]
    return f"case({', '.join(cases)})" if cases else "null()"


def _extracted(operand: tree.Extract) -> str:
    name = field(operand.field.name)
    regex = operand.regex.replace("$", _END)
    whole = quoted(f"(?s)^.*?(?:{regex}).*")
    group = quoted(r"\1")
    return f"if({matches(name, regex)}, replace({name}, {whole}, {group}), null())"


def _term(node: tree.Node) -> str:
    if isinstance(node, tree.And | tree.Or):
        return f"({condition(node)})"
    if isinstance(node, tree.Either):
        return _term(node.by_regex)
    if isinstance(node, tree.Not):
        return _negation(node.part)
    if isinstance(node, tree.Missing):
        absent = f"isnull({_scalar(node.operand)})"
        return f"({absent} OR {_test(tree.Equals(node.operand, node.markers))})" if node.markers else absent
    holds = _test(node)
    return f"isnotnull(mvfilter({holds}))" if tree.type_of(node.operand) == "list" else holds


def _negation(node: tree.Node) -> str:
    if isinstance(node, tree.Either):
        return _term(tree.negated(node.by_regex))
    if isinstance(node, tree.Missing):
        present = f"isnotnull({_scalar(node.operand)})"
        if not node.markers:
            return present
        return f"({present} AND NOT ({_test(tree.Equals(node.operand, node.markers))}))"
    if isinstance(node, tree.Test) and isinstance(node.operand, tree.Field):
        if node.operand.type == "list":
            return f"isnull(mvfilter({_test(node)}))"
        return f"(isnull({value(node.operand)}) OR NOT ({_test(node)}))"
    return f"if({condition(node)}, 1, 0)=0"


def _scalar(operand: tree.Operand) -> str:
    if tree.type_of(operand) == "list":
        raise in_spl.spl_missing_list(column=tree.field_of(operand).name)
    return value(operand)


def _test(test: tree.Equals | tree.Compare | tree.Like | tree.InNetwork) -> str:
    source = tree.field_of(test.operand)
    is_marked_number = isinstance(test.operand, tree.Amount) and source.type == "number"
    subject = f"tonumber({trimmed(source.name)})" if is_marked_number else value(test.operand)
    if isinstance(test, tree.Compare):
        return f"{subject}{SIGNS[test.order]}{number(source.name, test.bound)}"
    if isinstance(test, tree.Like):
        # `like` has no escape for % and _.
        refuse_nul(source.name, "".join(test.parts))
        return matches(subject, piped.like_pattern(test.parts, _END))
    if isinstance(test, tree.InNetwork):
        return joined("OR", [_in_network(subject, network) for network in test.networks])
    return _among(subject, source.name, test)


def _in_network(subject: str, network: str) -> str:
    holds = f"cidrmatch({quoted(piped.plain_network(network))}, {subject})"
    return f"({holds} AND {matches(subject, ':')})" if piped.may_hold_ipv4(network) else holds


def _among(subject: str, column: str, test: tree.Equals) -> str:
    if tree.type_of(test.operand) == "boolean":
        spellings = [quoted(word) for each in test.values for word in _BOOLEAN_SPELLINGS[bool(each)]]
        return f"in(lower({subject}), {', '.join(spellings)})"
    parts = [f"{subject}={number(column, each)}" for each in test.values if not isinstance(each, str)]
    texts = [each for each in test.values if isinstance(each, str)]
    # Splunk compares as numbers what looks like numbers, so that 007 could equal 7.
    numerals = [each for each in texts if re.fullmatch(tree.NUMBER, each)]
    words = [text(column, each) for each in texts if each not in numerals]
    if len(words) == 1:
        parts.append(f"{subject}={words[0]}")
    elif words:
        parts.append(f"in({subject}, {', '.join(words)})")
    patterns = [piped.literal_pattern(each) for each in numerals]
    if tree.whole_numbers(test):
        patterns.append(piped.zeros_pattern(test))
    if patterns:
        parts.append(matches(subject, f"^({'|'.join(patterns)}){_END}"))
    return joined("OR", parts)
