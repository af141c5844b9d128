"""Adjectives for how a cluster's cells of text differ from the others in length and in characters."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from shark_engine.kernels.arrays import F64

#: Cells are long or short from these ratios of their median length to that of the other cells.
_LONG = 1.4
_SHORT = 0.7
#: Characters are counted in Python, and so only at the start of every second cell.
_CHARACTERS_READ = 200
_CELL_STRIDE = 2
#: More adjectives for characters than this would make a summary hard to read.
_MOST_ADJECTIVES = 2
#: By how much a share of the characters must exceed that in the other cells to earn its adjective.
_DIGIT_HEAVY = 0.1
_UPPER_CASE = 0.4
_VOWEL_POOR = 0.12


class _Characters(NamedTuple):
    entropy: float  # in bits
    digits: float  # a share of the characters
    capitals: float  # a share of the characters
    consonants: float  # a share of the letters


#: Length alone raises entropy. So "high-entropy" takes this excess of it, and of one of the other three.
_RANDOM = _Characters(entropy=0.3, digits=0.05, capitals=0.15, consonants=0.08)


def length_adjectives(inside: list[str], outside: list[str]) -> list[str]:
    ratio = (_median_length(inside) + 1) / (_median_length(outside) + 1)
    if ratio >= _LONG:
        return ["long"]
    if ratio <= _SHORT:
        return ["short"]
    return []


def character_adjectives(inside: list[str], outside: list[str]) -> list[str]:
    excess = _Characters(*(_median_characters(inside) - _median_characters(outside)))
    has_odd_characters = (
        excess.digits > _RANDOM.digits
        or excess.capitals > _RANDOM.capitals
        or excess.consonants > _RANDOM.consonants
    )
    applies = {
        "high-entropy": excess.entropy > _RANDOM.entropy and has_odd_characters,
        "digit-heavy": excess.digits > _DIGIT_HEAVY,
        "upper-case": excess.capitals > _UPPER_CASE,
        "vowel-poor": excess.consonants > _VOWEL_POOR,
    }
    return [adjective for adjective in applies if applies[adjective]][:_MOST_ADJECTIVES]


def _median_length(cells: list[str]) -> float:
    return float(np.median([len(cell) for cell in cells]))


def _median_characters(cells: list[str]) -> F64:
    measures = [_characters(cell[:_CHARACTERS_READ]) for cell in cells[::_CELL_STRIDE]]
    return np.asarray(np.median(measures, axis=0))


def _characters(cell: str) -> _Characters:
    size = max(len(cell), 1)
    shares = [count / size for count in Counter(cell).values()]
    letters = [character for character in cell.lower() if "a" <= character <= "z"]
    consonants = [letter for letter in letters if letter not in "aeiou"]
    return _Characters(
        entropy=-sum(share * math.log2(share) for share in shares),
        digits=sum(map(str.isdigit, cell)) / size,
        capitals=sum(map(str.isupper, cell)) / size,
        consonants=len(consonants) / max(len(letters), 1),
    )
