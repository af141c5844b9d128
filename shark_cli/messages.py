"""The words of the command's errors. Each decorator turns a wording into a function that makes its error."""

from shark_engine.errors import InputError, error
from shark_store.errors import SetupError


@error(SetupError, "invalid_setting")
def settings_invalid(*, faults: list[dict[str, str]]) -> str:
    return " ".join(f"SHARK_{fault['setting'].upper()}: {fault['reason']}." for fault in faults)


@error(InputError, "invalid_parameter")
def client_arguments_refused(*, reason: str) -> str:
    return reason


@error(InputError, "invalid_parameter")
def argument_is_no_name(*, text: str) -> str:
    return f"{text!r} is no name, key or id."


@error(InputError, "invalid_condition")
def condition_not_json(*, reason: str) -> str:
    return f"""WHERE is not JSON: {reason}. Write it as in '{{"user": "root"}}'."""


@error(InputError, "invalid_parameter")
def standard_input_given_twice() -> str:
    return "Standard input can be read only once. Give - once."


@error(InputError, "no_data")
def input_folder_empty(*, folder: str) -> str:
    return f"The folder {folder} holds no file. Name another."


@error(InputError, "invalid_parameter")
def parent_flag_alone() -> str:
    return "Give both --parent-job-id and --parent-cluster."


@error(InputError, "invalid_parameter")
def not_exactly_one_input() -> str:
    return "Give either FILE or --source or --parent-job-id."


@error(InputError, "invalid_parameter")
def flag_needs_server(*, flag: str) -> str:
    named = {
        "previous-job-id": "a job on a server",
        "parent-job-id": "a job on a server",
        "source": "files that a server reads",
        "series": "a series on a server",
    }
    return f"--{flag} names {named[flag]}. Add --server."


@error(InputError, "invalid_parameter")
def output_folder_missing(*, flag: str, folder: str) -> str:
    return f"--{flag}: there is no folder {folder}. Create it."


@error(InputError, "invalid_parameter")
def output_would_overwrite(*, flag: str, other: str) -> str:
    """`other` is "input", or the flag of another output."""
    return f"--{flag} would overwrite the {other}. Name another file."


@error(InputError, "invalid_parameter")
def label_flag_needs_file(*, option: str) -> str:
    return f"--label-{option} needs a file. Add --labels OUT."


@error(InputError, "invalid_parameter")
def rules_suffix_unknown() -> str:
    return "--rules must end in .json, .sql, .spl, .kql, .dsl or .yml."


@error(InputError, "invalid_parameter")
def flags_conflict(*, one: str, other: str) -> str:
    return f"Give --{one} or --{other}, not both."


@error(InputError, "invalid_parameter")
def not_for_a_terminal(*, what: str, example: str) -> str:
    return f"{what} cannot be read on a terminal. Add --output {example}, or redirect it."


@error(InputError, "invalid_parameter")
def model_file_missing(*, path: str) -> str:
    return f"There is no file {path}. Save a model with `shark cluster --model`, or give a job's id."
