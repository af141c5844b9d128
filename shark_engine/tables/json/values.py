"""JSON text decoded one value at a time. Numbers keep their digits, and objects their repeated keys."""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.spec import Limits
from shark_engine.tables.headers import MAX_PREFIX_LENGTH

#: The keys that lead to a value in nested objects.
KeyPath = tuple[str, ...]
#: This many values at the start of a file decide whether they are rows, wrappers or batches.
DECIDING_VALUES = 8


class Pairs(list[tuple[str, Any]]):
    """A JSON object as its keys and values, so that a repeated key can be seen."""


DECODER = json.JSONDecoder(
    object_pairs_hook=Pairs, parse_int=str, parse_float=str, parse_constant=str, strict=False
)
_GAP = re.compile(r"[\s\ufeff\x1e]*")
_KEY = re.compile(r'[\s,]*("(?:[^"\\]|\\.)*+")\s*:\s*')
_BACKSLASH = re.compile(r"\\\\|\\(?=x[0-9a-fA-F]{2})")
_MAX_WRAPPER_DEPTH = 8  # how far into a cut value its rows are looked for
_LEAF_DEPTH = 4  # a response keeps its rows and their names near its top
_MAX_CUT_TOKEN = 16  # a fault within this many characters of a sample's end is a word or number cut short


def with_bytes_spelt(text: str) -> str:
    """Return JSON in which `\\xNN`, as a bad byte is written, is those four characters and not a fault."""
    return _BACKSLASH.sub(r"\\\\", text) if "\\x" in text else text


def member(value: Any, *path: str) -> Any:
    """Return what nested objects hold under these keys, or None."""
    for key in path:
        value = dict(value).get(key) if type(value) is Pairs else None
    return value


def leaves(document: Pairs, path: KeyPath = (), depth: int = _LEAF_DEPTH) -> Iterator[tuple[KeyPath, Any]]:
    """Yield the keys and the value of all that an object holds, looking `depth` objects down."""
    for key, value in document:
        if type(value) is Pairs and len(path) < depth and len(key) <= MAX_PREFIX_LENGTH:
            yield from leaves(value, (*path, key), depth)
        else:
            yield (*path, key), value


class Values:
    """The top-level values of a text, or with `in_arrays` the elements of its top-level arrays.

    A sample ends in mid-value. Once the others have been read, `cut` holds the start of that value, if it is
    an object that was cut inside a list and so may wrap rows.
    """

    def __init__(self, text: str, sampled: bool, limits: Limits, *, in_arrays: bool = False) -> None:
        self.cut: list[Pairs] = []
        self._text = with_bytes_spelt(text)
        self._sampled = sampled
        self._limits = limits
        self._in_arrays = in_arrays
        self._value_start = 0

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._decode_all()
        except RecursionError:
            raise in_json.json_nested_too_deeply(limit=self._limits.max_json_depth) from None
        except json.JSONDecodeError as error:
            is_at_end = error.msg.startswith("Unterminated") or len(error.doc) - error.pos < _MAX_CUT_TOKEN
            if not (self._sampled and is_at_end):
                raise in_json.json_syntax_invalid(
                    line=error.lineno, character=error.colno, cause=error.msg.removesuffix(" at")
                ) from None
            cut = _decode_cut_object(self._text, self._value_start, 0)
            self.cut = [cut] if cut else []

    def with_cut(self) -> Iterator[Any]:
        """Yield the whole values, and then what there is of the cut one."""
        yield from self
        yield from self.cut

    def _decode_all(self) -> Iterator[Any]:
        text = self._text
        position = _skip_gap(text, 0)
        while position < len(text):
            if not self._in_arrays:
                self._value_start = position
                value, end = DECODER.raw_decode(text, position)
                position = _skip_gap(text, end)
                yield value
            elif text[position] == "[":
                position = yield from self._decode_array(position)
            else:
                raise json.JSONDecodeError("Expecting an array", text, position)

    def _decode_array(self, position: int) -> Generator[Any, None, int]:
        """Yield the elements of the array at `position`, and return where the next value starts."""
        text = self._text
        position = _skip_gap(text, position + 1)
        while not text.startswith("]", position):
            self._value_start = position
            value, end = DECODER.raw_decode(text, position)
            position = _skip_gap(text, end)
            self._value_start = position  # if the text ends here, no value was cut
            if text.startswith(",", position):
                position = _skip_gap(text, position + 1)
            elif not text.startswith("]", position):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
            yield value
        return _skip_gap(text, position + 1)


def _skip_gap(text: str, position: int) -> int:
    """Return the position after any white space, byte order marks and record separators."""
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _decode_cut_object(text: str, position: int, depth: int) -> Pairs | None:
    """Return what the text holds of an object, if it ends inside a list of that object."""
    if not text.startswith("{", position) or depth > _MAX_WRAPPER_DEPTH:
        return None
    pairs = Pairs()
    key = _KEY.match(text, position + 1)
    while key:
        try:
            value, end = DECODER.raw_decode(text, key.end())
        except json.JSONDecodeError:
            decode_cut = _decode_cut_list if text.startswith("[", key.end()) else _decode_cut_object
            value = decode_cut(text, key.end(), depth + 1)
            if not value:
                return None
            return Pairs([*pairs, (DECODER.decode(key[1]), value)])
        pairs.append((DECODER.decode(key[1]), value))
        key = _KEY.match(text, end)
    return None


def _decode_cut_list(text: str, position: int, depth: int) -> list[Any]:
    """Return the whole elements of a list, and the cut one if it is too long to be a row."""
    items: list[Any] = []
    while text.startswith(("[", ","), position):
        position = _skip_gap(text, position + 1)
        try:
            value, end = DECODER.raw_decode(text, position)
        except json.JSONDecodeError:
            fills_most_of_text = position < len(text) / 2
            cut = _decode_cut_object(text, position, depth + 1) if fills_most_of_text else None
            if cut:
                items.append(cut)
            break
        items.append(value)
        position = _skip_gap(text, end)
    return items
