"""The words of a column's name, which hint at what its cells are."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+")
_ID_WORDS = {"id", "uid", "uuid", "guid", "fuid", "pid", "ppid", "identifier"}
_JOINED_ID = re.compile(r"(user|flow|session|customer|host|record|row|sample|object|process|account)id")


def words(name: str) -> list[str]:
    """'srcIP_addr' gives ['src', 'ip', 'addr']."""
    return [word.lower() for word in _WORD.findall(name)]


def names_an_id(name: str) -> bool:
    parts = words(name)
    if len(parts) > 1 and parts[-1] in ("no", "num", "number"):
        parts.pop()
    if not parts or {"per", "has", "is", "by", "count", "num", "n"} & set(parts):
        return False
    return parts[-1] in _ID_WORDS or _JOINED_ID.fullmatch(parts[-1]) is not None
