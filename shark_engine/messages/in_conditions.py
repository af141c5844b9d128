"""Messages about conditions. `field` is the option that holds one, and `shown` an operand as it is quoted."""

from shark_engine.errors import InputError, error
from shark_engine.wording import quoted


def _in_test(field: str, column: str, fault: str) -> str:
    return f"In `{field}`, for column {quoted(column)}: {fault}"


@error(InputError, "invalid_condition")
def condition_not_an_object(*, field: str, shown: str) -> str:
    return f'`{field}` must be an object, such as {{"dest_port": 443}}, or a list of objects; it has {shown}.'


@error(InputError, "invalid_condition")
def condition_too_large(*, field: str, max_comparisons: int, max_values: int) -> str:
    return f"`{field}` is over the limit of {max_comparisons} comparisons or {max_values:,} values."


@error(InputError, "invalid_condition")
def operator_absent(*, field: str, column: str, operators: list[str]) -> str:
    return _in_test(field, column, f"the object is empty. Give one of {', '.join(operators)}.")


@error(InputError, "invalid_condition")
def operator_unknown(*, field: str, column: str, operator: str, hint: str, operators: list[str]) -> str:
    fault = f"{operator!r} is no operator.{hint} The operators are {', '.join(operators)}."
    return _in_test(field, column, fault)


@error(InputError, "invalid_condition")
def operand_not_boolean(*, field: str, column: str, shown: str) -> str:
    return _in_test(field, column, f"`missing` takes true or false, not {shown}.")


@error(InputError, "invalid_condition")
def operand_null(*, field: str, column: str) -> str:
    return _in_test(field, column, 'null is no value. Use {"missing": true}.')


@error(InputError, "invalid_condition")
def operand_not_finite(*, field: str, column: str) -> str:
    return _in_test(field, column, "a number must be finite.")


@error(InputError, "invalid_condition")
def operand_not_unicode(*, field: str, column: str, shown: str) -> str:
    return _in_test(field, column, f"{shown} is not valid Unicode.")


@error(InputError, "invalid_condition")
def operand_not_ordered(*, field: str, column: str, operator: str, shown: str) -> str:
    fault = f"`{operator}` takes a number or a time such as 2024-01-02T10:00:00Z, not {shown}."
    return _in_test(field, column, fault)


@error(InputError, "invalid_condition")
def operand_not_text(*, field: str, column: str, shown: str) -> str:
    return _in_test(field, column, f"`contains` takes text, not {shown}.")


@error(InputError, "invalid_condition")
def operand_not_network(*, field: str, column: str, shown: str) -> str:
    fault = (
        f"{shown} is no network. Write a whole address, alone or with a prefix length of "
        "at most 32 (128 for IPv6), such as 10.0.0.0/8 or 2001:db8::/32."
    )
    return _in_test(field, column, fault)


@error(InputError, "invalid_condition")
def operand_not_scalar(*, field: str, column: str, shown: str) -> str:
    return _in_test(field, column, f"a value is text, a number, true or false, not {shown}.")


@error(InputError, "invalid_condition")
def operand_never_fits(*, field: str, column: str, column_type: str, operator: str, shown: str) -> str:
    held = {"number": "numbers", "time": "times", "boolean": "true and false"}[column_type]
    wanted = shown if operator == "in" else f"`{operator}` with {shown}"
    return _in_test(field, column, f"it holds {held}, which {wanted} can never fit.")
