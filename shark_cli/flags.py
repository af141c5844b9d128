"""A flag for each job field, so that the command cannot fall behind the API."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from shark_engine.spec import Options
from shark_service.intake.forms import from_text

#: By field, the text of each time that its flag was given.
FlagTexts = dict[str, list[str] | None]
Command = Callable[..., None]


def with_options_of(*models: type[Options]) -> Callable[[Command], Command]:
    """Return a decorator that replaces a command's `**options` with a flag for each field of the models."""

    def with_flags(command: Command) -> Command:
        declared = inspect.signature(command).parameters.values()
        parameters = [parameter for parameter in declared if parameter.kind is not parameter.VAR_KEYWORD]
        for model in models:
            parameters += [_flag(name, field) for name, field in model.model_fields.items()]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return with_flags


def fields_from_flags(model: type[Options], flags: FlagTexts) -> dict[str, Any]:
    """Return the model's fields that were given, as a form would carry them."""
    given = [(name, text) for name in model.model_fields for text in flags[name] or []]
    return from_text(model, given)


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    """Return a flag that carries only text. The models convert it and supply the defaults."""
    explanation = field.description or ""
    if not field.is_required() and field.default not in (None, [], {}):
        explanation += f" Default: {field.default}."
    option = typer.Option(f"--{name.replace('_', '-')}", metavar="VALUE", help=explanation)
    annotation = Annotated[list[str] | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
