"""The words of a column's name, which hint at what its cells are."""

import re
from functools import lru_cache

_RECENT_NAMES = 16  # one column's name is asked about many times in a row
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+")
_ID_WORDS = {"id", "uid", "uuid", "guid", "fuid", "pid", "ppid", "identifier"}
_JOINED_ID = re.compile(r"(user|flow|session|customer|host|record|row|sample|object|process|account)id")
_NUMBER_WORDS = {"no", "num", "number"}  # which add nothing after an id's word, as in id_no
_WORDS_ABOUT_AN_ID = {"per", "has", "is", "by", "count", "num", "n"}  # as in has_id and bytes_per_pid


def words(name: str) -> list[str]:
    """Return the words in lower case: 'srcIP_addr' gives ['src', 'ip', 'addr']."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=_RECENT_NAMES)
def as_phrase(name: str) -> str:
    """Return a name's words joined by spaces, which is the form that patterns of names are written for."""
    return " ".join(words(name))


def names_an_id(name: str) -> bool:
    name_words = words(name)
    if len(name_words) > 1 and name_words[-1] in _NUMBER_WORDS:
        name_words.pop()
    if not name_words or not _WORDS_ABOUT_AN_ID.isdisjoint(name_words):
        return False
    last_word = name_words[-1]
    return last_word in _ID_WORDS or _JOINED_ID.fullmatch(last_word) is not None
