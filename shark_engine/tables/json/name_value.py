"""Lists of name and value pairs, such as [{"Name": "Image", "Value": "curl.exe"}]."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from shark_engine.tables.json.values import Pairs

# The keys that hold a name, from the surest spelling to the least sure.
_NAME_KEYS = ("key|k", "name|n", ".*(key|name)", "label|field|attr(ibute)?|header|property|param(eter)?")
_TYPE = "(str|string|int|integer|long|bool|boolean|double|float|number|array|multi|multiint|message)?"
_VALUE_KEY = re.compile(f"{_TYPE}val(ues?)?{_TYPE}|v|text|content|")
_VERSION_WORDS = ("old", "new", "prev", "current", "default")
_MAX_KEYS = 6  # an object with more is a record, and not a pair


class _Layout(NamedTuple):
    """Which of an object's keys hold its name and its values."""

    name_index: int | None
    value_indices: list[tuple[int, str]]  # each with what it adds to the name


def as_object(items: list[Any]) -> Pairs | None:
    """Return the object that a list of names and values stands for, if it is one.

    A name that is repeated holds a list.
    """
    values_by_name: dict[str, list[Any]] = {}
    for item in items:
        if type(item) is not Pairs or len(item) > _MAX_KEYS:
            return None
        name_index, value_indices = _layout(tuple([key for key, _ in item]))
        if name_index is None:
            return None
        name = item[name_index][1]
        if type(name) is not str or not name:
            return None
        for index, suffix in value_indices:
            value = item[index][1]
            if value is None:
                continue
            if type(value) is Pairs and len(value) == 1 and _VALUE_KEY.fullmatch(_normalise(value[0][0])):
                value = value[0][1]  # as in {"stringValue": "curl.exe"}
            values_by_name.setdefault(name + suffix, []).append(value)
    if not values_by_name:
        return None
    return Pairs((name, values[0] if len(values) == 1 else values) for name, values in values_by_name.items())


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> _Layout:
    normalised = [_normalise(key) for key in keys]
    value_indices = [(index, "") for index, key in enumerate(normalised) if _VALUE_KEY.fullmatch(key)]
    if not value_indices:
        for index, key in enumerate(normalised):
            if key.endswith("value"):
                # An old and a new value are told apart by their keys.
                suffix = f".{keys[index]}" if key.startswith(_VERSION_WORDS) else ""
                value_indices.append((index, suffix))
    return _Layout(_name_index(normalised), value_indices)


def _name_index(keys: list[str]) -> int | None:
    for pattern in _NAME_KEYS:
        for index, key in enumerate(keys):
            if re.fullmatch(pattern, key):
                return index
    return None


def _normalise(key: str) -> str:
    return re.sub(r"[-_@#$ ]", "", key).lower()
