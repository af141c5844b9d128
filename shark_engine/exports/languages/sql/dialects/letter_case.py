"""A LIKE that keeps letter case in SQLite, whose own ignores that of ASCII letters."""

import re
from collections.abc import Callable, Sequence

#: From a part's first ASCII letter to its last.
_LETTERS = re.compile("[A-Za-z](?:.*[A-Za-z])?", re.DOTALL)
_MARKS = "^~#@|&"
#: Each is a call within a call, and SQLite before 3.46 parses only about 30 levels of any kind.
_MOST_MARKED = 8


def like_in_case(
    cell: str, parts: Sequence[str], like: Callable[[str, Sequence[str]], str], text: Callable[[str], str]
) -> str:
    """Return the test, given the functions that write a plain LIKE and a literal."""
    cores = list(dict.fromkeys(core for part in parts for core in _LETTERS.findall(part)))
    if not cores:
        return like(cell, parts)
    if len(parts) == 3 and not parts[0] and not parts[2]:
        return f"replace({cell}, {text(parts[1])}, '') <> {cell}"
    if len(parts) == 2 and not parts[1]:
        return f"substr({cell}, 1, {len(parts[0])}) = {text(parts[0])}"
    marks = [mark for mark in _MARKS if mark not in "".join(parts)]
    if len(marks) < 2 or len(cores) > _MOST_MARKED or _may_overlap(parts, cores):
        return f"({like(cell, parts)} AND {_search(cell, parts, text)})"
    # `replace` keeps case. It puts a mark before each part's letters, and the pattern asks for the marks.
    mark = marks[0]
    marked = f"replace({cell}, '{mark}', '{marks[1]}')"
    for core in cores:
        marked = f"replace({marked}, {text(core)}, {text(mark + core)})"
    pattern = [_LETTERS.sub(lambda found: mark + found[0], part) for part in parts]
    return f"({like(cell, parts)} AND {like(marked, pattern)})"


def _may_overlap(parts: Sequence[str], cores: Sequence[str]) -> bool:
    """Return whether the mark of one part's letters could fall inside a part, or pass for another's."""
    if any(core != other and core.lower().startswith(other.lower()) for core in cores for other in cores):
        return True
    for part in parts:
        own = _LETTERS.search(part)
        if own is None:
            continue
        for core in cores:
            # An earlier occurrence of the same letters would also keep `replace` from finding the part's own.
            first = own.start() - len(core) + 1 if core == own[0] else 0
            for start in range(first, len(part)):
                pairs = zip(part[max(start, 0) :], core[max(-start, 0) :], strict=False)
                if start != own.start() and all(one == other for one, other in pairs):
                    return True
    return False


def _search(cell: str, parts: Sequence[str], text: Callable[[str], str]) -> str:
    """Return whether a walk along the text, one character at a time, meets the parts in their order."""
    first, *middle, last = parts
    pieces = " ".join(f"WHEN {index} THEN {text(part)}" for index, part in enumerate(middle))
    following = f"CASE met + 1 {pieces} END" if middle else "''"
    is_here = "substr(rest, 1, length(part)) = part"
    start = (
        f"SELECT 0, CAST({text(middle[0] if middle else '')} AS TEXT), substr({cell}, {len(first) + 1})"
        f" WHERE substr({cell}, 1, {len(first)}) = {text(first)}"
    )
    step = (
        f"SELECT met + CASE WHEN {is_here} THEN 1 ELSE 0 END,"
        f" CASE WHEN {is_here} THEN {following} ELSE part END,"
        f" substr(rest, CASE WHEN {is_here} THEN length(part) ELSE 1 END + 1)"
        f" FROM walk WHERE met < {len(middle)} AND rest <> ''"
    )
    ends = f" AND substr(rest, length(rest) - {len(last) - 1}) = {text(last)}" if last else ""
    found = f"SELECT 1 FROM walk WHERE met = {len(middle)}{ends}"
    return f"EXISTS (WITH RECURSIVE walk(met, part, rest) AS ({start} UNION ALL {step}) {found})"
