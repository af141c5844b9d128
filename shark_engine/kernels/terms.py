"""The hashed terms and the shape of text, and the terms' projection. Stored models rely on these hashes."""

import numpy as np
from numpy.typing import NDArray

from shark_engine.columns.conversion import LONGEST_LIST, LONGEST_TEXT
from shark_engine.kernels.arrays import F32, I32, I64
from shark_engine.kernels.simd import LANES, fma, kernel, load, splat, spread, store
from shark_engine.kernels.strings import Bytes

#: A term is a hash of this many bits.
TERM_BITS = 18
COMPONENTS = 16  # no more than LANES
#: Length, entropy in bits, shares of digits, capitals, vowels and symbols, tokens, and the longest token.
MEASURES = 8

Hashes = NDArray[np.uint64]
_BYTES = np.arange(256, dtype=np.uint8)
#: The multipliers of the FNV hash and of Fibonacci hashing.
_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOWER = np.frombuffer(_BYTES.tobytes().lower(), np.uint8).astype(np.uint64)
_DIGIT = np.isin(_BYTES, list(b"0123456789"))
_CAPITAL = _LOWER != _BYTES
_VOWEL = np.isin(_LOWER, list(b"aeiou"))
_SYMBOL = np.array([byte < 128 and not chr(byte).isalnum() for byte in range(256)])
_FOLDED = np.where(_DIGIT, np.uint64(ord("0")), _LOWER)
#: What a byte adds to four counters of 16 bits in one integer: digits, capitals, vowels and symbols.
_CLASSES = 2 ** np.arange(0, 64, 16) @ np.array([_DIGIT, _CAPITAL, _VOWEL, _SYMBOL])
_COUNTS = np.arange(1, 4 * LONGEST_TEXT + 1)
#: What one more of a byte adds to count * log2(count), in fixed point.
_COUNT_LOG_STEPS = np.rint(2**32 * np.diff(_COUNTS * np.log2(_COUNTS), prepend=0)).astype(np.int64)
#: By how often an item has occurred, how many powers of 4 that count has reached.
_STEPS = np.searchsorted(4 ** np.arange(1, 7), np.arange(LONGEST_LIST + 1), "right").astype(np.uint64)


@kernel("u8(u8)")
def _term(key: np.uint64) -> np.uint64:
    return (key * _GOLDEN) >> np.uint64(64 - TERM_BITS)


@kernel("u8[::1](u1[::1], i8[::1])")
def hashes(data: Bytes, starts: I64) -> Hashes:
    """Return a 64-bit hash of each cell."""
    out = np.empty(len(starts) - 1, np.uint64)
    for cell in range(len(out)):
        key = _GOLDEN
        for byte in data[starts[cell] : starts[cell + 1]]:
            key = (key ^ np.uint64(byte)) * _PRIME
        out[cell] = key
    return out


def token_terms(data: Bytes, starts: I64) -> Hashes:
    """Return the term that `read_text` gives each of these tokens, which are in lower case."""
    return np.asarray((hashes(data, starts) * _GOLDEN) >> np.uint64(64 - TERM_BITS))


@kernel("void(u1[::1], u2[::1], f4[::1])")
def _measure(text: Bytes, seen: NDArray[np.uint16], row: F32) -> None:
    """Write the first six measures of a text to `row`. `seen` is all zero, before and after."""
    classes = 0
    count_logs = 0
    for byte in text:
        classes += _CLASSES[byte]
        count_logs += _COUNT_LOG_STEPS[seen[byte]]
        seen[byte] += 1
    seen[:] = 0
    per_byte = 1 / max(len(text), 1)
    row[0] = len(text)
    row[1] = -np.log2(per_byte) - count_logs * per_byte / 2**32
    for kind in range(4):
        row[2 + kind] = (classes >> 16 * kind & 0xFFFF) * per_byte


