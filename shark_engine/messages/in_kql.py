"""Messages about rules that KQL cannot express exactly."""

from shark_engine.errors import InputError, error
from shark_engine.messages.in_rules import refusal


@error(InputError, "rule_not_exportable")
def kql_name_invalid(*, column: str) -> str:
    return refusal(column, "a name in Kusto has only letters, digits, spaces, `_`, `.` and `-`")


@error(InputError, "rule_not_exportable")
def kql_empty_text(*, column: str) -> str:
    return refusal(column, "Kusto cannot tell empty text from a missing cell")


@error(InputError, "rule_not_exportable")
def kql_operator_in_list(*, column: str, operator: str) -> str:
    return refusal(column, f"a `where` in KQL cannot apply `{operator}` to each item of a list")


@error(InputError, "rule_not_exportable")
def kql_line_break_in_list(*, column: str) -> str:
    return refusal(column, "a `where` in KQL cannot look for a line break in each item of a list")


@error(InputError, "rule_not_exportable")
def kql_control_character(*, column: str, character: str) -> str:
    return refusal(column, f"KQL documents no escape for the character {character!r}")
