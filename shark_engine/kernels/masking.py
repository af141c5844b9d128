"""Text without the values in it. Stored models rely on these rules, so other rules need another reading."""

import numpy as np
from numba.core.unsafe.bytes import memcpy_region

from shark_engine.kernels.arrays import I64
from shark_engine.kernels.simd import inline, kernel
from shark_engine.kernels.strings import Bytes

#: The length of a SHA-256 in hexadecimal. A longer token is a payload, whose size and look matter.
_LONGEST_VALUE = 64
#: No word of this many letters is spelt with a to f alone.
_LEAST_HEX_LETTERS = 8
#: Up to this length, a token such as ec2 or db12 is a name, although it could be hexadecimal.
_LONGEST_NAME = 4
#: The last label of a host name, as against that of a class such as java.io.exception.
_LONGEST_SUFFIX = 8

_ZERO = ord("0")
_MINUS = ord("-")
_COLON = ord(":")
_DOT = ord(".")
_SPACE = ord(" ")
_OPENING = ord("(")
_CLOSING = ord(")")

_DATE_WORDS = (
    "monday tuesday wednesday thursday friday saturday sunday "
    "january february march april may june july august september october november december"
)
#: These belong to the time before them. Zones are listed if they change with the season.
_CLOCK_WORDS = "am pm cet cest eet eest gmt bst est edt cst cdt mst mdt pst pdt"
_KEY_BYTES = 7  # a word's last bytes, which fit in an int64
_KEY_MASK = 256**_KEY_BYTES - 1


def _keys(words: list[str]) -> I64:
    """Return an integer for each word, as `_is_among` makes them."""
    return np.unique([int.from_bytes(word.encode()[-_KEY_BYTES:]) for word in words])


_DATE_KEYS = _keys([form for word in _DATE_WORDS.split() for form in (word, word[:3])])
_CLOCK_KEYS = _keys(_CLOCK_WORDS.split())
_ORDINAL_KEYS = _keys(["0st", "0nd", "0rd", "0th"])
_LOWER_CASE = 0x20  # the bit that a capital lacks

