"""The hashed terms and the shape of text, and the terms' projection. Stored models rely on these hashes."""

import numpy as np
from numpy.typing import NDArray

from shark_engine.columns.conversion import LONGEST_LIST as LONGEST_LIST
from shark_engine.kernels.arrays import F32, I32, I64
from shark_engine.kernels.simd import LANES, fma, kernel, load, splat, spread, store
from shark_engine.kernels.strings import LONGEST_TEXT, Bytes

#: A term is a hash of this many bits.
TERM_BITS = 18
COMPONENTS = 16  # no more than LANES
#: Length, entropy in bits, shares of digits, capitals, vowels and symbols, tokens, and the longest token.
MEASURES = 8

Hashes = NDArray[np.uint64]
_BYTES = np.arange(256, dtype=np.uint8)
_PRIME, _GOLDEN = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_LOWER = np.frombuffer(_BYTES.tobytes().lower(), np.uint8).astype(np.uint64)
_DIGIT = np.isin(_BYTES, list(b"0123456789"))
_CAPITAL = _LOWER != _BYTES
_VOWEL = np.isin(_LOWER, list(b"aeiou"))
_SYMBOL = np.array([byte < 128 and not chr(byte).isalnum() for byte in range(256)])
_FOLDED = np.where(_DIGIT, np.uint64(ord("0")), _LOWER)
#: Four counters of 16 bits.
_CLASSES = 2 ** np.arange(0, 64, 16) @ np.array([_DIGIT, _CAPITAL, _VOWEL, _SYMBOL])
_COUNTS = np.arange(1, 4 * LONGEST_TEXT + 1)
#: What one more of a byte adds to count * log2(count), in fixed point.
_ORDER = np.rint(2**32 * np.diff(_COUNTS * np.log2(_COUNTS), prepend=0)).astype(np.int64)
_STEPS = np.searchsorted(4 ** np.arange(1, 7), np.arange(LONGEST_LIST + 1), "right").astype(np.uint64)


@kernel("u8(u8)")
def _term(key: np.uint64) -> np.uint64:
    return (key * _GOLDEN) >> np.uint64(64 - TERM_BITS)


@kernel("u8[::1](u1[::1], i8[::1])")
def hashes(data: Bytes, starts: I64) -> Hashes:
    out = np.empty(len(starts) - 1, np.uint64)
    for cell in range(len(out)):
        key = _GOLDEN
        for byte in data[starts[cell] : starts[cell + 1]]:
            key = (key ^ np.uint64(byte)) * _PRIME
        out[cell] = key
    return out


def token_terms(data: Bytes, starts: I64) -> Hashes:
    """The term that `read_text` gives each of these tokens, which are in lower case."""
    return np.asarray((hashes(data, starts) * _GOLDEN) >> np.uint64(64 - TERM_BITS))


@kernel("void(u1[::1], u2[::1], f4[::1])")
def _measure(text: Bytes, seen: NDArray[np.uint16], row: F32) -> None:
    """The first six measures. `seen` is all zero, before and after."""
    classes = order = 0
    for byte in text:
        classes += _CLASSES[byte]
        order += _ORDER[seen[byte]]
        seen[byte] += 1
    seen[:] = 0
    each = 1 / max(len(text), 1)
    row[0] = len(text)
    row[1] = -np.log2(each) - order * each / 2**32
    for kind in range(4):
        row[2 + kind] = (classes >> 16 * kind & 0xFFFF) * each


@kernel("void(u1[::1], i8[::1], i4[::1], i8[::1], f4[:, ::1])")
def read_text(data: Bytes, starts: I64, terms: I32, ends: I64, shape: F32) -> None:
    """Tokens, and trigrams of bytes with all digits alike. Case is ignored. At most 2 * (bytes + cells)."""
    seen, at = np.zeros(256, np.uint16), np.uint64(0)
    one, eight, three_bytes = np.uint64(1), np.uint64(8), np.uint64(0xFFFFFF)
    for cell in range(len(starts) - 1):
        text = data[starts[cell] : starts[cell + 1]]
        gram, token, run, tokens, longest = np.uint64(0), _GOLDEN, 0, 0, 0
        for byte in text:
            gram = (gram << eight | _FOLDED[byte]) & three_bytes
            terms[at] = _term(gram)
            at += one
            if not _SYMBOL[byte]:
                token, run = (token ^ _LOWER[byte]) * _PRIME, run + 1
            elif run:
                terms[at] = _term(token)
                at += one
                token, run, tokens, longest = _GOLDEN, 0, tokens + 1, max(longest, run)
        if run:
            terms[at] = _term(token)
            at += one
            tokens, longest = tokens + 1, max(longest, run)
        terms[at] = _term((gram << eight) & three_bytes)
        at += one
        ends[cell + 1] = at
        row = shape[cell]
        _measure(text, seen, row)
        row[6] = tokens
        row[7] = longest


@kernel("void(u8[::1], i8[::1], i4[::1], u8[::1])")
def read_lists(items: Hashes, starts: I64, terms: I32, whole: Hashes) -> None:
    """Three terms for each item: itself, its pair with the one before, and its count so far in steps.

    Also a hash of each whole list.
    """
    counts = np.zeros(2**TERM_BITS, np.int32)
    for cell in range(len(starts) - 1):
        before, key = np.uint64(1), _GOLDEN
        for at in range(starts[cell], starts[cell + 1]):
            item, term = items[at], _term(items[at])
            counts[term] += 1
            terms[3 * at] = term
            terms[3 * at + 1] = _term(before * _GOLDEN + item)
            terms[3 * at + 2] = _term(item ^ _STEPS[counts[term]])
            before, key = item, (key ^ item) * _PRIME
        for at in range(starts[cell], starts[cell + 1]):
            counts[_term(items[at])] = 0
        whole[cell] = key


@kernel("void(i4[::1], i8[::1], u2[::1], f4[::1], f4[:, ::1], f4[:, ::1], f4[::1])")
def project(
    terms: I32, ends: I64, places: NDArray[np.uint16], idf: F32, loadings: F32, content: F32, unknown: F32
) -> None:
    """The IDF of each cell's terms, at unit length, times `loadings`; and its share of unknowns (place 0).

    `loadings` and `content` are LANES wide.
    """
    last, met = np.full(len(idf), -1, np.int32), np.empty(len(idf) + 1, np.uint16)
    for cell in range(len(ends) - 1):
        distinct, strangers, square = np.uint64(0), 0, np.float32(0)
        for term in terms[ends[cell] : ends[cell + 1]]:
            place = places[np.uint32(term)]
            met[distinct] = place
            distinct += np.uint64(last[place] != cell)
            last[place] = cell
            strangers += place == 0
        unknown[cell] = strangers / max(ends[cell + 1] - ends[cell], 1)
        total = splat(np.float32(0))
        for place in met[:distinct]:
            square += idf[place] * idf[place]
            total = fma(spread(idf, place), load(loadings, place * LANES), total)
        store(content, cell * LANES, total)
        if square:
            for component in range(COMPONENTS):
                content[cell, component] /= np.sqrt(square)
