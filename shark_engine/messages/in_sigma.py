"""Messages about rules that Sigma cannot express exactly."""

from shark_engine.errors import InputError, error
from shark_engine.messages.in_rules import refusal

_COMPUTED = {
    "Amount": "read a number from text, such as an amount with its unit",
    "Time": "compare times, or take their hour or weekday",
    "Extract": "take an address out of a message",
    "Choice": "group or count by templates or by yes and no",
    "Trimmed": "trim the spaces around a cell",
}


@error(InputError, "rule_not_exportable")
def sigma_name_invalid(*, column: str) -> str:
    return refusal(column, "a field's name in Sigma cannot be empty or hold `|`")


@error(InputError, "rule_not_exportable")
def sigma_list_test(*, column: str) -> str:
    return refusal(column, "it holds lists, and Sigma can neither tell an empty one nor read their numbers")


@error(InputError, "rule_not_exportable")
def sigma_operand_computed(*, column: str, operand: str) -> str:
    return refusal(column, f"Sigma cannot {_COMPUTED[operand]}")


@error(InputError, "rule_not_exportable")
def sigma_number_inexact(*, column: str, value: float) -> str:
    return refusal(column, f"pySigma would round {value} to a float")


@error(InputError, "rule_not_exportable")
def sigma_without_columns() -> str:
    return "A Sigma rule needs a source column, and there is none."


@error(InputError, "rule_not_exportable")
def sigma_measure_unknown(*, column: str, function: str) -> str:
    return refusal(column, f"Sigma's backends count events and distinct values, and have no `{function}`")


@error(InputError, "rule_not_exportable")
def sigma_bounds_several(*, column: str) -> str:
    return refusal(column, "a Sigma correlation has one bound on one count, and the rule needs more")


@error(InputError, "rule_not_exportable")
def sigma_count_of_nothing(*, column: str) -> str:
    return refusal(column, "it holds for a group whose cells are all missing, which a correlation skips")
