"""Messages about options that are unknown or invalid."""

from typing import TypedDict

from shark_engine.errors import InputError, error


class FieldFault(TypedDict):
    field: str  # empty if the fault is not of one field
    shown: str | None  # the value that was sent, if one was
    reasons: list[str]


@error(InputError, "unknown_field")
def option_unknown(*, field: str, hint: str, known: list[str]) -> str:
    advice = hint or f" Known fields: {', '.join(known)}."
    return f"There is no field {field!r}.{advice}"


@error(InputError, "invalid_spec")
def options_fail_validation(*, faults: list[FieldFault]) -> str:
    return " ".join(_sentence(fault) for fault in faults)


def _sentence(fault: FieldFault) -> str:
    subject = fault["field"]
    if fault["shown"] is not None:
        subject += f" = {fault['shown']}"
    if not subject:
        return f"{'; '.join(fault['reasons'])}."
    return f"{subject}: {'; or '.join(fault['reasons'])}."