@kernel("void(u1[::1], i8[::1], i4[::1], i8[::1], f4[:, ::1])")
def read_text(data: Bytes, starts: I64, terms: I32, ends: I64, shape: F32) -> None:
    """Fill `terms` with the cells' terms, `ends` with where each cell's stop, and `shape` with measures.

    The terms are tokens, and trigrams of bytes with all digits alike. Case is ignored. There are at most
    2 * (bytes + cells) of them.
    """
    seen = np.zeros(256, np.uint16)
    position = np.uint64(0)
    one = np.uint64(1)
    eight = np.uint64(8)
    three_bytes = np.uint64(0xFFFFFF)
    for cell in range(len(starts) - 1):
        text = data[starts[cell] : starts[cell + 1]]
        trigram = np.uint64(0)
        token = _GOLDEN
        token_length = 0
        tokens = 0
        longest = 0
        for byte in text:
            trigram = (trigram << eight | _FOLDED[byte]) & three_bytes
            terms[position] = _term(trigram)
            position += one
            if not _SYMBOL[byte]:
                token = (token ^ _LOWER[byte]) * _PRIME
                token_length += 1
            elif token_length:
                terms[position] = _term(token)
                position += one
                tokens += 1
                longest = max(longest, token_length)
                token = _GOLDEN
                token_length = 0
        if token_length:
            terms[position] = _term(token)
            position += one
            tokens += 1
            longest = max(longest, token_length)
        terms[position] = _term((trigram << eight) & three_bytes)
        position += one
        ends[cell + 1] = position
        row = shape[cell]
        _measure(text, seen, row)
        row[6] = tokens
        row[7] = longest


@kernel("void(u8[::1], i8[::1], i4[::1], u8[::1])")
def read_lists(items: Hashes, starts: I64, terms: I32, whole: Hashes) -> None:
    """Fill `terms` with three terms for each item, and `whole` with a hash of each list.

    The terms are the item itself, its pair with the one before, and its count so far in steps.
    """
    counts = np.zeros(2**TERM_BITS, np.int32)
    for cell in range(len(starts) - 1):
        previous = np.uint64(1)
        key = _GOLDEN
        for position in range(starts[cell], starts[cell + 1]):
            item = items[position]
            term = _term(items[position])
            counts[term] += 1
            terms[3 * position] = term
            terms[3 * position + 1] = _term(previous * _GOLDEN + item)
            terms[3 * position + 2] = _term(item ^ _STEPS[counts[term]])
            previous = item
            key = (key ^ item) * _PRIME
        for position in range(starts[cell], starts[cell + 1]):
            counts[_term(items[position])] = 0
        whole[cell] = key


@kernel("void(i4[::1], i8[::1], u2[::1], f4[::1], f4[:, ::1], f4[:, ::1], f4[::1])")
def project(
    terms: I32, ends: I64, places: NDArray[np.uint16], idf: F32, loadings: F32, content: F32, unknown: F32
) -> None:
    """Fill `content` with each cell's projection, and `unknown` with its share of unknown terms.

    The projection is the IDF of the cell's terms, at unit length, times `loadings`. `places` gives each
    term's row in those, or 0 if it is unknown. `loadings` and `content` are LANES wide.
    """
    last_cell = np.full(len(idf), -1, np.int32)
    distinct_places = np.empty(len(idf) + 1, np.uint16)
    for cell in range(len(ends) - 1):
        distinct = np.uint64(0)
        unknown_terms = 0
        square = np.float32(0)
        for term in terms[ends[cell] : ends[cell + 1]]:
            place = places[np.uint32(term)]
            # A repeated term is overwritten by the next. Arithmetic spares the loop a branch.
            distinct_places[distinct] = place
            distinct += np.uint64(last_cell[place] != cell)
            last_cell[place] = cell
            unknown_terms += place == 0
        unknown[cell] = unknown_terms / max(ends[cell + 1] - ends[cell], 1)
        total = splat(np.float32(0))
        for place in distinct_places[:distinct]:
            square += idf[place] * idf[place]
            total = fma(spread(idf, place), load(loadings, place * LANES), total)
        store(content, cell * LANES, total)
        if square:
            for component in range(COMPONENTS):
                content[cell, component] /= np.sqrt(square)
