"""JSON text decoded one value at a time. Numbers keep their digits, and objects their repeated keys."""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any

from shark_engine.errors import InputError, LimitError
from shark_engine.spec import Limits


class Pairs(list[tuple[str, Any]]):
    """A JSON object as its keys and values, so that a repeated key can be seen."""


DECODER = json.JSONDecoder(
    object_pairs_hook=Pairs, parse_int=str, parse_float=str, parse_constant=str, strict=False
)
_GAP = re.compile(r"[\s\ufeff\x1e]*")
_KEY = re.compile(r'[\s,]*("(?:[^"\\]|\\.)*+")\s*:\s*')
_BACKSLASH = re.compile(r"\\\\|\\(?=x[0-9a-fA-F]{2})")
_WRAPPER_DEPTH = 8


def with_bytes_spelt(text: str) -> str:
    """Return JSON in which `\\xNN`, as a bad byte is written, is those four characters and not a fault."""
    return _BACKSLASH.sub(r"\\\\", text) if "\\x" in text else text


def member(value: Any, *path: str) -> Any:
    """What nested objects hold under these keys, or None."""
    for key in path:
        value = dict(value).get(key) if type(value) is Pairs else None
    return value


def too_deep(limits: Limits) -> LimitError:
    return LimitError(
        "json_too_deep", f"The JSON is nested more than {limits.max_json_depth} deep. Flatten it."
    )


class Values:
    """The top-level values of a text, or with `in_arrays` the elements of its top-level arrays.

    A sample ends in mid-value. Once the others have been read, `cut` holds the start of that value, if it is
    an object that was cut inside a list and so may wrap rows.
    """

    def __init__(self, text: str, sampled: bool, limits: Limits, *, in_arrays: bool = False) -> None:
        self.cut: list[Pairs] = []
        text = with_bytes_spelt(text)
        self._text, self._sampled, self._limits, self._in_arrays = text, sampled, limits, in_arrays
        self._start = 0

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._all()
        except RecursionError:
            raise too_deep(self._limits) from None
        except json.JSONDecodeError as error:
            at_the_cut = error.msg.startswith("Unterminated") or len(error.doc) - error.pos < 16
            if not (self._sampled and at_the_cut):
                raise InputError(
                    "invalid_json",
                    f"Line {error.lineno}, character {error.colno} is not valid JSON "
                    f"({error.msg.removesuffix(' at')}). Correct it, or check that the file was not "
                    "cut short.",
                ) from None
            start = _cut_object(self._text, self._start, 0)
            self.cut = [start] if start else []

    def with_cut(self) -> Iterator[Any]:
        yield from self
        yield from self.cut

    def _all(self) -> Iterator[Any]:
        text, position = self._text, _skip(self._text, 0)
        while position < len(text):
            if not self._in_arrays:
                self._start = position
                value, end = DECODER.raw_decode(text, position)
                position = _skip(text, end)
                yield value
            elif text[position] == "[":
                position = yield from self._array(position)
            else:
                raise json.JSONDecodeError("Expecting an array", text, position)

    def _array(self, position: int) -> Generator[Any, None, int]:
        """The elements of the array that opens at `position`. Returns where the next value starts."""
        text, position = self._text, _skip(self._text, position + 1)
        while not text.startswith("]", position):
            self._start = position
            value, position = DECODER.raw_decode(text, position)
            self._start = position = _skip(text, position)
            if text.startswith(",", position):
                position = _skip(text, position + 1)
            elif not text.startswith("]", position):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
            yield value
        return _skip(text, position + 1)


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _cut_object(text: str, position: int, depth: int) -> Pairs | None:
    """What the text holds of an object, if it ends inside a list of that object."""
    if not text.startswith("{", position) or depth > _WRAPPER_DEPTH:
        return None
    pairs, position = Pairs(), position + 1
    while key := _KEY.match(text, position):
        try:
            value, position = DECODER.raw_decode(text, key.end())
        except json.JSONDecodeError:
            start = _cut_list if text.startswith("[", key.end()) else _cut_object
            value = start(text, key.end(), depth + 1)
            return Pairs([*pairs, (DECODER.decode(key[1]), value)]) if value else None
        pairs.append((DECODER.decode(key[1]), value))
    return None


def _cut_list(text: str, position: int, depth: int) -> list[Any]:
    """The whole elements, and the cut one if it is too long to be a row."""
    items: list[Any] = []
    while text.startswith(("[", ","), position):
        position = _skip(text, position + 1)
        try:
            value, end = DECODER.raw_decode(text, position)
        except json.JSONDecodeError:
            start = _cut_object(text, position, depth + 1) if 2 * position < len(text) else None
            return [*items, start] if start else items
        items.append(value)
        position = _skip(text, end)
    return items
