"""The pieces of text that a finding's values share, without what changes from one occasion to the next."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shark_engine.rules.grounds import CHANGING, LETTER, LONGEST_VALUE

#: A piece needs so many letters to mean something.
_LEAST_LETTERS = 4
#: People read rules, so a longer piece is cut.
_LONGEST_PIECE = 80
#: Only the start of a long value is searched.
_SEARCHED_CHARACTERS = 1000
#: A word that fewer different values share is only a part of those values.
_LEAST_VALUES_OF_WORD = 3
#: A fragment must have this share of a finding's rows.
_LEAST_SHARE = 0.02
#: So many are compared with a few usual values, and so many of them then with all rows.
_MOST_COMPARED = 100
_MOST_FRAGMENTS = 8

#: A word, a file's name or a command's option.
_WORD = re.compile(r"(?:(?<= )--?)?[^\W\d_][\w.-]*[^\W_]")
#: The last two labels of a host name that has more, and the last label of a host name or a file's.
_DOMAIN = re.compile(r"\.[\w-]+\.[A-Za-z]{2,}$")
_ENDING = re.compile(r"\.[A-Za-z]{3,}$")
#: What a piece loses at its ends, where it was cut from a value.
_LOOSE_ENDS = re.compile(r"^[^\w/\\.-]+|[^\w/\\]+$")


class Fragment(NamedTuple):
    text: str
    is_word: bool  # rather than all that stands between two changing parts
    rows: int  # at least so many have it


def telling_fragments(counts: Mapping[str, int], usual: Sequence[str]) -> list[Fragment]:
    """Return the fragments that many of a finding's rows have, and few of the column's `usual` values.

    `counts` has the finding's values, with their rows.
    """
    least_rows = _LEAST_SHARE * sum(counts.values())
    common = [fragment for fragment in _fragments_of(counts) if fragment.rows >= least_rows][:_MOST_COMPARED]

    def rows_for_its_noise(fragment: Fragment) -> float:
        return fragment.rows / (1 + sum(fragment.text in value for value in usual))

    return sorted(common, key=rows_for_its_noise, reverse=True)[:_MOST_FRAGMENTS]


def _fragments_of(counts: Mapping[str, int]) -> list[Fragment]:
    """Return all the fragments of some values, the commonest first."""
    rows_by_piece: Counter[str] = Counter()
    rows_by_word: Counter[str] = Counter()
    values_by_word: Counter[str] = Counter()
    for value, rows in counts.items():
        pieces = CHANGING.split(value[:_SEARCHED_CHARACTERS])
        if len(pieces) > 1 or len(value) > LONGEST_VALUE:
            trimmed = [_LOOSE_ENDS.sub("", piece.strip()[:_LONGEST_PIECE]) for piece in pieces]
            rows_by_piece.update(dict.fromkeys(trimmed, rows))
        words = _words(pieces)
        rows_by_word.update(dict.fromkeys(words, rows))
        values_by_word.update(words)
    fragments = [Fragment(piece, False, rows) for piece, rows in rows_by_piece.items()]
    fragments += [
        Fragment(word, True, rows)
        for word, rows in rows_by_word.items()
        if values_by_word[word] >= _LEAST_VALUES_OF_WORD and word not in rows_by_piece
    ]
    telling = [
        fragment for fragment in fragments if has_meaning(fragment.text) or _ENDING.fullmatch(fragment.text)
    ]
    return sorted(telling, key=lambda fragment: -fragment.rows)


def has_meaning(text: str) -> bool:
    return len(LETTER.findall(text)) >= _LEAST_LETTERS


def _words(pieces: list[str]) -> list[str]:
    """Return the different words of some pieces, with the domain and the ending of each that has one."""
    words = []
    for piece in pieces:
        for word in _WORD.findall(piece):
            words += [word[:_LONGEST_PIECE], *_DOMAIN.findall(word), *_ENDING.findall(word)]
    return list(dict.fromkeys(words))
