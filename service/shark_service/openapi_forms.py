"""Describes a model's fields as those of a form, which /docs shows blank and sends as curl would."""

from typing import Any

Schema = dict[str, Any]


def form_fields(fields: dict[str, Schema]) -> dict[str, Schema]:
    """Return the schemas that these fields of a JSON body have in a form."""
    return {name: _blank(schema) for name, schema in fields.items()}


def form_content(schema: Schema, fields: dict[str, Schema]) -> dict[str, Any]:
    """Return the content of a form. Its lists repeat their field, where /docs would join them with commas."""
    lists = [name for name, field in fields.items() if _may_be_list(field)]
    encoding = {name: {"style": "form", "explode": True} for name in lists}
    return {"multipart/form-data": {"schema": schema, "encoding": encoding}}


def _blank(schema: Schema) -> Schema:
    """Return the schema with an empty example. Without one, /docs sends its default, or makes one up.

    A default that is sent would keep a child job from inheriting.
    """
    blank = schema | {"examples": [[] if _may_be_list(schema) else ""]}
    if "items" in schema:
        blank["items"] = _blank(schema["items"])
    if "anyOf" in schema:
        blank["anyOf"] = [_blank(member) if "items" in member else member for member in schema["anyOf"]]
    return blank


def _may_be_list(schema: Schema) -> bool:
    members: list[Schema] = schema.get("anyOf", [schema])
    return members[0].get("type") == "array"
