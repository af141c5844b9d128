"""Findings, silences and conditions, each in a sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

from shark_engine.result import Evidence, plain_text, truncate
from shark_engine.spec import Condition
from shark_engine.transform.conditions import branches_of, operations_of
from shark_engine.transform.operands import as_list

_LONGEST_VALUE = 100
#: A longer value keeps so many characters of its start, and the rest from its end, as a path needs.
_KEPT_START = 60
#: A sentence names so many values of a column, and so many alternatives.
_MOST_VALUES = 3
_LONGEST_SUMMARY = 500
_OPERATORS = {
    "in": "",
    "not_in": "other than ",
    "gt": "above ",
    "gte": "at least ",
    "lt": "below ",
    "lte": "at most ",
    "network": "in ",
    "contains": "containing ",
}


def shown(cell: object) -> str:
    """Return a value on one line. One with spaces is in quotes."""
    if cell is None:
        return "missing"
    if isinstance(cell, bool):
        return str(cell).lower()
    text = " ".join(plain_text(cell).split())
    if len(text) > _LONGEST_VALUE:
        kept_end = _LONGEST_VALUE - _KEPT_START - 1
        text = f"{text[:_KEPT_START]}…{text[-kept_end:]}"
    return f"“{text}”" if " " in text or not text else text


def condition_text(where: Condition) -> str:
    """Return a condition as a phrase, such as `user bob with result denied`."""
    branches = [" with ".join(_tests(branch)) for branch in branches_of(where)]
    return _listed(branches, "or")


def finding_headline(evidence: Sequence[Evidence]) -> str:
    """Return the words for some evidence, which is all of one kind. They hold in any job that has it."""
    lead = evidence[0]
    if lead.kind == "surge":
        rows = "row" if lead.usual == 1 else "rows"
        return f"Surge of {condition_text(lead.where)}, which usually has {lead.usual:,} {rows}"
    phrases = _listed([condition_text(entry.where) for entry in evidence], "and")
    return (
        f"First sighting of {phrases}"
        if lead.kind == "new"
        else f"Amounts far from all earlier ones: {phrases}"
    )


def sentence(headline: str, details: Sequence[str]) -> str:
    clauses = [headline, " and ".join(details)] if details else [headline]
    return truncate("; ".join(clauses) + ".", _LONGEST_SUMMARY)


def silence_summary(where: Mapping[str, Any], usual: int, jobs: int) -> str:
    earlier = "The previous job had" if jobs == 1 else f"Each of the last {jobs} jobs had some,"
    amount = f"{usual:,}" if jobs == 1 else f"usually {usual:,}"
    return truncate(f"No rows of {condition_text(dict(where))}", _LONGEST_SUMMARY) + f". {earlier} {amount}."


def _tests(branch: Mapping[str, Any]) -> list[str]:
    tests = []
    for column, test in branch.items():
        words = " and ".join(_operation(op, operand) for op, operand in operations_of(test))
        tests.append(f"{' '.join(truncate(column, _LONGEST_VALUE).split())} {words}")
    return tests


def _operation(op: str, operand: Any) -> str:
    if op == "missing":
        return "missing" if operand else "present"
    is_bound = op in ("gt", "gte", "lt", "lte") and not isinstance(operand, str)
    values = [f"{operand:,.15g}"] if is_bound else [shown(value) for value in as_list(operand)]
    return _OPERATORS[op] + _listed(values, "or")


def _listed(phrases: Sequence[str], conjunction: str) -> str:
    named = list(phrases[:_MOST_VALUES])
    if len(phrases) > _MOST_VALUES:
        named.append(f"{len(phrases) - _MOST_VALUES:,} more")
    if len(named) < 2:
        return "".join(named)
    return f"{', '.join(named[:-1])} {conjunction} {named[-1]}"
