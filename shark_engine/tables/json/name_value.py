"""Lists of name and value pairs, such as [{"Name": "Image", "Value": "curl.exe"}]."""

import re
from functools import lru_cache
from typing import Any

from shark_engine.tables.json.json_values import Pairs

# From the surest spelling to the least sure.
_NAMES = ("key|k", "name|n", ".*(key|name)", "label|field|attr(ibute)?|header|property|param(eter)?")
_TYPE = "(str|string|int|integer|long|bool|boolean|double|float|number|array|multi|multiint|message)?"
_VALUE = re.compile(f"{_TYPE}val(ues?)?{_TYPE}|v|text|content|")
_MAX_KEYS = 6  # an object with more is a thing of its own


def as_object(items: list[Any]) -> Pairs | None:
    """The object that the list spells, if it does. A repeated name holds a list."""
    found: dict[str, list[Any]] = {}
    for item in items:
        if type(item) is not Pairs or len(item) > _MAX_KEYS:
            return None
        at, places = _layout(tuple([key for key, _ in item]))
        if at is None or type(name := item[at][1]) is not str or not name:
            return None
        for place, suffix in places:
            if (value := item[place][1]) is not None:
                if type(value) is Pairs and len(value) == 1 and _VALUE.fullmatch(_bare(value[0][0])):
                    value = value[0][1]
                found.setdefault(name + suffix, []).append(value)
    return Pairs((name, one[0] if len(one) == 1 else one) for name, one in found.items()) or None


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> tuple[int | None, list[tuple[int, str]]]:
    """Where the name is, and each value. Old and new values are told apart by their keys."""
    bare = list(enumerate(map(_bare, keys)))
    at = next((index for name in _NAMES for index, key in bare if re.fullmatch(name, key)), None)
    plain = [(index, "") for index, key in bare if _VALUE.fullmatch(key)]
    others = [index for index, key in bare if key.endswith("value")]
    return at, plain or [(index, f".{keys[index]}" if _is_version(keys[index]) else "") for index in others]


def _is_version(key: str) -> bool:
    return _bare(key).startswith(("old", "new", "prev", "current", "default"))


def _bare(key: str) -> str:
    return re.sub(r"[-_@#$ ]", "", key).lower()
