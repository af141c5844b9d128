"""Whether a row is a header, and the names of the columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

from shark_engine.errors import InputError, LimitError
from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.cells import MISSING, looks_numeric

Row = Sequence[str]

_POLARS_PATTERN = re.compile(r"\*|\^.*\$")  # such a name would select other columns, or none
_NEVER_A_NAME = re.compile(r"(\d+\.){3}\d+|\d+[-/]\d+[-/]\d+.*|(?i:true|false)")
_UNDERLINE = re.compile(r"-{3,}|={3,}")
_UNIT = re.compile(r"-|\[[^\]]{1,12}\]|\([^)]{1,12}\)")  # a dash stands for no unit
_COLON_VALUE = re.compile(r"(?i)[0-9a-f]{1,4}:[0-9a-f]{0,4}:|\d\d?:\d\d|[a-z]{3} +\d\d?,? \d")


def is_value(cell: str) -> bool:
    """Whether a cell is plainly no name: a number, a time, an address or a boolean."""
    cell = cell.strip()
    return looks_numeric(cell) or bool(_NEVER_A_NAME.fullmatch(cell) or _COLON_VALUE.match(cell))


def is_header(first: Row, body: Sequence[Row]) -> bool:
    """Whether `first` names the columns of the rows below it."""
    body = [row for row in body[:50] if row != first]
    names, numbers, values, named_numbers = 0, [], 0, 0
    for index, cell in enumerate(cell.strip() for cell in first[:200]):
        if cell.lower() in MISSING:
            continue
        if looks_numeric(cell):
            numbers.append(cell)
            continue
        cells = (row[index].strip() for row in body if index < len(row))
        below = [other for other in cells if other.lower() not in MISSING]
        if 2 * sum(map(looks_numeric, below)) > len(below):
            named_numbers += 1
        elif cell in below or _NEVER_A_NAME.fullmatch(cell):
            values += 1
        else:
            names += 1
    if not numbers:
        return named_numbers > 0 or names > values
    return named_numbers >= len(numbers) + values or _is_numbering(numbers, first, body, named_numbers > 0)


def _is_numbering(numbers: list[str], first: Row, body: Sequence[Row], beside_a_name: bool) -> bool:
    """Whether the numbers of a row are labels, such as 0, 1, 2 or a run of years."""
    if len(numbers) < 2 or not body or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in numbers):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    if len(steps) > 1 or min(steps) < 1:
        return False
    if beside_a_name:
        return True
    start = int(numbers[0])
    below = [cell for row in body for cell in row[: len(first)] if looks_numeric(cell)]
    if 1900 <= start <= 2100:
        return steps == {1} and not any(re.fullmatch(r"(19|20)\d\d", cell) for cell in below)
    fractions = not all(cell.strip(" -").isdigit() for cell in below)
    return start == 0 and steps == {1} and (fractions or len(numbers) >= 5)


def is_units(row: Row, body: Sequence[Row]) -> bool:
    """Return whether the row under a header underlines it, or gives the units of its numbers."""
    if any(map(looks_numeric, row)):
        return False
    marks = [cell.strip() for cell in row]
    if len(row) > 1 and all(map(_UNDERLINE.fullmatch, marks)):
        return True
    marked = [(mark, below) for mark, *below in zip(marks, *body[:10], strict=False) if mark]
    if len(marked) < len(row) and all(
        _UNIT.fullmatch(mark) and all(map(looks_numeric, below)) for mark, below in marked
    ):
        return True
    columns = zip(row, *body[:10], strict=False)
    worded = (below for cell, *below in columns if cell.strip().lower() not in MISSING)
    return sum(all(map(looks_numeric, below)) for below in worded) > 1


def decide_header(rows: Sequence[Row], options: ReadOptions) -> tuple[bool, list[Problem]]:
    if options.header is not None:
        return options.header, []
    found = is_header(rows[0], rows[1:])
    if found and any(map(looks_numeric, rows[0])):
        return True, [in_csv.header_guessed()]
    if not found and not options.column_names:
        return False, [in_csv.no_header()]
    return found, []


def check_width(width: int, limits: Limits) -> None:
    if width > limits.max_columns:
        raise LimitError(
            "too_many_columns",
            f"The data has at least {width:,} columns and the limit is {limits.max_columns:,}. "
            "Send fewer columns.",
        )


def name_columns(header: Row, width: int, options: ReadOptions) -> tuple[list[str], list[Problem]]:
    """Trimmed, unique names: the caller's, then the header's, then column_N."""
    given, warnings = options.column_names or [], []
    if len(given) > width:
        raise InputError(
            "too_many_names", f"`column_names` has {len(given)} names, but the data has {width} column(s)."
        )
    if 0 < len(given) < width:
        warnings.append(in_csv.too_few_names(count=width - len(given), width=width))
    sent = [*given, *header[len(given) :]]
    sent += [""] * (width - len(sent))
    wanted = [" ".join(name.strip().splitlines()) or f"column_{n}" for n, name in enumerate(sent, 1)]
    wanted = [f"{name}_" if _POLARS_PATTERN.fullmatch(name) else name for name in wanted]
    taken, uses, names = set(wanted), dict[str, int](), []
    for base in wanted:
        name = base
        while base in uses and name in taken:
            uses[base] += 1
            name = f"{base}_{uses[base]}"
        uses.setdefault(base, 1)
        taken.add(name)
        names.append(name)
    changed = [(old, new) for old, new in zip(sent, names, strict=True) if old.strip() and old != new]
    if changed:
        changed.sort(key=lambda pair: pair[0].strip() == pair[1])  # duplicates first
        warnings.append(
            in_csv.renamed_columns(
                count=len(changed), examples=[[old[:60], new[:60]] for old, new in changed[:3]]
            )
        )
    return names, warnings
