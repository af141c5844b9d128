"""Messages about rules that SPL cannot express exactly."""

from shark_engine.errors import InputError, error
from shark_engine.messages.in_rules import refusal


@error(InputError, "rule_not_exportable")
def spl_name_invalid(*, column: str) -> str:
    return refusal(column, "SPL has no safe way to quote this name")


@error(InputError, "rule_not_exportable")
def spl_missing_list(*, column: str) -> str:
    return refusal(column, "Splunk cannot tell an empty list from a missing one")


@error(InputError, "rule_not_exportable")
def spl_number_inexact(*, column: str, value: float) -> str:
    return refusal(column, f"Splunk computes in floats, which cannot tell {value} from its neighbours")


@error(InputError, "rule_not_exportable")
def spl_time_unknown(*, column: str) -> str:
    return refusal(column, "Splunk holds a field as text, and the spelling of these times is not known")