_BYTES = np.arange(256, dtype=np.uint8)
# Flags for the kinds of byte.
_DIGIT = 1
_CAPITAL = 2
_NOT_HEX = 4
_SYMBOL = 8
_NOT_JOINING = 16
_BEFORE_HOST = 32
#: For each byte, the sum of those flags.
_KINDS = np.zeros(256, np.uint8)
_KINDS[list(b"0123456789")] |= _DIGIT
_KINDS[list(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ")] |= _CAPITAL
_KINDS[~np.isin(_BYTES, list(b"0123456789abcdefxABCDEF"))] |= _NOT_HEX
_KINDS[[byte for byte in range(128) if not chr(byte).isalnum()]] |= _SYMBOL
_KINDS[~np.isin(_BYTES, list(b" ,:./+-"))] |= _NOT_JOINING
_KINDS[list(b" ([=@")] |= _BEFORE_HOST  # so not in a path or a URL


@inline
def _is_number(data: Bytes, first: int, stop: int, kinds: int) -> bool:
    """Return whether a token of hexadecimal digits is a number, and not a word or a name."""
    if not kinds & _DIGIT:
        return stop - first >= _LEAST_HEX_LETTERS
    if stop - first > _LONGEST_NAME or _KINDS[data[first]] & _DIGIT:
        return True
    return bool(_KINDS[data[first + 1]] & _DIGIT)


@inline
def _is_among(keys: I64, data: Bytes, first: int, stop: int) -> bool:
    """Return whether the token, in lower case, is one of the words that have these keys."""
    key = 0
    for position in range(first, stop):
        key = (key << 8 | data[position] | _LOWER_CASE) & _KEY_MASK
    matches = False
    for known in keys:
        matches |= key == known
    return matches


@inline
def _is_date_with_digits(masked: Bytes, first: int, stop: int) -> bool:
    """Return whether a token with masked digits is a date such as 05Jan2024, or a day such as 2nd."""
    if masked[first] != _ZERO:
        return False
    if masked[stop - 1] == _ZERO:
        return bool(_is_among(_DATE_KEYS, masked, first + 1, stop - 1))
    return bool(_is_among(_ORDINAL_KEYS, masked, first, stop))


@inline
def _has_sign(data: Bytes, cell_start: int, first: int) -> bool:
    """Return whether the token follows a minus, as against a hyphen that joins it to a word."""
    if first == cell_start or data[first - 1] != _MINUS:
        return False
    return first - 1 == cell_start or bool(_KINDS[data[first - 2]] & _SYMBOL)


@inline
def _host_end(data: Bytes, first: int, cell_stop: int) -> int:
    """Return the end of the host name that starts at `first`, or 0 if none does.

    A host name has three labels or more, and a short last one.
    """
    position = first
    dots = 0
    last_label = first
    last_kinds = 0
    while position < cell_stop and (not _KINDS[data[position]] & _SYMBOL or data[position] in (_DOT, _MINUS)):
        last_kinds |= _KINDS[data[position]]
        if data[position] == _DOT and position + 1 < cell_stop and not _KINDS[data[position + 1]] & _SYMBOL:
            dots += 1
            last_label = position + 1
            last_kinds = 0
        position += 1
    is_suffix = not last_kinds & (_DIGIT | _CAPITAL) and position - last_label <= _LONGEST_SUFFIX
    return position if dots >= 2 and is_suffix and position - first <= _LONGEST_VALUE else 0


@kernel("void(u1[::1], i8[::1], u1[::1], i8[::1])")
def mask_values(data: Bytes, starts: I64, masked: Bytes, ends: I64) -> None:
    """Write the cells with a 0 for each value, or run of values such as an address or a date.

    A value is a number, a hexadecimal id, a weekday, a month, or a host name within a message. In any other
    token, each run of digits becomes a 0. A value that stands alone in parentheses is left out.
    `masked` is as long as `data`. `ends` gets the end of each cell in it, after a 0.
    """
    one = np.uint64(1)  # unsigned places need no check for a negative index
    written = np.uint64(0)
    for cell in range(len(starts) - 1):
        start = np.uint64(starts[cell])
        stop = np.uint64(starts[cell + 1])
        position = start
        in_run = False  # whether only joining symbols have come since the last value
        in_message = False  # whether a space has come
        in_parentheses = False  # whether the last value followed a parenthesis
        run_end = written
        while position < stop:
            byte = data[position]
            if _KINDS[byte] & _SYMBOL:
                if byte == _CLOSING and in_run and in_parentheses and written == run_end:
                    written -= one
                in_run &= not _KINDS[byte] & _NOT_JOINING
                in_message |= byte == _SPACE
                masked[written] = byte
                written += one
                position += one
                continue

            # Copy one token, with a 0 for each run of digits.
            first = position
            before = data[first - one] if first > start else np.uint8(0)
            token_start = written
            kinds = 0
            digit_before = 0
            while position < stop and not _KINDS[data[position]] & _SYMBOL:
                kind = _KINDS[data[position]]
                digit = kind & _DIGIT
                masked[written] = _ZERO if digit else data[position]
                # A digit that follows a digit is overwritten. Arithmetic spares the loop a branch.
                written += np.uint64(1 - (digit & digit_before))
                digit_before = digit
                kinds |= kind
                position += one

            # Decide whether the token is a value.
            is_value = False
            if position - first > _LONGEST_VALUE:
                written = token_start + position - first
                memcpy_region(masked.ctypes.data, token_start, data.ctypes.data, first, position - first, 1)
            elif not kinds & _NOT_HEX:
                continues_id = in_run and before in (_MINUS, _COLON)
                is_value = continues_id or _is_number(data, np.int64(first), np.int64(position), kinds)
            if not is_value and _KINDS[byte] & _CAPITAL:
                is_value = _is_among(_DATE_KEYS, data, np.int64(first), np.int64(position))
            if not is_value and in_run:
                is_value = _is_among(_CLOCK_KEYS, data, np.int64(first), np.int64(position))
            if not is_value and kinds & _DIGIT:
                is_value = _is_date_with_digits(masked, np.int64(token_start), np.int64(written))
            if (
                in_message
                and position < stop
                and data[position] in (_DOT, _MINUS)
                and _KINDS[before] & _BEFORE_HOST
            ):
                host_end = _host_end(data, np.int64(first), np.int64(stop))
                if host_end:
                    position = np.uint64(host_end)
                    is_value = True

            # Take a value back, and write one 0 for a whole run of them.
            if is_value and in_run:
                written = run_end
            elif is_value:
                written = token_start
                if _has_sign(data, starts[cell], np.int64(first)):
                    written -= one
                masked[written] = _ZERO
                written += one
                run_end = written
                in_parentheses = before == _OPENING
            in_run = is_value
        ends[cell + 1] = written
