"""Findings, silences and conditions, each in a sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

from shark_engine.result import Evidence
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.operands import as_list
from shark_engine.wording import LONGEST_QUOTED, counted, number_text, shown, truncate

#: A sentence names so many values of a column, and so many alternatives.
_MOST_VALUES = 3
_LONGEST_SUMMARY = 500
_NEW_VALUES = "First sighting of"
_NEW_AMOUNTS = "Amounts far from all earlier ones:"
NEW_ROWS = "Unlike any earlier rows:"
_LATER_OPENINGS = {
    _NEW_VALUES: "Another sighting of",
    _NEW_AMOUNTS: "Unusual amounts, seen again:",
    NEW_ROWS: "Unusual rows, seen again:",
}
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


def condition_text(where: Condition) -> str:
    """Return a condition as a phrase, such as `user bob with result denied`."""
    branches = [" with ".join(_tests(branch)) for branch in branches_of(where)]
    return _listed(branches, "or")


def finding_headline(evidence: Sequence[Evidence]) -> str:
    """Return the words for some evidence, which is all of one kind."""
    lead = evidence[0]
    if lead.kind == "surge":
        return f"Surge of {condition_text(lead.where)}, which usually has {counted(lead.usual, 'row')}"
    phrases = _listed([condition_text(entry.where) for entry in evidence], "and")
    opening = _NEW_VALUES if lead.kind == "new" else _NEW_AMOUNTS
    return f"{opening} {phrases}"


def seen_again(summary: str) -> str:
    """Return a finding's summary for a later job, in which it is no longer new."""
    for first, again in _LATER_OPENINGS.items():
        if summary.startswith(first):
            return again + summary.removeprefix(first)
    return summary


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
        tests.append(f"{' '.join(truncate(column, LONGEST_QUOTED).split())} {words}")
    return tests


def _operation(op: str, operand: Any) -> str:
    if op == "missing":
        return "missing" if operand else "present"
    is_bound = op in ("gt", "gte", "lt", "lte") and not isinstance(operand, str)
    values = [number_text(operand)] if is_bound else [shown(value) for value in as_list(operand)]
    return _OPERATORS[op] + _listed(values, "or")


def _listed(phrases: Sequence[str], conjunction: str) -> str:
    named = list(phrases[:_MOST_VALUES])
    if len(phrases) > _MOST_VALUES:
        named.append(f"{len(phrases) - _MOST_VALUES:,} more")
    if len(named) < 2:
        return "".join(named)
    return f"{', '.join(named[:-1])} {conjunction} {named[-1]}"
