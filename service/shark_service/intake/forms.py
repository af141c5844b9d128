"""Options given as text (a form, a query or a command line), turned into what a model validates.

Repeating a name makes a list, and an object is JSON text. Everything follows from the model's annotations.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from shark_engine.errors import InputError
from shark_service import messages
from shark_service.intake.blanks import without_blanks


def from_text(model: type[BaseModel], pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Return the fields for `model` that these pairs of a name and a text give. Blank ones are left out."""
    grouped: dict[str, list[str]] = {}
    for name, text in without_blanks(pairs, model.model_fields):
        grouped.setdefault(name, []).append(text)
    fields: dict[str, Any] = {}
    for name, texts in grouped.items():
        if name not in model.model_fields:
            fields[name] = texts  # for `parse_options` to refuse
            continue
        fields[name] = _value(name, _alternatives(model.model_fields[name].annotation), texts)
    return fields


def _value(name: str, types: list[Any], texts: list[str]) -> Any:
    """Return the value of a field that accepts these types, from each text that was given for it."""
    if len(texts) == 1 and _is_object(types, texts[0]):
        return _parse_json(name, texts[0])
    list_types = [accepted for accepted in types if _is_subtype(accepted, list, tuple, Sequence)]
    if list_types:
        return _list_value(name, list_types, texts)
    if len(texts) > 1:
        raise messages.form_field_repeated(name=name, times=len(texts))
    return texts[0]


def _list_value(name: str, list_types: list[Any], texts: list[str]) -> Any:
    if len(texts) == 1 and texts[0].lstrip().startswith("["):
        with suppress(InputError):  # it may be a name such as "[bytes]"
            return _parse_json(name, texts[0])
    item_types = []
    for list_type in list_types:
        for argument in get_args(list_type):
            item_types += _alternatives(argument)
    return [_parse_json(name, text) if _is_object(item_types, text) else text for text in texts]


def _alternatives(annotation: Any) -> list[Any]:
    """Return the types that `annotation` accepts, with unions opened and constraints removed."""
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) not in (Union, UnionType):
        return [annotation]
    types = []
    for member in get_args(annotation):
        types += _alternatives(member)
    return types


def _is_subtype(annotation: Any, *bases: type) -> bool:
    """Return whether the type derives from one of `bases`. Text does not count as a sequence."""
    origin = get_origin(annotation) or annotation
    return isinstance(origin, type) and origin is not str and issubclass(origin, bases)


def _is_object(types: list[Any], text: str) -> bool:
    """Return whether the text looks like a JSON object, and one of the types accepts an object."""
    return text.lstrip().startswith("{") and any(
        _is_subtype(accepted, Mapping, BaseModel) for accepted in types
    )


def _parse_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise messages.form_field_not_json(name=name, reason=str(error)) from None
