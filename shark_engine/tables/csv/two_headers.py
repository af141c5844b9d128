"""A header of two rows, in which the upper names groups of the columns below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from shark_engine.tables.headers import YEAR, Row, is_value
from shark_engine.tables.typing.cells import MISSING, looks_numeric

_SAMPLE_ROWS = 20  # that the lower row is compared with
_UNNAMED = re.compile(r"Unnamed: \d+_level_\d")  # what pandas writes for a blank name that it has read
# A colon, a long text, a date or a page number.
_LIKE_A_TITLE = re.compile(r":|.{40}|\d[-/.]\d+[-/.]\d|(?i:\bpage \d)", re.DOTALL)


def joined_header(rows: Sequence[Row]) -> tuple[list[str], int] | None:
    """Return the joined names and how many rows they take, if the first rows are such a header."""
    if len(rows) < 3 or len(rows[1]) < 3 or len(rows[0]) > len(rows[1]):
        return None
    lower = _trimmed_names(rows[1])
    upper = _trimmed_names(rows[0])
    upper += [""] * (len(lower) - len(upper))
    body = rows[2:]
    groups = _column_groups(upper, lower)
    group_widths = [len(list(run)) for group, run in groupby(groups) if group]
    if max(group_widths, default=0) < 2 or _count_names(upper) < 2:
        return None
    if not _lower_names_columns(upper, lower, body):
        return None
    names = [_joined_name(group, name) for group, name in zip(groups, lower, strict=True)]
    if all(lower) and len(set(lower)) == len(lower):
        # These need no groups, and the row above may be a title. Not so `time,temp,temp` above its units.
        if all(upper) and min(group_widths) == 1:
            return names, 2
        return lower, 2
    if not _upper_names_groups(upper, lower, names):
        return None
    index_names = _index_names(body[0], upper) if len(body) > 1 else []
    if index_names:
        return index_names + names[len(index_names) :], 3
    return names, 2


def _trimmed_names(row: Row) -> list[str]:
    return ["" if _UNNAMED.fullmatch(cell) else cell.strip() for cell in row]


def _count_names(names: list[str]) -> int:
    return len(names) - names.count("")


def _joined_name(group: str, name: str) -> str:
    if group == name:
        return name
    return f"{group} {name}".strip()


def _has_adjacent_repeats(upper: list[str]) -> bool:
    return any(name and len(list(run)) > 1 for name, run in groupby(upper))


def _column_groups(upper: list[str], lower: list[str]) -> list[str]:
    """Return each column's group. A spreadsheet saves a merged name only in the first of its cells."""
    if _has_adjacent_repeats(upper):
        return upper
    groups = []
    open_group = ""
    for above, below in zip(upper, lower, strict=True):
        if below:
            open_group = above or open_group
            groups.append(open_group)
        else:
            open_group = ""
            groups.append(above)
    return groups


def _lower_names_columns(upper: list[str], lower: list[str], body: Sequence[Row]) -> bool:
    """Return whether the lower row holds names, and is not the first row of data."""
    if any(is_value(name) and not YEAR.fullmatch(name) for name in lower):
        return False
    if any(looks_numeric(name) and not name.isdigit() for name in upper):
        return False
    body = [row for row in body[:_SAMPLE_ROWS] if _trimmed_names(row) not in (upper, lower)]
    names_above_values = 0
    for name, *cells in zip(lower, *body, strict=False):
        if YEAR.fullmatch(name):
            years = [cell for cell in cells if YEAR.fullmatch(cell)]
            if 2 * len(years) > len(cells):
                return False
            names_above_values += 1
        elif name and name in map(str.strip, cells):
            return False
        elif name.lower() not in MISSING and 2 * sum(map(is_value, cells)) > len(cells):
            names_above_values += 1
    if names_above_values > 1:  # one may be a stray word in a row of data
        return True
    # Above text, only the shape tells: several names come again in each group, or the upper row is sparse.
    repeated = [name for name, count in Counter(lower).items() if name and count > 1]
    return len(repeated) > 1 or (all(lower) and 2 * _count_names(upper) <= len(upper))


def _upper_names_groups(upper: list[str], lower: list[str], names: list[str]) -> bool:
    """Return whether the upper row names groups, and is neither a title nor a header above its units."""
    joined = [name for name, below in zip(names, lower, strict=True) if below]
    distinct_lower = set(lower) - {""}
    if len(set(joined)) == len(joined) > len(distinct_lower):
        return True  # only the groups tell the columns apart
    if any(map(_LIKE_A_TITLE.search, upper)):
        return False
    fills_a_gap = any(above and not below for above, below in zip(upper, lower, strict=True))
    return fills_a_gap or _has_adjacent_repeats(upper)


def _index_names(row: Row, upper: list[str]) -> list[str]:
    """Return the names of a data frame's index, which pandas puts in a third row."""
    names = [cell.strip() for cell in row]
    while names and not names[-1]:
        names.pop()
    if not all(names) or any(map(is_value, names)):
        return []
    above_index = upper[: len(names)]
    above_data = upper[len(names) :]
    # Only the index's last column may have something above it: the name of the header's level.
    if any(above_index[:-1]) or not _has_adjacent_repeats(above_data):
        return []
    return names
