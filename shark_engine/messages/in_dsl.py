"""Messages about rules that the query DSL cannot express exactly."""

from shark_engine.errors import InputError, error
from shark_engine.messages.in_rules import refusal


@error(InputError, "rule_not_exportable")
def dsl_name_invalid(*, column: str) -> str:
    return refusal(column, "a field's name cannot be empty, or have a `*` that fits another field")


@error(InputError, "rule_not_exportable")
def dsl_list_missing(*, column: str) -> str:
    return refusal(column, "an index does not tell an empty list from a missing one")


@error(InputError, "rule_not_exportable")
def dsl_operand_derived(*, column: str) -> str:
    return refusal(column, "the query DSL cannot derive its addresses, templates or yes and no")


@error(InputError, "rule_not_exportable")
def dsl_window_tested(*, column: str) -> str:
    return refusal(column, "a search picks its windows by a range of the events' time, not by their start")
