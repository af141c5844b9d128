"""A header of two rows, in which the upper names groups of the columns below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from shark_engine.tables.headers import Row, is_value
from shark_engine.tables.typing.cells import MISSING, looks_numeric

_YEAR = re.compile(r"(19|20)\d\d")
_UNNAMED = re.compile(r"Unnamed: \d+_level_\d")  # what pandas writes for a blank name that it has read
_LIKE_A_TITLE = re.compile(r":|.{40}|\d[-/.]\d+[-/.]\d|(?i:\bpage \d)", re.DOTALL)


def joined_header(rows: Sequence[Row]) -> tuple[list[str], int] | None:
    """Return the joined names and how many rows they take, if the first rows are such a header."""
    if len(rows) < 3 or not len(rows[0]) <= len(rows[1]) > 2:
        return None
    lower = _names(rows[1])
    upper = _names(rows[0]) + [""] * (len(lower) - len(rows[0]))
    body = rows[2:]
    groups = _spread(upper, lower)
    names = [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip(groups, lower, strict=True)]
    spans = [len(list(run)) for group, run in groupby(groups) if group]
    if max(spans, default=0) < 2 or sum(map(bool, upper)) < 2 or not _names_columns(upper, lower, body):
        return None
    if all(lower) and len(set(lower)) == len(lower):
        # These need no groups, and the row above may be a title. Not so `time,temp,temp` above its units.
        return names if all(upper) and min(spans) == 1 else lower, 2
    if not _names_groups(upper, lower, names):
        return None
    index = _index_names(body[0], upper) if len(body) > 1 else []
    return [*index, *names[len(index) :]], 3 if index else 2


def _names(row: Row) -> list[str]:
    return ["" if _UNNAMED.fullmatch(cell) else cell.strip() for cell in row]


def _has_repeats(upper: list[str]) -> bool:
    return any(name and len(list(run)) > 1 for name, run in groupby(upper))


def _spread(upper: list[str], lower: list[str]) -> list[str]:
    """Return each column's group. A spreadsheet saves a merged name only in the first of its cells."""
    if _has_repeats(upper):
        return upper
    groups = []
    group = ""
    for above, below in zip(upper, lower, strict=True):
        groups.append(above or (group if below else ""))
        group = groups[-1] if below else ""
    return groups


def _names_columns(upper: list[str], lower: list[str], body: Sequence[Row]) -> bool:
    """Return whether the lower row holds names, and is not the first row of data."""
    if any(is_value(name) and not _YEAR.fullmatch(name) for name in lower):
        return False
    body = [row for row in body[:20] if _names(row) not in (upper, lower)]
    above_values = 0  # one may be a stray word in a row of data
    for name, *cells in zip(lower, *body, strict=False):
        if _YEAR.fullmatch(name):
            if 2 * sum(bool(_YEAR.fullmatch(cell)) for cell in cells) > len(cells):
                return False
            above_values += 1
        elif name and name in map(str.strip, cells):
            return False
        elif name.lower() not in MISSING and 2 * sum(map(is_value, cells)) > len(cells):
            above_values += 1
    if any(looks_numeric(name) and not name.isdigit() for name in upper):
        return False
    # Above text, only the shape tells: several names come again in each group, or the upper row is sparse.
    repeated = [name for name, count in Counter(lower).items() if name and count > 1]
    return above_values > 1 or len(repeated) > 1 or (all(lower) and 2 * sum(map(bool, upper)) <= len(upper))


def _names_groups(upper: list[str], lower: list[str], names: list[str]) -> bool:
    """Return whether the upper row names groups, and is neither a title nor a header above its units."""
    named = [name for name, below in zip(names, lower, strict=True) if below]
    if len(set(named)) == len(named) > len(set(filter(None, lower))):
        return True  # only the groups tell the columns apart
    if any(map(_LIKE_A_TITLE.search, upper)):
        return False
    completes = any(above and not below for above, below in zip(upper, lower, strict=True))
    return completes or _has_repeats(upper)


def _index_names(row: Row, upper: list[str]) -> list[str]:
    """Return the names of a data frame's index, which pandas puts in a third row."""
    names = [cell.strip() for cell in row]
    while names and not names[-1]:
        names.pop()
    is_index = all(names) and not any(map(is_value, names)) and not any(upper[: len(names)][:-1])
    return names if is_index and _has_repeats(upper[len(names) :]) and len(names) < len(upper) - 1 else []
