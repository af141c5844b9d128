"""Whether a row is a header, and the names of the columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

from shark_engine.messages import in_csv
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.cells import MISSING, looks_numeric
from shark_engine.wording import truncate

Row = Sequence[str]

YEAR = re.compile(r"(19|20)\d\d")

#: A name that is repeated in front of many others, as a section's is before its fields, is cut to this.
MAX_PREFIX_LENGTH = 500

_POLARS_PATTERN = re.compile(r"\*|\^.*\$")  # such a name would select other columns, or none
# An IPv4 address, a date or a boolean.
_NEVER_A_NAME = re.compile(r"(\d+\.){3}\d+|\d+[-/]\d+[-/]\d+.*|(?i:true|false)")
_UNDERLINE = re.compile(r"-{3,}|={3,}")
_UNIT = re.compile(r"-|\[[^\]]{1,12}\]|\([^)]{1,12}\)")  # a dash stands for no unit
# The start of an IPv6 or MAC address, of a time, or of a date such as Jan 5 2024.
_VALUE_START = re.compile(r"(?i)[0-9a-f]{1,4}:[0-9a-f]{0,4}:|\d\d?:\d\d|[a-z]{3} +\d\d?,? \d")
# A first row is compared with this much of the table, so that a wide one costs little.
_SAMPLE_ROWS = 50
_SAMPLE_COLUMNS = 200
_UNIT_SAMPLE_ROWS = 10
_FIRST_YEARS = range(1900, 2101)  # with which a header of years may begin
_MIN_NUMBERED_COLUMNS = 5  # above whole numbers, a shorter 0, 1, 2 may well be data
_RENAME_EXAMPLES = 3  # that a warning shows


def is_value(cell: str) -> bool:
    """Return whether a cell is plainly no name: a number, a time, an address or a boolean."""
    cell = cell.strip()
    return looks_numeric(cell) or bool(_NEVER_A_NAME.fullmatch(cell) or _VALUE_START.match(cell))


def is_header(first: Row, body: Sequence[Row]) -> bool:
    """Return whether `first` names the columns of the rows below it."""
    body = [row for row in body[:_SAMPLE_ROWS] if row != first]
    names = 0
    values = 0
    names_above_numbers = 0
    numbers = []
    for index, cell in enumerate(map(str.strip, first[:_SAMPLE_COLUMNS])):
        if cell.lower() in MISSING:
            continue
        if looks_numeric(cell):
            numbers.append(cell)
            continue
        below = _present_cells(body, index)
        if 2 * sum(map(looks_numeric, below)) > len(below):
            names_above_numbers += 1
        elif cell in below or _NEVER_A_NAME.fullmatch(cell):
            values += 1
        else:
            names += 1
    if not numbers:
        return names_above_numbers > 0 or names > values
    if names_above_numbers >= len(numbers) + values:
        return True
    return _are_labels(numbers, len(first), body, beside_a_name=names_above_numbers > 0)


def _present_cells(rows: Sequence[Row], column: int) -> list[str]:
    """Return the trimmed cells of a column, without the missing ones."""
    cells = (row[column].strip() for row in rows if column < len(row))
    return [cell for cell in cells if cell.lower() not in MISSING]


def _are_labels(numbers: list[str], width: int, body: Sequence[Row], *, beside_a_name: bool) -> bool:
    """Return whether the numbers of a first row name its columns, as 0, 1, 2 or a run of years do."""
    if len(numbers) < 2 or not body or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in numbers):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    if len(steps) > 1 or min(steps) < 1:
        return False
    if beside_a_name:
        return True
    if steps != {1}:
        return False
    numbers_below: list[str] = []
    for row in body:
        numbers_below += filter(looks_numeric, row[:width])
    start = int(numbers[0])
    if start in _FIRST_YEARS:
        return not any(map(YEAR.fullmatch, numbers_below))
    has_fractions = not all(cell.strip(" -").isdigit() for cell in numbers_below)
    return start == 0 and (has_fractions or len(numbers) >= _MIN_NUMBERED_COLUMNS)


def is_units(row: Row, body: Sequence[Row]) -> bool:
    """Return whether the row under a header underlines it, or gives the units of its numbers."""
    if any(map(looks_numeric, row)):
        return False
    cells = [cell.strip() for cell in row]
    if len(cells) > 1 and all(map(_UNDERLINE.fullmatch, cells)):
        return True
    filled = 0
    units = 0
    words_above_numbers = 0
    for cell, *below in zip(cells, *body[:_UNIT_SAMPLE_ROWS], strict=False):
        if not cell:
            continue
        filled += 1
        if not all(map(looks_numeric, below)):
            continue
        if _UNIT.fullmatch(cell):
            units += 1
        if cell.lower() not in MISSING:
            words_above_numbers += 1
    # One word above numbers may be a stray one in a row of data, unless the row has only units and gaps.
    has_only_units_and_gaps = units == filled and filled < len(cells)
    return has_only_units_and_gaps or words_above_numbers > 1


def decide_header(rows: Sequence[Row], options: ReadOptions) -> tuple[bool, list[Problem]]:
    """Return whether the first row is a header, with a warning if that was a doubtful guess."""
    if options.header is not None:
        return options.header, []
    has_header = is_header(rows[0], rows[1:])
    if has_header and any(map(looks_numeric, rows[0])):
        return True, [in_csv.header_guessed()]
    if not has_header and not options.column_names:
        return False, [in_csv.no_header()]
    return has_header, []


def check_width(width: int, limits: Limits) -> None:
    if width > limits.max_columns:
        raise in_csv.table_too_wide(width=width, limit=limits.max_columns)


def name_columns(header: Row, width: int, options: ReadOptions) -> tuple[list[str], list[Problem]]:
    """Return trimmed, unique names: the caller's, then the header's, then column_N."""
    given = options.column_names or []
    warnings = []
    if len(given) > width:
        raise in_csv.too_many_names(names=len(given), width=width)
    if 0 < len(given) < width:
        warnings.append(in_csv.too_few_names(count=width - len(given), width=width))
    sent = [*given, *header[len(given) :]]
    sent += [""] * (width - len(sent))
    names = _made_unique([_usable_name(name, number) for number, name in enumerate(sent, 1)])
    changed = [(old, new) for old, new in zip(sent, names, strict=True) if old.strip() and old != new]
    if changed:
        changed.sort(key=lambda pair: pair[0].strip() == pair[1])  # those that were only trimmed go last
        examples = [[truncate(name, QUOTED_LENGTH) for name in pair] for pair in changed[:_RENAME_EXAMPLES]]
        sent_names = {new: old for old, new in changed}
        warnings.append(in_csv.renamed_columns(count=len(changed), examples=examples, sent=sent_names))
    return names, warnings


def _usable_name(name: str, number: int) -> str:
    """Return the name trimmed and on one line, or one made of the column's number if it is blank."""
    name = " ".join(name.strip().splitlines())
    if not name:
        return f"column_{number}"
    if _POLARS_PATTERN.fullmatch(name):
        return f"{name}_"
    return name


def _made_unique(wanted: list[str]) -> list[str]:
    """Return the names with a number after each repeat. No number gives a name that is wanted further on."""
    taken = set(wanted)
    uses: dict[str, int] = {}
    names = []
    for base in wanted:
        name = base
        while base in uses and name in taken:
            uses[base] += 1
            name = f"{base}_{uses[base]}"
        uses.setdefault(base, 1)
        taken.add(name)
        names.append(name)
    return names
