"""The filter of the page of rows, which builds the labels' `where` one test at a time."""

import json
import re
from typing import Any, NamedTuple

from shark_engine.escapes import visible
from shark_engine.result import Result
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.operands import as_list
from shark_service.report.conditions import in_words
from shark_service.report.wording import as_json

#: The form's tests, in its order. All but `present` are a condition's operators.
TESTS = {
    "in": "is",
    "not_in": "is not",
    "contains": "contains",
    "gte": "is at least",
    "lte": "is at most",
    "network": "is in the network",
    "missing": "is missing",
    "present": "is not missing",
}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")  # finite, and as JSON has it
_ESCAPE = re.compile(r"\\u[0-9a-f]{4}|\\U000[0-9a-f]{5}")
#: Logs write bytes in this way too, so a cell may hold the escape itself.
_BYTE_ESCAPE = re.compile(r"\\x[0-9a-f]{2}")


class NewTest(NamedTuple):
    """The form's fields, as they were typed."""

    column: str
    test: str
    value: str


class Applied(NamedTuple):
    words: str
    where_without: str | None  # the filter that remains if this part is removed


def suggestion(result: Result) -> NewTest:
    """Return how the form begins: ready to search the messages, or else the most relevant feature."""
    texts = [column.name for column in result.columns if column.kind == "text"]
    return NewTest(texts[0], "contains", "") if texts else NewTest(result.features[0].name, "in", "")


def with_test(condition: Condition | None, new: NewTest) -> str:
    """Return `where` with one more test. It replaces a like test of its column, but exclusions add up."""
    operator, operand = _operation(new)
    branches = []
    for branch in branches_of({} if condition is None else condition):
        operations = dict(operations_of(branch[new.column])) if new.column in branch else {}
        is_further_exclusion = operator == "not_in" and operator in operations
        earlier = as_list(operations[operator]) if is_further_exclusion else []
        operations[operator] = [*earlier, *as_list(operand)] if earlier else operand
        branches.append(branch | {new.column: operations})
    return as_json(branches[0] if len(branches) == 1 else branches)


def applied(condition: Condition | None) -> list[Applied]:
    """Return the parts of the filter that can be removed one by one."""
    if condition is None:
        return []
    if not isinstance(condition, dict):
        return [Applied(in_words(condition), None)]
    parts = []
    for column, test in condition.items():
        others = {name: other for name, other in condition.items() if name != column}
        parts.append(Applied(in_words({column: test}), as_json(others) if others else None))
    return parts


def _operation(new: NewTest) -> tuple[str, Any]:
    if new.test in ("missing", "present"):
        return "missing", new.test == "missing"
    if new.test in ("gte", "lte") and _NUMBER.fullmatch(new.value.strip()):  # or else it may be a time
        return new.test, json.loads(new.value)
    value = _ESCAPE.sub(_invisible_character, new.value)
    other_reading = _BYTE_ESCAPE.sub(_invisible_character, value)
    if new.test in ("in", "not_in") and other_reading != value:
        return new.test, [other_reading, value]
    return new.test, value


def _invisible_character(escape: re.Match[str]) -> str:
    """Return the invisible character that this escape stands for, so a value can be typed as it is seen."""
    character = chr(int(escape[0][2:], 16))
    is_half_of_a_pair = "\ud800" <= character <= "\udfff"
    is_invisible = character == " " or visible(character) != character
    return character if is_invisible and not is_half_of_a_pair else escape[0]
