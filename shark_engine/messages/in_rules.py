"""Messages about rules that no query on the source table expresses exactly."""

from shark_engine.errors import InputError, error
from shark_engine.wording import quoted

_HELD = {"number": "numbers", "boolean": "true and false", "text": "text", "list": "lists", "time": "times"}
_OBSTACLES = {
    "added": "the reader adds this column, so the source does not have it",
    "repeated": "the source has several columns of that name",
    "joined": "the source has its lists as text",
    "units": "the job is from an earlier release, which did not keep how its amounts were written",
}


def refusal(column: str, reason: str) -> str:
    return f"The rule's test of column {quoted(column)} cannot be exported: {reason}."


@error(InputError, "rule_not_exportable")
def rule_condition_invalid(*, cause: str, column: str | None) -> str:
    return cause


@error(InputError, "rule_not_exportable")
def rule_column_unknown(*, column: str) -> str:
    return refusal(column, "the source has no such column")


@error(InputError, "rule_not_exportable")
def rule_operator_without_export(*, column: str, operator: str) -> str:
    return refusal(column, f"`{operator}` has no export")


@error(InputError, "rule_not_exportable")
def rule_operand_without_export(*, column: str, column_type: str, operator: str, shown: str) -> str:
    return refusal(
        column, f"it holds {_HELD[column_type]}, for which `{operator}` with {shown} has no export"
    )


@error(InputError, "rule_not_exportable")
def rule_integer_too_large(*, column: str, value: int) -> str:
    return refusal(column, f"{value} is too large to stay exact in 64 bits")


@error(InputError, "rule_not_exportable")
def rule_text_with_nul(*, column: str, language: str) -> str:
    return refusal(column, f"{language} text cannot hold a NUL character")


@error(InputError, "rule_not_exportable")
def rule_column_unusable(*, column: str, obstacle: str) -> str:
    return refusal(column, _OBSTACLES[obstacle])


@error(InputError, "rule_not_exportable")
def rule_amount_irregular(*, column: str, cell: str) -> str:
    return refusal(column, f"a cell such as {quoted(cell)} is not one number with a unit")


@error(InputError, "rule_not_exportable")
def rule_time_irregular(*, column: str) -> str:
    return refusal(column, "its times are not in one column, as ISO 8601 in a known zone or as Unix time")


@error(InputError, "rule_not_exportable")
def rule_time_in_zone(*, column: str, zone: str) -> str:
    return refusal(column, f"it follows the clocks of {zone}, and an export has only UTC")


@error(InputError, "rule_not_exportable")
def rule_derived_without_text(*, column: str) -> str:
    return refusal(column, "SHARK derives it from a column that is not text, or never derived it")


@error(InputError, "rule_not_exportable")
def rule_messages_alike(*, column: str, limit: int) -> str:
    return refusal(column, f"no {limit} patterns tell its messages from the others")


@error(InputError, "rule_not_exportable")
def rule_addresses_irregular(*, column: str) -> str:
    return refusal(column, "no short regular expression finds the same addresses in its text")


@error(InputError, "rule_not_exportable")
def rule_measure_without_export(*, column: str) -> str:
    return refusal(column, "SHARK derives it in a way that no query repeats")


@error(InputError, "rule_not_exportable")
def rule_holds_without_events(*, column: str) -> str:
    return refusal(column, "it holds for a window without events, of which a query sees nothing")


@error(InputError, "rule_not_exportable")
def rule_mixes_events_and_groups(*, column: str) -> str:
    return refusal(column, "it is a column of events, and the rule also tests their groups")
