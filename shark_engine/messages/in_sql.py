"""Messages about rules that SQL cannot express exactly."""

from shark_engine.errors import InputError, error
from shark_engine.messages.in_rules import refusal
from shark_engine.wording import quoted


@error(InputError, "rule_not_exportable")
def sql_name_invalid(*, column: str) -> str:
    return refusal(column, "a name in SQL cannot be empty or hold a NUL character")


@error(InputError, "rule_not_exportable")
def sql_name_ambiguous(*, column: str, other: str, engine: str) -> str:
    return refusal(column, f"{engine} cannot tell its name from {quoted(other)}")


@error(InputError, "rule_not_exportable")
def sql_name_beyond_mysql(*, column: str, limit: int) -> str:
    return refusal(
        column, f"a name in MySQL has at most {limit} characters, no emoji and no space at its end"
    )


@error(InputError, "rule_not_exportable")
def sql_name_substituted(*, column: str) -> str:
    return refusal(column, "Spark takes a dollar sign and a brace in a name for a variable")


@error(InputError, "rule_not_exportable")
def sql_list_column(*, column: str, engine: str) -> str:
    return refusal(column, f"it holds lists, which the dialect for {engine} cannot test")


@error(InputError, "rule_not_exportable")
def sql_list_never_null(*, column: str, engine: str) -> str:
    return refusal(column, f"{engine} cannot tell a missing list from an empty list")


@error(InputError, "rule_not_exportable")
def sql_without_regex(*, column: str, engine: str) -> str:
    return refusal(column, f"it needs a regular expression, which the dialect for {engine} cannot run")


@error(InputError, "rule_not_exportable")
def sql_keys_of_other_rules(*, column: str) -> str:
    return refusal(
        column, "this statement makes only the other rules' groups from it, so export this rule alone"
    )


@error(InputError, "rule_not_exportable")
def sql_other_grouping() -> str:
    return "The rule was made when the series had another `group_by`, `window` or filter. Export it alone."
