"""Messages about rules that a language cannot express exactly."""

from shark_engine.errors import InputError, error

_HELD = {"number": "numbers", "boolean": "true and false", "text": "text", "list": "lists"}


def _refusal(column: str, reason: str) -> str:
    return f"The rule's test of column {column[:200]!r} cannot be exported: {reason}."


@error(InputError, "rule_not_exportable")
def rule_condition_invalid(*, cause: str, column: str | None) -> str:
    return cause


@error(InputError, "rule_not_exportable")
def rule_column_unknown(*, column: str) -> str:
    return _refusal(column, "the source has no such column")


@error(InputError, "rule_not_exportable")
def rule_column_derived(*, column: str) -> str:
    return _refusal(column, "SHARK derives this column, so the source does not have it")


@error(InputError, "rule_not_exportable")
def rule_operator_without_export(*, column: str, operator: str) -> str:
    return _refusal(column, f"`{operator}` has no export")


@error(InputError, "rule_not_exportable")
def rule_operand_without_export(*, column: str, column_type: str, operator: str, shown: str) -> str:
    return _refusal(
        column, f"it holds {_HELD[column_type]}, for which `{operator}` with {shown} has no export"
    )


@error(InputError, "rule_not_exportable")
def rule_integer_too_large(*, column: str, value: int) -> str:
    return _refusal(column, f"{value} is too large to stay exact in 64 bits")


@error(InputError, "rule_not_exportable")
def sql_name_invalid(*, column: str) -> str:
    return _refusal(column, "a name in SQL cannot be empty or hold a NUL character")


@error(InputError, "rule_not_exportable")
def sql_name_ambiguous(*, column: str, other: str) -> str:
    return _refusal(column, f"SQLite or PostgreSQL cannot tell its name from {other[:200]!r}")


@error(InputError, "rule_not_exportable")
def sql_list_column(*, column: str) -> str:
    return _refusal(column, "it holds lists, which SQLite and PostgreSQL do not test alike")


@error(InputError, "rule_not_exportable")
def rule_text_with_nul(*, column: str, language: str) -> str:
    return _refusal(column, f"{language} text cannot hold a NUL character")


@error(InputError, "rule_not_exportable")
def spl_name_invalid(*, column: str) -> str:
    return _refusal(column, "SPL has no safe way to quote this name")


@error(InputError, "rule_not_exportable")
def spl_missing_list(*, column: str) -> str:
    return _refusal(column, "Splunk cannot tell an empty list from a missing one")


@error(InputError, "rule_not_exportable")
def spl_number_inexact(*, column: str, value: float) -> str:
    return _refusal(column, f"Splunk computes in floats, which cannot tell {value} from its neighbours")


@error(InputError, "rule_not_exportable")
def kql_name_invalid(*, column: str) -> str:
    return _refusal(column, "a name in Kusto has only letters, digits, spaces, `_`, `.` and `-`")


@error(InputError, "rule_not_exportable")
def kql_empty_text(*, column: str) -> str:
    return _refusal(column, "Kusto cannot tell empty text from a missing cell")


@error(InputError, "rule_not_exportable")
def kql_order_in_list(*, column: str, operator: str) -> str:
    return _refusal(column, f"a `where` in KQL cannot apply `{operator}` to each item of a list")


@error(InputError, "rule_not_exportable")
def kql_line_break_in_list(*, column: str) -> str:
    return _refusal(column, "a `where` in KQL cannot look for a line break in each item of a list")


@error(InputError, "rule_not_exportable")
def kql_control_character(*, column: str, character: str) -> str:
    return _refusal(column, f"KQL documents no escape for the character {character!r}")


@error(InputError, "rule_not_exportable")
def sigma_name_invalid(*, column: str) -> str:
    return _refusal(column, "a field's name in Sigma cannot be empty or hold `|`")


@error(InputError, "rule_not_exportable")
def sigma_list_column(*, column: str) -> str:
    return _refusal(column, "it holds lists, and Sigma does not define how those match")


@error(InputError, "rule_not_exportable")
def sigma_number_inexact(*, column: str, value: float) -> str:
    return _refusal(column, f"pySigma would round {value} to a float")


@error(InputError, "rule_not_exportable")
def sigma_without_columns() -> str:
    return "A Sigma rule needs a source column, and there is none."
